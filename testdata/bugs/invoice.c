// The total is too low, and nothing crashes: one line's price overflows.
// flags: -O0
#include <stdio.h>

struct line {
  int cents, count;
};

static int discount(int count) { return count >= 100 ? 10 : 0; }

static long price(struct line line) {
  long cents = line.cents * line.count; // @overflow
  if (discount(line.count) > 0)
    cents -= cents * discount(line.count) / 100; // @bulk
  else
    cents += 50; // @small
  return cents;
}

static long total(const struct line *lines, int count) {
  long sum = 0;
  for (int i = 0; i < count; i++)
    sum += price(lines[i]); // @sum
  return sum;
}

int main(void) {
  struct line lines[500];
  for (int i = 0; i < 500; i++)
    lines[i] = (struct line){100 + i, 1 + i % 7};
  lines[317] = (struct line){90000, 30000};
  printf("total %ld\n", total(lines, 500));
}
