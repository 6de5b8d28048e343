// As faults.c, but the mistake is behind the faulty access: in a size, a test or a caller.
// flags: -O0 -fno-builtin -fno-stack-protector -w
#include <stdlib.h>
#include <string.h>

struct node { struct node *next; int *count; int borrowed; };
int one = 1;

static void *take(size_t size) { return realloc(NULL, size); } // @wrapped_inner

static int wrapped(void) {
  size_t size = 8; // @wrapped_size
  char *text = take(size); // @wrapped_outer
  memset(text, 0x7f, 32); // @wrapped_write
  return take(4096) != NULL;
}

// The second realloc is given memory that the first had copied to.
static int grown(void) {
  char *old = malloc(48), *fence = malloc(16);
  memset(old, 1, 48);
  free(realloc(old, 64));
  struct { char pad[40]; int *count; } *wide = take(64);
  return *wide->count; // @grown_use
}

static int owners(void) {
  struct node a, b;
  a.count = malloc(4);
  b.count = a.count; // @owners_share
  free(b.count); // @owners_first
  free(a.count); // @owners_again
  return 0;
}

static int borrowed(void) {
  struct node *node = malloc(sizeof *node), user;
  user.next = node;
  user.borrowed = 0; // @borrowed_flag
  if (!user.borrowed && user.next) // @borrowed_test
    free(user.next); // @borrowed_free
  return *node->count; // @borrowed_use
}

struct buffer { char *bytes; size_t used, size; char first[16]; };
static char *reserve(struct buffer *b, size_t more) {
  if (more > b->size) // @room_test
    return NULL;
  return b->bytes + b->used;
}
static int room(void) {
  struct buffer b = {b.first, 0, sizeof b.first};
  for (; b.used < 64; b.used += 8)
    memcpy(reserve(&b, 8), "12345678", 8); // @room_write
  return 0;
}

static int walk(struct node *node) {
  if (!node->next) // @cycle_test
    return 0;
  return walk(node->next) + 1; // @cycle_call
}
static int cycle(void) {
  static struct node node;
  node.next = &node; // @cycle_link
  return walk(&node);
}

static int valid(int key) {
  if (key > 5) // @errors_inner
    return 0;
  return 1;
}
static int *find(int key) {
  if (!valid(key)) // @errors_outer
    return NULL;
  return &one;
}
static int errors(void) { return *find(7); }

// The overflow is on no chain of values.
static int aside(void) {
  char *text = malloc(4);
  text[4] = 0; // @aside_write
  int *none = NULL; // @aside_null
  return *none;
}

static int lax(void) {
  volatile int parts = 0;
  int fewest = -1; // @lax_limit
  if (parts < fewest) // @lax_test
    return 0;
  return 100 / parts; // @lax_use
}

static int inside(void) {
  char *text = malloc(32);
  text += 16; // @inside_step
  free(text + 1); // @inside_use
  return 0;
}

// What is past the block was once part of a larger one.
static int split(void) {
  char *large = malloc(4000), *fence = malloc(16);
  free(large);
  char *small = malloc(100); // @split_made
  int **far = (int **)(small + 2000);
  return **far; // @split_use
}

// The memory is given out and freed once more before the stale read.
static int lives(void) {
  struct node *node = malloc(sizeof *node);
  free(node); // @lives_free
  struct node *other = malloc(sizeof *other);
  other->borrowed = 0;
  free(other);
  return one / node->borrowed; // @lives_use
}

int main(int argc, char **argv) {
#define WAY(f) if (!strcmp(argv[1], #f)) return f();
  WAY(wrapped) WAY(grown) WAY(owners) WAY(borrowed) WAY(room) WAY(cycle) WAY(errors) WAY(aside) WAY(lax)
  WAY(inside) WAY(split) WAY(lives)
}
