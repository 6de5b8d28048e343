// Exits with what a zeroed variable holds. It is linked by segments.ld.
// flags: -static -nostdlib -fno-stack-protector -Wl,--build-id=none
long before = 1;
volatile long zero;
__attribute__((section(".late"))) long after = 2;

void _start(void) { __asm__ volatile("syscall" : : "a"(60), "D"(zero)); }
