// The instructions that name a processor name the one that the thread is kept to.
#include "case.h"

#include <cpuid.h>
#include <sched.h>

enum { NUMBER = 0xfff, RDPID = 1 << 22, MOST = 4 };
static const unsigned short selector = 0x7b; // Linux keeps the processor's number in this segment's limit

// Returns the processor's APIC id.
static unsigned check_on(int cpu) {
  unsigned a, b, c, d;
  __asm__ volatile("rdtscp" : "=a"(a), "=c"(c), "=d"(d));
  CHECK((c & NUMBER) == cpu);
  __asm__ volatile("lsl %1, %0" : "=r"(a) : "r"((unsigned)selector) : "cc");
  __asm__ volatile("lsl %1, %0" : "=r"(b) : "m"(selector) : "cc");
  CHECK((a & NUMBER) == cpu && b == a);
  if (__get_cpuid_count(7, 0, &a, &b, &c, &d) && c & RDPID) {
    unsigned long id;
    __asm__ volatile("rdpid %0" : "=r"(id));
    CHECK((id & NUMBER) == cpu);
  }
  __asm__ volatile("cpuid" : "=a"(a), "=b"(b), "=c"(c), "=d"(d) : "a"(1));
  return b >> 24;
}

int main(void) {
  cpu_set_t allowed, one;
  CHECK(sched_getaffinity(0, sizeof allowed, &allowed) == 0);
  unsigned previous = -1;
  for (int cpu = 0, tried = 0; cpu < CPU_SETSIZE && tried < MOST; cpu++) {
    if (!CPU_ISSET(cpu, &allowed))
      continue;
    CPU_ZERO(&one);
    CPU_SET(cpu, &one);
    CHECK(sched_setaffinity(0, sizeof one, &one) == 0);
    unsigned id = check_on(cpu);
    CHECK(id != previous && check_on(cpu) == id);
    observe(id);
    previous = id, tried++;
  }
  finish();
}
