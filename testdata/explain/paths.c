// As faults.c, but the mistake is in which way the program went, or in a store that it did not make.
// flags: -O0 -fno-builtin -fno-stack-protector -pthread -w
#include <assert.h>
#include <pthread.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/wait.h>
#include <unistd.h>

struct list { struct list *first, *last, *next; int *count; int ready; } list, other;
int one = 1;

static int nested(void) {
  list.first = &other;
  list.last = NULL; // @nested_set
  if (list.last) { // @nested_outer
    return 0;
  } else {
    assert(list.first == NULL); // @nested_use
  }
}

static void reset(struct list *l) {
  l->count = NULL; // @caller_set
}
static int caller(void) {
  list.count = &one;
  if (one) // @caller_test
    reset(&list); // @caller_call
  return *list.count; // @caller_use
}

static struct list *dirty(void) {
  free(memset(malloc(sizeof list), 0x41, sizeof list));
  return malloc(sizeof list);
}

static void prepare(struct list *l) {
  if (l->ready == 7) // @skipped_guard
    return;
  if (l->ready) { // @skipped_test
    l->count = &one;
  }
}
static int skipped(void) {
  struct list *l = dirty();
  l->ready = 0;
  prepare(l);
  return *l->count; // @skipped_use
}

// The check does not return early, so it passes nothing by.
static int swap(struct list *l) {
  if (l->ready)
    return 0;
  int *count = l->count;
  l->count = &one;
  return *count; // @later_use
}
static int later(void) {
  list.count = NULL; // @later_set
  for (int i = 0; i < 9; i++) other.ready++;
  return swap(&list);
}

static int twice(void) {
  struct list *l = dirty();
  l->first = NULL;
  l->next = NULL;
  l->next = NULL; // @twice_again
  return *l->count; // @twice_use
}

static int compared(void) {
  char name[] = "abc";
  name[1] = 'x'; // @compared_set
  assert(strcmp(name, "abc") == 0); // @compared_use
}

static int declared(void) {
  char text[16]; // @declared_array
  memset(text, 1, one * 64); // @declared_write
}

static int counted(void) {
  int left = one * 100; // @counted_start
  for (int i = 0; i < 100; i++)
    left--; // @counted_step
  return one / left; // @counted_use
}

static int room(void) {
  char *at = malloc(16), *end;
  end = at + 64; // @room_end
  while (at < end) { // @room_test
    if (one)
      *at++ = 0x7f; // @room_write
  }
  return malloc(4096) != NULL;
}

static int peeked(void) {
  struct list *l = calloc(1, sizeof list);
  free(l); // @peeked_free
  if (l->ready) // @peeked_read
    putchar('r');
  for (int i = 0; i < 9; i++)
    if (one != 1) return 0;
  return *(volatile int *)(long)one; // @peeked_use
}

// It faults at the end of the heap, where a freed block once went on.
static int runs(void) {
  char *at = malloc(16), *parts[8];
  for (int i = 0; i < 8; i++) parts[i] = malloc(100000);
  for (int i = 0; i < 8; i++) free(parts[i]);
  for (;;) *at++ = 1; // @runs_use
}

static int spin(void) {
  for (;;) {
    int again = 0;
    for (int i = 0; i < 5000; i++)
      if (i == one) // @spin_cause
        again = 1; // @spin_set
    if (!again) // @spin_exit
      return 0;
  }
}

static int circle(void) {
  struct list nodes[5] = {0};
  for (int i = 0; i < 4; i++) nodes[i].next = &nodes[i + 1];
  nodes[4].next = &nodes[2]; // @circle_close
  nodes[0].next = &nodes[3];
  for (struct list *l = nodes; l; l = l->next) one++;
}

pthread_mutex_t lock = PTHREAD_MUTEX_INITIALIZER;
pthread_cond_t emptied = PTHREAD_COND_INITIALIZER;

static void *produce(void *unused) {
  pthread_mutex_lock(&lock);
  list.ready = 1; // @wake_set
  pthread_cond_signal(&emptied); // @wake_signal
  pthread_mutex_unlock(&lock);
}
static int wake(void) {
  pthread_t producer;
  pthread_cond_t *filled = calloc(1, sizeof *filled);
  pthread_mutex_lock(&lock);
  pthread_create(&producer, NULL, produce, NULL);
  while (!list.ready) // @wake_test
    pthread_cond_wait(filled, &lock); // @wake_wait
}

static void update(void) {
  pthread_mutex_lock(&lock); // @kept_take
  if (one) // @kept_test
    return;
  pthread_mutex_unlock(&lock);
}
static int kept(void) {
  update();
  pthread_mutex_lock(&lock); // @kept_wait
}

static int left(void) { return 4 - list.ready; }
static int summed(void) {
  int *slots[5] = {&one, &one, &one, &one};
  list.ready = 4;
  if (left() < 0) // @summed_test
    return 0;
  if (!one)
    return 0;
  return *slots[list.ready]; // @summed_use
}

struct { char *at, *start; } text;
static void put(void) { *text.at++ = 'x'; } // @stepped_write
static int stepped(void) {
  text.start = malloc(64);
  list.count = (int *)strdup("next");
  text.at = text.start + 60; // @stepped_set
  for (int n = 0; n < 13; n++)
    put();
  free(list.count);
}

static int parsed(void) {
  static char digits[2];
  char *field = digits;
  digits[0] = '0'; // @parsed_set
  return 10 / atoi(field); // @parsed_use
}

// calloc ends in a jump to memset, which clears memory that has been freed.
static int cleared(void) {
  void *old = malloc(2000), *guard = malloc(8);
  memset(old, 1, 2000);
  free(old);
  struct list *fresh = realloc(calloc(1, 1500), 1400);
  return *fresh[9].count; // @cleared_use
}

struct packed { unsigned kind : 2, flags : 8, state : 7; int *data; } bits;
static int packed(void) {
  struct packed *p = memset(&bits, 0, sizeof bits);
  p->state = 1; // @packed_set
  return *p->data; // @packed_use
}

struct { unsigned left; signed char shift, copy; double rate, saved; } typed;
static int wrapped(void) {
  typed.left = one - 1;
  typed.left--; // @wrapped_step
  assert(typed.left < 10); // @wrapped_use
}

static int narrow(void) {
  typed.shift = -3; // @narrow_set
  typed.copy = typed.shift;
  assert(typed.copy >= 0); // @narrow_use
}

static int real(void) {
  static double given = 2.5;
  memcpy(&typed.rate, &given, sizeof given);
  typed.saved = typed.rate; // @real_copy
  assert(typed.saved < 1); // @real_use
}

// The library's buffer lies just above the block.
static int streamed(void) {
  long *header = malloc(16);
  fread(header, 16, 1, fopen("/dev/zero", "r")); // @streamed_read
  return 10 / header[1]; // @streamed_use
}

static int forked(void) {
  struct list *l = malloc(sizeof *l); // @forked_made
  if (fork() == 0)
    _exit(*l->count); // @forked_use
  return wait(NULL) > 0;
}

static int spaced(void) {
  assert(!strcmp("a b", "a    b")); // @spaced_use
}

static int crowded(void) {
  char z[8]; for (int i = 0; i < 8; i++) z[i] = i < 2; // @crowded_set
  return 10 / z[3]; // @crowded_use
}

int main(int argc, char **argv) {
#define WAY(f) if (!strcmp(argv[1], #f)) return f();
  WAY(nested) WAY(caller) WAY(skipped) WAY(later) WAY(twice) WAY(compared) WAY(declared) WAY(counted) WAY(room) WAY(peeked)
  WAY(runs) WAY(spin) WAY(circle) WAY(wake) WAY(kept) WAY(summed) WAY(stepped) WAY(parsed) WAY(cleared) WAY(packed)
  WAY(wrapped) WAY(narrow) WAY(real) WAY(streamed) WAY(forked) WAY(spaced) WAY(crowded)
}
