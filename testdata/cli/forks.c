// Starts processes until the limit refuses one, keeps them for a moment, and prints the error.
#include <stdio.h>
#include <unistd.h>

int main(void) {
  int ends[2];
  if (pipe(ends))
    return 1;
  for (int i = 0; i < 200; i++) {
    pid_t child = fork();
    if (child < 0) {
      printf("%m\n");
      return usleep(400000);
    } else if (child == 0) {
      close(ends[1]);
      _exit(read(ends[0], &i, 1));
    }
  }
  return 1;
}
