// Output that waits in a buffer until exit, that is split between writes, and that is not buffered at all.
#include <stdio.h>
#include <sys/uio.h>
#include <unistd.h>

int main(void) {
  char made[32];
  for (int row = 0; row < 1000; row++) // @main
    printf("row %d of many\n", row); // @print
  fputs("constant\n", stderr); // @constant
  int length = snprintf(made, sizeof made, "made %d\n", getpid() > 0); // @made
  struct iovec parts[] = {{"lead ", 5}, {made, length}};
  return writev(2, parts, 2) < 0;
}
