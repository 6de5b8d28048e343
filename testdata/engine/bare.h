// For programs that have no C library. Their entry point is run.
#ifndef BARE_H
#define BARE_H

#include <sys/syscall.h>

__attribute__((always_inline)) static inline long call(long number, long first, long second, long third) {
  __asm__ volatile("syscall" : "+a"(number) : "D"(first), "S"(second), "d"(third) : "rcx", "r11", "memory");
  return number;
}

__asm__(".text; .globl _start\n"
        "_start: call run\n"
        "        mov %eax, %edi\n"
        "        mov $231, %eax\n"
        "        syscall\n");

#endif
