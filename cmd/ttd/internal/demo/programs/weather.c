// Four days of weather readings, and then a report.
#include <stdio.h>

enum { HOUR = 60, DAY = 24 * HOUR };

struct unit {
  const char *symbol;
  long parts; // readings are in tenths of a degree
};

struct station {
  long latest;
  long by_hour[24];
  const struct unit *unit;
};

static const struct unit celsius = {"C", 10};
struct station station;

// Coldest at 3 a.m., and a little warmer each day.
static long measure(int minute) {
  int since_coldest = (minute + DAY - 3 * HOUR) % DAY;
  int warmth = since_coldest < DAY / 2 ? since_coldest : DAY - since_coldest;
  return 80 + warmth / 6 + minute / 200;
}

static int nearest_hour(int minute) {
  return (minute % DAY + HOUR / 2) / HOUR;
}

static void store(int hour, long reading) {
  station.latest = reading;
  station.by_hour[hour] = reading;
}

// The crash is below, but the bug is not. Press X, or : and try
//   last-write station.unit   who ruined the pointer?
//   origin reading            where did that come from?
//   log store, hour, reading  the printf you forgot
//   history station.latest    every write, in order
static void report(int hour) {
  long degrees = station.by_hour[hour] / station.unit->parts;
  printf("%02d:00  %ld %s\n", hour, degrees, station.unit->symbol);
}

int main(void) {
  station.unit = &celsius;
  for (int minute = 0; minute < 4 * DAY; minute += 100) {
    if (minute % DAY < 100) {
      printf("day %d\n", minute / DAY + 1);
      fflush(stdout);
    }
    store(nearest_hour(minute), measure(minute));
  }
  for (int hour = 0; hour < 24; hour++)
    report(hour);
}
