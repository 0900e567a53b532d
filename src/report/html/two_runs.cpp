#include "report/html/two_runs.hpp"

#include <fmt/core.h>

#include <algorithm>
#include <cmath>
#include <functional>
#include <numeric>
#include <utility>

namespace provenn::html {
namespace {

/// The inputs or the outputs of both runs.
class SideBySide {
 public:
  SideBySide(const Counterexample& found, Names::Role role, const Names& names)
      : role_(role),
        names_(names),
        values_(role == Names::Role::input ? found.inputs : found.outputs),
        exact_(role == Names::Role::input ? found.exact_inputs : found.exact_outputs) {}

  std::size_t size() const { return values_.size() / 2; }
  double change(std::size_t i) const { return values_[size() + i] - values_[i]; }
  bool differs(std::size_t i) const {
    return change(i) != 0 || (exact_.size() == values_.size() && exact_[i] != exact_[size() + i]);
  }

  /// The positions that differ, by falling difference.
  std::vector<std::size_t> differing() const {
    std::vector<std::size_t> positions;
    for (std::size_t i = 0; i < size(); ++i) {
      if (differs(i)) positions.push_back(i);
    }
    std::ranges::stable_sort(positions, std::greater(), [&](std::size_t i) {
      return std::isnan(change(i)) ? 0 : std::abs(change(i));
    });
    return positions;
  }

  std::string name(std::size_t i) const {
    if (std::string remark = names_.remark(role_, i); !remark.empty()) return remark;
    return names_.name(role_, i) + " / " + names_.name(role_, size() + i);
  }

  /// With as many digits as it takes to tell the two apart.
  Html movement(std::size_t i) const {
    int digits = 6;
    const auto shown = [&](std::size_t at) { return fmt::format("{:.{}g}", values_[at], digits); };
    while (digits < 17 && shown(i) == shown(size() + i)) ++digits;
    const std::string remark = names_.remark(role_, i);
    return markup("{} goes from {} to {}", remark.empty() ? names_.name(role_, i) : remark,
                  shown(i), shown(size() + i));
  }

  Html rows(std::span<const std::size_t> positions) const {
    Html all;
    for (const std::size_t i : positions) {
      const char* style = differs(i) ? "changed" : "";
      all +=
          markup("<tr><td class='words'>{}</td><td>{}</td><td class='{}'>{}</td><td>{}</td></tr>\n",
                 name(i), cell(i), style, cell(size() + i),
                 differs(i) ? fmt::format("{:+.6g}", change(i)) : "");
    }
    return table(markup("<th class='words'>{}</th><th>first run</th><th>second run</th>"
                        "<th>difference</th>",
                        noun()),
                 all, "numbers");
  }

  const char* noun() const { return role_ == Names::Role::input ? "input" : "output"; }

 private:
  Html cell(std::size_t at) const {
    if (role_ != Names::Role::input) return values_[at];
    Html value = in_full(values_[at]);
    if (at < exact_.size() && exact_[at].find('/') != std::string::npos)
      value += markup("<span class='hash'>exactly {}</span>", exact_[at]);
    return value;
  }

  Names::Role role_;
  const Names& names_;
  const std::vector<double>& values_;
  const std::vector<std::string>& exact_;
};

Html movements(const SideBySide& side) {
  constexpr std::size_t most_told = 3;
  std::vector<std::size_t> told = side.differing();
  const std::size_t count = told.size();
  if (count == 0) return markup("the {}s are the same", side.noun());
  told.resize(count > most_told ? 1 : count);
  std::ranges::sort(told);
  Html words =
      count > most_told ? markup("{} differ, of which ", counted(count, side.noun())) : Html();
  for (const std::size_t i : told)
    words += markup("{}{}", i == told[0] ? "" : ", ", side.movement(i));
  return words;
}

}  // namespace

bool has_two_runs(const std::vector<DeclaredTensor>& tensors) {
  std::vector<std::pair<DeclaredTensor::Role, std::int64_t>> ports;
  for (const auto& [name, role, type, shape] : tensors) {
    if (role == DeclaredTensor::Role::hidden) continue;
    ports.emplace_back(role,
                       std::reduce(shape.begin(), shape.end(), std::int64_t{1}, std::multiplies()));
  }
  const auto half = std::ssize(ports) / 2;
  return half >= 2 && ports.front().first == DeclaredTensor::Role::input &&
         std::equal(ports.begin(), ports.begin() + half, ports.begin() + half, ports.end());
}

std::vector<double> half_of(const std::vector<double>& both, int run) {
  const auto half = std::ssize(both) / 2;
  return {both.begin() + run * half, both.begin() + (run + 1) * half};
}

Html differences_in_words(const Counterexample& found, const Names& names) {
  return markup("From the first run to the second, {}; {}.",
                movements({found, Names::Role::input, names}),
                movements({found, Names::Role::output, names}));
}

Html two_runs_table(const Counterexample& found, Names::Role role, const Names& names) {
  constexpr std::size_t most_rows = 4096;
  constexpr std::size_t most_unfolded = 24;
  const SideBySide side(found, role, names);
  std::vector<std::size_t> all(std::min(side.size(), most_rows));
  std::iota(all.begin(), all.end(), 0);
  if (side.size() <= most_unfolded) return side.rows(all);

  std::vector<std::size_t> largest = side.differing();
  Html tables = markup("<p>Of the {}, {} differ{}</p>\n", counted(side.size(), side.noun()),
                       largest.empty() ? Html("none") : Html(largest.size()),
                       largest.size() > most_unfolded ? ". These differ most:" : ".");
  largest.resize(std::min(largest.size(), most_unfolded));
  if (!largest.empty()) tables += side.rows(largest);
  return tables += folded(markup("{} {}", all.size() < side.size() ? "The first" : "All",
                                 counted(all.size(), side.noun())),
                          side.rows(all));
}

}  // namespace provenn::html
