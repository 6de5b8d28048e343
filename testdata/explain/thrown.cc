// An inlined library function throws. Clang's statement rows do not say where the statements begin.
// flags: -O2
#include <vector>

static int pick(const std::vector<int> &v, int percent) {
  std::size_t at = v.size() * percent / 100;
  return v.at(at); // @use
}

int main(int argc, char **) {
  std::vector<int> v(argc + 9, 3);
  int sum = 0;
  for (int percent = 0; percent <= 100; percent += 25)
    sum += pick(v, percent);
  return sum;
}
