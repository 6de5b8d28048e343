// Reserves address space as a WebAssembly engine does: 8 GB for each instance.
#include "case.h"

#include <sys/mman.h>

int main(void) {
  for (int i = 0; i < 400; i++) {
    char *memory = mmap(NULL, 8UL << 30, PROT_NONE, MAP_PRIVATE | MAP_ANONYMOUS | MAP_NORESERVE, -1, 0);
    CHECK(memory != MAP_FAILED && mprotect(memory, 4096, PROT_READ | PROT_WRITE) == 0);
    *memory = i;
    observe((unsigned long)memory + *memory);
  }
  finish();
}
