// Loads the library named by its argument, and calls it from a second thread.
// flags: -O0 -ldl
#include <dlfcn.h>
#include <errno.h>
#include <pthread.h>

__thread int own = 1;

static void *work(void *library) {
  int (*run)(int) = dlsym(library, "plugin_run");
  own = 2;
  run(4);
  errno = EPIPE;
  run(5);
  return 0;
}

int main(int argc, char **argv) {
  pthread_t thread;
  pthread_create(&thread, 0, work, dlopen(argv[1], RTLD_NOW)); // @load
  return pthread_join(thread, 0);
}
