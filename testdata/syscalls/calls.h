// Shared by the system-call cases. Include it first.
#ifndef CALLS_H
#define CALLS_H

#include "../programs/case.h"

#include <fcntl.h>
#include <pthread.h>
#include <signal.h>
#include <stdint.h>
#include <sys/ioctl.h>
#include <sys/syscall.h>
#include <sys/wait.h>
#include <time.h>

enum { POISON = 0xa5 };

#define SPOIL(object) memset(&(object), POISON, sizeof(object))
#define OBSERVE(object) observe_bytes(&(object), sizeof(object))
#define RANDOMISE(object) CHECK(getrandom(&(object), sizeof(object), 0) == sizeof(object))

// Hashing a whole buffer catches both bytes that were missed and bytes that were made up.
static inline void observe_bytes(const void *bytes, size_t size) {
  for (size_t i = 0; i < size; i++)
    observe(((const unsigned char *)bytes)[i]);
}

// Gives another thread time to block. No check depends on its having done so.
static inline void dawdle(void) { usleep(5000); }

static inline pthread_t start(void *(*function)(void *)) {
  pthread_t thread;
  CHECK(pthread_create(&thread, NULL, function, NULL) == 0);
  return thread;
}

static inline void join(pthread_t thread) { CHECK(pthread_join(thread, NULL) == 0); }

static inline void *idle(void *unused) {
  sigset_t all;
  sigfillset(&all);
  pthread_sigmask(SIG_BLOCK, &all, NULL);
  for (;;)
    pause();
  return unused;
}

// With a second thread, calls that may block write to scratch memory.
static inline void alone_then_threaded(void (*cases)(void)) {
  cases();
  start(idle);
  cases();
}

// Starts a process that sends this one a signal that it ignores, every two milliseconds for a minute.
static inline pid_t start_pestering(void) {
  pid_t parent = getpid(), child = fork();
  CHECK(child >= 0);
  if (child == 0) {
    for (int i = 0; i < 30000 && getppid() == parent && kill(parent, SIGWINCH) == 0; i++)
      usleep(2000);
    _exit(0);
  }
  return child;
}

// Fails if a call has outlasted the signals.
static inline void stop_pestering(pid_t child) {
  int status;
  CHECK(kill(child, SIGKILL) == 0 && waitpid(child, &status, 0) == child && WIFSIGNALED(status));
}

#endif
