// Reads variables in many ways, each of them once.
#include <fcntl.h>
#include <unistd.h>

long rate = 3, total, popped[2] = {7, 8}, copy[4];
long moved[4] = {1, 2, 3, 4};
char scanned[8] = "ab,cdef", sent[4] = "hi\n", path[] = "/dev/null";
int vector[8] = {1, 2, 3, 4, 5, 6, 7, 8}, gathered[8] = {10, 11, 12, 13, 14, 15, 16, 17};
const int lanes[4] = {1, 3, 5, 7}, some[4] = {-1, 0, -1, 0};
int counter = 41, masked[4] = {1, 2, 3, 4};
__thread int local = 5;
void nothing(void) {}
void (*hook)(void) = nothing;

long scale(long item) {
    return item * rate; // @rate
}

int main(void) {
    for (long item = 0; item < 200000; item++) total += scale(item);
    long *from = moved, *to = copy, count = 3;
    __asm__ volatile("rep movsq" : "+S"(from), "+D"(to), "+c"(count) : : "memory"); // @moved
    char *at = scanned;
    count = 8;
    __asm__ volatile("repne scasb" : "+D"(at), "+c"(count) : "a"(',') : "memory"); // @scanned
    __asm__ volatile("movdqu %0, %%xmm0" : : "m"(vector) : "xmm0");                // @vector
    __asm__ volatile("xchg %%rsp, %0; pop %%rax; mov %0, %%rsp" : : "d"(popped) : "rax", "memory"); // @popped
    __asm__ volatile("incl %0" : "+m"(counter));                                   // @counter
    __asm__ volatile("call *%0" : : "m"(hook) : "memory");                         // @hook
    __asm__ volatile("lea %0, %%rax; prefetcht0 %0" : : "m"(copy) : "rax");
    count = local; // @local
    if (__builtin_cpu_supports("avx2")) {
        __asm__ volatile("vmovdqu %0, %%xmm1; vmovdqu %1, %%xmm2; vmovdqu %1, %%xmm3" : : "m"(lanes), "m"(some));
        __asm__ volatile("vpgatherdd %%xmm2, (%0,%%xmm1,4), %%xmm0" : : "r"(gathered) : "memory"); // @gathered
        __asm__ volatile("vpmaskmovd %0, %%xmm3, %%xmm0" : : "m"(masked));                         // @masked
    }
    int fd = open(path, O_WRONLY); // @path
    write(fd, sent, 3);            // @sent
    for (int i = 0; i < 1000; i++) count += i;
    return 0; // @end
}
