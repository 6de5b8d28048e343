// Maps memory of its own where a thread's arena has been, and commits its pages as they fault.
// flags: -pthread -fno-builtin
#include <pthread.h>
#include <signal.h>
#include <stdlib.h>
#include <sys/mman.h>

enum { count = 150000 };
void *blocks[count];

static void *grow_and_shrink(void *unused) {
  for (int i = 0; i < count; i++) blocks[i] = malloc(1000);
  for (int i = count; i--;) free(blocks[i]);
  return unused;
}

static void commit(int signal, siginfo_t *info, void *context) {
  mprotect((void *)((long)info->si_addr & -4096), 4096, PROT_READ | PROT_WRITE);
}

int main(void) {
  pthread_t thread;
  pthread_create(&thread, NULL, grow_and_shrink, NULL), pthread_join(thread, NULL);
  sigaction(SIGSEGV, &(struct sigaction){.sa_sigaction = commit, .sa_flags = SA_SIGINFO}, NULL);
  char *own = mmap(NULL, 64 << 20, PROT_NONE, MAP_PRIVATE | MAP_ANONYMOUS, -1, 0);
  for (int i = 0; i < 64; i++) own[i << 20] = 1;
}
