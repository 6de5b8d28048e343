// flags: -O0
#define CATCH_CONFIG_MAIN
#include <catch2/catch.hpp>

TEST_CASE("fails") {
  int got = 6; // @set
  CHECK_NOFAIL(got == 9);
  CHECK(got == 10); // @first
  REQUIRE(got == 11);
}

TEST_CASE("throws") {
  throw std::runtime_error("refused"); // @throw
}

TEST_CASE("crashes") {
  int *p = nullptr;
  *p = 1; // @fault
}

TEST_CASE("may", "[!mayfail]") { CHECK(false); }
