// Writes to shared memory in every way, and after each has another process hash all of it. That process sends the hash
// through a pipe, so its replay diverges if it was not told of a write. The memory is first small, and then large.
#include "case.h"

#include <asm/prctl.h>
#include <fcntl.h>
#include <pthread.h>
#include <sched.h>
#include <signal.h>
#include <stdatomic.h>
#include <sys/auxv.h>
#include <sys/mman.h>
#include <sys/resource.h>
#include <sys/syscall.h>
#include <sys/uio.h>
#include <sys/wait.h>

enum { PAGE = 4096, GRAIN = 1 << 16, SMALL = 3 * GRAIN, LARGE = 8 * GRAIN };

static char *shared; // private memory lies on both sides
static size_t size;
static int file, asks[2], answers[2], data[2];
static unsigned long value = 1;

static unsigned long fresh(void) { return value = value * 6364136223846793005UL + 1442695040888963407UL; }

static unsigned long hash(void) {
  unsigned long sum = 0;
  for (size_t i = 0; i < size / 8; i++)
    sum = sum * 31 + ((volatile unsigned long *)shared)[i];
  return sum;
}

static void answer(void) {
  close(asks[1]);
  for (char ask; read(asks[0], &ask, 1) == 1;) {
    if (ask == 'w')
      CHECK(write(data[1], &(unsigned long){fresh()}, 8) == 8);
    CHECK(write(answers[1], &(unsigned long){hash()}, 8) == 8);
  }
  _exit(0);
}

static unsigned long heard(void) {
  unsigned long sum;
  CHECK(read(answers[0], &sum, 8) == 8);
  return sum;
}

static void look(void) {
  CHECK(write(asks[1], "?", 1) == 1);
  unsigned long theirs = heard();
  CHECK(theirs == hash());
  observe(theirs);
}

static void put(char *at) { __asm__ volatile("mov %1, (%0)" ::"r"(at), "r"(fresh()) : "memory"); }

static void await(pid_t child) {
  int status;
  CHECK(child > 0 && waitpid(child, &status, 0) == child && (status == 0 || WIFSIGNALED(status)));
}

static void plain(void) {
  shared[5] = 7;
  put(shared - 3), put(shared + PAGE - 3), put(shared + GRAIN - 3), put(shared + size - 3);
  atomic_fetch_add((atomic_long *)(shared + 512), fresh());
  __asm__ volatile("movq %1, %%xmm0; pshufd $0x14, %%xmm0, %%xmm0; movups %%xmm0, 2041(%0);"
                   "pcmpeqb %%xmm1, %%xmm1; maskmovdqu %%xmm1, %%xmm0; sfence" ::"D"(shared + 600), "r"(fresh())
                   : "xmm0", "xmm1", "memory");
  __asm__ volatile("fxsave (%0)" ::"r"(shared - 256) : "memory");
}

static void flags_and_registers(void) {
  for (long flags = 0x202; flags <= 0xed7; flags += 0xcd5) { // none, and then all that can be set
    long after, count = 2, *to = (long *)(shared + 800), first = fresh(), second = ~first, a = first, d = second;
    __asm__ volatile("sub $128, %%rsp; push %[flags]; popf; mov %%rdx, 8(%%rdi,%%rcx,8); rep stosq; pushf; pop %[after];"
                     "cld; add $128, %%rsp"
                     : [after] "=&r"(after), "+c"(count), "+D"(to), "+a"(a), "+d"(d)
                     : [flags] "r"(flags)
                     : "memory", "cc");
    CHECK(after == flags && count == 0 && a == first && d == second && *(long *)(shared + 824) == second);
  }
}

static void fill(char *to, size_t count) { __asm__ volatile("rep stosb" : "+D"(to), "+c"(count) : "a"(fresh() >> 40) : "memory"); }

static void strings(void) {
  fill(shared - 100, 300), fill(shared + 9000, 0), fill(shared + GRAIN / 2, 2 * GRAIN);
  long words[] = {fresh(), fresh(), fresh()}, *from = words + 2, count = 3;
  char *to = shared + size + 8;
  __asm__ volatile("std; rep movsq; cld; stosw" : "+D"(to), "+S"(from), "+c"(count) : "a"(fresh()) : "memory");
}

static void bits(void) {
  __asm__ volatile("btc %1, (%0)" ::"r"(shared - 64), "c"(8L * (2 * GRAIN + 77) + 3) : "memory", "cc");
  __asm__ volatile("lock btc %1, (%0)" ::"c"(shared + size + 64), "r"(-8 * 1001 - 1) : "memory", "cc");
  __asm__ volatile("btc %1, (%0)" ::"r"(shared + 3 * PAGE), "r"((short)-999) : "memory", "cc");
}

static void segments(void) {
  CHECK(syscall(SYS_arch_prctl, ARCH_SET_GS, shared) == 0);
  __asm__ volatile("mov %0, %%gs:1000" ::"r"(fresh()) : "memory");
  CHECK(syscall(SYS_arch_prctl, ARCH_SET_GS, 0) == 0);
  __asm__ volatile("mov %1, %%fs:(%0)" ::"a"(shared + 1100 - (char *)pthread_self()), "c"(fresh()) : "memory");
}

static void segment_set_by_instruction(void) {
  enum { CAN_SET_SEGMENTS = 2 };
  if (getauxval(AT_HWCAP2) & CAN_SET_SEGMENTS)
    __asm__ volatile("wrgsbase %0; mov %1, %%gs:1008; wrgsbase %2" ::"r"(shared), "r"(fresh()), "r"(0L) : "memory");
}

__attribute__((target("avx512f"))) static void scatter_wide(void) {
  int places[16] = {1200, GRAIN + 8, 2 * GRAIN + 16};
  __asm__ volatile("vmovdqu32 (%1), %%zmm1; vpbroadcastd %2, %%zmm0; kxnorw %%k1, %%k1, %%k1;"
                   "vpscatterdd %%zmm0, (%0,%%zmm1)%{%%k1%}; vzeroupper" ::"r"(shared), "r"(places), "r"((int)fresh())
                   : "xmm0", "xmm1", "k1", "memory");
}

static void scatter(void) {
  if (__builtin_cpu_supports("avx512f"))
    scatter_wide();
}

static void as_stack(void) {
  __asm__ volatile("xchg %0, %%rsp; push %1; call 1f; jmp 2f; 1: enter $16, $2; leave; ret; 2: lea 3f(%%rip), %%rax;"
                   "sub $64, %%rsp; call *%%rax; 3: mov %0, %%rsp"
                   : "+r"((char *){shared + 5 * PAGE})
                   : "r"(fresh())
                   : "rax", "memory", "cc");
}

// The stack pointer gets there by small steps, and with no store on the way.
static void stack_by_steps(void) {
  __asm__ volatile("mov %%rsp, %%rax; 1: sub $4096, %%rsp; cmp %0, %%rsp; ja 1b; push %1; mov %%rax, %%rsp" ::"r"(shared + 8 * PAGE), "r"(fresh())
                   : "rax", "memory", "cc");
}

static void on_signal(int signal) {
  volatile unsigned long local[] = {signal, fresh()};
  observe(local[1]);
}

static void signal_frame(void) {
  CHECK(sigaltstack(&(stack_t){.ss_sp = shared + GRAIN, .ss_size = GRAIN}, NULL) == 0);
  CHECK(sigaction(SIGUSR1, &(struct sigaction){.sa_handler = on_signal, .sa_flags = SA_ONSTACK}, NULL) == 0);
  CHECK(raise(SIGUSR1) == 0 && sigaltstack(&(stack_t){.ss_flags = SS_DISABLE}, NULL) == 0);
}

static void system_calls(void) {
  CHECK(getrandom(shared + 1300, 100, 0) == 100);
  CHECK(pread(file, shared + 6 * PAGE, 2 * PAGE, GRAIN / 2) == 2 * PAGE);
  CHECK(preadv(file, (struct iovec[]){{shared + 1500, 9}, {shared + 1600, 9}}, 2, 1300) == 18);
  CHECK(pwrite(file, &(unsigned long){fresh()}, 8, 1700) == 8);
  CHECK(write(asks[1], "w", 1) == 1 && read(data[0], shared + 1800, 8) == 8);
  heard();
}

// The kernel writes one byte of a word whose other bytes the reader has yet to be told of.
static void within_a_word(void) {
  put(shared + 2800);
  pid_t child = fork();
  if (child == 0)
    _exit(getrandom(shared + 2803, 1, 0) != 1);
  await(child);
}

// More stores than any list has room for.
static void flood(void) {
  for (int i = 0; i < 9000; i++)
    put(shared + i % 100 * 8);
  put(shared + 2 * GRAIN - 3), put(shared + size - 8), fill(shared + GRAIN - 5, 10);
}

// Slices end in the middle of this.
static void long_loop(void) {
  for (long i = 0; i < 1500000; i++)
    if (i % 1024 == 0)
      put(shared + 9 * PAGE + i / 128);
    else
      __asm__ volatile("");
}

static void changed_and_back(void) {
  char old = shared[1900];
  shared[1900] = ~old;
  look();
  shared[1900] = old;
}

static void before_mapping_calls(void) {
  char *page = shared + 4 * PAGE;
  put(page);
  CHECK(mprotect(page, PAGE, PROT_READ) == 0);
  look();
  CHECK(mprotect(page, PAGE, PROT_READ | PROT_WRITE) == 0);
  put(page + 8);
  CHECK(madvise(page, PAGE, MADV_DONTNEED) == 0);
  look();
  char *other = mmap(NULL, PAGE, PROT_READ | PROT_WRITE, MAP_SHARED, file, 4 * PAGE);
  put(other + 16);
  other = mremap(other, PAGE, 2 * PAGE, MREMAP_MAYMOVE | MREMAP_FIXED, mmap(NULL, 2 * PAGE, 0, MAP_PRIVATE | MAP_ANONYMOUS, -1, 0));
  CHECK(other != MAP_FAILED);
  look();
  put(other + PAGE + 24);
  CHECK(munmap(other, 2 * PAGE) == 0);
}

static void generated_code(void) {
  static const char store[] = {0x48, 0x89, 0x37, 0xc3}; // mov %rsi, (%rdi); ret
  char *code = mmap(NULL, 2 * PAGE, PROT_READ | PROT_WRITE | PROT_EXEC, MAP_PRIVATE | MAP_ANONYMOUS, -1, 0);
  char *across = memcpy(code + PAGE - 1, store, sizeof store), *within = memcpy(code + PAGE + 16, store, sizeof store);
  CHECK(mprotect(code, PAGE, PROT_READ | PROT_EXEC) == 0);
  ((void (*)(char *, long))across)(shared + 2100, fresh());
  ((void (*)(char *, long))within)(shared + 2120, fresh());
}

static void *put_in_thread(void *at) { return put(at), NULL; }

static void in_a_thread(void) {
  pthread_t thread;
  CHECK(pthread_create(&thread, NULL, put_in_thread, shared + 2200) == 0 && pthread_join(thread, NULL) == 0);
}

// The child starts with a word that its parent changes back, and with one that the kernel sets.
static void round_a_fork(void) {
  volatile char *word = shared + 2300;
  *word = 1;
  look();
  *word = 2;
  pid_t child = syscall(SYS_clone, CLONE_PARENT_SETTID | SIGCHLD, 0, shared + 2400);
  if (child == 0) {
    CHECK(read(data[0], &value, 1) == 1 && write(answers[1], &(unsigned long){hash()}, 8) == 8);
    _exit(0);
  }
  *word = 1;
  CHECK(write(data[1], "", 1) == 1 && heard() == hash());
  await(child);
}

static void last_stores(void) {
  enum { EXIT, EXEC, FAULT, KILLED_BY_ITSELF, KILLED_ASLEEP, ENDINGS };
  for (int ending = 0; ending < ENDINGS; ending++) {
    volatile char *ready = shared + 2500 + ending;
    pid_t child = fork();
    if (child == 0) {
      put(shared + 2600 + 8 * ending), *ready = 1;
      if (ending == EXEC)
        execl("/proc/self/exe", "again", "and leave", NULL);
      if (ending == FAULT)
        mprotect(shared + size, PAGE, PROT_NONE), fill(shared + size - 100, -1);
      if (ending == KILLED_BY_ITSELF)
        kill(getpid(), SIGKILL);
      if (ending == KILLED_ASLEEP)
        pause();
      _exit(0);
    }
    while (ending == KILLED_ASLEEP && !*ready)
      usleep(100);
    if (ending == KILLED_ASLEEP)
      kill(child, SIGKILL);
    await(child);
    look();
  }
}

// The killer shares no memory, so that it can strike in the middle of its victim's turn.
static void killed_running(void) {
  pid_t victim = fork();
  if (victim == 0) {
    CHECK(write(data[1], "", 1) == 1);
    for (unsigned long i = 0;; i++)
      put(shared + i * 4104 % size);
  }
  pid_t killer = fork();
  if (killer == 0) {
    char from[16], whom[16];
    sprintf(from, "%d", data[0]), sprintf(whom, "%d", victim);
    execl("/proc/self/exe", "again", whom, from, NULL);
  }
  await(victim), await(killer);
}

// A process that has left its first stack is translated in another way from then on, so each of these gets its own.
static void other_stacks(void) {
  static void (*const ways[])(void) = {as_stack, stack_by_steps, signal_frame, in_a_thread};
  for (size_t i = 0; i < sizeof ways / sizeof *ways; i++) {
    fresh();
    pid_t child = fork();
    if (child == 0)
      ways[i](), look(), fresh(), as_stack(), plain(), _exit(0);
    await(child);
    look();
  }
}

static void try_all(size_t bytes) {
  static void (*const ways[])(void) = {
      plain, flags_and_registers, strings, bits, segments, segment_set_by_instruction, scatter, other_stacks, system_calls,
      flood, plain, long_loop, changed_and_back, before_mapping_calls, generated_code,
      within_a_word, round_a_fork, last_stores, killed_running,
  };
  size = bytes, file = memfd_create("shared", MFD_CLOEXEC);
  char *room = mmap(NULL, size + 3 * GRAIN, PROT_READ | PROT_WRITE, MAP_PRIVATE | MAP_ANONYMOUS, -1, 0);
  CHECK(ftruncate(file, size) == 0 && pipe(asks) == 0 && pipe(answers) == 0 && pipe(data) == 0);
  shared = mmap(room + GRAIN + -(size_t)room % GRAIN, size, PROT_READ | PROT_WRITE, MAP_SHARED | MAP_FIXED, file, 0);
  pid_t reader = fork();
  if (reader == 0)
    answer();
  for (size_t i = 0; i < sizeof ways / sizeof *ways; i++)
    ways[i](), look();
  close(asks[1]);
  await(reader);
  CHECK(munmap(shared, size) == 0);
}

int main(int argc, char **argv) {
  if (argc == 3)
    return read(atoi(argv[2]), &value, 1) != 1 || usleep(3000) || kill(atoi(argv[1]), SIGKILL);
  if (argc > 1)
    return 0;
  CHECK(setrlimit(RLIMIT_CORE, &(struct rlimit){0, 0}) == 0);
  try_all(SMALL);
  try_all(LARGE);
  finish();
}
