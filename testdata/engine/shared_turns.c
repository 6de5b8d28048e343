// Two processes share argv[1] kilobytes, all in use, and take argv[2] turns each. A turn changes one word.
#include <stdlib.h>
#include <string.h>
#include <sys/mman.h>
#include <sys/wait.h>
#include <unistd.h>

int main(int argc, char **argv) {
  size_t size = atol(argv[1]) << 10;
  long turns = atol(argv[2]), *shared = mmap(NULL, size, PROT_READ | PROT_WRITE, MAP_SHARED | MAP_ANONYMOUS, -1, 0);
  int there[2], back[2];
  if (pipe(there) || pipe(back))
    return 1;
  memset(shared, 0, size);
  int child = fork() == 0;
  for (long i = 0, heard = 0; i < turns; i++) {
    long *word = shared + i * 1021 % (size / sizeof *shared);
    if (child && (read(there[0], &heard, 8) != 8 || heard != *word))
      return 1;
    ++*word;
    if (write(child ? back[1] : there[1], word, 8) != 8)
      return 1;
    if (!child && (read(back[0], &heard, 8) != 8 || heard != *word))
      return 1;
  }
  int status = 0;
  return !child && (wait(&status) < 0 || status != 0);
}
