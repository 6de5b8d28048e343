// flags: -O0 -shared -fPIC
__thread int calls = 40;

int triple(int n) {
  calls++;
  return 3 * n; // @triple
}
