// Each line is a system call to the output, as a server that logs makes them.
#include <stdio.h>

int main(void) {
  for (int i = 0; i < 500000; i++)
    dprintf(1, "line %d\n", i);
}
