// A tail call, and a call into a library that is bound lazily and loaded late.
// flags: -O2 -Wl,-z,lazy -Wl,--allow-shlib-undefined -rdynamic
#include <dlfcn.h>

volatile int sink;

__attribute__((noinline)) int leaf(int x) {
  sink = x; // @leaf
  return sink + 1;
}

__attribute__((noinline)) int hop(int x) {
  sink = 0;
  return leaf(x + 1); // @hop
}

int main(int argc, char **argv) {
  sink = hop(argc); // @call
  void *library = dlopen(argv[1], RTLD_LAZY); // @open
  int (*entry)(int) = dlsym(library, "plugin_entry");
  sink = entry(20);
  return 0;
}
