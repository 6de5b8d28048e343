// Values that are computed, and one that outlives its frame.
// flags: -O2
#include <stdio.h>
#include <stdlib.h>

#define APART __attribute__((noinline))

volatile long price = 40, discount = 1000, sink;

APART long lookup(void) { return price; } // @lookup

APART void spend(long n) { printf("%ld\n", n); } // @spend

APART long bill(long count) {
  long each = lookup();
  spend(each);
  long total = each * count; // @multiply
  spend(total);
  total -= discount; // @subtract
  spend(total);
  spend(each); // @billed
  return total;
}

APART void fill(void) {
  volatile long secret[32];
  for (int i = 0; i < 32; i++) secret[i] = price; // @fill
  sink = secret[7]; // @live
}

APART void peek(void) {
  volatile long fresh[32];
  sink = fresh[7]; // @peek
}

int main(int argc, char **argv) {
  sink = bill(argc + 2);
  fill();
  peek();
  if (argc > 1) { // @end
    int *freed = malloc(8);
    free(freed);
    printf("freed %p\n", freed + 1);
    fflush(stdout);
    *(volatile int *)(freed + 1) = 1;
  }
}
