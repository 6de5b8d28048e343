// Dynamic types, and the types of the standard library, whichever that is.
// flags: -O0 -std=c++20
#include <array>
#include <atomic>
#include <cstdlib>
#include <deque>
#include <forward_list>
#include <functional>
#include <list>
#include <map>
#include <memory>
#include <optional>
#include <queue>
#include <set>
#include <span>
#include <stdexcept>
#include <string>
#include <tuple>
#include <unordered_map>
#include <unordered_set>
#include <variant>
#include <vector>

struct Shape {
  virtual ~Shape() {}
  virtual long area() const { return 0; }
};
struct Named {
  virtual ~Named() {}
  int id = 3;
};
struct Rectangle : Shape, Named {
  long width = 6, height = 7;
  long area() const override { return width * height; }
};
namespace {
template <class T, unsigned N> struct Tile : virtual Named {
  T sides[N] = {1, 2};
};
} // namespace
struct Failure : std::runtime_error {
  Failure() : runtime_error("boom") {}
  int code = 4;
};
struct Empty {};
int twice(int n) { return 2 * n; }

// Keeps its arguments in memory, whatever the optimiser.
void keep(const void *p) { asm volatile("" : : "r"(p) : "memory"); }
template <class... T> __attribute__((noinline)) void stop(T &...all) { (keep(&all), ...); }

int main() {
  struct Local : Shape {
    int own = 5;
  };
  Shape *shape = new Rectangle, *local = new Local, *plain = new Shape;
  Named *named = static_cast<Rectangle *>(shape), *tile = new Tile<short, 2>;
  Named &reference = *named;
  std::unique_ptr<Shape> unique = std::make_unique<Rectangle>(), null;
  auto shared = std::make_shared<int>(8);
  std::weak_ptr<int> weak = shared, expired = std::make_shared<int>(1);
  std::string brief = "hi", lengthy(30, 'x');
  std::wstring wide = L"wé";
  std::string_view view = brief;
  std::vector<std::string> words{"a", "b"};
  std::vector<bool> bits{true, false, true};
  std::deque<int> queue{2, 3};
  queue.push_front(1);
  std::queue<int> line(queue);
  std::list<long double> chain{1.5, 2.5};
  std::forward_list<int> forward{4, 5};
  std::set<int> primes{7, 2, 5, 3, 11, 13};
  std::set<char> letters{'a'};
  std::map<std::string, std::vector<int>> groups{{"odd", {1, 3}}, {"even", {2}}};
  std::unordered_map<std::string, int> ages{{"ann", 31}};
  std::unordered_set<long> seen{9};
  std::array<short, 3> triple{1, 2, 3};
  std::optional<int> some = 4, none;
  std::atomic<int> ticket{6};
  std::variant<int, std::string, double> first = 1, second = "two", third = 3.5;
  std::tuple<int, std::string, Empty, std::tuple<long, int>> tuple{1, "b", {}, {3, 4}};
  std::pair<int, char> pair{1, 'c'};
  std::span<short> span = triple;
  std::span<short, 3> fixed = triple;
  int offset = 40;
  std::function<int(int)> pointer = twice, lambda = [offset](int n) { return n + offset; }, unset;
  std::function<int()> large = [lengthy] { return lengthy.size(); };
  std::reference_wrapper<int> wrapped = offset;
  std::exception *failure = new Failure, *standard = new std::out_of_range("far");
  std::vector<int> numbers{1, 2, 3};
  auto number = numbers.begin() + 1;
  auto queued = queue.begin();
  auto link = chain.begin();
  auto prime = primes.find(5);
  auto found = seen.find(9), missing = seen.find(8);
  auto group = groups.find("odd");
  auto age = ages.begin();
  stop(failure, standard, number, queued, link, prime, found, missing, group, age);
  stop(shape, local, plain, named, tile, reference, unique, null, shared, weak, expired, brief, lengthy, wide, view, words, bits,
       queue, line, chain, forward, primes, letters, groups, ages, seen, triple, some, none, ticket, first, second, third, tuple, pair,
       span, fixed, pointer, lambda, unset, large, wrapped);
  stop(offset); // @stop
  delete plain;
  // Two lists become circles, and a variant gets an index that it has no type for.
  void **node = (void **)&forward.front() - 1;
  node[0] = node;
  node = (void **)&chain.front() - 2;
  node[0] = node[1] = node;
  ((char *)&third)[sizeof(std::string)] = 3;
  stop(forward, chain, third);
  stop(plain, forward, chain, third); // @damaged
  _Exit(0);
}
