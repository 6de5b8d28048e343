// Threads never stop starting threads and processes, sending signals and moving data. A round sees each make progress.
// flags: -pthread
#include "rounds.h"

#include <spawn.h>
#include <sys/time.h>

enum { LARGE = 200000 };

static char *self;
static int stream[2];
static sem_t signalled;
static sigset_t handled;
static volatile int expected;

static void *returns(void *argument) { return argument; }

static void starts_thread(void) {
  void *result;
  CHECK(pthread_join(start(returns, self), &result) == 0 && result == self);
}

static void reap(int pid) {
  int status;
  CHECK(waitpid(pid, &status, 0) == pid && status == 7 << 8);
}

static void forks(void) {
  int pid = fork();
  if (pid == 0) _exit(time(NULL) > 0 ? 7 : 1);
  reap(pid);
}

static void spawns(void) {
  int pid;
  CHECK(posix_spawn(&pid, self, NULL, NULL, (char *[]){self, "child", NULL}, NULL) == 0);
  reap(pid);
}

static void writes(void) {
  static unsigned char data[LARGE];
  static unsigned position;
  for (int i = 0; i < LARGE; i++) data[i] = position++ % 251;
  CHECK(write(stream[1], data, LARGE) == LARGE);
}

static void reads(void) {
  static unsigned position;
  unsigned char data[30000];
  ssize_t got = read(stream[0], data, sizeof data);
  CHECK(got > 0);
  for (int i = 0; i < got; i++) CHECK(data[i] == position++ % 251);
}

static void on_signal(int signal, siginfo_t *info, void *context) {
  if (signal == SIGALRM) return;
  CHECK(info->si_value.sival_int == expected++);
  sem_post(&signalled);
}

// It alone takes the signals, and they interrupt it in the vDSO.
static void takes_signals(void) {
  struct timespec now;
  pthread_sigmask(SIG_UNBLOCK, &handled, NULL);
  for (int i = 0; i < 100; i++) CHECK(clock_gettime(CLOCK_REALTIME, &now) == 0 && now.tv_sec > 1000000000);
  sched_yield();
}

static void sends_signal(void) {
  CHECK(sigqueue(getpid(), SIGRTMIN, (union sigval){.sival_int = expected}) == 0);
  CHECK(sem_wait(&signalled) == 0);
}

static void sleeps(void) {
  struct timespec left;
  CHECK(nanosleep(&(struct timespec){0, 300000}, &left) == 0);
}

static struct job {
  void (*step)(void);
  volatile long steps;
} jobs[] = {{starts_thread}, {forks}, {spawns}, {writes}, {reads}, {takes_signals}, {sends_signal}, {sleeps}};

static void *repeats(void *argument) {
  for (struct job *j = argument;; j->steps++) j->step();
}

static void work(int round) {
  for (struct job *j = jobs; j < jobs + sizeof jobs / sizeof *j; j++) {
    if (round == 0) start(repeats, j);
    else for (long goal = j->steps + 2; j->steps < goal;) CHECK(usleep(200) == 0);
  }
}

int main(int argc, char **argv) {
  struct sigaction action = {.sa_sigaction = on_signal, .sa_flags = SA_SIGINFO};
  sigset_t blocked;
  if (argc > 1) return 7;
  self = argv[0];
  sigemptyset(&handled);
  sigaddset(&handled, SIGALRM);
  sigaddset(&handled, SIGRTMIN);
  blocked = handled;
  sigaddset(&blocked, SIGCHLD); // posix_spawn blocks it, and it then cuts the calls of other threads short
  CHECK(pthread_sigmask(SIG_BLOCK, &blocked, NULL) == 0 && pipe(stream) == 0);
  CHECK(sigaction(SIGALRM, &action, NULL) == 0 && sigaction(SIGRTMIN, &action, NULL) == 0);
  CHECK(setitimer(ITIMER_REAL, &(struct itimerval){{0, 5000}, {0, 5000}}, NULL) == 0);
  serve(work);
}
