// Sorts, recurses and interprets with no library and no input. Its stack, and so all its data, is in `arena`.
// flags: -nostdlib -ffreestanding -fno-stack-protector -fno-tree-loop-distribute-patterns
enum { COUNT = 20 };

__attribute__((aligned(4096))) char arena[4096];

static int rising(unsigned a, unsigned b) { return a < b; }
static int falling(unsigned a, unsigned b) { return a > b; }

__attribute__((noinline)) static void sort(unsigned *items, int count, int (*before)(unsigned, unsigned)) {
  if (count < 2)
    return;
  int low = 0;
  for (int i = 1; i < count; i++)
    if (before(items[i], items[0])) {
      unsigned item = items[i];
      items[i] = items[++low];
      items[low] = item;
    }
  unsigned pivot = items[0];
  items[0] = items[low];
  items[low] = pivot;
  sort(items, low, before);
  sort(items + low + 1, count - low - 1, before);
}

__attribute__((noinline)) static unsigned long interpret(const unsigned *code, int count) {
  unsigned __int128 wide = 1;
  double real = 1;
  for (int i = 0; i < count; i++)
    switch (code[i] >> 8 & 7) {
    case 0: wide += ~0UL - code[i]; break;
    case 1: wide *= code[i] | 1; break;
    case 2: wide ^= (unsigned long)wide / (code[i] | 1); break;
    case 3: real = real / 3 + code[i]; break;
    case 4: wide -= (long)real; break;
    case 5: wide <<= code[i] & 3; break;
    case 6: real = -real; break;
    }
  return wide ^ wide >> 64;
}

__attribute__((used)) void work(void) {
  unsigned items[COUNT], seed = 1;
  for (int i = 0; i < COUNT; i++)
    items[i] = seed = seed * 1664525 + 1013904223;
  for (int round = 0; round < 2; round++) {
    sort(items, COUNT, round ? rising : falling);
    unsigned mix = interpret(items, COUNT);
    for (int i = 0; i < COUNT; i++)
      items[i] = items[i] * 2654435761u + mix;
  }
  *(volatile unsigned *)arena = items[0];
}

__asm__(".text; .globl _start\n"
        "_start: lea arena+4096(%rip), %rsp\n"
        "        call work\n"
        "        mov $231, %eax\n"
        "        xor %edi, %edi\n"
        "        syscall\n");
