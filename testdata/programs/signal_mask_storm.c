// A fast timer fires while the mask and the handler keep changing. No signal arrives while it is blocked,
// none goes to the handler that was replaced, and the mask is always the one that was set.
#include "case.h"

#include <signal.h>
#include <sys/time.h>

static volatile int blocked, expected, arrived;

static void handle(int which) {
  CHECK(!blocked && which == expected);
  arrived++;
}

static void first(int signal) { handle(0); }
static void second(int signal) { handle(1); }

int main(void) {
  sigset_t alarm, before;
  CHECK(sigemptyset(&alarm) == 0 && sigaddset(&alarm, SIGALRM) == 0);
  CHECK(sigprocmask(SIG_UNBLOCK, &alarm, NULL) == 0 && signal(SIGALRM, first) != SIG_ERR);
  CHECK(setitimer(ITIMER_REAL, &(struct itimerval){{0, 2000}, {0, 2000}}, NULL) == 0);
  while (arrived < 12) {
    CHECK(sigprocmask(SIG_BLOCK, &alarm, &before) == 0 && !sigismember(&before, SIGALRM) && !sigismember(&before, SIGUSR1));
    blocked = 1;
    CHECK(signal(SIGALRM, (expected = !expected) ? second : first) != SIG_ERR);
    observe(arrived);
    blocked = 0;
    CHECK(sigprocmask(SIG_UNBLOCK, &alarm, &before) == 0 && sigismember(&before, SIGALRM) && !sigismember(&before, SIGUSR1));
  }
  CHECK(sigprocmask(SIG_BLOCK, &alarm, NULL) == 0);
  finish();
}
