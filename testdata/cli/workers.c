// Three threads each add to a total of their own, and to a shared one.
// flags: -O0
#include <pthread.h>
#include <sys/syscall.h>

static pthread_mutex_t lock = PTHREAD_MUTEX_INITIALIZER;
static pthread_barrier_t all_here;
__thread long mine;
long total;

static void add(long amount) {
  mine += amount;
  pthread_mutex_lock(&lock);
  total += amount; // @add
  pthread_mutex_unlock(&lock);
}

static void finished(void) {}

static void *work(void *argument) {
  for (int round = 0; round < 5; round++) {
    add((long)argument);
    long call = SYS_sched_yield; // the others run during this one instruction
    __asm__ volatile(".globl gives_way; gives_way: syscall; .globl gave_way; gave_way:" : "+a"(call) : : "rcx", "r11", "memory");
  }
  pthread_barrier_wait(&all_here);
  pthread_barrier_wait(&all_here);
  return NULL;
}

int main(void) {
  pthread_t threads[3];
  pthread_barrier_init(&all_here, NULL, 4);
  for (long i = 0; i < 3; i++)
    pthread_create(&threads[i], NULL, work, (void *)(i + 1));
  pthread_barrier_wait(&all_here);
  finished();
  pthread_barrier_wait(&all_here);
  for (int i = 0; i < 3; i++)
    pthread_join(threads[i], NULL);
}
