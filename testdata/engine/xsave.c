// Checks every byte that the instructions that save vector state store, against what the registers hold. Processors
// call a component unused, and skip it, depending on how it came to be zero and on when the kernel last restored it.
// The argument is the MXCSR_MASK to expect.
#include "../programs/case.h"

#include <cpuid.h>
#include <setjmp.h>
#include <signal.h>
#include <stdint.h>
#include <sys/syscall.h>

enum { X87 = 1, SSE = 2, AVX = 4, COMPONENTS = 8, UNTOUCHED = 0xee };
enum form { FXSAVE, XSAVE, XSAVEOPT, XSAVEC, FORMS };

typedef union __attribute__((aligned(64))) {
  struct {
    uint16_t control, status;
    uint8_t tags, pointers[19];
    uint32_t mxcsr, mxcsr_mask;
    uint8_t st[8][16], xmm[256], spare[96];
    uint64_t in_use, compact;
  };
  uint8_t bytes[4096];
} area;

static area source, got, want, initial = {.mxcsr = 0x1f80};
static unsigned shown, mxcsr_mask, offset[COMPONENTS], size[COMPONENTS];

// Of the components that follow the header, a filled one has a single byte that is not zero: its first or its last.
static void describe_state(unsigned filled, unsigned in_use, int last) {
  source = initial;
  source.control = filled & X87 ? 0x27f : 0x37f;
  source.in_use = in_use;
  if (filled & X87) {
    source.tags = 0xff;
    for (int i = 0; i < 8; i++)
      memset(source.st[i], 0x81 + i, 10);
  }
  if (filled & SSE) {
    source.mxcsr = 0x1fa0;
    memset(source.xmm, 0x42, sizeof source.xmm);
  }
  for (int c = 2; c < COMPONENTS; c++)
    if (filled >> c & 1)
      source.bytes[offset[c] + (last ? size[c] - 8 : 0)] = c;
}

static void expect(enum form form, unsigned requested, unsigned filled) {
  memset(&want, UNTOUCHED, sizeof want);
  requested &= form == FXSAVE ? 0 : shown;
  if (form == FXSAVE || requested & X87) {
    memcpy(&want, &source, 24);
    memcpy(want.st, source.st, sizeof want.st);
  }
  if (form == FXSAVE || requested & SSE)
    memcpy(want.xmm, source.xmm, sizeof want.xmm);
  if (form == FXSAVE || requested & (form == XSAVEC ? SSE : SSE | AVX))
    want.mxcsr = source.mxcsr, want.mxcsr_mask = mxcsr_mask;
  want.in_use &= form == XSAVEC ? 0 : ~(uint64_t)requested;
  want.in_use |= requested & (X87 | SSE | filled);
  if (form == XSAVEC)
    want.compact = 1ULL << 63 | requested;
  for (unsigned c = 2, packed = 576; c < COMPONENTS; c++)
    if (requested >> c & 1) {
      memcpy(want.bytes + (form == XSAVEC ? packed : offset[c]), source.bytes + offset[c], size[c]);
      packed += size[c];
    }
}

#define SAVE(instruction)                                                                                             \
  __asm__ volatile("xor %%edx, %%edx; mov %[all], %%eax; xrstor64 %[source]\n"                                        \
                   "test %[pause], %[pause]; jz 1f; mov %[number], %%eax; syscall\n"                                  \
                   "1: mov %[requested], %%eax\n" instruction " %[got]\n"                                             \
                   "mov %[all], %%eax; xrstor64 %[initial]"                                                           \
                   : [got] "+m"(got)                                                                                  \
                   : [source] "m"(source), [initial] "m"(initial), [all] "r"(shown), [requested] "r"(requested),      \
                     [pause] "r"(pause), [number] "i"(SYS_sched_yield)                                                \
                   : "rax", "rcx", "rdx", "r11", "cc", "xmm0", "xmm1", "xmm2", "xmm3", "xmm4", "xmm5", "xmm6", "xmm7", \
                     "xmm8", "xmm9", "xmm10", "xmm11", "xmm12", "xmm13", "xmm14", "xmm15")

static void save(enum form form, unsigned requested, int pause) {
  memset(&got, UNTOUCHED, sizeof got);
  if (form == FXSAVE)
    SAVE("fxsave64");
  else if (form == XSAVE)
    SAVE("xsave64");
  else if (form == XSAVEOPT)
    SAVE("xsaveopt64");
  else
    SAVE("xsavec64");
}

static void try_state(enum form form, unsigned filled) {
  static const unsigned requests[] = {~0u, 0xee, X87, SSE, AVX, 0xa2, 0x44};
  for (unsigned way = 0; way < 4; way++) {
    describe_state(filled, way & 1 ? shown : filled, way & 1);
    for (unsigned i = 0; i < sizeof requests / sizeof *requests; i++) {
      expect(form, requests[i], filled);
      save(form, requests[i], way & 2);
      for (unsigned at = 0; at < sizeof got; at++)
        if (got.bytes[at] != want.bytes[at]) {
          dprintf(2, "form %d, filled %#x, way %u, requested %#x: byte %u is %#x, not %#x\n", form, filled, way,
                  requests[i], at, got.bytes[at], want.bytes[at]);
          _exit(1);
        }
    }
  }
}

static sigjmp_buf lacking;
static void on_illegal(int number) { siglongjmp(lacking, 1); }

int main(int argc, char **argv) {
  unsigned unused;
  mxcsr_mask = atoi(argv[1]);
  __asm__("xgetbv" : "=a"(shown), "=d"(unused) : "c"(0));
  for (int c = 2; c < COMPONENTS; c++)
    if (shown >> c & 1)
      __cpuid_count(0xd, c, size[c], offset[c], unused, unused);
  for (volatile enum form form = FXSAVE; form < FORMS; form++) {
    if (form > XSAVE) // cpuid hides the rest, whether the processor has them or not
      signal(SIGILL, on_illegal);
    if (!sigsetjmp(lacking, 1))
      for (unsigned filled = 0; filled <= shown; filled++)
        if (!(filled & ~shown))
          try_state(form, filled);
  }
  return 0;
}
