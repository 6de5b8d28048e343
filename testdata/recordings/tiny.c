// The program of version1.ttd. It has a few of most kinds of event, and nothing that names a machine.
// flags: -nostdlib -static -fno-stack-protector -fno-asynchronous-unwind-tables -fno-ident -g0
// The recording is made by: go test ./engine -run TestCommittedRecording -remake
#include "../engine/bare.h"

enum { SIGUSR1 = 10, SA_RESTORER = 0x04000000 };

volatile unsigned long witness;

static void observe(unsigned long value) { witness = (witness ^ value) * 0x9e3779b97f4a7c15 + 1; }

static void on_signal(int signal) { observe(signal); }

void restore(void);
__asm__(".text; restore: mov $15, %eax; syscall");

static void raise_handled(void) {
  unsigned long action[] = {(unsigned long)on_signal, SA_RESTORER, (unsigned long)restore, 0};
  long number = SYS_rt_sigaction;
  __asm__ volatile("mov $8, %%r10d; syscall" : "+a"(number) : "D"(SIGUSR1), "S"(action), "d"(0) : "rcx", "r10", "r11", "memory");
  call(SYS_kill, call(SYS_getpid, 0, 0, 0), SIGUSR1, 0);
}

static void print_witness(void) {
  char line[17];
  for (int i = 0; i < 16; i++)
    line[i] = "0123456789abcdef"[witness >> (60 - 4 * i) & 15];
  line[16] = '\n';
  call(SYS_write, 1, (long)line, sizeof line);
}

int run(void) {
  unsigned long seed = 0;
  int status = 0;
  call(SYS_getrandom, (long)&seed, sizeof seed, 0);
  for (int i = 0; i < 1000; i++)
    observe(seed + i);
  observe(__builtin_ia32_rdtsc());
  raise_handled();
  long child = call(SYS_fork, 0, 0, 0);
  observe(child);
  if (child != 0) {
    long number = SYS_wait4;
    __asm__ volatile("xor %%r10d, %%r10d; syscall" : "+a"(number) : "D"(child), "S"(&status), "d"(0) : "rcx", "r10", "r11", "memory");
    observe(status);
  }
  print_witness();
  return child != 0 ? 7 : 3;
}
