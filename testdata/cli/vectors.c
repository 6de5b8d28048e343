// Puts known values in an x87, an SSE and an AVX register.
int main(void) {
  static const int lanes[8] = {1, 2, 3, 4, 5, 6, 7, 8};
  __asm__ volatile("fld1; movdqu %0, %%xmm3" : : "m"(lanes) : "xmm3");
  if (__builtin_cpu_supports("avx"))
    __asm__ volatile("vmovdqu %0, %%ymm5" : : "m"(lanes) : "xmm5");
  __asm__ volatile(".globl all_set; all_set: fstp %st(0)");
}
