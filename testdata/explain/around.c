// As faults.c, with mistakes on lines that the bad value never passes through.
// flags: -O0 -fno-builtin -w
#include <assert.h>
#include <stdlib.h>
#include <string.h>

struct object { long kind; int references; int *value; struct object *next, *previous; } *object;
int one = 1;

static void release(void *block) {
  if (block)
    free(block);
}
static int wrapped(void) {
  char *name = malloc(8);
  release(name);
  if (one) // @wrapped_test
    release(name); // @wrapped_call
}

static void incref(struct object *o) { o->references++; }
static void decref(struct object *o) {
  if (--o->references == 0)
    free(o);
}
static int dropped(void) {
  struct object *o = calloc(1, sizeof *o);
  incref(o); // @dropped_first
  incref(o); // @dropped_second
  decref(o); // @dropped_extra
  decref(o); // @dropped_last
  return *(int *)o->kind; // @dropped_use
}

static void replace(struct object *o, int *value) {
  free(o->value); // @reversed_free
  value = o->value; // @reversed_slip
}
static int reversed(void) {
  object = calloc(1, sizeof *object);
  object->value = malloc(4);
  replace(object, &one);
  free(object->value); // @reversed_use
}

static int reused(void) {
  char *old = malloc(8);
  free(old); // @reused_first
  char *new = malloc(8); // @reused_again
  free(old); // @reused_stale
  free(new); // @reused_use
}

static int sorted(void) {
  long *all = malloc(24), *next = malloc(24); // @sorted_made
  for (int i = 0; i <= 3; i++) // @sorted_test
    all[i] = 0; // @sorted_fill
  all[3] = 1; // @sorted_swap
  free(next);
}

struct stack { int *items, room[2], count; } stack = {stack.room};
static int pushed(void) {
  while (stack.count < 3) {
    stack.items[stack.count] = -1000000000; // @pushed_write
    stack.count++;
  }
}

static int other(void) {
  struct object last = {.previous = &last}, *o = &last;
  if (o->previous == NULL) // @other_test
    return 0;
  return o->next->kind; // @other_use
}

static int mistaken(void) {
  struct object old = {.references = 1}, new = {};
  new.references--; // @mistaken_step
  assert(old.references == 0); // @mistaken_use
}

static int ended(void) {
  char text[] = "a name";
  text[2] = 0; // @ended_set
  assert(strlen(text) == 6); // @ended_use
}

static int passing(void) {
  int *all[2] = {&one, &one}, n = 1;
  all[n++] = NULL; // @passing_set
  return *all[1]; // @passing_use
}

static int nulled(void) {
  object = calloc(1, sizeof *object);
  object->value = malloc(4);
  free(object->value); // @nulled_free
  object->next = NULL; // @nulled_slip
  free(object->value); // @nulled_use
}

static void enlarge(struct object *o) {
  int *more = malloc(64);
  memcpy(more, o->value, 4);
  free(o->value); // @kept_free
  o->value = more;
}
static int kept(void) {
  struct object o = {.value = calloc(1, 4)};
  int *first = o.value;
  enlarge(&o); // @kept_call
  return **(int **)first; // @kept_use
}

static int counted(void) {
  int count = 0;
  for (int i = 0; i <= 3 * one; i++) // @counted_test
    count++; // @counted_step
  assert(count == 3); // @counted_use
}

static int moved(void) {
  char *all = malloc(8), *after = malloc(8), *more;
  for (int size = 64; size <= 128; size *= 2) {
    more = realloc(all, size); // @moved_use
    if (!more) return 0;
    more = all; // @moved_slip
  }
  free(all);
}

static int searched(void) {
  struct object o = {.kind = -1};
  for (int i = 0; i < 9; i++)
    if (i == 9 * one) // @searched_test
      o.kind = i;
  assert(o.kind >= 0); // @searched_use
}

static int split(void) {
  int zero = one - 1;
  return (one + // @split_use
          one) / zero;
}

static int spin(void) {
  long at = 0, sum = 0;
  while (at < 4) { // @spin_test
#define MUCH(x) x; x; x; x; x; x; x; x
    MUCH(MUCH(if (one) sum++));
    sum += "text"[at]; // @spin_step
  }
}

struct reader { int at, width; };
static int read_on(struct reader *r) {
  r->at += r->width; // @stalled_step
  return one;
}
static int stalled(void) {
  struct reader r = {};
  while (read_on(&r))
    ;
}

int main(int argc, char **argv) {
#define WAY(f) if (!strcmp(argv[1], #f)) return f();
  WAY(wrapped) WAY(dropped) WAY(reversed) WAY(reused) WAY(sorted) WAY(pushed) WAY(other) WAY(mistaken) WAY(ended) WAY(passing) WAY(split) WAY(spin)
  WAY(nulled) WAY(kept) WAY(counted) WAY(stalled) WAY(moved) WAY(searched)
}
