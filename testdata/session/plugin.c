// The library that tail.c loads. It calls back through its PLT.
// flags: -O0 -shared -fPIC -Wl,-z,lazy
int leaf(int);

int plugin_entry(int seed) {
  return leaf(seed) + 1; // @back
}
