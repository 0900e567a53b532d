#include "provenn/bounds.hpp"

#include <algorithm>
#include <cmath>

#include "api/answer.hpp"
#include "base/team.hpp"
#include "bounds/tensor/one_pass.hpp"
#include "exact/floating_point.hpp"
#include "formats/fail.hpp"
#include "formats/nnet.hpp"
#include "merging/cleverest.hpp"
#include "provenn/option_table.hpp"
#include "search/radius.hpp"
#include "search/range.hpp"

namespace provenn {
namespace {

constexpr OutputRange unknown_range{-infinity, infinity, -infinity, infinity};
constexpr OutputRange empty_range{infinity, infinity, -infinity, -infinity};

std::size_t count_of(const ExactNumbers& numbers) {
  return numbers.decimals.empty() ? numbers.doubles.size() : numbers.decimals.size();
}

Rational weight_at(const ExactNumbers& numbers, std::size_t index) {
  if (numbers.decimals.empty()) {
    const double weight = numbers.doubles[index];
    if (!std::isfinite(weight)) fail("a weight of an expression is {}", weight);
    return weight;
  }
  const std::string_view text = numbers.decimals[index];
  const std::size_t slash = std::min(text.find('/'), text.size());
  const auto above = parse_decimal(text.substr(0, slash));
  const auto below = slash == text.size() ? Rational(1) : parse_decimal(text.substr(slash + 1));
  if (!above || !below || *below == 0) fail("the weight '{}' is no decimal or fraction", text);
  return *above / *below;
}

void add_weighted(Atom& sum, const ExactNumbers& weights, const Values& values, const char* kind) {
  if (count_of(weights) == 0) return;
  if (!weights.is_for_all && count_of(weights) != values.size()) {
    fail("an expression has {} weights for {}, but the network has {}", count_of(weights), kind,
         values.size());
  }
  for (std::size_t i = 0; i < values.size(); ++i) {
    const std::size_t index = weights.is_for_all ? 0 : i;
    if (weights.decimals.empty() && weights.doubles[index] == 0) continue;
    sum.terms.push_back({values[i], weight_at(weights, index)});
  }
}

std::vector<Atom> sums_for(const BoundsQuestion& asked, const Values& inputs,
                           const Values& outputs) {
  if (asked.expressions.empty()) return sums_of(outputs);
  std::vector<Atom> sums;
  for (const LinearExpression& expression : asked.expressions) {
    Atom& sum = sums.emplace_back();
    add_weighted(sum, expression.outputs, outputs, "outputs");
    add_weighted(sum, expression.inputs, inputs, "inputs");
    merge_terms(sum.terms);
    if (count_of(expression.constant) > 1) fail("an expression has more than one constant");
    if (count_of(expression.constant) == 1) sum.constant = weight_at(expression.constant, 0);
  }
  return sums;
}

void check_bounds_question(const BoundsQuestion& asked) {
  double precision = asked.precision;
  if (precision != infinity) validate({precision_option(precision)});
  if (asked.region && !(asked.lower.empty() && asked.upper.empty() && asked.centre.empty()))
    fail("a specification's region takes the place of the box and of the centre");
  if (asked.norm == Norm::zero) fail("the norm of a ball must be inf, 2 or 1");
  if (!Interval{0, 1e30}.contains(asked.radius))
    fail("the radius must be a number from 0 to 1e30, not {}", asked.radius);
  if (asked.centre.empty() && asked.radius > 0) fail("a radius needs a centre");
  if (!std::ranges::all_of(asked.centre, [](double x) { return std::abs(x) <= 1e30; }))
    fail("each coordinate of the centre must be a number from -1e30 to 1e30");
}

// A box that holds the question's region, which must not be empty.
std::vector<Interval> box_around(const BoundsQuestion& asked, std::size_t inputs) {
  if (!asked.centre.empty() && asked.centre.size() != inputs)
    fail("the centre has {} coordinates, but the network has {} inputs", asked.centre.size(),
         inputs);
  for (const std::size_t count : {asked.lower.size(), asked.upper.size()}) {
    if (count > 1 && count != inputs)
      fail("the box has {} ranges, but the network has {} inputs", count, inputs);
  }
  const auto end = [](const std::vector<double>& ends, std::size_t i, double none) {
    return ends.empty() ? none : ends[std::min(i, ends.size() - 1)];
  };
  std::vector<Interval> box(inputs);
  for (std::size_t i = 0; i < inputs; ++i) {
    box[i] = {end(asked.lower, i, -infinity), end(asked.upper, i, infinity)};
    const bool has_number =
        box[i].lower <= box[i].upper && box[i].lower < infinity && box[i].upper > -infinity;
    if (!has_number)
      fail("the box is empty: input {} goes from {} to {}", i, box[i].lower, box[i].upper);
    if (asked.centre.empty()) continue;
    if (!box[i].contains(asked.centre[i])) {
      fail("input {} of the centre is {}, outside its domain {}:{}", i, asked.centre[i],
           box[i].lower, box[i].upper);
    }
    box[i] = intersect(box[i], asked.radius == 0 ? Interval::point(asked.centre[i])
                                                 : Interval::ball(asked.centre[i], asked.radius));
  }
  return box;
}

// One question of a batch.
class BoundsTask {
 public:
  // Reads all that tells how many ranges there are, and whether the question can be asked.
  BoundsTask(const Network& network, const BoundsQuestion& asked, Context& context)
      : asked_(asked) {
    check_bounds_question(asked);
    if (asked.region) {
      read_region(network, *asked.region, context);
      return;
    }
    NetworkCache& cache = Internals::cache(network);
    const std::size_t count =
        std::max({asked.centre.size(), asked.lower.size(), asked.upper.size()});
    auto file = cache.read({.count = count > 1 || !asked.centre.empty() ? count : 0}, context);
    box_ = box_around(asked, file->graph->inputs().size());
    const bool has_integers =
        std::ranges::any_of(file->inputs, [](const TensorInfo& each) { return !!each.integers; });
    if (has_integers || asked.precision != infinity) {
      read_region(network, as_specification(), context);
      if (!asked.centre.empty() && asked.norm != Norm::inf)
        query_ = within_distance(std::move(query_), asked.centre, asked.radius, asked.norm);
      return;
    }
    if (file->physical && choose_units(*file->physical, {box_}, cache.source(), context))
      file = file->physical->network;
    query_.graph = file->graph;
    sums_ = sums_for(asked, file->graph->inputs(), file->graph->outputs);
    ranges_.assign(sums_.size(), unknown_range);
    tensors_ = cache.tensors_of(file->graph, context);
  }

  // A plain box or ball needs no formula, whose rationals would cost more than a small pass.
  Decision run(double precision, Context& context, std::size_t threads) {
    if (!tensors_) {
      const Decide decide = [threads](const Query& query, Context& shared, Effort effort) {
        effort.threads = static_cast<int>(threads);
        return decide_by_method(query, shared, effort);
      };
      return find_ranges(query_, sums_, precision, decide, context, ranges_);
    }
    PassRegion region{std::move(box_)};
    for (std::size_t i = 0; i < region.box.size(); ++i) {
      if (region.box[i].lower < region.box[i].upper) region.free.push_back(i);
    }
    RegionShape shape;
    if (asked_.norm != Norm::inf && asked_.radius > 0) {
      RegionShape::Ball& ball = shape.balls.emplace_back();
      ball.power = asked_.norm == Norm::one ? 1 : 2;
      for (RegionShape::Input j = 0; j < region.free.size(); ++j)
        ball.axes.push_back({j, std::nullopt, asked_.centre[region.free[j]], asked_.radius});
      region.shape = &shape;
    }
    const std::vector<Interval> found =
        enclose_in_one_pass(*query_.graph, sums_, region, context, threads, tensors_.get());
    for (std::size_t i = 0; i < found.size(); ++i) {
      ranges_[i].lower = found[i].lower;
      ranges_[i].upper = found[i].upper;
    }
    return {.method = "bounds"};
  }

  bool is_empty() const { return ranges_.empty(); }
  void append_to(std::vector<OutputRange>& all) const {
    all.insert(all.end(), ranges_.begin(), ranges_.end());
    if (is_empty()) all.insert(all.end(), sums_.size(), empty_range);
  }

 private:
  Specification as_specification() const {
    const auto numbers = [](const std::vector<double>& ends) {
      return ends.size() == 1 ? ExactNumbers(ends.front()) : ExactNumbers(ends);
    };
    return Specification::from_box({numbers(asked_.lower), numbers(asked_.upper), asked_.centre,
                                    asked_.centre.empty() ? ExactNumbers() : asked_.radius},
                                   "", "the box");
  }

  void read_region(const Network& network, const Specification& region, Context& context) {
    Question read = Internals::read({{"", network}}, region, context, {.inputs_alone = true});
    sums_ = sums_for(asked_, read.inputs, read.query.graph->outputs);
    ranges_.assign(sums_.size(), unknown_range);
    query_ = std::move(read.query);
  }

  const BoundsQuestion& asked_;
  Query query_;
  std::vector<Interval> box_;
  std::vector<Atom> sums_;
  std::vector<OutputRange> ranges_;
  std::shared_ptr<const tensor::TensorGraph> tensors_;  // Only for one pass on a box or a ball.
};

}  // namespace

Result bounds(const Network& network, std::span<const BoundsQuestion> questions,
              const Options& options) {
  Options checked = options;
  validate(network_option_table(checked));
  if (!options.proof.empty()) fail("no proof can be written of `bounds`; use `range` for that");
  std::vector<BoundsTask> tasks;
  Result answered = answer(Result::Kind::range, options, [&](Context& context, Result& result) {
    tasks.reserve(questions.size());
    for (const BoundsQuestion& question : questions) tasks.emplace_back(network, question, context);
    const std::size_t threads = context.threads();
    std::vector<Decision> decisions(tasks.size());
    const auto run = [&](std::size_t i, double precision) {
      const DefaultFloatingPoint floating_point;
      decisions[i] =
          tasks[i].run(precision, context, std::max<std::size_t>(threads / tasks.size(), 1));
    };
    // Every question has its one pass before any is searched.
    for_each_index(threads, tasks.size(), [&](std::size_t i, std::size_t) { run(i, infinity); });
    for_each_index(threads, tasks.size(), [&](std::size_t i, std::size_t) {
      if (questions[i].precision != infinity) run(i, questions[i].precision);
    });
    for (const Decision& decision : decisions) {
      result.method = decision.method;
      if (!decision.holds()) result.reason = decision.undecided;
    }
    if (result.reason.empty()) result.verdict = Verdict::holds;
    if (std::ranges::none_of(tasks, &BoundsTask::is_empty)) return;
    context.warn("the input region is empty, so the outputs have no range");
    result.vacuous = result.verdict == Verdict::holds;
  });
  if (tasks.size() < questions.size()) return answered;
  for (const BoundsTask& task : tasks) task.append_to(answered.ranges);
  return answered;
}

Result bounds(const Network& network, const BoundsQuestion& question, const Options& options) {
  return bounds(network, {&question, 1}, options);
}

}  // namespace provenn
