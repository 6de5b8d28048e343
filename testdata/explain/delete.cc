// Damages a block's header, so that the allocator fails in the one call that deletes it.
// flags: -O0 -fno-builtin -w
#include <cstring>

int main() {
  char *a = new char[24]; // @made
  char *b = new char[24];
  std::memset(a, 0, 25); // @write
  delete[] b; // @use
}
