// Maps room for code and data, then stops. Its tracer runs instructions there.
#include <stdlib.h>
#include <sys/mman.h>

static void map(unsigned long at, size_t size, int protection) {
    if (mmap((void *)at, size, protection, MAP_PRIVATE | MAP_ANONYMOUS | MAP_FIXED, -1, 0) == MAP_FAILED)
        abort();
}

int main(void) {
    map(0x10000000, 0x1000, PROT_READ | PROT_WRITE | PROT_EXEC);
    map(0x20000000, 0x4000, PROT_READ | PROT_WRITE);
    __asm__ volatile("int3");
    return 0;
}
