// One variable of each kind that C has.
// flags: -O0
#include <complex.h>
#include <stdbool.h>
#include <stdint.h>

enum access { READ = 1, WRITE = 2, RUN = 4 };
enum sign { NEGATIVE = -1, POSITIVE = 1 };
struct ring {
  struct ring *next;
  int id;
};
struct packet {
  uint16_t length;
  int8_t tilt;
  unsigned low : 4, wide : 20;
  char body[];
} __attribute__((packed));
struct opaque;

uint32_t witness = 4000000000u;
char block[24] = "ab\033[2J";
int many[1000];
struct ring ring = {&ring, 7};
struct packet packet = {3, -4, 9, 70000};

static int twice(int n) {
  static int calls;
  calls++;
  return 2 * n; // @twice
}

int main(void) {
  long double precise = 0.1L;
  float single = 0.1f;
  double complex point = 1 + 2 * I;
  __int128 huge = -((__int128)1 << 100);
  bool yes = true;
  char letter = 'a', *inside = block + 2, *wild = (char *)8;
  enum access access = READ | RUN;
  enum sign sign = NEGATIVE;
  int (*function)(int) = twice, (*rows)[4] = (int(*)[4])many;
  struct opaque *handle = (struct opaque *)&ring;
  int shadow = 1;
  for (int i = 0; i < 1000; i++)
    many[i] = i;
  {
    int shadow = 2;
    return function(shadow) != 4; // @stop
  }
}
