#include "api/domain.hpp"

#include <fmt/format.h>

#include <algorithm>
#include <set>
#include <utility>

#include "formats/fail.hpp"

namespace provenn {

void check_features(const std::vector<std::size_t>& features, std::size_t inputs) {
  for (const std::size_t feature : features) {
    if (feature >= inputs)
      fail("there is no feature {}: the network has {} inputs", feature, inputs);
  }
}

std::vector<std::size_t> whole_features(const Domain& domain) {
  std::set<std::size_t> whole;
  for (const auto& group : domain.one_hot) {
    if (group.empty()) fail("a one-hot group has no feature");
    for (const std::size_t feature : group) {
      if (!whole.insert(feature).second)
        fail("feature {} is listed twice in the one-hot groups", feature);
    }
  }
  whole.insert(domain.whole.begin(), domain.whole.end());
  return {whole.begin(), whole.end()};
}

std::string assert_one_hot(const std::vector<std::string>& variables) {
  return fmt::format("(assert (== (+ {}) 1))\n", fmt::join(variables, " "));
}

std::string remark_on(std::string_view subject, std::string text) {
  std::ranges::replace_if(text, [](unsigned char letter) { return letter < ' '; }, ' ');
  return fmt::format("; {}: {}\n", subject, text);
}

Specification Specification::from_domain(Domain domain, const std::string& assertions,
                                         std::string_view name) {
  std::string text;
  for (const auto& [letter, names] : {std::pair{'X', &domain.names}, {'Y', &domain.output_names}}) {
    for (std::size_t i = 0; i < names->size(); ++i)
      text += remark_on(fmt::format("{}_{}", letter, i), (*names)[i]);
  }
  for (const auto& group : domain.one_hot) {
    std::vector<std::string> variables;
    for (const std::size_t feature : group) {
      variables.push_back(fmt::format("X_{}", feature));
      text += fmt::format("(assert (<= 0 {} 1))\n", variables.back());
    }
    text += assert_one_hot(variables);
  }
  text += assertions.empty() && domain.one_hot.empty() ? "(assert true)\n" : assertions;
  std::vector<std::size_t> whole = whole_features(domain);
  Specification specification = from_box(std::move(domain.box), std::move(text), name);
  specification.whole_ = std::move(whole);
  return specification;
}

}  // namespace provenn
