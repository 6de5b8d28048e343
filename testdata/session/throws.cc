// Prints, and then lets an exception escape in the way that the argument names.
#include <iostream>
#include <stdexcept>
#include <string>
#include <vector>

static __attribute__((noinline)) void refuse(int code) {
  throw std::runtime_error("refused " + std::to_string(code)); // @rethrow
}

int main(int argc, char **argv) {
  std::ios::sync_with_stdio(false);
  std::string how = argc > 1 ? argv[1] : "", warning = "beware of " + std::to_string(argc);
  for (int row = 0; row < 3; row++)
    std::cout << "row " << row << '\n'; // @print
  std::cerr << warning; // @direct
  std::vector<int> items(2);
  if (how == "range")
    return items.at(argc); // @range
  try {
    if (how == "rethrow")
      refuse(argc);
  } catch (...) {
    throw;
  }
}
