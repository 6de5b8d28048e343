// Loads the library that its argument names, and calls it twice.
// flags: -O0 -ldl
#include <dlfcn.h>

int main(int argc, char **argv) {
  int (*triple)(int) = (int (*)(int))dlsym(dlopen(argv[argc - 1], RTLD_NOW), "triple");
  return triple(triple(5)) != 45;
}
