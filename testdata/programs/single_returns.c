// Returns that a translator could get wrong: from a stack that cannot be written, and to addresses that hash alike.
#include "case.h"
#include <sys/mman.h>

// Runs a chain of return addresses, which ends in chain_end, and gives the sum of what its links added.
long run_chain(void *chain);
void add_one(void), add_ten(void), after_call(void), chain_end(void);

// Calls from two places 64 KB apart in turn, and counts the times that the return address was not left below rsp.
long alternate(long rounds);

__asm__(".text\n"
        "run_chain: mov %rsp,%rdx; xor %eax,%eax; mov %rdi,%rsp; ret\n"
        "add_one: inc %rax; ret\n"
        "add_ten: lea 10(%rax),%rax; ret\n"
        "  call add_one\n"
        "after_call: add $100,%rax; ret\n"
        "chain_end: mov %rdx,%rsp; ret\n"

        "nothing: ret\n"
        "alternate: xor %eax,%eax\n"
        "1: call nothing\n"
        "2: lea 2b(%rip),%rsi; cmp %rsi,-8(%rsp); setne %cl; or %cl,%al; jmp 3f\n"
        ".org 1b+0x10000\n"
        "3: call nothing\n"
        "4: lea 4b(%rip),%rsi; cmp %rsi,-8(%rsp); setne %cl; or %cl,%al; dec %rdi; jnz 1b; ret\n");

int main(void) {
  void (**chain)(void) = mmap(0, 4096, PROT_READ | PROT_WRITE, MAP_PRIVATE | MAP_ANONYMOUS, -1, 0);
  CHECK(chain != MAP_FAILED);
  void (*const links[])(void) = {add_one, add_ten, after_call, add_one, chain_end};
  memcpy(chain, links, sizeof links);
  CHECK(run_chain(chain) == 112);
  CHECK(memcmp(chain, links, sizeof links) == 0);
  CHECK(mprotect(chain, 4096, PROT_READ) == 0);
  for (int i = 0; i < 3; i++) CHECK(run_chain(chain) == 112);

  CHECK(alternate(100) == 0);
  finish();
}
