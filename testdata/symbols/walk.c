// Ordinary code for comparing stacks and variables with gdb's: loops, recursion, inlining and callbacks.
#include <stdio.h>
#include <stdlib.h>
#include <string.h>

struct span {
  long start;
  int length;
  unsigned char kind : 3, live : 1;
};

volatile long sink;

static inline __attribute__((always_inline)) int square(int x) {
  int result = x * x; // @square
  sink = result;
  return result;
}

static inline __attribute__((always_inline)) int norm(int x, int y) { return square(x) + square(y); }

__attribute__((noinline)) long measure(struct span span, int scale) {
  long total = span.start; // @measure
  for (int i = 0; i < span.length; i++)
    total += norm(i, scale); // @loop
  return total;
}

__attribute__((noinline)) long descend(int depth, long carried) {
  int row[depth + 1];
  for (int i = 0; i <= depth; i++)
    row[i] = i * 7;
  // @blank
  if (depth == 0)
    return measure((struct span){carried, 2, 5, 1}, 3) + 1;
  long below = descend(depth - 1, carried + row[depth]);
  sink = below;
  return below + row[0];
}

static int by_length(const void *a, const void *b) {
  size_t left = strlen(*(char *const *)a), right = strlen(*(char *const *)b);
  return (left > right) - (left < right);
}

int main(int argc, char **argv) {
  char *words[] = {"three", "a", "to"};
  char text[32];
  long sum = descend(argc + 1, 100);
  qsort(words, 3, sizeof *words, by_length);
  snprintf(text, sizeof text, "%ld %s", sum, words[0]);
  return text[0] == 0;
}
