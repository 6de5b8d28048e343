// Parts of the standard library beyond the containers, and what hides a member.
// flags: -O0 -std=c++2b
#include <bitset>
#include <coroutine>
#include <expected>
#include <map>
#include <memory_resource>
#include <optional>
#include <string>

struct Base { int size = 1; };
struct Derived : Base { struct { int size; }; };

struct Task {
  struct promise_type {
    Task get_return_object() { return {}; }
    std::suspend_never initial_suspend() { return {}; }
    std::suspend_never final_suspend() noexcept { return {}; }
    void return_void() {}
    void unhandled_exception() {}
  };
};

Task count(int limit) {
  int sum = limit + 1;
  co_await std::suspend_never{}; // @coroutine
}

int main() {
  Derived derived;
  derived.size = 2;
  std::pmr::string pooled = "hello";
  std::u16string clef = u"\U0001d11e!", broken(1, 0xd800);
  std::optional<std::optional<int>> outer{std::in_place};
  std::expected<int, std::string> good = 3, bad = std::unexpected("no");
  std::expected<void, int> done;
  std::bitset<3> flags(6);
  std::map<int, std::string> names{{1, "one"}}, nameless;
  auto root = names.begin(), last = names.end(), none = nameless.end();
  count(4); // @stop
}
