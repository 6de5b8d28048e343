// A return to nowhere, after an inlined call.
// flags: -O2 -fno-stack-protector -fno-omit-frame-pointer
volatile long level;

static inline void raise_by(int amount) {
  level += amount; // @inlined
}

__attribute__((noinline)) void spoil(void) {
  ((volatile long *)__builtin_frame_address(0))[1] = 0x1234;
  level = 4;
} // @leave

int main(int argc, char **argv) {
  level = 1; // @first
  raise_by(argc); // @call
  level = 3; // @last
  spoil();
  return level;
}
