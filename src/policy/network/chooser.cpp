#include "policy/network/chooser.hpp"

#include <fmt/format.h>

#include <algorithm>
#include <cassert>
#include <numeric>

#include "model/evaluate.hpp"
#include "policy/network/scorer.hpp"

namespace provenn::policy {
namespace {

// No computed output is further than the error from the true one, so a lead of more than twice the
// error is a true lead. Returns `no_output` if no allowed output has one.
Output clear_winner(std::span<const double> scores, double error, Allowed allowed) {
  Output leader = no_output;
  double best = -infinity;
  double second = -infinity;
  double total = 0;
  for (std::size_t output = 0; output < scores.size(); ++output) {
    if (!allowed.empty() && allowed[output] == 0) continue;
    const double score = scores[output];
    total += score;
    second = std::max(second, std::min(best, score));
    leader = score > best ? static_cast<Output>(output) : leader;
    best = std::max(best, score);
  }
  return std::isfinite(total) && best - second > 2 * error ? leader : no_output;
}

}  // namespace

std::span<const Output> Chooser::choose(std::span<const std::int32_t> states, Allowed allowed) {
  const std::size_t outputs = task_.outputs();
  assert(allowed.empty() || allowed.size() == states.size() / task_.width() * outputs);
  choices_.assign(states.size() / task_.width(), no_output);
  pending_.clear();
  for (std::uint32_t i = 0; i < choices_.size(); ++i) {
    std::size_t options = 0;
    for (std::size_t output = 0; output < outputs && options < 2; ++output) {
      if (!allowed.empty() && allowed[i * outputs + output] == 0) continue;
      ++options;
      choices_[i] = static_cast<Output>(output);
    }
    if (options > 1) pending_.push_back(i);
  }

  cache_.find_rows(states, pending_, rows_);
  if (!pending_.empty() && task_.scorer->suits_floats() && float_credit_ > 0) {
    const auto tried = static_cast<double>(pending_.size());
    score_pending(states, ScoreCache::Precision::floats);
    choose_where_clear(allowed);
    float_credit_ += tried - 2 * static_cast<double>(pending_.size());
  }
  if (!pending_.empty()) {
    score_pending(states, ScoreCache::Precision::doubles);
    choose_where_clear(allowed);
  }
  for (const std::uint32_t i : pending_) {
    const Allowed own = allowed.empty() ? allowed : allowed.subspan(i * outputs, outputs);
    choices_[i] = choose_as_read(task_, task_.state_at(states, i), own, context_);
  }
  return choices_;
}

std::span<const Output> Chooser::choose(std::span<const std::int32_t> states) {
  allowed_.clear();
  for (std::size_t i = 0; i < states.size() / task_.width(); ++i) {
    append_allowed(task_, task_.state_at(states, i), allowed_);
  }
  return choose(states, allowed_);
}

std::vector<std::size_t> Chooser::list_wins(std::span<const std::int32_t> states, Output output,
                                            Allowed contenders) {
  assert(contenders.size() == task_.outputs() && contenders[output] != 0);
  allowed_.clear();
  for (std::size_t i = 0; i < states.size() / task_.width(); ++i) {
    allowed_.insert(allowed_.end(), contenders.begin(), contenders.end());
  }
  choose(states, allowed_);
  std::vector<std::size_t> wins;
  for (std::size_t i = 0; i < choices_.size(); ++i) {
    if (choices_[i] == output) wins.push_back(i);
  }
  return wins;
}

std::span<const double> Chooser::estimate(std::span<const std::int32_t> states) {
  pending_.resize(states.size() / task_.width());
  std::iota(pending_.begin(), pending_.end(), 0);
  score(states, pending_, task_.scorer->suits_floats() && float_credit_ > 0);
  return scores_;
}

void Chooser::score_pending(std::span<const std::int32_t> states, ScoreCache::Precision precision) {
  unscored_.clear();
  unscored_rows_.clear();
  for (std::size_t i = 0; i < pending_.size(); ++i) {
    ScoreCache::Precision& known = cache_.summary(rows_[i]).precision;
    if (known >= precision) continue;
    known = precision;
    unscored_.push_back(pending_[i]);
    unscored_rows_.push_back(rows_[i]);
  }
  evaluations_ += unscored_.size();
  score(states, unscored_, precision == ScoreCache::Precision::floats);
  for (std::size_t i = 0; i < unscored_.size(); ++i) {
    const auto scores = std::span(scores_).subspan(i * task_.outputs(), task_.outputs());
    std::copy_n(scores.data(), scores.size(), cache_.scores(unscored_rows_[i]).data());
    cache_.summary(unscored_rows_[i]) = {errors_[i], clear_winner(scores, errors_[i], {}),
                                         precision};
  }
}

// A large network takes long for many states, so the limits are checked between batches.
void Chooser::score(std::span<const std::int32_t> states, std::span<const std::uint32_t> which,
                    bool in_floats) {
  constexpr std::size_t batch_size = 96;  // This fills both of the scorer's passes.
  scores_.resize(which.size() * task_.outputs());
  errors_.resize(which.size());
  for (std::size_t first = 0; first < which.size(); first += batch_size) {
    context_.check();
    const auto batch = which.subspan(first, std::min(batch_size, which.size() - first));
    double* scores = scores_.data() + first * task_.outputs();
    if (in_floats) {
      task_.scorer->score(states, batch, scores, &errors_[first], floats_);
    } else {
      task_.scorer->score(states, batch, scores, &errors_[first], doubles_);
    }
  }
}

// The states in which the winner is still in doubt stay pending.
void Chooser::choose_where_clear(Allowed allowed) {
  const std::size_t outputs = task_.outputs();
  std::size_t kept = 0;
  for (std::size_t i = 0; i < pending_.size(); ++i) {
    const std::uint32_t index = pending_[i];
    const Allowed own = allowed.empty() ? allowed : allowed.subspan(index * outputs, outputs);
    const ScoreCache::Summary& summary = cache_.summary(rows_[i]);
    Output winner = summary.winner;
    if (winner == no_output || (!own.empty() && own[winner] == 0)) {
      winner = clear_winner(cache_.scores(rows_[i]), summary.error, own);
    }
    choices_[index] = winner;
    if (winner != no_output) continue;
    rows_[kept] = rows_[i];
    pending_[kept++] = index;
  }
  pending_.resize(kept);
}

void append_allowed(const SafetyTask& task, StateView state, std::vector<std::uint8_t>& allowed) {
  for (const Expression& applicable : task.applicable) {
    allowed.push_back(static_cast<std::uint8_t>(!task.semantics.applicability_filter ||
                                                holds(applicable, state)));
  }
}

Output choose_as_read(const SafetyTask& task, StateView state, Allowed allowed, Context& context) {
  context.check();
  const std::optional<jani::Encoding>& encoding = task.policy->encoding;
  const Graph& network = encoding ? *encoding->network : *task.policy->network;
  std::vector<Rational> inputs;
  if (encoding) {
    inputs = encoding->features_in(state);
  } else {
    for (const Slot slot : task.policy->inputs) inputs.emplace_back(state[slot]);
  }
  std::vector<Interval> point(inputs.size());
  std::ranges::transform(inputs, point.begin(), Interval::around);
  const std::vector<Interval> near = evaluate(network, std::span<const Interval>(point));

  std::vector<Output> contenders;
  double floor = -infinity;
  for (std::size_t output = 0; output < task.outputs(); ++output) {
    if (!allowed.empty() && allowed[output] == 0) continue;
    contenders.push_back(static_cast<Output>(output));
    floor = std::max(floor, near[network.outputs[output]].lower);
  }
  std::erase_if(contenders, [&](Output each) { return near[network.outputs[each]].upper < floor; });
  if (contenders.size() <= 1) return contenders.empty() ? no_output : contenders.front();

  context.count("exact_choices");
  const auto exact = evaluate(network, std::span<const Rational>(inputs), context);
  const auto value = [&](Output output) -> const Rational& {
    if (const auto& known = exact[network.outputs[output]]) return *known;
    throw UndecidedTie(fmt::format(
        "in the state ({}), two irrational outputs of the policy are too close to be ordered",
        fmt::join(state, ", ")));
  };
  return *std::ranges::max_element(contenders, {}, value);
}

}  // namespace provenn::policy
