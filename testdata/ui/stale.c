// Reads through a pointer into a block that has been freed.
// flags: -O0 -w
#include <stdlib.h>
#include <string.h>

int main(void) {
    long *numbers = calloc(3, sizeof *numbers), *inside = numbers + 1;
    char *kept = strdup("kept");
    free(numbers); // @free
    volatile long seen = *inside; // @stale
    free(kept);
    return 0;
}
