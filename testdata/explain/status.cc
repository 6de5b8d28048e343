// The status is kept in a register while many destructors run, each of which saves and restores that.
// flags: -O0
#include <string>
#include <vector>

template <class T> struct AContainerWithALongName {
  std::vector<T> all{60};
  bool isEmpty() const { return all.empty(); } // @test
};

struct Pair {
  std::string first, second;
  ~Pair() noexcept(false) { asm volatile("" : : : "rbx"); }
};

int main() {
  AContainerWithALongName<std::vector<Pair>> pairs;
  for (auto &some : pairs.all) some.resize(2);
  if (!pairs.isEmpty()) return 1; // @status
}
