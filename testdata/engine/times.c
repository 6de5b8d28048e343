// Reads the clock round calls of each sort, and prints "CALL BEFORE EARLIEST-END AFTER" in nanoseconds.
// With an argument it has a second thread, so that a call that blocks gives up the turn.
// flags: -pthread
#include <poll.h>
#include <pthread.h>
#include <stdio.h>
#include <sys/timerfd.h>
#include <time.h>
#include <unistd.h>

enum { MS = 1000000 };

static long now(void) {
  struct timespec t;
  clock_gettime(CLOCK_REALTIME, &t);
  return t.tv_sec * 1000000000 + t.tv_nsec;
}

static void spin(void) {
  for (volatile int i = 0; i < 5000000; i++)
    ;
}

static void *idle(void *unused) { return pause(), unused; }

int main(int argc, char **argv) {
  pthread_t thread;
  if (argc > 1)
    pthread_create(&thread, NULL, idle, NULL);
  for (int fd = 500; fd < 505; fd++) { // on the fast path, with no stop between them
    long before = now();
    lseek(fd, 0, SEEK_SET);
    printf("lseek(%d, %ld %ld %ld\n", fd, before, before, now());
    spin();
  }
  long before = now();
  poll(NULL, 0, 40);
  printf("poll( %ld %ld %ld\n", before, before + 40 * MS, now());

  int timer = dup2(timerfd_create(CLOCK_REALTIME, 0), 99);
  long due = now() + 40 * MS, count;
  timerfd_settime(timer, TFD_TIMER_ABSTIME, &(struct itimerspec){.it_value = {due / 1000000000, due % 1000000000}}, NULL);
  before = now();
  if (read(timer, &count, sizeof count) < 0)
    return 1;
  printf("read(99, %ld %ld %ld\n", before, due, now());
  return 0;
}
