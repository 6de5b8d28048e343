// Reads every clock through the vDSO under a fast timer, and puts each reading between two by the system call.
#include "case.h"
#include <signal.h>
#include <sys/mman.h>
#include <sys/syscall.h>
#include <sys/time.h>
#include <time.h>

static volatile sig_atomic_t signals;

static void on_timer(int signal) { signals++; }

static long nanoseconds(struct timespec t) { return t.tv_sec * 1000000000 + t.tv_nsec; }

static long by_call(clockid_t clock) {
  struct timespec t;
  CHECK(syscall(SYS_clock_gettime, clock, &t) == 0);
  return nanoseconds(t);
}

int main(void) {
  const clockid_t clocks[] = {CLOCK_MONOTONIC, CLOCK_MONOTONIC_COARSE, CLOCK_MONOTONIC_RAW, CLOCK_BOOTTIME, CLOCK_PROCESS_CPUTIME_ID};
  char *pages = mmap(NULL, 8192, PROT_READ | PROT_WRITE, MAP_PRIVATE | MAP_ANONYMOUS, -1, 0);
  signal(SIGALRM, on_timer);
  setitimer(ITIMER_REAL, &(struct itimerval){{0, 900}, {0, 900}}, NULL);
  for (int round = 0; signals < 30; round++) {
    clockid_t clock = clocks[round % 5];
    struct timespec *t = (struct timespec *)(pages + 4096 - 8 * (round % 4)); // at times across the two pages
    long before = by_call(clock);
    for (int i = 0; i < 20; i++) {
      *t = (struct timespec){0};
      CHECK(clock_gettime(clock, t) == 0 && nanoseconds(*t) >= before);
      before = nanoseconds(*t);
    }
    CHECK(by_call(clock) >= before);

    struct timeval day;
    struct timezone zone = {-1, -1};
    CHECK(gettimeofday(&day, round % 2 ? &zone : NULL) == 0 && labs(day.tv_sec - by_call(CLOCK_REALTIME) / 1000000000) < 600);
    CHECK((zone.tz_dsttime != -1) == round % 2);
    CHECK(clock_gettime(100, t) == -1 && errno == EINVAL);
  }
  finish();
}
