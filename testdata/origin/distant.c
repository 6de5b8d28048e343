// Sets r14 in a long loop, then leaves it alone for some 600 million instructions, with calls and system calls.
// r15 is set once, on a rare path in the middle of the second loop.
// r13 is set by code that takes the place of code which did not.
// flags: -O1 -no-pie -ffixed-r13 -ffixed-r14 -ffixed-r15
#include <string.h>
#include <sys/mman.h>
#include <sys/syscall.h>

volatile long sink, passed_on;

__attribute__((noipa)) static void often(long i) { sink = i; }

__attribute__((noipa)) static void once(long i) {
  asm volatile("lea 1(%0), %%r15" : : "r"(i)); // @once
}

void (*volatile action)(long) = often;

static void rewrite(void *page, const char *code) {
  mprotect(page, 4096, PROT_READ | PROT_WRITE);
  memcpy(page, code, 4);
  mprotect(page, 4096, PROT_READ | PROT_EXEC);
}

static void run_changing_code(void) {
  static const char idle[] = "\x90\x90\x90\xc3", set_r13[] = "\x49\xff\xc5\xc3";
  void (*code)(void) = mmap(0, 4096, PROT_NONE, MAP_PRIVATE | MAP_ANONYMOUS, -1, 0);
  for (int round = 0; round < 5; round++) {
    rewrite(code, round == 3 ? set_r13 : idle);
    for (int i = 0; i < (round == 3 ? 1 : 3000); i++) code();
  }
}

int main(void) {
  for (long i = 0; i < 30000000; i++)
    asm volatile("lea 1(%0), %%r14" : : "r"(i)); // @often
  for (long i = 0; i < 60000000; i++) {
    action = i == 20000000 ? once : often;
    action(i);
    long call = SYS_getppid;
    if (i % 1000000 == 0) asm volatile("syscall" : "+a"(call) : : "rcx", "r11");
  }
  run_changing_code();
  for (int i = 0; i < 600; i++) passed_on = passed_on;
  __builtin_trap();
}
