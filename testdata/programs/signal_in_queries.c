// cpuid, rdtsc and their like change only their own registers, and answer truly, however often a signal interrupts them.
#include "case.h"

#include <signal.h>
#include <sys/time.h>

static volatile int alarms;
static void on_alarm(int signal) { alarms++; }

struct state {
  unsigned long rax, rbx, rcx, rdx, rsi, r8, r11, flags;
};
enum { FLAGS = 0x8d5 }; // OF, SF, ZF, AF, PF and CF

#define RUN(instruction, s)                                                                                            \
  do {                                                                                                                 \
    register unsigned long r8 __asm__("r8") = s.r8, r11 __asm__("r11") = s.r11;                                        \
    __asm__ volatile("lea -128(%%rsp), %%rsp; push %%rdi; popfq;" instruction "; pushfq; pop %%rdi; lea 128(%%rsp), %%rsp" \
                     : "+a"(s.rax), "+b"(s.rbx), "+c"(s.rcx), "+d"(s.rdx), "+S"(s.rsi), "+r"(r8), "+r"(r11), "+D"(s.flags) \
                     :                                                                                                 \
                     : "cc");                                                                                          \
    s.r8 = r8, s.r11 = r11;                                                                                            \
  } while (0)

static void check_kept(struct state s, struct state before) {
  CHECK(s.rsi == before.rsi && s.r8 == before.r8 && s.r11 == before.r11 && (s.flags & FLAGS) == before.flags);
  CHECK(s.rax >> 32 == 0 && s.rdx >> 32 == 0);
}

int main(void) {
  signal(SIGALRM, on_alarm);
  CHECK(setitimer(ITIMER_REAL, &(struct itimerval){{0, 700}, {0, 700}}, NULL) == 0);
  unsigned long last = 0, features = 0;
  for (unsigned long i = 1; i < 1000 || alarms < 10; i++) {
    const unsigned long high = i << 32;
    const struct state before = {high | 1, ~i, high | 5, -i, i * 3, i * 5, i * 7, i * 0x9e5 & FLAGS};
    struct state s = before;
    RUN("rdtsc", s);
    check_kept(s, before);
    CHECK(s.rbx == before.rbx && s.rcx == before.rcx && (s.rdx << 32 | s.rax) >= last);
    last = s.rdx << 32 | s.rax;

    s = before;
    RUN(".byte 0x48; rdtscp", s); // a prefix makes it longer
    check_kept(s, before);
    CHECK(s.rbx == before.rbx && s.rcx >> 32 == 0 && (s.rdx << 32 | s.rax) >= last);

    s = before;
    RUN("cpuid", s); // leaf 1 ignores ecx, and every leaf the upper halves
    check_kept(s, before);
    CHECK(s.rbx >> 32 == 0 && (i == 1 || features == (s.rdx << 32 | s.rcx)));
    features = s.rdx << 32 | s.rcx;
  }
  observe(last);
  finish();
}
