// Calls that end in every way. Each function prints how its call is to be listed.
#include <csetjmp>
#include <cstdio>
#include <cstring>
#include <string>
#include <thread>

#define APART __attribute__((noinline, noclone))

struct Span {
  int low, high;
  double weight;
};
struct Node {
  Node *next;
  const char *name;
  unsigned level : 3;
  int tilt : 5;
};
volatile int sink;
static std::jmp_buf escape;

APART int fib(int n) {
  int sum = n < 2 ? n : fib(n - 1) + fib(n - 2);
  sink = sum;
  return sum;
}

APART Span widen(Span span, float by) { return {span.low - 1, span.high + 1, span.weight * by}; }

APART bool odd(int n);
APART bool even(int n) { return n == 0 ? true : odd(n - 1); }
APART bool odd(int n) { return n == 0 ? false : even(n - 1); }

APART int risky(int n) {
  if (n % 3 == 0)
    throw n;
  return n;
}

APART void leap(int n) {
  if (n % 2)
    std::longjmp(escape, 1);
}

// Its first instruction is the head of a loop.
APART void drain(volatile int *left) {
  do
    --*left;
  while (*left > 0);
}

static inline __attribute__((always_inline)) void note(int n) { sink = n * 7; }

APART int weigh(Node *node, const std::string &label, double scale, long n) {
  sink = n; // @weigh
  return n * 3 % 11 - 5;
}

APART int tally(int n) {
  int sum = 0;
  for (int i = 0; i < n; i++) { // @loop
    if (i % 4 == 0)
      sum += fib(sink % 2); // @seldom
    else
      sink = i; // @often
  }
  if (n < 0)
    sum = std::puts("never"); // @never
  return sum + std::strlen(sink < 0 ? "" : (const char *)&escape + n);
}

int main(int argc, char **) {
  fib(argc + 5);
  sink = widen({argc, 4, 1.5}, argc + 1).high;
  sink = even(argc + 4);
  for (int i = argc; i < 7; i++) {
    try {
      if (i != 4)
        risky(i);
    } catch (int) {
    }
  }
  for (volatile int i = 0; i < 4; i = i + 1)
    if (!setjmp(escape))
      leap(i);
  volatile int left = 3;
  drain(&left);
  left = 2;
  drain(&left);
  for (int i = 0; i < argc + 2; i++)
    note(i);
  Node last{nullptr, nullptr, 5, -3}, first{&last, "ann", 2, 9};
  const std::string labels[] = {"", "short", "a label that is too long to lie within the string"};
  for (long i = -20; i < 20; i++)
    sink = weigh(i % 3 ? &first : &last, labels[(i + 20) % 3], i * 0.5, i);
  std::thread other([] { sink = tally(10); });
  other.join();
}
