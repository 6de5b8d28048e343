// Prints the answers of cpuid and xgetbv that list features.
#include <stdio.h>

int main(void) {
  static const unsigned leaves[] = {1, 7, 0xd, 0x14, 0x19, 0x80000001, 0x80000008};
  for (unsigned i = 0; i < sizeof leaves / sizeof *leaves; i++)
    for (unsigned subleaf = 0; subleaf < 3; subleaf++) {
      unsigned a, b, c, d;
      __asm__ volatile("cpuid" : "=a"(a), "=b"(b), "=c"(c), "=d"(d) : "a"(leaves[i]), "c"(subleaf));
      printf("%x %x: %x %x %x %x\n", leaves[i], subleaf, a, leaves[i] == 1 ? 0 : b, c, d); // that ebx names the processor
    }
  if (__builtin_cpu_supports("avx")) {
    unsigned a, d;
    __asm__ volatile("xgetbv" : "=a"(a), "=d"(d) : "c"(0));
    printf("xcr0: %x %x\n", a, d);
  }
}
