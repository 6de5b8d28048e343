// An inner block that has no code left declares the name of a live variable.
// flags: -O2
enum { TRACING = 0 };
volatile int sink;

__attribute__((noipa)) void keep(int kept) { sink = kept; }

__attribute__((noipa)) int triple(int n) {
  int value = n * 3;
  {
    int value = TRACING, gone = TRACING;
    if (value + gone)
      keep(value);
  }
  keep(value); // @keep
  return value;
}

int main(void) { return triple(7) != 21; }
