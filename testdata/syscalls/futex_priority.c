// The kernel writes lock words itself: priority inheritance, requeueing, FUTEX_WAKE_OP and a dead owner.
#include "calls.h"

#include <linux/futex.h>
#include <sched.h>

static _Atomic uint32_t lock, condition;
static pthread_mutex_t mutex;
static _Atomic int holding;
static int total;

static long futex(_Atomic uint32_t *word, int op, uint32_t value, long second, _Atomic uint32_t *other, uint32_t third) {
  return syscall(SYS_futex, word, op | FUTEX_PRIVATE_FLAG, value, second, other, third);
}

static void release(void) {
  CHECK((lock & FUTEX_TID_MASK) == (uint32_t)gettid());
  CHECK(futex(&lock, FUTEX_UNLOCK_PI, 0, 0, NULL, 0) == 0);
}

static void *contend(void *unused) {
  CHECK(futex(&lock, FUTEX_LOCK_PI, 0, 0, NULL, 0) == 0);
  release();
  return NULL;
}

static void *await_requeue(void *unused) {
  CHECK(futex(&condition, FUTEX_WAIT_REQUEUE_PI, 0, 0, &lock, 0) == 0);
  release();
  return NULL;
}

static void raw_words(void) {
  CHECK(futex(&lock, FUTEX_TRYLOCK_PI, 0, 0, NULL, 0) == 0);
  pthread_t thread = start(contend);
  // This bit appears while the other thread is inside its call.
  unsigned long looks = 0;
  while (!(lock & FUTEX_WAITERS))
    looks++, sched_yield();
  release();
  join(thread);
  CHECK(lock == 0);
  observe(looks);

  thread = start(await_requeue);
  while (futex(&condition, FUTEX_CMP_REQUEUE_PI, 1, 0, &lock, 0) == 0)
    dawdle();
  join(thread);
  CHECK(lock == 0);

  CHECK(futex(&condition, FUTEX_WAKE_OP, 1, 1, &lock, FUTEX_OP(FUTEX_OP_ADD, 42, FUTEX_OP_CMP_EQ, 0)) == 0 && lock == 42);
}

static void *add(void *unused) {
  for (int i = 0; i < 20; i++) {
    CHECK(pthread_mutex_lock(&mutex) == 0);
    int before = total;
    usleep(100);
    total = before + 1;
    observe(gettid());
    CHECK(pthread_mutex_unlock(&mutex) == 0);
  }
  return NULL;
}

static void *die_holding(void *unused) {
  CHECK(pthread_mutex_lock(&mutex) == 0);
  holding = 1;
  dawdle();
  return NULL;
}

static void robust_mutex(int protocol) {
  pthread_mutexattr_t kind;
  pthread_mutexattr_init(&kind);
  pthread_mutexattr_setprotocol(&kind, protocol);
  pthread_mutexattr_setrobust(&kind, PTHREAD_MUTEX_ROBUST);
  CHECK(pthread_mutex_init(&mutex, &kind) == 0);
  total = holding = 0;
  pthread_t one = start(add), two = start(add);
  add(NULL);
  join(one), join(two);
  CHECK(total == 60);

  one = start(die_holding);
  while (!holding)
    sched_yield();
  CHECK(pthread_mutex_lock(&mutex) == EOWNERDEAD && pthread_mutex_consistent(&mutex) == 0);
  CHECK(pthread_mutex_unlock(&mutex) == 0 && pthread_mutex_destroy(&mutex) == 0);
  join(one);
}

int main(void) {
  raw_words();
  robust_mutex(PTHREAD_PRIO_INHERIT);
  robust_mutex(PTHREAD_PRIO_NONE);
  finish();
}
