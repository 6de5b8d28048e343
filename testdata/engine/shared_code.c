// shared_code FILE runs code in a shared mapping of a file.
#include "../programs/case.h"
#include <fcntl.h>
#include <sys/mman.h>

int main(int argc, char **argv) {
  CHECK(argc == 2);
  int (*code)(void) = mmap(NULL, 4096, PROT_READ | PROT_EXEC, MAP_SHARED, open(argv[1], O_RDONLY), 0);
  CHECK(code != MAP_FAILED && code() == 7);
  finish();
}
