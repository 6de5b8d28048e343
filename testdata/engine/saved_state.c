// Writes out what each instruction that saves floating-point state makes of it, in a buffer that was all 0xee.
// flags: -nostdlib -static -fno-stack-protector
#include "bare.h"

__attribute__((aligned(64))) static volatile unsigned char area[4096];

#define SAVE(instruction)                                                    \
  for (unsigned i = 0; i < sizeof area; i++)                                 \
    area[i] = 0xee;                                                          \
  __asm__ volatile("fld1; fstp %%st(0);" instruction " %0" : "+m"(area) : "a"(-1), "d"(0)); \
  call(SYS_write, 1, (long)area, sizeof area)

int run(void) {
  SAVE("fnstenv");
  SAVE("fxsave64");
  SAVE("xsave64");
  return 0;
}
