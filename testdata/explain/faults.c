// Fails in the way that its argument names. The lines marked with that name make the chain.
// flags: -O0 -fno-builtin -fno-stack-protector -w
#include <assert.h>
#include <pthread.h>
#include <sched.h>
#include <stdlib.h>
#include <string.h>

struct item { char tag[8]; int *count; };
int one = 1, *shared = &one, share = 4;
volatile int turn;

static int *lookup(int key) {
  if (key > 5) // @null_test
    return NULL; // @null_return
  return &one;
}
static int null(void) {
  int *found = lookup(7);
  return *found; // @null_use
}

static int field(void) {
  struct item *item = malloc(sizeof *item);
  item->count = &one;
  strcpy(item->tag, "much too long"); // @field_write
  return *item->count; // @field_use
}

// To copy a whole structure is no overrun of its first member.
static int copy(void) {
  struct item *a = malloc(sizeof *a), *b = malloc(sizeof *b);
  a->count = NULL; // @copy_null
  memcpy(b, a, sizeof *b); // @copy_copy
  return *b->count; // @copy_use
}

static int block(void) {
  char *text = malloc(24); // @block_made
  struct item *item = malloc(sizeof *item);
  item->count = &one;
  for (char *p = text; p < text + 48;)
    *p++ = 'x'; // @block_write
  return *item->count; // @block_use
}

static int frame(void) {
  char line[16];
  memset(line, 'x', 64); // @frame_write
  return 0;
} // @frame_use

static int damage(void) {
  char *a = malloc(24); // @damage_made
  char *b = malloc(24);
  memset(a, 0x7f, 32); // @damage_write
  free(b); // @damage_use
  return 0;
}

static int twice(void) {
  char *a = malloc(24); // @twice_made
  free(a); // @twice_first
  free(a); // @twice_again
  return 0;
}

static int unset(void) {
  struct item *old = malloc(sizeof *old);
  free(old);
  struct item *item = malloc(sizeof *item); // @unset_made
  return *item->count; // @unset_use
}

static void litter(void) { volatile long junk[4] = {16, 16, 16, 16}; } // @local_left
static int careless(void) {
  int *p;
  return *p; // @local_use
}
static int local(void) { return litter(), careless(); }

static int asserts(void) {
  share -= 9; // @asserts_change
  assert(share > 0); // @asserts_use
  return 0;
}

static int divide(void) {
  share = 0; // @divide_zero
  return 100 / share; // @divide_use
}

static int deep(void) {
  volatile char room[4096];
  return deep() + room[0]; // @deep_call
}

static void *clear(void *unused) {
  while (!turn) sched_yield();
  shared = NULL; // @race_clear
  turn = 0;
  return unused;
}
static int race(void) {
  pthread_t thread;
  pthread_create(&thread, NULL, clear, NULL);
  if (!shared) return 0; // @race_check
  for (turn = 1; turn;) sched_yield();
  return *shared; // @race_use
}

static int spin(void) {
  share = 7; // @spin_set
  while (share != 0) // @spin_test
    lookup(1); // @spin_call
  return 0;
}

int main(int argc, char **argv) {
#define WAY(f) if (!strcmp(argv[1], #f)) return f();
  WAY(null) WAY(field) WAY(copy) WAY(block) WAY(frame) WAY(damage) WAY(twice) WAY(unset) WAY(local) WAY(asserts) WAY(divide)
  WAY(deep) WAY(race) WAY(spin)
}
