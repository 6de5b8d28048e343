// Writes to a few pages at a fixed address in every way that there is: from threads, handlers, string and masked
// instructions, calls, generated code, the kernel, another process, and through a second mapping.
// Its argument is how long to compute between writes.
// flags: -static
#include "../programs/case.h"

#include <emmintrin.h>
#include <pthread.h>
#include <setjmp.h>
#include <signal.h>
#include <sys/mman.h>
#include <sys/time.h>
#include <sys/wait.h>

enum { PAGE = 4096, WORDS = 16, ROUNDS = 3 };

#define PAGE_AT(n) ((char *)0x50000000 + (n) * PAGE)
#define WORDS_AT(n) ((volatile unsigned long *)PAGE_AT(n))
enum { PRIVATE, SHARED, FIRST_VIEW, SECOND_VIEW, CODE, PAGES, HOLE = PAGES };

static volatile unsigned long *const cells = WORDS_AT(PRIVATE);
static long effort;
static int channel[2];
static sigjmp_buf escape;

static void on_signal(int signal) { cells[3] += signal; }
static void on_fault(int signal) { siglongjmp(escape, 1); }

static void compute(unsigned long seed) {
  for (long i = 0; i < effort; i++)
    if ((seed = seed * 6364136223846793005 + 1) >> 48 == 0)
      cells[8]++;
}

static void by_instructions(unsigned long n) {
  cells[0]++;
  cells[1] = 7; // the same value again
  cells[2] ^= 1;
  cells[2] ^= 1; // and back
  ((volatile char *)cells)[33 + n % 8] = n;
  *(volatile unsigned *)(PAGE_AT(PRIVATE) + 46) = n * 0x01010101; // over two cells
  __atomic_fetch_add(&cells[7], n, __ATOMIC_SEQ_CST);
  _mm_storeu_si128((__m128i *)&cells[9], _mm_set1_epi32(n / 2));
  _mm_maskmoveu_si128(_mm_set1_epi8(n), _mm_set_epi64x(0, 0x80UL << n % 8 * 8), (char *)&cells[10]);
  char *to = (char *)&cells[4], *from = (char *)&cells[0];
  unsigned long count = n % 4 * 9;
  __asm__ volatile("rep movsb" : "+D"(to), "+S"(from), "+c"(count) : : "memory");
  to = (char *)&cells[13], count = n % 3 * 2;
  __asm__ volatile("std; rep stosl; cld" : "+D"(to), "+c"(count) : "a"(n) : "memory");
}

// The stack is in the arena for a moment, so no handler may run.
static void by_calls(void) {
  sigset_t all, old;
  sigfillset(&all);
  pthread_sigmask(SIG_SETMASK, &all, &old);
  __asm__ volatile("xchg %0, %%rsp; jmp 2f\n"
                   "1: ret\n"
                   "2: call 1b; call 3f; lea 1b(%%rip), %%rax; call *%%rax; push %%rax; call *(%%rsp); jmp 4f\n"
                   "3: ret\n"
                   "4: xchg %0, %%rsp"
                   : "+r"((char *){PAGE_AT(PRIVATE) + WORDS * 8})
                   :
                   : "rax", "memory");
  pthread_sigmask(SIG_SETMASK, &old, NULL);
}

static void by_generated_code(unsigned char n) {
  const unsigned char code[] = {0x48, 0x83, 0x07, n, 0xc3}; // addq $n, (%rdi); ret
  memcpy(PAGE_AT(CODE), code, sizeof code);
  ((void (*)(volatile void *))PAGE_AT(CODE))(&cells[5]);
}

static void by_kernel(unsigned long n) {
  CHECK(write(channel[1], &n, sizeof n) == sizeof n && read(channel[0], (void *)&cells[6], sizeof n) == sizeof n);
  CHECK(clock_gettime(CLOCK_MONOTONIC, (struct timespec *)&cells[11]) == 0);
}

static void by_other_process(void) {
  pid_t child = fork();
  if (child == 0) {
    WORDS_AT(SHARED)[1] += 0x101;
    _exit(0);
  }
  CHECK(waitpid(child, NULL, 0) == child);
  WORDS_AT(SHARED)[0] = WORDS_AT(SHARED)[1];
}

// A string instruction runs off the end of the arena, and half of it is done.
static void by_fault(void) {
  char *to = PAGE_AT(HOLE) - 16;
  unsigned long count = 32;
  if (!sigsetjmp(escape, 1))
    __asm__ volatile("rep stosb" : "+D"(to), "+c"(count) : "a"(cells[0]) : "memory");
}

static void *work(void *first) {
  for (unsigned long n = (unsigned long)first; n < (unsigned long)first + ROUNDS; n++) {
    by_instructions(n);
    compute(n);
    WORDS_AT(FIRST_VIEW + n % 2)[n % 3] += n;
    by_kernel(n);
    raise(SIGUSR1);
    sched_yield();
  }
  return NULL;
}

static void map(int page, int count, int protection, int flags, int file) {
  CHECK(mmap(PAGE_AT(page), count * PAGE, PROT_READ | PROT_WRITE | protection, MAP_FIXED | flags, file, 0) != MAP_FAILED);
}

int main(int argc, char **argv) {
  int file = memfd_create("twice", 0);
  CHECK(argc == 2 && ftruncate(file, PAGE) == 0 && pipe(channel) == 0);
  effort = atol(argv[1]);
  map(PRIVATE, PAGES, 0, MAP_PRIVATE | MAP_ANONYMOUS, -1);
  *(volatile char *)PAGE_AT(CODE) = 1;
  CHECK(munmap(PAGE_AT(CODE), PAGE) == 0);
  map(CODE, 1, PROT_EXEC, MAP_PRIVATE | MAP_ANONYMOUS, -1);
  map(SHARED, 1, 0, MAP_SHARED | MAP_ANONYMOUS, -1);
  map(FIRST_VIEW, 1, 0, MAP_SHARED, file);
  WORDS_AT(FIRST_VIEW)[0] = 1;
  map(SECOND_VIEW, 1, 0, MAP_SHARED, file);
  signal(SIGUSR1, on_signal);
  signal(SIGALRM, on_signal);
  signal(SIGSEGV, on_fault);
  CHECK(setitimer(ITIMER_REAL, &(struct itimerval){{0, 20000}, {0, 500}}, NULL) == 0);

  pthread_t threads[2];
  for (long i = 0; i < 2; i++)
    CHECK(pthread_create(&threads[i], NULL, work, (void *)(10 * i + 10)) == 0);
  for (int n = 1; n <= ROUNDS; n++) {
    by_calls();
    by_generated_code(n);
    compute(n);
    by_other_process();
    by_fault();
  }
  work(NULL);
  for (int i = 0; i < 2; i++)
    CHECK(pthread_join(threads[i], NULL) == 0);
  CHECK(madvise(PAGE_AT(PRIVATE), PAGE, MADV_DONTNEED) == 0);
  by_instructions(5);
  return 0;
}
