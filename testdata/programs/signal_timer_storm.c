// A timer fires faster than its signal can be recorded. The program still gets on, and never sees the signal blocked.
#include "case.h"

#include <signal.h>
#include <sys/time.h>
#include <sys/wait.h>
#include <time.h>

static volatile long alarms;
static void on_alarm(int signal) { alarms++; }

static void set_period(long microseconds) {
  CHECK(setitimer(ITIMER_REAL, &(struct itimerval){{0, microseconds}, {0, microseconds}}, NULL) == 0);
}

static void work(int flags) {
  CHECK(sigaction(SIGALRM, &(struct sigaction){.sa_handler = on_alarm, .sa_flags = flags}, NULL) == 0);
  set_period(30);
  for (int round = 0; round < 3; round++) {
    for (volatile int i = 0; i < 300000; i++)
      ;
    for (long goal = alarms + 2; alarms < goal;)
      ;
    sigset_t mask;
    int child = fork(), status;
    CHECK(sigprocmask(SIG_BLOCK, NULL, &mask) == 0 && !sigismember(&mask, SIGALRM));
    if (child == 0)
      _exit(0);
    while (waitpid(child, &status, 0) != child)
      CHECK(errno == EINTR);
    CHECK(status == 0);
    CHECK(nanosleep(&(struct timespec){3600}, NULL) == -1 && errno == EINTR);
  }
  set_period(0);
  observe(alarms);
}

int main(void) {
  work(0);
  work(SA_NODEFER); // the next signal may then come before the handler's first instruction
  finish();
}
