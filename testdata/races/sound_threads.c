// Threads meet by a lock, a semaphore, a pipe and a spin-wait. Nothing that they do depends on the clock or the outside.
#include <assert.h>
#include <pthread.h>
#include <semaphore.h>
#include <stdatomic.h>
#include <unistd.h>

enum { THREADS = 3, ROUNDS = 5 };

static pthread_mutex_t lock = PTHREAD_MUTEX_INITIALIZER;
static sem_t posted;
static atomic_int arrived;
static int ends[2], total;

static void *work(void *unused) {
  for (int i = 0; i < ROUNDS; i++) {
    char byte;
    assert(read(ends[0], &byte, 1) == 1);
    pthread_mutex_lock(&lock);
    total += byte;
    pthread_mutex_unlock(&lock);
    sem_post(&posted);
  }
  for (arrived++; arrived < THREADS;)
    continue;
  return unused;
}

int main(void) {
  pthread_t threads[THREADS];
  assert(pipe(ends) == 0);
  for (int i = 0; i < THREADS; i++)
    pthread_create(&threads[i], NULL, work, NULL);
  for (int i = 0; i < ROUNDS; i++) {
    for (int n = 0; n < THREADS; n++)
      assert(write(ends[1], "\1", 1) == 1);
    sem_wait(&posted);
  }
  for (int i = 0; i < THREADS; i++)
    pthread_join(threads[i], NULL);
  return total != THREADS * ROUNDS;
}
