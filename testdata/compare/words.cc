// Busy in the standard library's templates, for moments to be picked at random.
#include <algorithm>
#include <map>
#include <string>
#include <vector>

struct Scorer {
  double scale = 1.5;
  virtual double score(const std::string &word) const { return word.size() * scale; }
};

int main() {
  Scorer plain;
  const Scorer *volatile scorer = &plain;
  std::map<std::string, double> totals;
  unsigned long seed = 1;
  for (int round = 0; round < 400; round++) {
    std::vector<std::string> words;
    for (int i = 0; i < 24; i++)
      words.push_back(std::to_string((seed = seed * 6364136223846793005 + 1) >> 54));
    std::sort(words.begin(), words.end(), [round](const auto &a, const auto &b) { return round % 2 ? a < b : b < a; });
    for (const auto &word : words)
      totals[word] += scorer->score(word);
  }
  return totals.empty();
}
