// A program that knows a library's type only by name.
// flags: -O0
struct purse;
struct purse *open_purse(void);

#ifdef LIBRARY
static struct purse {
  long owner, coins;
} purse = {1, 42};
struct purse *open_purse(void) { return &purse; }
#else
int main(void) {
  struct purse *mine = open_purse();
  return !mine; // @opened
}
#endif
