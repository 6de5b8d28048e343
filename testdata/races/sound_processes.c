// Processes write to one pipe, and half of them exec. Nothing that they do depends on the clock or the outside.
#include <assert.h>
#include <sys/wait.h>
#include <unistd.h>

enum { CHILDREN = 4, ROUNDS = 5 };

int main(int argc, char **argv) {
  int ends[2], count = 0;
  if (argc > 1)
    return 0;
  assert(pipe(ends) == 0);
  for (char child = 0; child < CHILDREN; child++) {
    if (fork() != 0)
      continue;
    for (int i = 0; i < ROUNDS; i++)
      assert(write(ends[1], &child, 1) == 1);
    if (child % 2)
      execl(argv[0], argv[0], "again", NULL);
    _exit(0);
  }
  close(ends[1]);
  for (char byte; read(ends[0], &byte, 1) == 1;)
    count++;
  while (wait(NULL) > 0)
    continue;
  return count != CHILDREN * ROUNDS;
}
