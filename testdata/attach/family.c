// Each round starts children that live until the next: by fork, by exec, and one by vfork that keeps its parent waiting.
// flags: -pthread
#include "rounds.h"

struct child {
  int pid, ends[2];
};

static struct child forked, execed, borrowed;
static pthread_t lender;
static sem_t lent;
static char *self;
static volatile int *shared;

static int wait_for_word(int fd) {
  struct timespec before, after;
  char byte;
  CHECK(clock_gettime(CLOCK_MONOTONIC, &before) == 0 && read(fd, &byte, 1) == 1);
  CHECK(clock_gettime(CLOCK_MONOTONIC, &after) == 0 && after.tv_sec >= before.tv_sec);
  return byte;
}

static void finish_child(struct child *c) {
  int status;
  CHECK(write(c->ends[1], "*", 1) == 1);
  CHECK(waitpid(c->pid, &status, 0) == c->pid && status == '*' << 8);
  CHECK(close(c->ends[0]) == 0 && close(c->ends[1]) == 0);
}

static void *lends(void *unused) {
  int pid = vfork();
  if (pid == 0) {
    borrowed.pid = getpid();
    sem_post(&lent);
    _exit(wait_for_word(borrowed.ends[0]));
  }
  CHECK(pid == borrowed.pid);
  return NULL;
}

static void work(int round) {
  if (round % 2 == 0) {
    if (round == 0) return;
    finish_child(&forked);
    finish_child(&execed);
    finish_child(&borrowed);
    CHECK(pthread_join(lender, NULL) == 0);
    return;
  }
  CHECK(pipe(forked.ends) == 0 && pipe(execed.ends) == 0 && pipe(borrowed.ends) == 0);
  if ((forked.pid = fork()) == 0) {
    shared[round] = round;
    _exit(wait_for_word(forked.ends[0]));
  }
  while (shared[round] != round) usleep(200);
  int begun[2];
  char byte;
  CHECK(pipe(begun) == 0);
  if ((execed.pid = fork()) == 0) {
    dup2(execed.ends[0], 0);
    dup2(begun[1], 1);
    execl(self, self, "child", NULL);
    _exit(1);
  }
  CHECK(read(begun[0], &byte, 1) == 1 && close(begun[0]) == 0 && close(begun[1]) == 0);
  lender = start(lends, NULL);
  take(&lent);
}

int main(int argc, char **argv) {
  self = argv[0];
  if (argc > 1) return write(1, "!", 1) == 1 ? wait_for_word(0) : 1;
  shared = mmap(NULL, 1 << 20, PROT_READ | PROT_WRITE, MAP_SHARED | MAP_ANONYMOUS, -1, 0);
  serve(work);
}
