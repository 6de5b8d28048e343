// A library for host.c to load.
// flags: -O0 -shared -fPIC
__thread long plugin_local = 31;
static int plugin_calls;

int plugin_run(int amount) {
  plugin_calls++;
  return plugin_local += amount; // @run
}
