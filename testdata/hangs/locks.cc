// A deadlock between a mutex and a shared mutex.
// flags: -O2
#include <atomic>
#include <mutex>
#include <shared_mutex>
#include <thread>

struct Cache {
  std::shared_mutex entries;
  std::mutex statistics;
} cache;
std::atomic<int> arrived;

static void meet() {
  for (arrived++; arrived < 2;) std::this_thread::yield();
}

int main() {
  std::thread other([] {
    std::shared_lock reading(cache.entries); // @reads
    meet();
    std::lock_guard counting(cache.statistics); // @reader_waits
  });
  std::lock_guard counting(cache.statistics); // @counts
  meet();
  std::unique_lock writing(cache.entries); // @writer_waits
  other.join();
}
