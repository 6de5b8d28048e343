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

#endif
