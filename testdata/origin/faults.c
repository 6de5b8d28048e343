// Crashes in the way that the argument's first letter names.
// flags: -O1 -no-pie -fno-stack-protector
#include <signal.h>
#include <sys/mman.h>

#define APART __attribute__((noipa))

struct node { long key; struct node *next; } nodes[2], *volatile head;
void (*volatile callback)(void);
volatile long seed = 3, wild;

APART static long last_key(struct node *n) { return n->next->next->key; }

APART static void smash(void) { asm volatile("push %0; ret" : : "r"(wild)); }

int main(int argc, char **argv) {
  nodes[0].next = &nodes[1];
  nodes[1].next = 0; // @null
  head = nodes;
  callback = 0; // @callback
  wild = seed * 0x1414141414141414; // @wild
  switch (argv[1][0]) {
  case 'n': return last_key(head);
  case 'c': callback(); break;
  case 'w': return *(int *)wild;
  case 'j': ((void (*)(void))wild)(); break;
  case 'r': smash(); break;
  case 's':
    wild = seed * 0x1000; // @small
    smash();
    break;
  case 'f': asm volatile("movl $1, 16"); break; // @fixed
  case 'm': { // the source is fine; the destination runs into a read-only page
    char *pages = mmap(0, 4 << 12, PROT_READ | PROT_WRITE, MAP_PRIVATE | MAP_ANONYMOUS, -1, 0), *from = pages + (2 << 12) + 8;
    long size = 5000;
    mprotect(pages + (2 << 12), 2 << 12, PROT_READ);
    wild = (long)pages + seed * 1400; // @destination
    char *to = (char *)wild;
    asm volatile("rep movsb" : "+D"(to), "+S"(from), "+c"(size) : : "memory");
    break;
  }
  case 'a':
    wild = (long)nodes + seed; // @misaligned
    asm volatile("movaps (%0), %%xmm0" : : "r"(wild) : "xmm0");
    break;
  case 'i': asm volatile("mov nodes(,%0,8), %%eax" : : "r"(wild) : "rax"); break;
  case 'h':
    signal(SIGUSR1, (void (*)(int))0x5000);
    raise(SIGUSR1);
    break;
  case 'p': asm volatile("hlt"); break; // @privileged
  case 'd': return seed / (seed - 3);
  }
  return 0;
}
