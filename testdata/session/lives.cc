// Gives one address several lives, by each of the allocator's entry points, in threads and across a fork.
// flags: -O2 -fno-builtin -pthread -w
#include <cstdlib>
#include <malloc.h>
#include <new>
#include <pthread.h>
#include <sys/wait.h>
#include <unistd.h>

struct alignas(128) Wide { char bytes[256]; };
void *volatile blocks[12], *volatile hot;
volatile long huge = 1l << 60;
int done;

__attribute__((noinline)) void stop() { asm volatile(""); }

int main(int argc, char **argv) {
    blocks[0] = malloc(41); // @malloc
    free(blocks[0]); // @free
    blocks[1] = new char[42]; // @new
    delete[] (char *)blocks[1]; // @delete
    blocks[2] = calloc(43, 3); // @calloc
    blocks[3] = realloc(blocks[2], 70000); // @realloc
    blocks[4] = realloc(blocks[3], huge);
    posix_memalign((void **)&blocks[4], 64, 45); // @posix
    blocks[5] = aligned_alloc(256, 512); // @aligned
    blocks[6] = new Wide; // @wide
    try {
        blocks[7] = new char[huge];
    } catch (std::bad_alloc &) {
        blocks[7] = new (std::nothrow) char[47]; // @nothrow
    }
    pthread_t thread;
    pthread_create(&thread, nullptr, [](void *) -> void * {
        blocks[8] = malloc(48); // @thread
        return &done;
    }, nullptr);
    pthread_join(thread, nullptr);
    free(blocks[8]); // @joined
    for (long i = argc > 1 ? atol(argv[1]) : 0; i > 0; i--) {
        hot = malloc(900); // @hot
        free(hot);
    }
    if (fork() == 0) {
        free(blocks[5]); // @child
        stop();
        _exit(0);
    }
    wait(nullptr);
    stop();
    return 0;
}
