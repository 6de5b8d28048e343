// Threads on one processor share a counter, which only a restartable sequence protects. Each round replaces one of them,
// and the kernel must know of each thread's rseq, id word and robust list whenever it is not being recorded.
// flags: -pthread
#include "rounds.h"

#include <sys/rseq.h>

enum { THREADS = 3 };

struct adder {
  pthread_t thread;
  pthread_mutex_t held;
  volatile long added;
  volatile int stop;
};

static struct adder adders[THREADS];
static volatile long counter;

static struct rseq *own_rseq(void) { return (struct rseq *)((char *)__builtin_thread_pointer() + __rseq_offset); }

// The loop between the load and the store makes most preemptions fall there.
static int try_to_add(struct rseq *area) {
  int done;
  __asm__ volatile(
      ".pushsection .data\n.balign 32\n4: .quad 0, 1f, 2f - 1f, 3f\n.popsection\n"
      "xor %0, %0; lea 4b(%%rip), %%rax; mov %%rax, %1\n"
      "1: mov %2, %%rax; mov $1000, %%ecx\n"
      "5: dec %%ecx; jnz 5b\n"
      "inc %%rax; mov %%rax, %2\n"
      "2: inc %0; jmp 3f\n"
      ".long 0x53053053\n3:"
      : "=&r"(done), "=m"(area->rseq_cs), "+m"(counter)
      :
      : "rax", "rcx", "cc");
  return done;
}

static void *adds(void *argument) {
  struct adder *a = argument;
  struct rseq *area = own_rseq();
  CHECK(pthread_mutex_lock(&a->held) == 0);
  while (!a->stop) a->added += try_to_add(area);
  CHECK((int)area->cpu_id >= 0 && area->cpu_id == area->cpu_id_start);
  CHECK(syscall(SYS_rseq, area, 32, 0, RSEQ_SIG) == -1 && (errno == EBUSY || errno == EINVAL));
  return NULL;
}

static void await_progress(struct adder *a) {
  for (long goal = a->added + 300; a->added < goal;) usleep(200);
}

static void work(int round) {
  struct adder *a = &adders[round % THREADS];
  for (int i = 0; i < THREADS; i++) await_progress(&adders[i]);
  a->stop = 1;
  CHECK(pthread_join(a->thread, NULL) == 0);
  CHECK(pthread_mutex_lock(&a->held) == EOWNERDEAD && pthread_mutex_consistent(&a->held) == 0);
  CHECK(pthread_mutex_unlock(&a->held) == 0);
  a->stop = 0;
  a->thread = start(adds, a);
  await_progress(a);
}

static void check_sum(void) {
  long sum = 0;
  for (int i = 0; i < THREADS; i++) {
    adders[i].stop = 1;
    CHECK(pthread_join(adders[i].thread, NULL) == 0);
    sum += adders[i].added;
  }
  CHECK(sum == counter);
}

int main(void) {
  cpu_set_t one;
  pthread_mutexattr_t robust;
  CHECK(__rseq_size > 0);
  CPU_ZERO(&one);
  CPU_SET(sched_getcpu(), &one);
  CHECK(sched_setaffinity(0, sizeof one, &one) == 0);
  pthread_mutexattr_init(&robust);
  pthread_mutexattr_setrobust(&robust, PTHREAD_MUTEX_ROBUST);
  for (int i = 0; i < THREADS; i++) {
    pthread_mutex_init(&adders[i].held, &robust);
    adders[i].thread = start(adds, &adders[i]);
  }
  atexit(check_sum);
  serve(work);
}
