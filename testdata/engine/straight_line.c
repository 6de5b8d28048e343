// Faults after 100,000 instructions without a branch, half of which store.
// flags: -nostdlib -static -fno-stack-protector
#include "bare.h"

long total;

int run(void) {
  __asm__ volatile(".rept 50000; inc %%rax; add %%rax, (%0); .endr; ud2" : : "c"(&total) : "rax", "memory");
  return 0;
}
