// Dies of a queued signal, with a second thread and some memory that is in no file.
#define _GNU_SOURCE
#include <pthread.h>
#include <signal.h>
#include <stdlib.h>
#include <string.h>
#include <unistd.h>

pthread_barrier_t named;
char *text;
int sender, user;

static void *idle(void *unused) {
  pthread_setname_np(pthread_self(), "<idle> \"&\033");
  pthread_barrier_wait(&named);
  for (;;)
    pause();
}

int main(void) {
  pthread_t thread;
  pthread_barrier_init(&named, 0, 2);
  pthread_create(&thread, 0, idle, 0);
  pthread_barrier_wait(&named);
  text = strcpy(malloc(1 << 20), "on the heap");
  sender = getpid(), user = getuid();
  pthread_sigqueue(pthread_self(), SIGUSR1, (union sigval){.sival_int = 4321});
}
