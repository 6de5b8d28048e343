// Threads that wait for ever, each in another way.
// flags: -O0
#define _GNU_SOURCE
#include <pthread.h>
#include <semaphore.h>
#include <stdlib.h>
#include <unistd.h>

struct account { long balance; pthread_mutex_t lock; };
pthread_mutex_t abandoned = PTHREAD_MUTEX_INITIALIZER, guard = PTHREAD_MUTEX_INITIALIZER;
pthread_rwlock_t tables[2] = {PTHREAD_RWLOCK_INITIALIZER, PTHREAD_RWLOCK_INITIALIZER};
pthread_cond_t never = PTHREAD_COND_INITIALIZER;
pthread_barrier_t both;
sem_t tokens;
struct account *first, *second;

static void transfer(struct account *from, struct account *to) {
  pthread_mutex_lock(&from->lock); // @holds
  pthread_barrier_wait(&both);
  pthread_mutex_lock(&to->lock); // @waits
}

static void *pay(void *none) { return transfer(first, second), none; }
static void *refund(void *none) { return transfer(second, first), none; }
static void *abandon(void *none) { return pthread_mutex_lock(&abandoned), none; } // @abandons
static void *inherit(void *none) { return pthread_mutex_lock(&abandoned), none; } // @inherits
static void *writer(void *none) { return pthread_rwlock_wrlock(&tables[0]), none; } // @writer
static void *reader(void *none) { return pthread_rwlock_rdlock(&tables[1]), none; } // @reader
static void *taker(void *none) { return sem_wait(&tokens), none; } // @taker

static void *visitor(void *none) {
  pthread_rwlock_rdlock(&tables[0]);
  pthread_rwlock_unlock(&tables[0]);
  return none;
}

static void *sleeper(void *none) {
  pthread_mutex_lock(&guard);
  pthread_cond_wait(&never, &guard); // @sleeper
  return none;
}

static pthread_t start(void *(*work)(void *)) {
  pthread_t thread;
  pthread_create(&thread, NULL, work, NULL);
  return thread;
}

int main(void) {
  first = calloc(1, sizeof *first), second = calloc(1, sizeof *second);
  pthread_barrier_init(&both, NULL, 2);
  sem_init(&tokens, 0, 0);
  pthread_join(start(abandon), NULL);
  pthread_join(start(visitor), NULL);
  pthread_rwlock_rdlock(&tables[0]); // @reads
  pthread_join(start(visitor), NULL);
  pthread_rwlock_wrlock(&tables[1]); // @writes
  start(inherit), start(writer), start(reader), start(taker), start(sleeper), start(refund);
  pthread_join(start(pay), NULL); // @joins
}
