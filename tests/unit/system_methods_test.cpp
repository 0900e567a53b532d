// Every method, under drawn tuning constants, on random systems whose extreme run is known.
#include <fmt/core.h>
#include <gtest/gtest.h>

#include <algorithm>
#include <array>
#include <map>
#include <random>
#include <string>

#include "base/parameters.hpp"
#include "formats/system/system_reader.hpp"
#include "systems/falsify/methods.hpp"
#include "systems/induction/methods.hpp"
#include "systems/methods.hpp"
#include "systems/polytope/methods.hpp"

#include "systems/reach/path_search.hpp"
#include "systems/reach/reachability_method.hpp"

namespace provenn::systems {
namespace {

// No weight is negative, so the system is monotone: the run that takes the upper end of every range
// is the greatest at every step. The weights of a row sum to less than 1, so that run converges.
struct MonotoneSystem {
  explicit MonotoneSystem(std::mt19937_64& random) {
    for (double& weight : w) weight = static_cast<double>(1 + random() % 5) / 16;
  }

  std::string text(const std::string& property) const {
    return fmt::format(
        "state x in -0.25 .. 0\nstate y in -0.25 .. 0\nchoose u in -1 .. 1\n"
        "next x = {}*x + {}*relu(y - {}) + u\nnext y = {}*y + {}*relu(x) + {}*min(x, 1)\n"
        "property p: {}\n",
        w[0], w[1], w[2], w[3], w[4], w[5], property);
  }

  double greatest_sum_at(std::size_t step) const {
    double x = 0;
    double y = 0;
    for (; step > 0; --step) {
      const double next_x = w[0] * x + w[1] * std::max(y - w[2], 0.0) + 1;
      y = w[3] * y + w[4] * std::max(x, 0.0) + w[5] * std::min(x, 1.0);
      x = next_x;
    }
    return x + y;
  }

  std::array<double, 6> w{};
};

TEST(SystemMethods, AreRightWithAnyTuningConstants) {
  const std::map<std::string, std::unique_ptr<Method> (*)(const Task&)> factories{
      {"attack", falsify},
      {"momentum-attack", momentum_attack},
      {"zonotope", reach},
      {"unroll", unroll},
      {"template", [](const Task& task) { return template_union(task, true); }},
      {"recurrent-set", recurrent_set},
      {"invariant", synthesise_invariant},
      {"k-induction", k_induction},
      {"polytope", polytope_propagation},
      {"polytope-cegar", polytope_cegar},
      {"polytope-invariant", polytope_invariants}};
  std::map<std::string, int> answers;
  for (std::uint64_t seed = 0; seed < 32; ++seed) {
    std::mt19937_64 random(seed);
    const MonotoneSystem drawn(random);
    const bool holds = seed % 2 == 0;
    const bool is_bounded = seed % 4 < 2;
    const std::size_t last = is_bounded ? 2 + random() % 8 : 1000;
    const double limit = drawn.greatest_sum_at(last) * (!holds ? 0.999 : is_bounded ? 1.01 : 1.5);
    const std::string window = is_bounded ? fmt::format("[0..{}]", last) : "";
    const std::string text = drawn.text(fmt::format("always{} x + y <= {}", window, limit));

    Parameters parameters = Parameters::drawn(seed);
    // CEGAR does not end its turn while it follows hulls, which gain facets at every step.
    parameters.polytope_hull_steps = 1 + parameters.polytope_hull_steps % 8;
    Options options;
    options.threads = 1;
    Context context(options, parameters);
    const System system = read_system(text, "drawn", {}, context);
    const Task task{system, system.properties[0], context};
    const auto expected = holds ? Finding::Kind::holds : Finding::Kind::failed;
    if (is_bounded) {
      EXPECT_EQ(verify_property(task, "auto").kind, expected) << "seed " << seed;
    }
    for (const auto& [name, make] : factories) {
      const auto method = make(task);
      Finding::Kind kind = Finding::Kind::open;
      for (int turn = 0; method && kind == Finding::Kind::open && turn < 3; ++turn) {
        kind = method->turn(2e7).kind;
      }
      if (kind == Finding::Kind::open || kind == Finding::Kind::gave_up) continue;
      EXPECT_EQ(kind, expected) << name << ", seed " << seed << "\n" << text;
      ++answers[name];
    }
  }
  for (const auto& [name, make] : factories) EXPECT_GE(answers[name], 3) << name;
}

}  // namespace
}  // namespace provenn::systems
