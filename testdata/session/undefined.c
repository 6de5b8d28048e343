// flags: -O0 -fsanitize=undefined
// Overflows twice, and ends well.
static int times(int a, int b) {
  return a * b; // @first
}

int main(void) {
  int big = 1 << 30;
  times(big, 4);
  big += big;
  return 0;
}
