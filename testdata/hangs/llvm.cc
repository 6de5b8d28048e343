// A cycle through the locks that libc++ builds from condition variables.
// flags: -O0 -std=c++17 -stdlib=libc++
#include <mutex>
#include <shared_mutex>
#include <thread>
#include <unistd.h>

std::shared_mutex written, read_only;
std::timed_mutex timed;
std::mutex plain;
pthread_barrier_t all_held;

int main() {
  pthread_barrier_init(&all_held, nullptr, 4);
  std::thread([] {
    written.lock(); // @take_written
    pthread_barrier_wait(&all_held);
    read_only.lock(); // @wait_readers
  }).detach();
  std::thread([] {
    read_only.lock_shared(); // @take_read
    pthread_barrier_wait(&all_held);
    timed.lock(); // @wait_timed
  }).detach();
  std::thread([] {
    timed.lock(); // @take_timed
    pthread_barrier_wait(&all_held);
    plain.lock(); // @wait_plain
  }).detach();
  plain.lock(); // @take_plain
  pthread_barrier_wait(&all_held);
  written.lock_shared(); // @wait_writer
}
