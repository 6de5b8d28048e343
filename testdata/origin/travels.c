// Values are made at marked lines, and reach the variables named to_* by various ways.
// flags: -no-pie -fno-stack-protector
#define _GNU_SOURCE
#include <pthread.h>
#include <signal.h>
#include <stdlib.h>
#include <string.h>
#include <sys/mman.h>
#include <sys/wait.h>
#include <ucontext.h>
#include <unistd.h>
#include <x86intrin.h>

#define APART __attribute__((noipa))

volatile long seed = 7, made;
volatile long to_memcpy[8], to_struct, to_stack, to_vector, to_widened, to_thread, to_read, to_result, to_handler,
    to_context, to_resumed, to_resumed_vector, to_child, to_child_register, to_clone, to_remapped, to_mapped, to_alias,
    to_constant, to_clock, to_halves, to_x87, to_initial, to_filled, to_shared, to_saved, to_waiter;
struct record { long before[5], value, after[18]; } first, second;
char half_read[16];

APART static void make(void) {
  made = seed * seed + 0x1122334455667700; // @made
}

APART static void *copy(void *to, const void *from, size_t size) { return memcpy(to, from, size); }

APART static void through_memcpy(void) {
  // At 12 and 28 bytes, the stores of the C library overlap in the middle of the value.
  static const size_t sizes[] = {8, 12, 28, 64, 200, 3000, 70000, 3000000}, offsets[] = {0, 0, 8, 40, 96, 1000, 32, 2000000};
  for (int i = 0; i < 8; i++) {
    char *from = calloc(1, sizes[i]), *to = malloc(sizes[i]);
    *(long *)(from + offsets[i]) = made;
    to_memcpy[i] = *(long *)((char *)copy(to, from, sizes[i]) + offsets[i]);
  }
}

APART static struct record by_value(struct record r) { return r; }

APART static void through_registers(void) {
  first.value = made;
  asm volatile("" : : : "memory");
  second = by_value(first);
  to_struct = second.value;
  long out;
  asm volatile("sub $128, %%rsp; push %1; push $0; pop %0; pop %0; add $128, %%rsp" : "=&r"(out) : "r"(made));
  to_stack = out;
  asm volatile("sub $128, %%rsp; mov $20, %%ecx; 1: push %0; pop %0; loop 1b; add $128, %%rsp" : "=b"(out) : "0"(made) : "rcx");
  to_saved = out;
  asm volatile("movq %1, %%xmm1; pshufd $0x4e, %%xmm1, %%xmm2; movhlps %%xmm2, %%xmm3; movq %%xmm3, %0"
               : "=r"(out) : "r"(made) : "xmm1", "xmm2", "xmm3");
  to_vector = out;
  to_widened = *(volatile short *)&made;
  long filled[40];
  void *(*volatile fill)(void *, int, size_t) = memset;
  fill(filled, made, sizeof filled);
  to_filled = filled[17];
}

static void *worker(void *argument) { return argument; }

static void *dawdler(void *done) {
  for (volatile int i = 0; i < 3000000; i++) continue;
  *(volatile int *)done = 1;
  return 0;
}

APART static void through_threads(void) {
  pthread_t thread;
  void *result;
  pthread_create(&thread, 0, worker, (void *)made);
  pthread_join(thread, &result);
  to_thread = (long)result;

  // The register stays as it is while another thread runs.
  static volatile int done;
  pthread_create(&thread, 0, dawdler, (void *)&done);
  asm volatile("1: mov $24, %%eax; syscall; cmpl $0, %2; je 1b; mov %%rbx, %0"
               : "=m"(to_waiter) : "b"(made), "m"(done) : "rax", "rcx", "r11");
  pthread_join(thread, 0);

  // The new thread stores a register that it never set, and exits.
  static char stack[4096];
  long call = 56;
  asm volatile("syscall; test %%eax, %%eax; jnz 1f; mov %%rbx, %1; mov $60, %%eax; xor %%edi, %%edi; syscall; 1:"
               : "+a"(call), "=m"(to_clone)
               : "b"(made), "D"(CLONE_VM | CLONE_THREAD | CLONE_SIGHAND), "S"(stack + sizeof stack) : "rcx", "r11");
  while (!to_clone) sched_yield();
}

static void handler(int signal, siginfo_t *info, void *context) {
  to_handler = info->si_signo;
  to_context = ((ucontext_t *)context)->uc_mcontext.gregs[REG_RBX];
}

APART static void through_signal(void) {
  sigaction(SIGUSR1, &(struct sigaction){.sa_sigaction = handler, .sa_flags = SA_SIGINFO}, 0);
  long call = 62, pid = getpid();
  asm volatile("movq %%rbx, %%xmm5; syscall; mov %%rbx, %1; movq %%xmm5, %2"
               : "+a"(call), "=m"(to_resumed), "=m"(to_resumed_vector)
               : "b"(made), "D"(pid), "S"(SIGUSR1) : "rcx", "r11", "xmm5", "memory");
}

APART static void through_kernel(void) {
  int ends[2];
  long got;
  if (pipe(ends) || write(ends[1], "0123456789abcdef", 16) != 16) abort();
  to_result = read(ends[0], &got, 8);
  to_read = got;
  if (read(ends[0], half_read, 16) != 8) abort();

  const int both = PROT_READ | PROT_WRITE;
  long *old = mmap(0, 4096, both, MAP_PRIVATE | MAP_ANONYMOUS, -1, 0), *new = mmap(0, 4096, both, MAP_PRIVATE | MAP_ANONYMOUS, -1, 0);
  to_mapped = old[9];
  old[3] = made;
  to_remapped = ((long *)mremap(old, 4096, 4096, MREMAP_MAYMOVE | MREMAP_FIXED, new))[3];

  int file = memfd_create("twice", 0);
  if (ftruncate(file, 4096)) abort();
  volatile long *one = mmap(0, 4096, both, MAP_SHARED, file, 0), *other = mmap(0, 4096, both, MAP_SHARED, file, 0);
  one[5] = made;
  to_alias = other[5];
}

APART static void dead_ends(void) {
  to_constant = 42; // @constant
  unsigned low;
  asm volatile("rdtsc" : "=a"(low) : : "rdx"); // @clock
  to_clock = low;
  ((volatile int *)&to_halves)[0] = made;
  ((volatile int *)&to_halves)[1] = seed; // @halves
  asm volatile("fildq %1; fistpq %0" : "=m"(to_x87) : "m"(made)); // @x87
  to_initial = seed;
}

APART static void through_fork(void) {
  volatile long *shared = mmap(0, 4096, PROT_READ | PROT_WRITE, MAP_SHARED | MAP_ANONYMOUS, -1, 0);
  long result = 57;
  asm volatile("syscall; mov %%rbx, %1" : "+a"(result), "=m"(to_child_register) : "b"(made) : "rcx", "r11", "memory");
  if (result == 0) {
    *shared = to_child = to_struct;
    _exit(0);
  }
  wait(0);
  to_shared = *shared;
}

int main(void) {
  make();
  through_memcpy();
  through_registers();
  through_threads();
  through_signal();
  through_kernel();
  dead_ends();
  through_fork();
}
