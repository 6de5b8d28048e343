// One thread is nearly always in the vDSO. Another waits in a signal handler that has interrupted it there.
// flags: -pthread
#include "rounds.h"

#include <sys/auxv.h>
#include <ucontext.h>

struct reader {
  pthread_t thread;
  volatile long readings;
};

static struct reader free_reader, caught_reader;
static sem_t answered, released;
static volatile int caught, any_will_do;

static void *reads(void *argument) {
  struct reader *r = argument;
  for (struct timespec last = {0};; r->readings++) {
    struct timespec now = {-1, -1};
    CHECK(clock_gettime(CLOCK_MONOTONIC, &now) == 0 && now.tv_nsec >= 0);
    CHECK(now.tv_sec > last.tv_sec || (now.tv_sec == last.tv_sec && now.tv_nsec >= last.tv_nsec));
    last = now;
    if (r->readings % 500 == 0) sched_yield(); // a turn spent on fast calls is long
  }
}

static void hold(int signal, siginfo_t *info, void *context) {
  unsigned long pc = ((ucontext_t *)context)->uc_mcontext.gregs[REG_RIP];
  int stays = caught = pc - getauxval(AT_SYSINFO_EHDR) < 8192 || any_will_do;
  sem_post(&answered);
  if (stays) take(&released);
}

static void await_progress(struct reader *r) {
  for (long goal = r->readings + 2; r->readings < goal;) usleep(200);
}

static void work(int round) {
  if (round > 0) sem_post(&released);
  await_progress(&free_reader);
  caught = 0;
  for (int tries = 0; !caught; tries++) {
    await_progress(&caught_reader);
    any_will_do = round % 2 == 1 && tries > 5;
    CHECK(pthread_kill(caught_reader.thread, SIGUSR1) == 0);
    take(&answered);
  }
}

int main(void) {
  CHECK(sigaction(SIGUSR1, &(struct sigaction){.sa_sigaction = hold, .sa_flags = SA_SIGINFO}, NULL) == 0);
  free_reader.thread = start(reads, &free_reader);
  caught_reader.thread = start(reads, &caught_reader);
  serve(work);
}
