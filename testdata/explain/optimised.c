// Fails in the way that its argument names, with values that stay in registers.
// flags: -O2 -w
#include <assert.h>
#include <string.h>
#define CALLED __attribute__((noipa))
struct node { struct node *next; int value; } last, first = {&last}, *head = &first;

CALLED static void merged_store(struct node **out, struct node *node) {
  if (!node)
    *out = NULL;
  else
#line 10 // as when a compiler gives two stores one instruction
    *out = node;
#line 15
}
CALLED static int merged(void) {
  merged_store(&head, (struct node *)8); // @merged_set
  return head->value; // @merged_use
}

// The load comes first in the loop, where the other line's statement begins.
CALLED static struct node *nth(struct node *node, long n) {
  while (node && n > 0) {
    n--;
    node = node->next; // @line_load
  }
  return node;
}
CALLED static int line(void) { return nth(head, 5)->value; }

CALLED static int divisor(void) { return last.value; } // @handed_load
CALLED static int divide(int by) { return 100 / by; } // @handed_use
CALLED static int handed(void) {
  int by = divisor(); // @handed_get
  return divide(by) + 1; // @handed_pass
}

CALLED static int limit(void) {
#line 25 // as when a compiler gives a constant to the line before
  return 3;
#line 42
}
CALLED static int hoisted(void) {
  assert(divisor() > limit()); // @hoisted_use
  return 0;
}

// The pointer goes on in a tail call, and is never returned.
CALLED static int value_of(struct node *node) { return node->value; } // @tail_use
CALLED static int after(struct node *node) { return value_of(node->next); }
CALLED static int tail(void) { return after(&last) + 1; }

CALLED static struct node *find(int low, int high) {
  if (low < 0)
    return NULL;
  if (divisor() < high) // @shared_test
#line 55 // as when a compiler gives two returns one instruction
    return NULL;
#line 60
  return head;
}
CALLED static int shared(void) { return find(1, 1)->value; }

static void look(struct node *node) {
  if (*(volatile int *)&node->value)
    divisor();
}
CALLED static int spin(void) {
  while (*(struct node *volatile *)&head)
    look(head); // @spin_call
  return 0;
}

// The result is set before the test that settles it.
CALLED static struct node *at(struct node *all, int index, int count) {
  register struct node *found asm("rax") = NULL;
  asm volatile("" : "+r"(index) : "r"(found));
  if (index <= count) // @early_test
    found = all[index].next;
  return found;
}
CALLED static int early(void) { return at(head, 9, 2)->value; }

CALLED static int known(int n) {
  int step = n & 2 & 1; // @trap_step
  if (n == 9)
    divisor();
  return n / step; // @known_use
}
static int trap(void) { return known(divisor()); }

// One instruction makes both stores.
struct pair { struct node *left, *right; } pair = {&last, &last};
CALLED static void paired_clear(struct pair *p) {
  p->left = NULL;
  p->right = NULL; // @paired_second
}
CALLED static int paired(void) {
  paired_clear(&pair);
  return pair.right->value;
}

// The store has the line of one that is passed by, as when a compiler has merged them.
CALLED static int unrun(void) {
  if (divisor())
    head = head->next; // @unrun_line
  asm volatile(".loc 1 %c0 0 is_stmt 0; movq $0, head(%%rip); .loc 1 %c1 0 is_stmt 1" :: "i"(__LINE__ - 1), "i"(__LINE__ + 1) : "memory");
  return (*(struct node *volatile *)&head)->value;
}

// The line began in the parent.
int fork(void), wait(int *);
CALLED static int forked(void) {
  divisor();
  if (fork() == 0) { // @forked_test
    divisor();
    __builtin_trap(); // @forked_use
  }
  return wait(NULL) > 0;
}

// The statement begins at the function's entry.
char *getenv(const char *), *volatile name;
CALLED static int entry(void) {
  name = getenv("NO SUCH NAME"); // @entry_set
  return *name; // @entry_use
}

// A conditional move that never moves makes each round cost a stop.
CALLED static int kept(void) {
  int by = divisor(), rounds = 1000000;
  asm volatile("1: dec %1; cmovs %1, %0; jnz 1b" : "+r"(by), "+r"(rounds));
  return 10 / by; // @kept_use
}

// The next three have a line of which the compiler leaves nothing.
struct reader { char *start, *at, *end; };
CALLED static void doubled_open(struct reader *r, char *text) {
  r->start = text; // @doubled_slip
  r->start = text; // @doubled_again
  r->end = text + 1;
}
CALLED static int doubled(void) {
  static struct reader *volatile r;
  r = __builtin_calloc(1, sizeof *r);
  doubled_open(r, "a");
  return *r->at; // @doubled_use
}

CALLED static int certain_in(struct node *node) {
  node->value = 1;
  if (node) // @certain_test
    return node->next->value; // @certain_use
  return 0;
}
CALLED static int certain(void) { return certain_in(&last); }

CALLED static int copied_share(int all, int some, int none) {
  int parts = none; // @copied_copy
  return all / parts; // @copied_use
}
CALLED static int copied(void) { return copied_share(6, 3, divisor()); }

CALLED static int ordered_compare(char **a, char **b) { return strcmp(*a, *b); }
CALLED static int ordered(void) {
  char *a = "id099", *b = "id098";
  assert(ordered_compare(&a, &b) == 0); // @ordered_use
  return 0;
}

#define CHECK(x) if (!(x)) __builtin_exit(1)
CALLED static int checks(void) {
  CHECK(divisor() == 0);
  CHECK(divisor() != 0); // @checks_use
  return 0;
}

CALLED static void linked_push(struct node *node) {
  node->next = head; // @linked_set
  head = node;
}
CALLED static int linked(void) {
  head = (struct node *)16;
  linked_push(&first);
  return head->next->value; // @linked_use
}

CALLED static int climb_to(struct node *from, struct node *goal) {
  struct node *at = from->next;
  while (at != goal) {
    at = from->next; // @climb_step
  }
  return 1;
}
CALLED static int climb(void) { return climb_to(&first, &first); }

CALLED static int twins_copy(char *to, char *from, int which, unsigned long size) {
  if (which) {
    memcpy(to, from, size);
  } else {
    divisor();
    memcpy(to, from, size);
  }
  return last.value;
}
CALLED static int twins(void) { return twins_copy(0, "text", 1, 4); }

int main(int argc, char **argv) {
#define WAY(f) if (!strcmp(argv[1], #f)) return f();
  WAY(merged) WAY(line) WAY(handed) WAY(tail) WAY(shared) WAY(hoisted) WAY(spin) WAY(paired) WAY(early) WAY(trap) WAY(unrun) WAY(forked) WAY(entry) WAY(kept)
  WAY(doubled) WAY(certain) WAY(copied) WAY(ordered) WAY(checks) WAY(linked) WAY(climb) WAY(twins)
}
