// As races.c, in C++ and not optimised.
// flags: -O0 -std=c++17
#include <atomic>
#include <cassert>
#include <condition_variable>
#include <cstdio>
#include <deque>
#include <functional>
#include <map>
#include <memory>
#include <mutex>
#include <shared_mutex>
#include <string>
#include <thread>
#include <vector>

using guard = std::lock_guard<std::mutex>;

static void together(std::vector<std::function<void()>> tasks) {
  std::vector<std::thread> threads;
  for (auto &task : tasks)
    threads.emplace_back(task);
  for (auto &thread : threads)
    thread.join();
}

// Results are appended with no lock.
static void results() {
  std::vector<int> found;
  found.reserve(8);
  together({[&] { found.push_back(1); }, [&] { found.push_back(2); }});
  assert(found.size() == 2);
}

// Each method locks, but empty and pop are two calls.
class Queue {
  std::mutex lock;
  std::deque<int> items{1, 2, 3};

public:
  bool empty() { return guard(lock), items.empty(); }
  void pop() {
    guard held(lock);
    assert(!items.empty());
    items.pop_front();
  }
};

static void empty_then_pop() {
  Queue queue;
  auto drain = [&] {
    while (!queue.empty())
      queue.pop();
  };
  together({drain, drain});
}

// The subject calls its observer under its own lock, and the observer asks the subject under its.
static void observer() {
  std::mutex subject, view;
  std::map<std::string, int> values;
  int shown = 0;
  together({[&] {
              guard held(subject);
              values["width"] = 80;
              guard notified(view);
              shown = values["width"];
            },
            [&] {
              guard held(view);
              shown = 0;
              guard asked(subject);
              shown = values["width"];
            }});
}

// The condition is tested, the lock dropped, and then the wait begins with no predicate.
static void bare_wait() {
  std::mutex lock;
  std::condition_variable ready;
  bool done = false;
  auto is_done = [&] { return guard(lock), done; };
  together({[&] {
              if (!is_done()) {
                std::unique_lock<std::mutex> held(lock);
                ready.wait(held);
              }
            },
            [&] {
              guard held(lock);
              done = true;
              ready.notify_all();
            }});
}

// The thread is a member, and starts before the members after it are made.
static void member_order() {
  struct Worker {
    std::atomic<int> limit{0};
    std::thread thread{[this] { assert(limit == 4); }};
    Worker() { limit = 4; }
    ~Worker() { thread.join(); }
  } worker;
}

// A session is found under the lock, and used after it is dropped.
static void expired_session() {
  struct Session {
    std::atomic<bool> open{true};
  } session;
  std::mutex lock;
  std::map<int, Session *> sessions{{7, &session}};
  auto find = [&](int id) { return guard(lock), sessions.count(id) ? sessions[id] : nullptr; };
  together({[&] {
              if (Session *found = find(7))
                assert(found->open);
            },
            [&] {
              guard held(lock);
              sessions[7]->open = false;
              sessions.erase(7);
            }});
}

// Held out: the scheduler was not tuned on the bugs from here on.

// The largest value is read under a shared lock, and written under an exclusive one with no second look.
static void upgrade() {
  std::shared_mutex lock;
  int largest = 0;
  auto offer = [&](int value) {
    if (std::shared_lock<std::shared_mutex> reading(lock); value <= largest)
      return;
    std::unique_lock<std::shared_mutex> writing(lock);
    largest = value;
  };
  together({[&] { offer(5); }, [&] { offer(9); }, [&] { offer(7); }});
  assert(largest == 9);
}

// The weak pointer is asked whether it has expired, and then locked.
static void weak_expired() {
  auto owner = std::make_shared<int>(1);
  std::weak_ptr<int> weak = owner;
  together({[&] {
              if (!weak.expired())
                assert(weak.lock());
            },
            [&] { owner.reset(); }});
}

static const struct {
  std::string name, kind;
  void (*run)();
} bugs[] = {
    {"results", "lost update", results},
    {"empty_then_pop", "check then use", empty_then_pop},
    {"observer", "lock order", observer},
    {"bare_wait", "missed wake-up", bare_wait},
    {"member_order", "use before start", member_order},
    {"expired_session", "use after close", expired_session},
    {"upgrade", "lost update", upgrade},
    {"weak_expired", "check then use", weak_expired},
};

int main(int argc, char **argv) {
  for (auto &bug : bugs)
    if (argc == 1)
      printf("%s\t%s\n", bug.name.c_str(), bug.kind.c_str());
    else if (bug.name == argv[1])
      bug.run();
}
