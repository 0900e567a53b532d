#include "formats/spelling.hpp"

#include <fmt/core.h>

#include <algorithm>
#include <cctype>
#include <numeric>

namespace provenn {
namespace {

// This is Levenshtein's distance, but blind to case, and with a swap of neighbours as one edit.
std::size_t edit_distance(std::string_view a, std::string_view b) {
  std::vector<std::vector<std::size_t>> table(a.size() + 1, std::vector<std::size_t>(b.size() + 1));
  std::iota(table[0].begin(), table[0].end(), 0);
  for (std::size_t i = 1; i <= a.size(); ++i) {
    table[i][0] = i;
    for (std::size_t j = 1; j <= b.size(); ++j) {
      const std::size_t change = (a[i - 1] | 0x20) == (b[j - 1] | 0x20) ? 0 : 1;
      table[i][j] =
          std::min({table[i - 1][j] + 1, table[i][j - 1] + 1, table[i - 1][j - 1] + change});
      if (i > 1 && j > 1 && a[i - 1] == b[j - 2] && a[i - 2] == b[j - 1]) {
        table[i][j] = std::min(table[i][j], table[i - 2][j - 2] + 1);
      }
    }
  }
  return table.back().back();
}

}  // namespace

std::string suggestion(std::string_view word, const std::vector<std::string_view>& names) {
  constexpr std::size_t longest = 64;
  std::string_view nearest;
  std::size_t least = 2 + word.size() / 3;
  for (const std::string_view name : names) {
    const std::size_t distance = edit_distance(word.substr(0, longest), name.substr(0, longest));
    if (distance >= least) continue;
    nearest = name;
    least = distance;
  }
  return nearest.empty() ? "" : fmt::format("; did you mean `{}`?", nearest);
}

std::string lower_case(std::string text) {
  for (char& letter : text) {
    letter = static_cast<char>(std::tolower(static_cast<unsigned char>(letter)));
  }
  return text;
}

}  // namespace provenn
