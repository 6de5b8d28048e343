// Small enough for gdb's own recorder, which logs each instruction. It calls nothing between begun and done.
// flags: -O0
#include <stdlib.h>

void done(void) {}

int main(int argc, char **argv) {
  unsigned long rounds = atol(argv[argc - 1]), x = 1;
  __asm__ volatile(".globl begun; begun:");
  for (unsigned long i = 0; i < rounds; i++)
    x = x * 6364136223846793005UL + i;
  done();
  return x == 0;
}
