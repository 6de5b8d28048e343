// As faults.c, with bit-fields, other stacks and more of the C library.
// flags: -O0 -fno-stack-protector -pthread -w
#include <assert.h>
#include <pthread.h>
#include <semaphore.h>
#include <signal.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>

int one = 1;

struct job { unsigned priority : 3, retries : 4, done : 1; };
static int field(void) {
  struct job *j = malloc(sizeof *j);
  j->priority = 5;
  j->retries = 15 + one; // @field_set
  j->done = 1;
  return 100 / j->retries; // @field_use
}

static int walk(int depth, long size) {
  if (depth > 0)
    return walk(depth - 1, size) + 1;
  char buffer[size];
  return *(char *)memset(buffer, 1, size); // @large_use
}
static int large(void) { return walk(20, 1l << 30); }

struct request { char *user; } *current;
static void greet(int signal) { one = *current->user; } // @nested_use
static int serve(void) {
  struct request r = {getenv("NO SUCH NAME")}; // @nested_set
  current = &r;
  return raise(SIGUSR1);
}
static int nested(void) {
  char stack[1 << 16];
  sigaltstack(&(stack_t){stack, 0, sizeof stack}, 0);
  sigaction(SIGUSR1, &(struct sigaction){.sa_handler = greet, .sa_flags = SA_ONSTACK}, 0);
  return serve();
}

static int scanned(void) {
  struct { char name[8], *city; } person = {"", "Oslo"};
  sscanf("bartholomew", "%s", person.name); // @scanned_write
  return *person.city; // @scanned_use
}

static int *slots[8];
static int round(void) {
  for (int i = 0; i < 8; i++) slots[i] = &one;
  for (int i = one; i < 8; i++)
    slots[i] = NULL; // @round_set
  return *slots[1]; // @round_use
}

static void give_up(int signal) { abort(); }
static int handled(void) {
  signal(SIGSEGV, give_up);
  current = NULL; // @handled_set
  return *current->user; // @handled_use
}

static sem_t finished;
static void *work(void *n) {
  if (n == NULL) // @posted_test
    return NULL;
  sem_post(&finished);
}
static int posted(void) {
  pthread_t thread;
  for (long n = 0; n < 3; n++)
    pthread_create(&thread, NULL, work, (void *)n), pthread_join(thread, NULL);
  for (;;)
    sem_wait(&finished); // @posted_wait
}

// One instruction sets the copy in every call.
static int kept = 1;
static void carry(int turn) {
  int copy = kept;
  if (turn == 0)
    copy = 0; // @carried_set
  if (turn == 1)
    kept = copy;
  else
    kept = copy;
}
static int carried(void) {
  for (int turn = 0; turn < 3; turn++) carry(turn);
  return 10 / kept; // @carried_use
}

static int *divisor;
static void set_up(void) {
  int local = 5;
  divisor = &local; // @returned_made
}
static int divide(void) {
  volatile int scratch[8] = {0};
  return 10 / *divisor; // @returned_use
}
static int returned(void) { return set_up(), divide(); }

static pthread_barrier_t barrier;
static void *lower(void *unused) {
  pthread_barrier_wait(&barrier);
  one = 0; // @met_set
  pthread_barrier_wait(&barrier);
}
static int met(void) {
  pthread_t thread;
  pthread_barrier_init(&barrier, NULL, 2), pthread_create(&thread, NULL, lower, NULL);
  printf("%d\n", one);
  pthread_barrier_wait(&barrier), pthread_barrier_wait(&barrier);
  return 10 / one; // @met_use
}

int main(int argc, char **argv) {
#define WAY(f) if (!strcmp(argv[1], #f)) return f();
  WAY(field) WAY(large) WAY(nested) WAY(scanned) WAY(round) WAY(handled) WAY(posted) WAY(carried) WAY(returned) WAY(met)
}
