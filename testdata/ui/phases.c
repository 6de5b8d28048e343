// Works in three phases of equal length, with a sleep between the first two.
// flags: -O0
#include <stdlib.h>
#include <time.h>

enum { ROUNDS = 300000 };
static volatile long total;

static void scan(int from) {
  for (int i = from; i < from + ROUNDS; i++) // @scan
    total += i;                              // @add
}

static void parse(int pass) {
  scan(pass); // @parse
}

static void convert(void) {
  for (int i = 0; i < ROUNDS / 20; i++) // @convert
    total += strtol("12345678901234567", NULL, 10); // @strtol
}

static void report(int depth) {
  if (depth > 0) // @report
    report(depth - 1);
  else
    scan(2);
}

int main(void) {
  parse(7);
  nanosleep(&(struct timespec){0, 200 * 1000 * 1000}, NULL);
  convert();
  report(5);
}
