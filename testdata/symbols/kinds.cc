// The classes and containers of C++.
// flags: -O0 -std=c++17
#include <array>
#include <atomic>
#include <deque>
#include <list>
#include <map>
#include <memory>
#include <optional>
#include <set>
#include <string>
#include <unordered_map>
#include <vector>

namespace zoo {
int count = 3;
enum class Diet { Grass, Meat };
struct Animal {
  virtual ~Animal() = default;
  int legs = 4;
  static int born;
};
int Animal::born = 9;
struct Tagged {
  long tag = 77;
};
struct Lion : virtual Animal, Tagged {
  Diet diet = Diet::Meat;
  int feed(int kilos) { return kilos + count; } // @feed
  int feed(double kilos) { return kilos; }
};
template <class T> T larger(T a, T b) {
  return a < b ? b : a; // @larger
}
} // namespace zoo
int count = 5;
struct Left {
  int left = 1;
};
struct Both : Left, zoo::Tagged {};

int main() {
  std::string brief = "hi";
  std::string_view view = brief;
  std::vector<std::string> words{"a", "b"};
  std::vector<bool> bits{true, false, true};
  std::deque<int> queue{2, 3};
  queue.push_front(1);
  std::list<long double> chain{1.5, 2.5};
  std::set<int> primes{7, 2, 5, 3, 11, 13};
  std::map<std::string, std::vector<int>> groups{{"odd", {1, 3}}, {"even", {2}}};
  std::unordered_map<std::string, int> ages{{"ann", 31}};
  std::array<short, 3> triple{1, 2, 3};
  std::optional<int> some = 4, none;
  std::atomic<int> ticket{6};
  auto shared = std::make_shared<zoo::Lion>();
  auto unique = std::make_unique<int>(8);
  zoo::Lion &lion = *shared;
  Both both;
  zoo::Tagged *tagged = &both;
  int total = lion.feed(1) + lion.feed(2.0); // @stop
  return total + zoo::larger(1, 2) + zoo::larger(1L, 2L) == 0;
}
