#include "api/two_runs.hpp"

#include <fmt/format.h>

#include <algorithm>
#include <cassert>
#include <cmath>
#include <utility>

#include "api/answer.hpp"
#include "api/domain.hpp"
#include "formats/fail.hpp"
#include "report/html/names.hpp"

namespace provenn {
namespace {

/// Declares the tensors, and lists their elements.
std::string declare_tensors(const std::vector<TensorInfo>& tensors, std::string_view role,
                            char letter, std::vector<std::string>& elements) {
  std::string text;
  for (std::size_t t = 0; t < tensors.size(); ++t) {
    const std::string name = letter + (tensors.size() > 1 ? std::to_string(t + 1) : "");
    const Shape& shape = tensors[t].shape;
    text += fmt::format("\n    (declare-{} {} real [{}])", role, name, fmt::join(shape, ","));
    const html::Names names{{{.name = name, .shape = shape}}};
    for (std::size_t i = 0; i < tensors[t].values.size(); ++i)
      elements.push_back(names.name(DeclaredTensor::Role::input, i));
  }
  return text;
}

void round_to_whole(InputEnds& ends) {
  const auto floor = [](const Rational& number) {
    mpz_class whole;
    mpz_fdiv_q(whole.get_mpz_t(), number.get_num_mpz_t(), number.get_den_mpz_t());
    return Rational(whole);
  };
  if (ends.lower) ends.lower = -floor(-*ends.lower);
  if (ends.upper) ends.upper = floor(*ends.upper);
}

}  // namespace

TwoRuns::TwoRuns(const Network& first, const Network* second, const Domain& domain,
                 Context& context)
    : domain_(domain) {
  for (const int run : {0, 1}) {
    const Network& network = run == 1 && second != nullptr ? *second : first;
    const auto file = Internals::cache(network).read({.count = size_of(domain.box)}, context);
    auto& [declaration, inputs, outputs] = runs_[run];
    declaration = run == 0            ? "(declare-network f"
                  : second != nullptr ? "(declare-network g"
                                      : "(declare-network g\n    (equal-to f)";
    declaration += declare_tensors(file->inputs, "input", "XU"[run], inputs);
    declaration += declare_tensors(file->outputs, "output", "YV"[run], outputs) + ")\n";
    batch_ = std::max(batch_, file->batch_size());

    features_.resize(runs_[0].inputs.size());
    if (inputs.size() != features_.size() || outputs.size() != runs_[0].outputs.size()) {
      fail("{} has {} inputs and {} outputs, but {} has {} and {}",
           Internals::cache(first).source(), features_.size(), runs_[0].outputs.size(),
           Internals::cache(network).source(), inputs.size(), outputs.size());
    }
    const auto integers = file->integer_inputs();
    for (std::size_t i = 0; i < inputs.size(); ++i)
      features_[i].is_whole |= integers[i].has_value();
  }
  adopt_domain(context);
}

void TwoRuns::adopt_domain(Context& context) {
  if (!domain_.names.empty() && domain_.names.size() != inputs())
    fail("the domain has {} names, but the network has {} inputs", domain_.names.size(), inputs());
  if (!domain_.output_names.empty() && domain_.output_names.size() != outputs()) {
    fail("the domain has {} names of outputs, but the network has {} outputs",
         domain_.output_names.size(), outputs());
  }
  const std::vector<std::size_t> whole = whole_features(domain_);
  check_features(whole, inputs());
  for (const std::size_t feature : whole) features_[feature].is_whole = true;

  std::vector<InputEnds> ends = ends_of(domain_.box, inputs(), "the domain", context);
  for (std::size_t i = 0; i < inputs(); ++i) {
    if (is_whole(i)) round_to_whole(ends[i]);
    if (ends[i].lower && ends[i].upper && *ends[i].lower > *ends[i].upper)
      fail("the domain is empty: it leaves {} no value", name_of(i));
    features_[i].ends[0] = std::move(ends[i]);
  }
  for (std::size_t group = 0; group < domain_.one_hot.size(); ++group) adopt_group(group);
  for (Feature& feature : features_) feature.ends[1] = feature.ends[0];
}

// Afterwards, a member's ends are the least and the greatest value that it can really take.
void TwoRuns::adopt_group(std::size_t index) {
  const std::vector<std::size_t>& group = domain_.one_hot[index];
  const auto allows = [&](std::size_t feature, int value) {
    const auto& [lower, upper] = features_[feature].ends[0];
    return (!lower || *lower <= value) && (!upper || *upper >= value);
  };
  const auto never_off = std::ranges::count_if(group, [&](auto each) { return !allows(each, 0); });
  std::vector<std::size_t> possible;
  for (const std::size_t feature : group) {
    if (allows(feature, 1) && never_off == (allows(feature, 0) ? 0 : 1))
      possible.push_back(feature);
  }
  if (possible.empty())
    fail("the domain is empty: its bounds let no one of {} be 1, and the rest 0", names_of(group));
  for (const std::size_t feature : group) {
    const bool may_be_on = std::ranges::find(possible, feature) != possible.end();
    features_[feature].ends[0] = {may_be_on && possible.size() == 1 ? 1 : 0, may_be_on ? 1 : 0};
    features_[feature].group = index;
  }
}

bool TwoRuns::can_vary(std::size_t feature) const {
  const auto& [lower, upper] = features_[feature].ends[0];
  return !lower || !upper || *lower < *upper;
}

const std::vector<std::size_t>* TwoRuns::group_of(std::size_t feature) const {
  const auto& group = features_[feature].group;
  return group ? &domain_.one_hot[*group] : nullptr;
}

std::string TwoRuns::name_of(std::size_t feature) const {
  return domain_.names.empty() ? fmt::format("feature {}", feature) : domain_.names[feature];
}

std::string TwoRuns::names_of(const std::vector<std::size_t>& features) const {
  constexpr std::size_t most_named = 12;
  if (features.size() > most_named) return fmt::format("{} features", features.size());
  std::string text;
  for (std::size_t i = 0; i < features.size(); ++i) {
    if (i > 0) text += i + 1 < features.size() ? ", " : " and ";
    text += name_of(features[i]);
  }
  return text;
}

std::string TwoRuns::name_of(const Scores& scores) const {
  const auto name = [&](std::size_t output) {
    if (!domain_.output_names.empty()) return domain_.output_names.at(output);
    return outputs() == 1 ? "the output" : fmt::format("output {}", output);
  };
  if (!scores.output) return outputs() == 1 ? name(0) : "each output";
  return name(*scores.output) + (scores.rival ? " less " + name(*scores.rival) : "");
}

std::vector<std::string> TwoRuns::terms(int run, const Scores& scores) const {
  const std::vector<std::string>& all = runs_[run].outputs;
  for (const auto& output : {scores.output, scores.rival}) {
    if (output >= all.size())
      fail("there is no output {}: the network has {} outputs", *output, all.size());
  }
  if (!scores.rival) return scores.output ? std::vector{all[*scores.output]} : all;
  if (!scores.output || scores.output == scores.rival)
    fail("a rival needs an output that is another than itself");
  return {fmt::format("(- {} {})", all[*scores.output], all[*scores.rival])};
}

void TwoRuns::require_classes() const {
  if (batch_ > 1) {
    fail(
        "the network takes a batch of {} points, each with a class of its own; ask about a model "
        "with a batch of 1",
        batch_);
  }
  if (outputs() == 1) {
    fail(
        "the network has one output, and so no classes; give a threshold, such as 0 for a logit "
        "or 0.5 for a probability, or else a tolerance");
  }
}

void TwoRuns::make_greater(std::size_t feature) {
  assert(is_whole(feature) && can_vary(feature));
  set_free(feature);
  auto& [first, second] = features_[feature].ends;
  if (first.upper) *first.upper -= 1;
  if (second.lower) *second.lower += 1;
  if (can_vary(feature)) add(fmt::format("(>= {} (+ {} 1))", input(1, feature), input(0, feature)));
}

void TwoRuns::add(std::string_view condition) {
  assertions_ += fmt::format("(assert {})\n", condition);
}

void TwoRuns::remark(std::string_view subject, std::string text) {
  assertions_ += remark_on(subject, std::move(text));
}

std::string TwoRuns::remarks() const {
  std::string text;
  for (const Run& run : runs_) {
    for (std::size_t i = 0; i < domain_.names.size(); ++i)
      text += remark_on(run.inputs[i], domain_.names[i]);
    for (std::size_t i = 0; i < domain_.output_names.size(); ++i)
      text += remark_on(run.outputs[i], domain_.output_names[i]);
  }
  return text;
}

std::string TwoRuns::region() const {
  std::string text;
  for (std::size_t i = 0; i < inputs(); ++i) {
    for (const int run : {0, 1}) {
      // A sum of doubles and decimals has a finite decimal.
      const auto& [lower, upper] = features_[i].ends[run];
      if (lower) text += fmt::format("(assert (>= {} {}))\n", input(run, i), *to_decimal(*lower));
      if (upper) text += fmt::format("(assert (<= {} {}))\n", input(run, i), *to_decimal(*upper));
    }
    if (features_[i].is_shared)
      text += fmt::format("(assert (== {} {}))\n", input(1, i), input(0, i));
  }
  for (const auto& group : domain_.one_hot) {
    const auto is_shared = [&](std::size_t feature) { return features_[feature].is_shared; };
    for (int run = 0; run < (std::ranges::all_of(group, is_shared) ? 1 : 2); ++run) {
      std::vector<std::string> variables;
      variables.reserve(group.size());
      for (const std::size_t feature : group) variables.push_back(input(run, feature));
      text += assert_one_hot(variables);
    }
  }
  return text;
}

Specification TwoRuns::finish(const std::string& property) const {
  std::vector<std::size_t> whole;
  for (std::size_t i = 0; i < 2 * inputs(); ++i) {
    if (is_whole(i % inputs())) whole.push_back(i);
  }
  const std::string text =
      fmt::format("{}(vnnlib-version <2.0>)\n{}{}{}\n{}\n{}", remark_on("In words", property),
                  runs_[0].declaration, runs_[1].declaration, remarks(), region(), assertions_);
  return Internals::with_whole(Specification::from_text(text, "<question>"), std::move(whole));
}

std::string exact_decimal(double number) { return *to_decimal(Rational(number)); }

std::string joined(std::string_view head, const std::vector<std::string>& parts) {
  assert(!parts.empty());
  return parts.size() == 1 ? parts.front() : fmt::format("({} {})", head, fmt::join(parts, " "));
}

void require_magnitude(double number, std::string_view what) {
  if (!std::isfinite(number) || number < 0)
    fail("the {} must be a finite number from 0 up, not {}", what, number);
}

}  // namespace provenn
