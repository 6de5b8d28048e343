// flags: -O0
enum Size { NONE, BIG = 100 } size = NONE;
struct { unsigned first : 3, second : 4; long whole : 32; } bits = {0, 0, -1};
int one = 1, minus = -1;
unsigned two = 2;
long big = (1L << 60) + (1L << 36) + 1;
volatile int sink;

struct Guard { ~Guard() { sink++; } };

void probe(int divisor) { sink = divisor; }

void fail() {
  Guard guard;
  throw 1; // @throw
} // @cleanup

int main() {
  for (int n = 0; n < 3; n++) probe(n); // @start
  bits.first = 5;
  bits.second = 9; // @second
  try {
    fail();
  } catch (int) { // @catch
  }
}
