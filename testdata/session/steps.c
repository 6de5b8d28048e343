// Loops, recursion, inlining, indirect and library calls, and a switch, for stepping through.
#include <stdio.h>
#include <stdlib.h>
#include <string.h>

volatile int sink;

static inline __attribute__((always_inline)) int twice(int x) {
  sink = x; // @twice
  return sink * 2;
}

__attribute__((noinline)) int factorial(int n) {
  if (n <= 1) // @base
    return 1;
  int below = factorial(n - 1); // @recurse
  sink = below;                 // @after
  return n * below;
}

__attribute__((noinline)) int classify(int n) {
  switch (n) {
  case 0:
    sink = 10;
    break;
  case 1:
    sink += 11;
    break;
  case 2:
    sink -= 12;
    break;
  case 3:
    sink *= 13;
    break;
  case 4:
    sink ^= 14;
    break;
  }
  return sink;
}

int (*volatile chosen)(int) = classify;

int main(int argc, char **argv) {
  int total = 0;
  for (int i = 0; i < 3; i++) {
    total += chosen(i);
    sink = total;
  }
  total += factorial(4); // @factorial
  total += twice(total); // @inline
  sink = strlen(argv[0]);
  total += classify(factorial(2)) + classify(3);
  printf("%d\n", total); // @print
  return 0;              // @last
}
