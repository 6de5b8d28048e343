// Variables that the optimiser drops, and tail calls.
// flags: -O2
#include <stdio.h>

volatile long inputs[] = {5, 7, 11, 13, 17, 19}, sink;

#define CALLED __attribute__((noipa))

CALLED long scramble(long x) { return x * 3; }

CALLED long descend(int depth) {
  long seed = inputs[depth];
  long total = scramble(seed);
  if (depth > 0)
    total += descend(depth - 1);
  sink = total; // @unwound
  return total;
}

CALLED void sometimes(int set) {
  long seed;
  if (set) {
    seed = inputs[3];
    scramble(seed);
  }
  sink = 1; // @sometimes
}

static inline void pass(int n) {
  long seed;
  if (inputs[n] != 7) {
    seed = inputs[n];
    scramble(seed);
  }
  sink = 2; // @pass
}

CALLED long leaf(long x) { return sink = x; } // @leaf
CALLED long other(long x) { return sink = -x; }
CALLED long middle(long x) {
  long doubled = inputs[x] * 2;
  if (doubled > 30)
    return other(doubled);
  return leaf(doubled + 1); // @middle
}
CALLED long outer(long x) { return middle(x + 1); } // @outer
CALLED long left(long x) { return leaf(x + 2); }
CALLED long either(long x) { return x ? left(x) : middle(x); } // @either

int main(int argc, char **argv) {
  descend(2);
  sometimes(1);
  sometimes(0);
  for (int n = 0; n < argc + 2; n++)
    pass(n);
  outer(0); // @tails
  either(0); // @forks
  printf("%ld\n", sink);
}
