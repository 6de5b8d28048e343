// Linked before another unit, to take the first entries of each table of debug information.
#include <stdlib.h>

struct other { long a, b, c; } other;

long first_unit(long n) {
  static long calls = 5;
  for (long i = 0; i < n; i++) {
    long next = rand() + i;
    if (next == 3)
      abort();
    other.a += next * calls++;
  }
  return other.a;
}
