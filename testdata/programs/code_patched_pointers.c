// Changes a word that calls go through after the dynamic linker has made it read-only, as hooking libraries do.
#include "case.h"
#include <stdint.h>
#include <sys/mman.h>
#include <sys/wait.h>

typedef int (*function)(void);

int one(void) { return 1; }
int ten(void) { return 10; }
int hundred(void) { return 100; }

extern function hook;
int three_ways(void);

__asm__(".section .data.rel.ro,\"aw\"\n"
        ".balign 8\n"
        "hook: .quad one\n"
        ".text\n"
        "thunk: jmp *hook(%rip)\n"
        "tail: xor %eax,%eax; jmp *hook(%rip)\n"
        "three_ways: push %rbx\n"
        "  call *hook(%rip); mov %eax,%ebx\n"
        "  call thunk; add %eax,%ebx\n"
        "  call tail; add %ebx,%eax\n"
        "  pop %rbx; ret\n");

static void protect(int prot) { CHECK(mprotect((void *)((uintptr_t)&hook & -4096), 4096, prot) == 0); }

static void set(function to) {
  protect(PROT_READ | PROT_WRITE);
  *(volatile function *)&hook = to;
  CHECK(three_ways() == 3 * to());
  protect(PROT_READ);
}

int main(void) {
  CHECK(three_ways() == 3);
  // Each child starts with the word read-only, and with the same code as the others.
  const function choices[] = {ten, hundred, one};
  for (int i = 0; i < 3; i++) {
    set(choices[i]);
    int status;
    if (fork() == 0) {
      CHECK(three_ways() == 3 * choices[i]());
      set(choices[(i + 1) % 3]);
      _exit(three_ways() != 3 * choices[(i + 1) % 3]());
    }
    CHECK(wait(&status) > 0 && status == 0);
  }
  finish();
}
