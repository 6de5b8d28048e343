// Calls that are long, deep, or left by other ways than a return.
// flags: -O0
#include <csetjmp>
#include <csignal>
#include <cstring>
#include <pthread.h>
#include <stdexcept>
#include <sys/time.h>
#include <unistd.h>

volatile long sink, alarms;
jmp_buf landing;

long fib(int n) {
  if (n < 2)
    return n;
  long sum = fib(n - 1) + fib(n - 2); // @fib
  return sum;                         // @sum
}

void thrower() {
  throw std::runtime_error("thrown"); // @throw
}

void relay() {
  thrower(); // @relay
  sink = -1;
}

void jumper() {
  longjmp(landing, 1); // @longjmp
}

void handler(int) {
  alarms = alarms + 1; // @handler
}

void work(long who) {
  for (int i = 0; i < 3; i++) {
    usleep(200); // @sleep
    sink = who;  // @woke
  }
}

void *worker(void *who) {
  work((long)who);
  pthread_exit(nullptr); // @leave
}

int main() {
  sink = fib(27);
  for (long i = 0; i < 20000000; i++) sink = i; // @hot
  sink = 1;                                     // @cooled
  try {
    relay();
  } catch (const std::exception &) { // @catch
    sink = 2;                        // @caught
  }
  if (setjmp(landing) == 0) // @setjmp
    jumper();
  sink = 3; // @landed
  signal(SIGALRM, handler);
  itimerval often = {{0, 5000}, {0, 5000}}, never = {};
  setitimer(ITIMER_REAL, &often, nullptr);
  for (long seen = alarms; alarms == seen;) continue; // @spin
  setitimer(ITIMER_REAL, &never, nullptr);            // @spun
  pthread_t threads[3];
  for (long n = 0; n < 3; n++)
    pthread_create(&threads[n], nullptr, worker, (void *)n);
  for (auto thread : threads)
    pthread_join(thread, nullptr);
}
