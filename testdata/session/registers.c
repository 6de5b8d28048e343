// Variables that live in registers. Each line of output is a name and the values that one variable takes in one call.
// flags: -O2
#include <pthread.h>
#include <sched.h>
#include <setjmp.h>
#include <stdio.h>
#include <string.h>

#define APART __attribute__((noinline))

static __thread char notes[4096];
static volatile long three = 3, sink;
static jmp_buf out;

// It uses the registers that a callee must save, so its callers' variables are on the stack meanwhile.
APART void note(long value) {
  long length = strlen(notes);
  snprintf(notes + length, sizeof notes - length, " %ld", value); // @noting
  sched_yield();
  sink = value + length;
}

APART void report(const char *name) {
  printf("%s%s\n", name, notes);
  notes[0] = 0;
}

APART long recurse(long depth) {
  long sum = depth * three;
  for (long i = 0; i < three; i++) {
    if (depth == 2) note(sum);
    sum += depth ? recurse(depth - 1) + 1 : i + 1; // @recurse
  }
  if (depth == 2) note(sum);
  return sum;
}

APART void *work(void *seed) {
  long state = (long)seed * three;
  for (long i = 0; i < three + 2; i++) {
    note(state);
    state = state * 7 + i; // @work
  }
  note(state);
  report((long)seed == 2 ? "work" : "other");
  return 0;
}

APART void bump(long *p) {
  for (int i = 0; i < 2; i++) {
    *(volatile long *)p += three; // @bump
    note(*p);
  }
}

APART long lend(long start) {
  long n = start;
  note(n);
  n = n * three + 1;
  note(n);
  bump(&n);
  return n; // @lend
}

APART void escape(long n) {
  note(n);
  if (n % 9 == 0) longjmp(out, 1);
}

APART void abandoned(long step) {
  for (long n = step;; n += step * three - 1) {
    escape(n); // @abandoned
  }
}

APART double halve(double x) {
  for (long i = 0; i < three; i++) {
    x /= 2; // @halve
    sink = x;
  }
  return x;
}

// best changes four times in a long loop, and i every time.
APART long seldom(long count) {
  long best = three;
  for (long i = 1; i < count; i++) {
    sink = i; // @often
    if (__builtin_expect((i & 0xfffff) == 0, 0)) {
      note(best);
      best += i;
    }
  }
  note(best); // @seldom
  return best;
}

int main(void) {
  sink = recurse(three);
  notes[0] = 0;
  sink = recurse(three - 1); // @second
  report("recurse");
  pthread_t threads[3];
  for (long i = 0; i < 3; i++) pthread_create(&threads[i], 0, work, (void *)(i + 1));
  for (long i = 0; i < 3; i++) pthread_join(threads[i], 0);
  sink = lend(three + 1);
  report("lend");
  for (volatile int round = 0; round < 3; round++) {
    if (!setjmp(out)) abandoned(three + round * 2 - 2);
    report(round == 1 ? "abandoned" : "other");
  }
  sink = halve(three * 8);
  sink = seldom(three * 1500000);
  report("seldom");
}
