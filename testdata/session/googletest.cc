// flags: -O0 -lgtest_main -lgtest
#include <gtest/gtest.h>

#include <stdexcept>

static int total(int n) {
  int sum = 0;
  for (int i = 1; i < n; i++) {
    sum += i; // @add
  }
  return sum;
}

TEST(SumDeathTest, Passes) { EXPECT_DEATH(abort(), ""); }

TEST(Sum, Skips) { GTEST_SKIP(); }

TEST(Sum, Fails) {
  EXPECT_DEATH(abort(), "");
  int got = total(4);
  EXPECT_EQ(got, 10); // @first
  puts("going on");
  EXPECT_EQ(got, 11);
}

TEST(Sum, Throws) {
  throw std::runtime_error("refused"); // @throw
}
