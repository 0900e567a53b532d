#include "api/radius.hpp"

#include <algorithm>
#include <cmath>
#include <map>
#include <set>

#include "api/answer.hpp"
#include "api/proof.hpp"
#include "api/verify.hpp"
#include "bounds/skeleton.hpp"
#include "formats/fail.hpp"
#include "formats/radii.hpp"
#include "merging/cleverest.hpp"
#include "model/robustness.hpp"
#include "provenn/option_table.hpp"
#include "search/radius.hpp"
#include "search/region.hpp"

namespace provenn {
namespace {

void check_question(RadiusQuestion asked) {
  validate({precision_option(asked.precision), max_radius_option(asked.max_radius)});
  if (!std::ranges::all_of(asked.point, [](double x) { return std::abs(x) <= 1e30; })) {
    fail("each coordinate of the point must be a number from -1e30 to 1e30");
  }
  if (asked.condition && (asked.label || asked.rival || asked.lowest_wins)) {
    fail("a condition takes the place of the label, the rival and --lowest-wins");
  }
  if (asked.norm == Norm::zero && !asked.condition &&
      (asked.lower.empty() || asked.upper.empty())) {
    fail(
        "with --norm 0 an input may change by any amount, so it needs a domain, as in --domain "
        "0:1");
  }
}

// No radius beyond the domain's farthest corner needs to be tried.
double largest_radius(const RadiusQuestion& asked, const Box& domain) {
  double reach = 0;
  for (std::size_t i = 0; i < domain.size(); ++i) {
    const double farthest = (domain[i] - Interval::point(asked.point[i])).magnitude();
    const double joined = asked.norm == Norm::two ? std::hypot(reach, farthest) : reach + farthest;
    const bool is_exact = asked.norm == Norm::inf || reach == 0 || farthest == 0;
    reach = is_exact ? std::max(reach, farthest) : std::nextafter(joined, infinity);
  }
  return asked.norm == Norm::zero ? asked.max_radius : std::min(asked.max_radius, reach);
}

void prove_radius(const RadiusQuery& question, double radius, ProofWriter& proof,
                  Context& context) {
  const Query& query = question.query;
  ProofBytes claim;
  claim.real(radius);
  claim.count(
      prove({query.graph, within_cube(query.violation, *query.graph, question.point, radius)},
            proof, context));
  proof.write(first_record, claim.bytes);
  proof.commit();
}

/// `condition` is the question's own, in memory.
Question read_question(const Network& network, const RadiusQuestion& asked,
                       const std::optional<Specification>& condition, bool inputs_alone,
                       Context& context) {
  if (!condition) return read_network_at(Internals::cache(network), asked.point, context);
  Question question = Internals::read({{"", network}}, *condition, context,
                                      {.inputs_alone = inputs_alone, .point = asked.point});
  if (question.inputs.size() != asked.point.size()) {
    fail("the point has {} coordinates, but {} has {} inputs", asked.point.size(),
         Internals::cache(network).source(), question.inputs.size());
  }
  if (question.query.graph->inputs().size() != asked.point.size()) {
    fail("{}: a radius's condition cannot equate two inputs", question.query.source);
  }
  for (std::size_t i = 0; i < asked.point.size(); ++i) {
    if (question.query.must_be_integer(i) && asked.point[i] != std::trunc(asked.point[i]))
      fail("input {} of the point is {}, but must be an integer", i, asked.point[i]);
  }
  return question;
}

/// The part of a condition's input region that a verdict about this radius speaks of.
Question within_reach(Question region, const RadiusQuestion& asked, const Robustness& robustness,
                      const Rational& radius) {
  Query& query = region.query;
  query.violation = Formula::all({query.violation, robustness.in_domain(*query.graph)});
  if (asked.norm == Norm::zero && radius >= 1) return region;
  query = asked.norm == Norm::zero ? within_distance(query, asked.point, 0, Norm::inf)
                                   : within_distance(query, asked.point, radius, asked.norm);
  return region;
}

// The radii that a question wants decided, and what is known of them.
class WantedRadii {
 public:
  explicit WantedRadii(const RadiusQuestion& asked) : asked_(asked) {
    for (const Fraction& each : radii_of(asked)) radii_.push_back(exact_radius(each));
  }

  std::span<const Rational> all() const { return radii_; }
  Rational largest() const { return radii_.empty() ? Rational() : std::ranges::max(radii_); }

  std::vector<Interval> enclosures() const {
    std::vector<Interval> sorted(radii_.size());
    std::ranges::transform(radii_, sorted.begin(), Interval::around);
    std::ranges::sort(sorted, {}, [](Interval each) { return std::pair(each.lower, each.upper); });
    return sorted;
  }

  // A bracket of two neighbouring doubles says nothing of a fraction between them. A cube can have
  // that fraction for its radius, though a proof cannot.
  void decide_between_doubles(const RadiusQuery& question, RadiusBracket& known, Context& context) {
    for (const Rational& radius : radii_) {
      if (known.robust_at != round_down(radius) || known.violated_at != round_up(radius)) continue;
      known.undecided = "the radius is within rounding of the one that is asked about";
      if (asked_.norm != Norm::inf || !context.options().proof.empty()) continue;
      Query query = question.query;
      std::vector<Formula> parts{query.violation};
      for (std::size_t i = 0; i < asked_.point.size(); ++i) {
        parts.push_back(within(query.graph->inputs()[i],
                               {{{asked_.point[i] - radius}}, {{asked_.point[i] + radius}}}));
      }
      query.violation = Formula::all(std::move(parts));
      Decision decision = decide_by_method(query, context);
      if (!decision.holds() && !decision.witness) continue;
      exactly_[radius] = decision.holds() ? Verdict::holds : Verdict::violated;
      if (decision.witness) known.witness = std::move(decision.witness);
      known.undecided.clear();
    }
  }

  Verdict verdict_at(const Rational& radius, const Radius& bracket) const {
    if (const auto known = exactly_.find(radius); known != exactly_.end()) return known->second;
    const double below = round_down(radius);
    const double changes = std::min(std::floor(below), static_cast<double>(asked_.point.size()));
    if (bracket.violated_at.value_or(infinity) <= below) return Verdict::violated;
    const bool robust =
        bracket.robust_at >= (asked_.norm == Norm::zero ? changes : round_up(radius));
    return robust ? Verdict::holds : Verdict::unknown;
  }

  // Where the verdict is about a radius, it may be known although the bracket is wide.
  void judge(Result& result) const {
    const Verdict verdict = verdict_at(largest(), *result.radius);
    if (verdict == Verdict::unknown) return;
    if (verdict == Verdict::holds && radii_.empty() && !result.reason.empty()) return;
    result.verdict = verdict;
    if (!result.reason.empty() && asked_.precision != infinity) {
      result.warnings.push_back("the bracket is wider than the precision: " + result.reason);
    }
    result.reason.clear();
    if (verdict == Verdict::holds) result.proved = 1;
  }

 private:
  const RadiusQuestion& asked_;
  std::vector<Rational> radii_;
  std::map<Rational, Verdict> exactly_;
};

}  // namespace

std::vector<Fraction> read_radii(const std::string& list) { return parse_radii(list); }

std::vector<Fraction> radii_of(const RadiusQuestion& question) {
  if (question.at && !question.radii.empty()) fail("give `at` or `radii`, not both");
  std::vector<Fraction> radii = question.at ? std::vector{Fraction{*question.at}} : question.radii;
  for (const Fraction& each : radii) exact_radius(each);
  return radii;
}

Result radius_with_verdicts(const Network& network, const RadiusQuestion& question,
                            const Options& options, std::vector<Verdict>& verdicts) {
  Options checked = options;
  validate(network_option_table(checked));
  check_question(question);
  if (!options.proof.empty() && question.norm != Norm::inf) {
    fail("no proof can be written of a radius by --norm 2, 1 or 0; leave out --proof");
  }
  WantedRadii wanted(question);
  std::set<Rational> vacuous;
  Result answered = answer(Result::Kind::radius, options, [&](Context& context, Result& result) {
    result.radius.emplace();
    std::optional<Specification> condition;
    if (question.condition) condition = Internals::in_memory(*question.condition, context);
    Question read = read_question(network, question, condition, false, context);
    const Graph& graph = *read.query.graph;
    const Robustness robustness{question.point, question.lowest_wins, question.label,
                                question.rival, question.lower,       question.upper};
    if (!question.condition) {
      result.radius->label = robustness.find_class(graph);
      read.query.violation = Formula::all({robustness.class_changes(graph), read.query.violation});
    }
    const double limit =
        std::max(largest_radius(question, robustness.domain()), round_up(wanted.largest()));
    RadiusQuery query{read.query, question.point, question.precision, limit, wanted.enclosures()};
    query.query.violation = Formula::all({read.query.violation, robustness.in_domain(graph)});
    const auto proof =
        open_proof("radius", {{"", network}}, question.condition, read.query, options);
    const auto is_vacuous = [&](const Rational& reach) {
      return question.condition &&
             has_no_input(within_reach(read_question(network, question, condition, true, context),
                                       question, robustness, reach),
                          context);
    };
    // These come first, so that a limit cannot leave a vacuous radius standing as certified.
    for (const Rational& each : wanted.all()) {
      if (is_vacuous(each)) vacuous.insert(each);
    }
    RadiusBracket known;
    const auto report = [&] {
      result.radius->robust_at = known.robust_at;
      result.radius->violated_at = known.violated_at;
      result.reason = known.undecided;
      if (!known.method.empty()) result.method = known.method;
      if (known.witness) result.counterexample = describe_witness(read, *known.witness, context);
    };
    try {
      if (question.norm == Norm::zero) {
        find_sparse_radius(query, decide_by_method, context, known);
      } else {
        find_radius(query, question.norm, decide_by_method, context, known);
        wanted.decide_between_doubles(query, known, context);
      }
    } catch (const Stopped&) {
      report();
      throw;
    }
    report();
    wanted.judge(result);
    if (result.verdict != Verdict::holds) return;
    // A bracket with a counterexample has met the region.
    if (wanted.all().empty())
      result.vacuous = is_vacuous(known.violated_at.value_or(*known.robust_at));
    if (proof) prove_radius(query, *known.robust_at, *proof, context);
  });
  if (options.proof.empty()) wanted.judge(answered);  // A limit may have ended the search.
  answered.vacuous |= answered.verdict == Verdict::holds && vacuous.contains(wanted.largest());
  verdicts.clear();
  for (const Rational& each : wanted.all()) {
    const Verdict verdict = wanted.verdict_at(each, *answered.radius);
    verdicts.push_back(verdict == Verdict::holds && vacuous.contains(each) ? Verdict::unknown
                                                                           : verdict);
  }
  return answered;
}

Result radius(const Network& network, const RadiusQuestion& question, const Options& options) {
  std::vector<Verdict> verdicts;
  return radius_with_verdicts(network, question, options, verdicts);
}

}  // namespace provenn
