// The first thread yields until another has run. In chaos mode that one may be starved for a long while.
#include "case.h"

#include <pthread.h>
#include <sched.h>

static volatile int arrived;

static void *arrive(void *unused) {
  arrived++;
  return NULL;
}

int main(void) {
  for (int round = 0; round < 8; round++) {
    pthread_t thread;
    unsigned long yields = 0;
    CHECK(pthread_create(&thread, NULL, arrive, NULL) == 0);
    for (; arrived == round; yields++)
      sched_yield();
    CHECK(pthread_join(thread, NULL) == 0);
    observe(yields);
  }
  finish();
}
