// A program to attach to does a round of work for each byte of its input, and prints a line after it.
// The test attaches after even rounds and lets go after odd ones. The end of the input ends the program.
#include "../programs/case.h"

#include <fcntl.h>
#include <pthread.h>
#include <sched.h>
#include <semaphore.h>
#include <signal.h>
#include <sys/mman.h>
#include <sys/syscall.h>
#include <sys/wait.h>
#include <time.h>

static inline void serve(void (*work)(int round)) {
  char byte;
  for (int round = 0;; round++) {
    work(round);
    dprintf(1, "round %d\n", round);
    ssize_t got = read(0, &byte, 1);
    CHECK(got >= 0);
    if (got == 0) exit(0);
  }
}

static inline pthread_t start(void *(*body)(void *), void *argument) {
  pthread_t thread;
  CHECK(pthread_create(&thread, NULL, body, argument) == 0);
  return thread;
}

static inline void take(sem_t *semaphore) {
  while (sem_wait(semaphore) != 0) CHECK(errno == EINTR);
}

static inline void await_state(int tid, char state) {
  char path[64], text[512];
  snprintf(path, sizeof path, "/proc/self/task/%d/stat", tid);
  for (;; usleep(200)) {
    int fd = open(path, O_RDONLY);
    ssize_t got = read(fd, text, sizeof text - 1);
    CHECK(got > 0 && close(fd) == 0);
    text[got] = 0;
    if (strrchr(text, ')')[2] == state) return;
  }
}
