// An instruction that faults half way keeps what it has done, whether the handler lets it go on or not. How much that is
// depends on the processor, except for gathers and scatters. They are AVX-512's where it exists, and otherwise AVX2's.
#include "case.h"

#include <setjmp.h>
#include <signal.h>
#include <sys/mman.h>

enum { PAGE = 4096, WORDS = PAGE / 8, OLD = 5, NEW = 7 };

// The second page is the one that faults.
long pages[2 * WORDS] __attribute__((aligned(PAGE)));
static long *const edge = pages + WORDS;
const long indexes[8] = {-4, -3, -2, -1, 0, 1, 2, 3};
long gathered[8];

// Each takes the address of the second page.
typedef void routine(long *);
routine scatter_512, gather_512, masked_512, gather_256, masked_256, masked_bytes, unaligned, save_x87, save_all, fill;
__asm__(".text\n"
        "prepare_512: vmovdqu64 indexes(%rip), %zmm29; mov $7, %eax; vpbroadcastq %rax, %zmm17\n"
        "  mov $0xfd, %eax; kmovw %eax, %k3; ret\n"
        "scatter_512: call prepare_512\n"
        "  vpscatterqq %zmm17, (%rdi,%zmm29,8){%k3}; ret\n"
        "gather_512: call prepare_512\n"
        "  vpgatherqq (%rdi,%zmm29,8), %zmm17{%k3}; vmovdqu64 %zmm17, gathered(%rip); ret\n"
        "masked_512: call prepare_512\n"
        "  vmovdqu64 %zmm17, -32(%rdi){%k3}; ret\n"
        "gather_256: vmovdqu indexes+16(%rip), %ymm1; vpcmpeqd %ymm2, %ymm2, %ymm2; vpxor %ymm0, %ymm0, %ymm0\n"
        "  vpgatherqq %ymm2, (%rdi,%ymm1,8), %ymm0; vmovdqu %ymm0, gathered+16(%rip); vzeroupper; ret\n"
        "masked_256: vpcmpeqd %ymm2, %ymm2, %ymm2; vpmaskmovq %ymm2, %ymm2, -16(%rdi); vzeroupper; ret\n"
        "masked_bytes: pcmpeqd %xmm2, %xmm2; sub $8, %rdi; maskmovdqu %xmm2, %xmm2; sfence; ret\n"
        "unaligned: pcmpeqd %xmm2, %xmm2; movdqu %xmm2, -8(%rdi); ret\n"
        "save_x87: fnsave -64(%rdi); ret\n"
        "save_all: fxsave64 -256(%rdi); ret\n"
        "fill: sub $1000, %rdi; mov $2000, %ecx; mov $7, %al; rep stosb; ret\n");

static sigjmp_buf back;
static volatile int goes_on, faults;

static void on_fault(int number, siginfo_t *info, void *context) {
  CHECK((unsigned long)info->si_addr - (unsigned long)edge < PAGE);
  CHECK(mprotect(edge, PAGE, PROT_READ | PROT_WRITE) == 0);
  faults++;
  if (!goes_on)
    siglongjmp(back, 1);
  edge[-2] = 0; // a lane that is done is not done again
}

static void attempt(routine *run, int go_on) {
  for (int i = 0; i < 2 * WORDS; i++)
    pages[i] = OLD;
  CHECK(mprotect(edge, PAGE, PROT_NONE) == 0);
  goes_on = go_on, faults = 0;
  if (!sigsetjmp(back, 1))
    run(edge);
  CHECK(faults == 1);
  for (int i = 0; i < 2 * WORDS; i++)
    observe(pages[i]);
}

static void try_both_ways(routine *run) {
  attempt(run, 1);
  attempt(run, 0);
}

int main(void) {
  struct sigaction action = {.sa_sigaction = on_fault, .sa_flags = SA_SIGINFO};
  CHECK(sigaction(SIGSEGV, &action, NULL) == 0);
  int wide = __builtin_cpu_supports("avx512f");
  if (wide) {
    attempt(scatter_512, 0);
    CHECK(edge[-4] == NEW && edge[-3] == OLD && edge[-2] == NEW && edge[-1] == NEW && edge[0] == OLD);
    attempt(scatter_512, 1);
    CHECK(edge[-3] == OLD && edge[-2] == 0 && edge[0] == NEW && edge[3] == NEW);
  }
  if (__builtin_cpu_supports("avx2")) {
    attempt(wide ? gather_512 : gather_256, 1);
    CHECK(gathered[2] == OLD && gathered[5] == OLD);
    try_both_ways(wide ? masked_512 : masked_256);
  }
  routine *const others[] = {masked_bytes, unaligned, save_x87, save_all, fill};
  for (int i = 0; i < 5; i++)
    try_both_ways(others[i]);
  finish();
}
