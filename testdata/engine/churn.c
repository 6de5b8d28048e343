// Rewrites 4 MB again and again, with no system calls, and counts the rounds. Its argument is how many.
// flags: -static
#include <stdlib.h>

enum { WORDS = 1 << 19, STRIDE = 512 };

volatile unsigned long heap[WORDS], rounds;

int main(int argc, char **argv) {
  unsigned long seed = 1;
  for (unsigned long wanted = atol(argv[1]); rounds < wanted; rounds++)
    for (int i = 0; i < WORDS; i++) {
      seed = seed * 6364136223846793005 + 1;
      if (i % STRIDE == 0)
        heap[i] += seed;
    }
  return 0;
}
