// Writes out the header that xsave makes of registers that are all zero. Some processors call those unused only once
// the kernel has saved and restored them, which happens at other moments in a replay.
// flags: -nostdlib -static -fno-stack-protector
#include "bare.h"

enum { HEADER = 512, X87_AND_SSE = 3 };

__attribute__((aligned(64))) static unsigned char area[1024], initial[1024] = {[24] = 0x80, 0x1f}; // mxcsr

int run(void) {
  for (int i = 0; i < 200; i++) {
    __asm__ volatile("xrstor %0; movups %1, %%xmm0" : : "m"(initial), "m"(initial[HEADER]), "a"(X87_AND_SSE), "d"(0) : "xmm0");
    if (i % 2)
      call(SYS_sched_yield, 0, 0, 0);
    __asm__ volatile("xsave %0" : "+m"(area) : "a"(X87_AND_SSE), "d"(0));
    call(SYS_write, 1, (long)&area[HEADER], 1);
  }
  return 0;
}
