// Dies in the way that its argument names. The instruction that is to blame has that name too.
// flags: -static
#include "../programs/case.h"

#include <sys/resource.h>

__asm__(".text\n"
        "go_wild_jump:   mov %rdi, %rax\n"
        "wild_jump:      jmp *%rax\n"
        "go_wild_call:   mov %rdi, %rax\n"
        "wild_call:      call *%rax\n"
        "go_wild_return: push %rdi\n"
        "wild_return:    ret\n"
        "go_overflow:    nop\n"
        "overflow:       call overflow\n");

void go_wild_jump(unsigned long), go_wild_call(unsigned long), go_wild_return(unsigned long), go_overflow(unsigned long);

int main(int argc, char **argv) {
  static const struct {
    const char *name;
    void (*go)(unsigned long);
  } ways[] = {{"wild_jump", go_wild_jump}, {"wild_call", go_wild_call}, {"wild_return", go_wild_return}, {"overflow", go_overflow}};
  CHECK(argc == 3 && setrlimit(RLIMIT_CORE, &(struct rlimit){0, 0}) == 0);
  CHECK(setrlimit(RLIMIT_STACK, &(struct rlimit){3 << 20, 3 << 20}) == 0);
  for (int i = 0; i < 4; i++)
    if (strcmp(argv[1], ways[i].name) == 0)
      ways[i].go(strtoul(argv[2], NULL, 0));
  return 1;
}
