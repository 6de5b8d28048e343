// Misuses the heap in each way once, and uses it soundly in ways that look alike. With an argument it ends badly.
// flags: -O0 -fno-builtin -pthread -w
#define _GNU_SOURCE
#include <fcntl.h>
#include <malloc.h>
#include <pthread.h>
#include <signal.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/mman.h>
#include <sys/wait.h>
#include <unistd.h>
#include <wchar.h>

volatile long sink;
void *kept, *inside;
char *in_handler;

void handler(int signal) {
    in_handler = malloc(5);
    in_handler[4] = 0;
}

void *churn(void *unused) {
    for (int i = 0; i < 2000; i++) {
        char *p = malloc(1 + i % 200);
        memset(p, 1, 1 + i % 200);
        free(p);
    }
    return NULL;
}

// It is not glibc's.
struct connection { char *buffer; };
__attribute__((noipa)) static void cfree(struct connection *c) { free(c->buffer); }

void sound(void) {
    for (int n = 1; n < 300; n++) {
        char *s = malloc(n), *t = malloc(n);
        memset(s, 'a', n);
        sink = (long)memchr(s, 'a', 1 << 20) + strnlen(s, n) + strncmp(s, "b", 999) + (long)memrchr(s, 'b', n);
        s[n - 1] = 0;
        strcpy(t, s);
        sink = strlen(s) + strcmp(s, t) + strcasecmp(s, t) + memcmp(s, t, n) + (long)strchr(s, 'b') + (long)strrchr(s, 'a');
        sink = strspn(s, t) + strcspn(s, "xy") + (long)strstr(s, "ab") + strcoll(s, t);
        t[0] = 0;
        strcat(t, s);
        strncpy(t, "x", n);
        free(s), free(t);
        wchar_t *w = calloc(n, sizeof *w);
        wmemset(w, L'a', n - 1);
        sink = wcslen(w) + wcscmp(w, w) + (long)wcschr(w, L'b');
        free(w);
    }
    char *p = malloc(10);
    p[malloc_usable_size(p) - 1] = 0;
    sink = (long)realloc(p, -1ul / 4);
    p[9] = 0;
    for (long size = 100; size < 40 << 20; size *= 3) p = realloc(p, size), p[size - 1] = p[0];
    free(p);
    posix_memalign((void **)&p, 64, 100);
    p[99] = 0;
    free(p);
    signal(SIGUSR1, handler), raise(SIGUSR1), free(in_handler);
    pthread_t threads[3];
    for (int i = 0; i < 3; i++) pthread_create(&threads[i], NULL, churn, NULL);
    for (int i = 0; i < 3; i++) pthread_join(threads[i], NULL);
    inside = (char *)malloc(40) + 8;
    // Such a reservation covers wherever the shadow of the heap has been so far.
    munmap(mmap(NULL, 8ul << 40, PROT_NONE, MAP_PRIVATE | MAP_ANONYMOUS | MAP_NORESERVE, -1, 0), 8ul << 40);
    static __thread void *own;
    own = malloc(40);
    cfree(&(struct connection){malloc(10)});
    FILE *nowhere = fopen("/dev/null", "w");
    sink = malloc_info(0, nowhere) + mallinfo().fordblks + malloc_trim(0) + fclose(nowhere);
}

// It is not tcmalloc's.
void tc_free(char *counter) { ++*counter; }

void leak(void) {
    for (int i = 0; i < 3; i++) *(void **)malloc(24) = NULL; // @leak
}

int main(int argc, char **argv) {
    sound();
    char *text = malloc(10); // @text
    tc_free(text);
    memset(text, 'a', 10);
    for (int i = 0; i < 3; i++) text[10] = 'a'; // @byte
    sink = strlen(text); // @strlen
    long *numbers = malloc(72); // @numbers
    sink = *(volatile long *)((char *)numbers + 68); // @straddle
    char *copy = malloc(100), source[104] = "";
    memcpy(copy, source, 101); // @memcpy
    memset(source, 'b', 101);
    strcpy(copy, source); // @strcpy
    long count = 102;
    char *to = copy;
    __asm__ volatile("rep stosb" : "+D"(to), "+c"(count) : "a"(0) : "memory"); // @rep
    read(open("/dev/zero", O_RDONLY), copy, 103); // @read
    free(numbers); // @free
    sink = numbers[3]; // @stale
    char *big = malloc(1 << 20), *moved = malloc(200), *fence = malloc(200);
    big[1 << 20] = 1; // @big
    kept = realloc(moved, 5000); // @realloc
    sink = moved[100]; // @moved
    fflush(stdout);
    if (fork() == 0) {
        numbers[4] = 1; // @child
        _exit(0);
    }
    wait(NULL);
    if (argc > 1 && argv[1][0] == 'd') free(numbers); // @double
    if (argc > 1 && argv[1][0] == 'i') free(copy + 16); // @invalid
    free(text), free(copy), free(big), free(fence);
    leak();
    return 0;
}
