// Rewrites a heap of 64 MB argv[1] times, a word in every 256 bytes, and then crashes.
// Each of those words holds `pass` if it is below `done`, and else the pass before. After each pass, the first quarter is discarded.
#include <stdio.h>
#include <stdlib.h>
#include <sys/mman.h>

enum { SIZE = 64 << 20, STRIDE = 256 };

volatile long pass, done;
char *volatile heap;

int main(int argc, char **argv) {
  heap = mmap(0, SIZE, PROT_READ | PROT_WRITE, MAP_PRIVATE | MAP_ANONYMOUS, -1, 0);
  for (long passes = atol(argv[1]); pass < passes;) {
    done = 0;
    for (pass++; done < SIZE; done += STRIDE)
      *(volatile long *)(heap + done) = pass;
    madvise(heap, SIZE / 4, MADV_DONTNEED);
    printf("%ld\n", pass);
    fflush(stdout);
  }
  return *(volatile int *)0;
}
