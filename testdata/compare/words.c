// Busy in its own inlined code and in the C library's, for moments to be picked at random.
#include <math.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>

struct word { char text[24]; double weight; unsigned length : 5, vowels : 5; };
struct summary { double mean, spread; long longest; };

static int by_text(const void *a, const void *b) { return strcmp(((const struct word *)a)->text, ((const struct word *)b)->text); }

static inline void spell(struct word *w, unsigned long seed) {
  for (w->length = w->vowels = 0; seed > 0 && w->length < 12; seed /= 26) {
    char letter = 'a' + seed % 26;
    w->vowels += letter == 'a' || letter == 'e' || letter == 'o';
    w->text[w->length++] = letter;
  }
  w->text[w->length] = 0;
}

static inline void add(struct summary *s, const struct word *w, int n) {
  double before = s->mean, step = (w->weight - before) / n;
  s->mean += step;
  s->spread += (w->weight - before) * (w->weight - s->mean);
  s->longest = w->length > s->longest ? w->length : s->longest;
}

__attribute__((noinline)) static double summarise(int count, unsigned long seed, float scale) {
  struct word words[count];
  struct summary s = {0};
  for (int i = 0; i < count; i++) {
    spell(&words[i], seed = seed * 6364136223846793005 + 1);
    words[i].weight = log1p(words[i].vowels) * scale;
  }
  qsort(words, count, sizeof *words, by_text);
  for (int i = 0; i < count; i++)
    add(&s, &words[i], i + 1);
  return s.mean + sqrt(s.spread) + s.longest;
}

int main(void) {
  char line[64];
  for (int round = 0; round < 1500; round++)
    snprintf(line, sizeof line, "%d: %g", round, summarise(3 + round % 9, round, 1.5f));
  return puts(line) < 0;
}
