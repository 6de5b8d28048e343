// Crashes in a method whose name is wider than the screen.
// flags: -O0
#include <map>
#include <string>

namespace warehouse {
template <class Stock> struct Shelf {
  int *count = nullptr;
  void restock() {
    ++*count; // @crash
  }
};
}

int main() { warehouse::Shelf<std::map<std::string, std::string>>().restock(); }
