#include "provenn/questions.hpp"

#include <fmt/format.h>

#include <algorithm>
#include <cmath>
#include <set>

#include "api/answer.hpp"
#include "api/domain.hpp"
#include "api/two_runs.hpp"
#include "api/verify.hpp"
#include "formats/fail.hpp"

namespace provenn {
namespace {

using Conditions = std::vector<std::string>;

/// A feature that is fixed would make the property hold of any network.
void require_varying(const TwoRuns& runs, const std::vector<std::size_t>& features) {
  if (std::ranges::any_of(features, [&](std::size_t each) { return runs.can_vary(each); })) return;
  fail("the domain leaves {} just one value, so there is nothing to compare; widen its bounds",
       runs.names_of(features));
}

Specification state_monotone(const Network& network, const MonotoneQuestion& question,
                             Context& context) {
  require_magnitude(question.tolerance, "tolerance");
  if (question.rising.empty() && question.falling.empty())
    fail("name the features in which the output is to be rising or falling");
  TwoRuns runs(network, nullptr, question.domain, context);
  Conditions changes;
  for (const bool rises : {true, false}) {
    const auto& features = rises ? question.rising : question.falling;
    check_features(features, runs.inputs());
    for (const std::size_t feature : features) {
      if (runs.group_of(feature) != nullptr)
        fail("{} is in a one-hot group, whose categories have no order", runs.name_of(feature));
      if (!rises && std::ranges::count(question.rising, feature) > 0)
        fail("{} is listed as both rising and falling", runs.name_of(feature));
      require_varying(runs, {feature});
      runs.set_free(feature);
      runs.add(fmt::format("({} {} {})", rises ? ">=" : "<=", runs.input(1, feature),
                           runs.input(0, feature)));
    }
    if (!features.empty())
      changes.push_back((rises ? "raising " : "lowering ") + runs.names_of(features));
  }
  const Conditions before = runs.terms(0, question.scores);
  if (before.size() > 1)
    fail("the network has {} outputs; say which output is to be monotone", before.size());
  runs.add(fmt::format("(< {} (- {} {}))", runs.terms(1, question.scores).front(), before.front(),
                       exact_decimal(question.tolerance)));
  return runs.finish(fmt::format(
      "With all else the same, {} never lowers {}{}.", fmt::join(changes, " or "),
      runs.name_of(question.scores),
      question.tolerance > 0 ? fmt::format(" by more than {}", question.tolerance) : ""));
}

/// The classes differ, or with `only_rising`, the second run's has the higher number.
std::string class_changes(const TwoRuns& runs, bool lowest_wins, bool only_rising) {
  runs.require_classes();
  const std::array scores{runs.terms(0, {}), runs.terms(1, {})};
  const auto beats = [&](int run, std::size_t one, std::size_t other) {
    return fmt::format("({}{} {} {})", lowest_wins ? '<' : '>', one < other ? "=" : "",
                       scores[run][one], scores[run][other]);
  };
  Conditions cases;
  for (std::size_t own = 0; own < runs.outputs(); ++own) {
    Conditions wins;
    Conditions loses;
    for (std::size_t other = 0; other < runs.outputs(); ++other) {
      if (other == own) continue;
      wins.push_back(beats(0, own, other));
      if (other > own || !only_rising) loses.push_back(beats(1, other, own));
    }
    if (loses.empty()) continue;
    wins.push_back(joined("or", loses));
    cases.push_back(joined("and", wins));
  }
  return joined("or", cases);
}

/// Asserts that the runs disagree. If they can change places, one of the two ways is enough.
void add_disagreement(TwoRuns& runs, const Agreement& agreement, bool can_swap) {
  const auto& [scores, tolerance, threshold, lowest_wins] = agreement;
  if (tolerance && threshold) fail("give a tolerance or a threshold, not both");
  if (!tolerance && !threshold) {
    if (scores.output || scores.rival) fail("a single output needs a threshold or a tolerance");
    if (lowest_wins) runs.remark("The winning score", "lowest");
    runs.add(class_changes(runs, lowest_wins, can_swap));
    return;
  }
  if (lowest_wins) fail("lowest_wins is for classes, which have no threshold or tolerance");
  if (tolerance) require_magnitude(*tolerance, "tolerance");
  if (threshold && !std::isfinite(*threshold)) fail("the threshold must be a finite number");
  const std::string number = exact_decimal(tolerance ? *tolerance : *threshold);
  const std::array terms{runs.terms(0, scores), runs.terms(1, scores)};
  Conditions cases;
  for (std::size_t i = 0; i < terms[0].size(); ++i) {
    for (int lower = 0; lower < (can_swap ? 1 : 2); ++lower) {
      const std::string& low = terms[lower][i];
      const std::string& high = terms[1 - lower][i];
      cases.push_back(tolerance ? fmt::format("(> (- {} {}) {})", high, low, number)
                                : fmt::format("(and (> {0} {2}) (<= {1} {2}))", high, low, number));
    }
  }
  runs.add(joined("or", cases));
}

/// It follows a subject that is two things.
std::string agreement_in_words(const TwoRuns& runs, const Agreement& agreement) {
  const std::string scores = runs.name_of(agreement.scores);
  if (agreement.tolerance)
    return fmt::format("differ by at most {} in {}", *agreement.tolerance, scores);
  if (agreement.threshold)
    return fmt::format("have {} on the same side of {}", scores, *agreement.threshold);
  return fmt::format("have the same class, where the {} score wins",
                     agreement.lowest_wins ? "lowest" : "highest");
}

/// What may change as one: a single feature, or a one-hot group.
using Attribute = std::vector<std::size_t>;

std::set<Attribute> protected_attributes(const TwoRuns& runs, const FairQuestion& question) {
  if (question.protected_features.empty()) fail("name the protected features");
  check_features(question.protected_features, runs.inputs());
  std::set<Attribute> attributes;
  for (const std::size_t feature : question.protected_features) {
    const Attribute* group = runs.group_of(feature);
    require_varying(runs, *attributes.insert(group != nullptr ? *group : Attribute{feature}).first);
  }
  return attributes;
}

/// Lets the features that are not protected differ, and says whether any may.
bool add_similarity(TwoRuns& runs, const std::vector<double>& similarity,
                    const std::vector<std::size_t>& protected_features) {
  if (similarity.size() > 1 && similarity.size() != runs.inputs()) {
    fail("the similarity has {} numbers, but the network has {} inputs", similarity.size(),
         runs.inputs());
  }
  bool any = false;
  for (std::size_t i = 0; i < runs.inputs() && !similarity.empty(); ++i) {
    const double given = similarity[similarity.size() > 1 ? i : 0];
    require_magnitude(given, "similarity");
    const double most = runs.is_whole(i) ? std::floor(given) : given;
    if (most == 0 || !runs.can_vary(i) || std::ranges::count(protected_features, i) > 0) continue;
    runs.set_free(i);
    runs.add(fmt::format("(<= -{0} (- {1} {2}) {0})", exact_decimal(most), runs.input(1, i),
                         runs.input(0, i)));
    any = true;
  }
  return any;
}

/// Asserts that some whole attribute is greater in the second run. A group's value is the position
/// of its 1.
void add_some_increase(TwoRuns& runs, const std::set<Attribute>& attributes) {
  if (attributes.size() == 1 && attributes.begin()->size() == 1) {
    runs.make_greater(attributes.begin()->front());
    return;
  }
  Conditions cases;
  for (const Attribute& attribute : attributes) {
    const auto value = [&](int run) {
      if (attribute.size() == 1) return runs.input(run, attribute.front());
      Conditions terms;
      for (std::size_t i = 1; i < attribute.size(); ++i)
        terms.push_back(fmt::format("(* {} {})", i, runs.input(run, attribute[i])));
      return joined("+", terms);
    };
    cases.push_back(fmt::format("(>= {} (+ {} 1))", value(1), value(0)));
  }
  runs.add(joined("or", cases));
}

// Two runs that disagree have different inputs, and either may be called the first. So where only
// whole attributes differ, one of them is taken to increase. That spares the search the pairs of
// equal inputs, which come as close to disagreeing as a class's boundary is thin.
Specification state_fair(const Network& network, const FairQuestion& question, Context& context) {
  TwoRuns runs(network, nullptr, question.domain, context);
  const std::set<Attribute> attributes = protected_attributes(runs, question);
  std::vector<std::size_t> features;
  for (const Attribute& each : attributes)
    features.insert(features.end(), each.begin(), each.end());
  for (const std::size_t feature : features) runs.set_free(feature);
  const bool others_differ = add_similarity(runs, question.similarity, features);
  const bool is_ordered = !others_differ && std::ranges::all_of(features, [&](std::size_t each) {
    return runs.is_whole(each);
  });
  if (is_ordered) add_some_increase(runs, attributes);
  add_disagreement(runs, question.agreement, !is_ordered);
  return runs.finish(fmt::format("Any two inputs that differ only in {}{} {}.",
                                 runs.names_of(features),
                                 others_differ ? ", and elsewhere within the similarity," : "",
                                 agreement_in_words(runs, question.agreement)));
}

Specification state_equivalence(const Network& first, const Network& second,
                                const EquivalenceQuestion& question, Context& context) {
  TwoRuns runs(first, &second, question.domain, context);
  add_disagreement(runs, question.agreement, false);
  return runs.finish(fmt::format("On every input, the two networks {}.",
                                 agreement_in_words(runs, question.agreement)));
}

}  // namespace

Result monotone(const Network& network, const MonotoneQuestion& question, const Options& options) {
  // Between two inputs that are close enough, rounding lowers the output of nearly any network.
  Options asked = options;
  if (asked.arithmetic == "auto" && question.tolerance == 0) asked.arithmetic = "real";
  return verify_stated({{"", network}}, asked, [&](Context& context) {
    return state_monotone(network, question, context);
  });
}

Result fair(const Network& network, const FairQuestion& question, const Options& options) {
  return verify_stated({{"", network}}, options,
                       [&](Context& context) { return state_fair(network, question, context); });
}

Result equivalent(const Network& first, const Network& second, const EquivalenceQuestion& question,
                  const Options& options) {
  return verify_stated({{"f", first}, {"g", second}}, options, [&](Context& context) {
    return state_equivalence(first, second, question, context);
  });
}

Specification specification_of(const Network& network, const MonotoneQuestion& question,
                               const Options& options) {
  return state_within_limits(
      options, [&](Context& context) { return state_monotone(network, question, context); });
}

Specification specification_of(const Network& network, const FairQuestion& question,
                               const Options& options) {
  return state_within_limits(
      options, [&](Context& context) { return state_fair(network, question, context); });
}

Specification specification_of(const Network& first, const Network& second,
                               const EquivalenceQuestion& question, const Options& options) {
  return state_within_limits(options, [&](Context& context) {
    return state_equivalence(first, second, question, context);
  });
}

}  // namespace provenn
