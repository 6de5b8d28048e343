// As faults.c, with threads. They take steps in a fixed order, so that each way fails every time.
// flags: -O0 -fno-builtin -pthread -w
#include <assert.h>
#include <pthread.h>
#include <string.h>

pthread_mutex_t lock = PTHREAD_MUTEX_INITIALIZER;
pthread_cond_t filled = PTHREAD_COND_INITIALIZER, emptied = PTHREAD_COND_INITIALIZER;
pthread_t other;
int one = 1, *items[2] = {&one}, head, count = 1;

static void *take_all(void *unused) {
  pthread_mutex_lock(&lock);
  head++, count = 0;
  pthread_cond_broadcast(&filled);
  pthread_mutex_unlock(&lock);
}
static void overtaken(void) { pthread_create(&other, NULL, take_all, NULL), pthread_join(other, NULL); }

static int early(void) {
  pthread_mutex_lock(&lock);
  if (count == 0)
    return 0;
  pthread_mutex_unlock(&lock); // @early_unlock
  overtaken();
  return *items[head]; // @early_use
}

static int relocked(void) {
  pthread_mutex_lock(&lock);
  pthread_mutex_unlock(&lock);
  overtaken();
  pthread_mutex_lock(&lock);
  return *items[head]; // @relocked_use
}

static int woken(void) {
  pthread_mutex_lock(&lock);
  pthread_create(&other, NULL, take_all, NULL);
  if (head == 0) // @woken_test
    pthread_cond_wait(&filled, &lock); // @woken_wait
  return *items[head]; // @woken_use
}

static int looped(void) {
  pthread_mutex_lock(&lock);
  pthread_create(&other, NULL, take_all, NULL);
  while (head == 0)
    pthread_cond_wait(&filled, &lock);
  return *items[head]; // @looped_use
}

static int joined(void) {
  assert(count == 1);
  overtaken();
  assert(count == 2); // @joined_use
}

static int is_full(void) { return count > 0; }
static void *take_one(void *unused) {
  pthread_mutex_lock(&lock);
  count--;
  pthread_cond_signal(&filled); // @crossed_signal
  pthread_mutex_unlock(&lock);
}
static int crossed(void) {
  pthread_mutex_lock(&lock);
  pthread_create(&other, NULL, take_one, NULL);
  while (is_full())
    pthread_cond_wait(&emptied, &lock); // @crossed_wait
}

static void await(void) {
  if (head == 0) // @helped_test
    pthread_cond_wait(&filled, &lock); // @helped_wait
}
static int helped(void) {
  pthread_mutex_lock(&lock);
  pthread_create(&other, NULL, take_all, NULL);
  await();
  return *items[head]; // @helped_use
}

static int tried(void) {
  overtaken();
  pthread_mutex_trylock(&lock); // @tried_try
  return *items[head]; // @tried_use
}

static void take_lock(void) { pthread_mutex_lock(&lock); }
static void keep(void) {
  take_lock(); // @wrapped_take
  if (head) // @wrapped_test
    pthread_mutex_unlock(&lock);
}
static int wrapped(void) {
  keep();
  take_lock(); // @wrapped_again
}

static void *wake(void *unused) {
  pthread_mutex_lock(&lock);
  pthread_cond_signal(&emptied);
  pthread_cond_signal(&filled); // @single_signal
  pthread_mutex_unlock(&lock);
}
static void *sleep_once(void *unused) {
  pthread_mutex_lock(&lock);
  head++;
  pthread_cond_signal(&emptied);
  pthread_cond_wait(&filled, &lock);
  pthread_mutex_unlock(&lock);
}
static int single(void) {
  pthread_mutex_lock(&lock);
  pthread_create(&other, NULL, sleep_once, NULL);
  while (head == 0)
    pthread_cond_wait(&emptied, &lock);
  pthread_create(&other, NULL, wake, NULL);
  for (;;)
    pthread_cond_wait(&filled, &lock); // @single_wait
}

int main(int argc, char **argv) {
#define WAY(f) if (!strcmp(argv[1], #f)) return f();
  WAY(early) WAY(relocked) WAY(woken) WAY(looped) WAY(joined) WAY(crossed) WAY(helped) WAY(tried) WAY(wrapped) WAY(single)
}
