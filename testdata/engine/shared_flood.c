// A child twice changes every other word of much shared memory. Each time its parent prints their sum.
#include <stdio.h>
#include <sys/mman.h>
#include <sys/wait.h>
#include <unistd.h>

enum { WORDS = 2 << 20 };

int main(void) {
  volatile long *shared = mmap(NULL, WORDS * sizeof *shared, PROT_READ | PROT_WRITE, MAP_SHARED | MAP_ANONYMOUS, -1, 0);
  int there[2], back[2];
  char byte = 0;
  if (pipe(there) || pipe(back))
    return 1;
  int child = fork() == 0;
  for (int round = 1; round <= 2; round++) {
    long sum = 0;
    if (!child && (write(there[1], &byte, 1) != 1 || read(back[0], &byte, 1) != 1) || child && read(there[0], &byte, 1) != 1)
      return 1;
    for (long i = 0; i < WORDS; i += 2)
      child ? shared[i] = round : (sum += shared[i]);
    if (child ? write(back[1], &byte, 1) != 1 : printf("%ld\n", sum) < 0)
      return 1;
  }
  return !child && wait(NULL) < 0;
}
