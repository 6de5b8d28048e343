// Each byte that it reads back from a pipe steers it in one way, so that a test can alter them one at a time.
// flags: -nostdlib -static -fno-stack-protector
#include "bare.h"

struct input {
  unsigned char loops, argument, printed, call, unused, pointer;
};

volatile struct input input;

int run(void) {
  static const struct input given = {100, 5, 'a', SYS_lseek, 0, 0};
  static int ends[2];
  call(SYS_pipe, (long)ends, 0, 0);
  call(SYS_write, ends[1], (long)&given, sizeof given);
  call(SYS_read, ends[0], (long)&input, sizeof input);
  (void)*(&input.loops + ((long)input.pointer << 40));
  for (int i = 0; i < input.loops; i++)
    continue;
  call(input.call, ends[0], input.argument, 0);
  call(SYS_write, 1, (long)&input.printed, 1);
  return 0;
}
