#include "bounds/alpha_beta_crown.hpp"

#include <algorithm>
#include <cassert>
#include <cmath>

namespace provenn {
namespace {

// A table is empty if there are no atoms or no units, or if every input is fixed.
float* start_of(auto& rows) { return rows.empty() ? nullptr : rows.front().data(); }

}  // namespace

void AlphaBetaCrown::Variables::reset(std::size_t rows) {
  for (Table* table : {&value, &best, &mean, &square}) table->assign(rows, {});
}

void AlphaBetaCrown::Families::set(std::size_t lane, const LineFamily& family) {
  slope[lane] = family.slope;
  slope_change[lane] = family.slope_change;
  offset[lane] = family.offset;
  offset_change[lane] = family.offset_change;
  bend[lane] = family.bend;
}

AlphaBetaCrown::AlphaBetaCrown(RelaxedNetwork::Products& products,
                               std::span<const std::uint32_t> atoms)
    : products_(products), network_(products.network), atoms_(atoms), inputs_(network_.box.size()) {
  for (const std::uint32_t atom : atoms) atom_centres_.push_back(network_.atom_centre(atom));
  reached_.resize(network_.stages.size());
  if (network_.shape != nullptr) shape_.reset(*network_.shape, network_.box);
}

// Without atoms, the units after the last objective play no part.
void AlphaBetaCrown::start(std::span<const Lane> problems) {
  assert(!problems.empty() && problems.size() <= lanes);
  problems_ = problems;
  const Lane& last = *std::ranges::max_element(problems, {}, &Lane::unit);
  units_ = atoms_.empty() && last.sign != 0 ? last.unit + 1 : network_.units.size();
  splits_.clear();
  alphas_.reset(units_);
  pis_.reset(atoms_.size());
  lower_.resize(units_);
  upper_.resize(units_);
  for (std::size_t unit = 0; unit < units_; ++unit) {
    const UnitLines lines = network_.lines[unit];
    for (std::size_t lane = 0; lane < lanes; ++lane) {
      lower_[unit].set(lane, lines.lower);
      upper_[unit].set(lane, lines.upper);
    }
    alphas_.value[unit].fill(lines.start);
  }
  for (Table* table : {&coefficients_, &values_}) table->assign(network_.variables(), {});
  for (Table* table : {&multipliers_, &arguments_, &mean_arguments_, &mean_outputs_}) {
    table->assign(units_, {});
  }
  start_twins();
  for (std::size_t lane = 0; lane < problems.size(); ++lane) load(lane, problems[lane]);
}

void AlphaBetaCrown::load(std::size_t lane, const Lane& problem) {
  assert(problem.pis.size() == atoms_.size());
  for (std::size_t unit = 0; unit < std::min(units_, problem.alphas.size()); ++unit)
    alphas_.value[unit][lane] = static_cast<float>(problem.alphas[unit]) / 255;
  for (std::size_t k = 0; k < atoms_.size(); ++k)
    pis_.value[k][lane] = std::max(problem.pis[k], 0.0F);
  first_splits_[lane] = splits_.size();
  const auto add = [&](const Split& split) {
    lower_[split.constraint.unit].set(lane, split.lines.lower);
    upper_[split.constraint.unit].set(lane, split.lines.upper);
    splits_.push_back({.constraint = split.constraint, .lane = lane});
    if (!twins_.empty()) split_twin(lane, split);
  };
  std::ranges::for_each(problem.splits, add);
  if (problem.trial != nullptr) add(*problem.trial);
}

template <bool is_smooth>
void AlphaBetaCrown::substitute_unit(std::size_t unit) {
  const Families& lower = lower_[unit];
  const Families& upper = upper_[unit];
  const Lanes lambdas = coefficients_[inputs_ + unit];
  const Lanes alphas = alphas_.value[unit];
  const float centre = network_.centres[unit];
  Lanes mus = multipliers_[unit];
  Lanes sums = estimates_;
  for (std::size_t i = 0; i < lanes; ++i) {
    const auto line = UnitLines{lower[i], upper[i]}.substitute<is_smooth>(alphas[i], lambdas[i]);
    mus[i] += line.slope;
    sums[i] += line.offset + mus[i] * centre;
  }
  multipliers_[unit] = mus;
  estimates_ = sums;
}

// An objective and a constraint are both multiples of a unit's argument, so they are where its μ
// starts.
void AlphaBetaCrown::substitute_back() {
  std::fill_n(coefficients_.begin(), atoms_.empty() ? inputs_ + units_ : network_.variables(),
              Lanes{});
  std::ranges::fill(multipliers_, Lanes{});
  estimates_ = {};
  for (std::size_t lane = 0; lane < problems_.size(); ++lane) {
    const Lane& problem = problems_[lane];
    if (problem.sign != 0) multipliers_[problem.unit][lane] = problem.sign;
  }
  for (const LaneSplit& entry : splits_) {
    const SplitConstraint& constraint = entry.constraint;
    multipliers_[constraint.unit][entry.lane] += constraint.beta;
    estimates_[entry.lane] -= constraint.beta * constraint.end();
  }
  products_.transpose_atoms(atoms_, start_of(pis_.value), start_of(coefficients_),
                            problems_.size());
  for (std::size_t k = 0; k < atoms_.size(); ++k) {
    for (std::size_t i = 0; i < lanes; ++i) estimates_[i] += pis_.value[k][i] * atom_centres_[k];
  }

  for (std::size_t index = network_.stages.size(); index-- > 0;) {
    const RelaxedNetwork::Stage stage = network_.stages[index];
    const std::size_t end = std::min(stage.end, units_);
    // Only the units from the first to the last that any lane reaches need the product. With
    // atoms, one that is not reached now may be at the next step, so its gradient is needed.
    std::size_t first = end;
    std::size_t last = 0;
    for (std::size_t unit = stage.first; unit < std::min(end, twins_.size()); ++unit) {
      if (twins_[unit].twin != nullptr) take_difference(twins_[unit]);
    }
    for (std::size_t unit = stage.first; unit < end; ++unit) {
      const bool reached = !atoms_.empty() || coefficients_[inputs_ + unit] != Lanes{} ||
                           multipliers_[unit] != Lanes{};
      if (!reached) continue;
      network_.is_smooth ? substitute_unit<true>(unit) : substitute_unit<false>(unit);
      first = std::min(first, unit);
      last = unit + 1;
    }
    reached_[index] = {first, std::max(first, last)};
    work_ += products_.transpose_stage(index, reached_[index], start_of(multipliers_),
                                       start_of(coefficients_));
  }

  products_.charge_remainders(estimates_.data());
  network_.shape != nullptr ? minimise_in_shape() : minimise_in_box();
  work_ += static_cast<double>(lanes * (inputs_ * (4 + atoms_.size()) + 8 * units_));
}

void AlphaBetaCrown::minimise_in_box() {
  Lanes sums = estimates_;
  for (Variable input = 0; input < inputs_; ++input) {
    const float radius = network_.radii[input];
    const Lanes slopes = coefficients_[input];
    for (std::size_t i = 0; i < lanes; ++i) {
      values_[input][i] = std::copysign(radius, -slopes[i]);
      sums[i] -= radius * std::abs(slopes[i]);
    }
  }
  estimates_ = sums;
}

void AlphaBetaCrown::minimise_in_shape() {
  for (std::size_t lane = 0; lane < problems_.size(); ++lane) {
    double least = shape_.least(start_of(coefficients_) + lane, lanes);
    const std::span<const double> point = shape_.minimiser();
    for (Variable input = 0; input < inputs_; ++input) {
      const double middle = network_.box[input].middle();
      values_[input][lane] = static_cast<float>(point[input] - middle);
      least -= coefficients_[input][lane] * middle;
    }
    estimates_[lane] += static_cast<float>(least);
  }
  work_ += ShapeInBox::work_per_input * static_cast<double>(problems_.size() * inputs_);
}

template <bool is_smooth>
void AlphaBetaCrown::run_unit(std::size_t unit, AscentStep step) {
  const Families& lower = lower_[unit];
  const Families& upper = upper_[unit];
  const Lanes lambdas = coefficients_[inputs_ + unit];
  const Lanes z = arguments_[unit];
  Lanes alphas = alphas_.value[unit];
  Lanes gradients = alphas_.mean[unit];
  Lanes squares = alphas_.square[unit];
  Lanes mean_z = mean_arguments_[unit];
  Lanes mean_outputs = mean_outputs_[unit];
  Lanes outputs;
  for (std::size_t i = 0; i < lanes; ++i) {
    const auto relaxed = UnitLines{lower[i], upper[i]}.run<is_smooth>(alphas[i], lambdas[i], z[i]);
    AscentStep::Means means{gradients[i], squares[i]};
    alphas[i] = step.move_alpha(alphas[i], relaxed.by_alpha, means);
    gradients[i] = means.gradient;
    squares[i] = means.square;
    outputs[i] = relaxed.output;
    mean_z[i] = step.average(mean_z[i], z[i]);
    mean_outputs[i] = step.average(mean_outputs[i], relaxed.output);
  }
  values_[inputs_ + unit] = outputs;
  alphas_.value[unit] = alphas;
  alphas_.mean[unit] = gradients;
  alphas_.square[unit] = squares;
  mean_arguments_[unit] = mean_z;
  mean_outputs_[unit] = mean_outputs;
}

void AlphaBetaCrown::run_forward(const AscentStep& step) {
  for (std::size_t index = 0; index < reached_.size(); ++index) {
    const auto [first, last] = reached_[index];
    for (std::size_t unit = first; unit < last; ++unit)
      arguments_[unit].fill(network_.centres[unit]);
    products_.multiply_stage(index, reached_[index], start_of(values_), start_of(arguments_));
    for (std::size_t unit = first; unit < last; ++unit)
      network_.is_smooth ? run_unit<true>(unit, step) : run_unit<false>(unit, step);
    for (std::size_t unit = first; unit < std::min(last, twins_.size()); ++unit) {
      if (twins_[unit].twin != nullptr) run_difference(twins_[unit]);
    }
  }
  for (LaneSplit& entry : splits_) {
    const float z = arguments_[entry.constraint.unit][entry.lane];
    entry.constraint.beta = step.move_beta(entry.constraint, z, entry.scale, entry.means);
  }
  move_atoms(step);
}

void AlphaBetaCrown::move_atoms(const AscentStep& step) {
  Lanes totals{};
  Lanes average{};
  sums_.resize(atoms_.size());
  for (std::size_t k = 0; k < atoms_.size(); ++k) sums_[k].fill(atom_centres_[k]);
  products_.multiply_atoms(atoms_, start_of(values_), start_of(sums_));
  for (std::size_t k = 0; k < atoms_.size(); ++k) {
    for (std::size_t i = 0; i < lanes; ++i) average[i] += pis_.value[k][i] * sums_[k][i];
  }
  for (std::size_t k = 0; k < atoms_.size(); ++k) {
    for (std::size_t i = 0; i < problems_.size(); ++i) {
      if (problems_[i].pis[k] < 0) continue;
      AscentStep::Means means{pis_.mean[k][i], pis_.square[k][i]};
      pis_.value[k][i] = step.move_pi(
          pis_.value[k][i], sums_[k][i] - (problems_[i].sign == 0 ? average[i] : 0), means);
      pis_.mean[k][i] = means.gradient;
      pis_.square[k][i] = means.square;
      totals[i] += pis_.value[k][i];
    }
  }
  for (Lanes& pis : pis_.value) {
    for (std::size_t i = 0; i < problems_.size(); ++i) {
      if (problems_[i].sign == 0 && totals[i] > 0) pis[i] /= totals[i];
    }
  }
}

void AlphaBetaCrown::choose_scales() {
  Lanes sizes{};
  for (std::size_t unit = 0; unit < units_; ++unit) {
    for (std::size_t i = 0; i < lanes; ++i) sizes[i] += std::abs(coefficients_[inputs_ + unit][i]);
  }
  for (LaneSplit& entry : splits_) {
    const std::uint32_t unit = entry.constraint.unit;
    const TwinLanes* twins = twins_with_planes(entry.lane, unit);
    const float tilt =
        twins != nullptr ? scale_of_tilt(*twins, entry.lane, network_.units[unit].bounds) : 0;
    entry.scale =
        tilt + scale_of_beta(entry.constraint.beta, coefficients_[inputs_ + unit][entry.lane],
                             sizes[entry.lane] / static_cast<float>(units_));
  }
}

void AlphaBetaCrown::keep_best() {
  std::array<std::int32_t, lanes> better{};
  for (std::size_t i = 0; i < lanes; ++i) {
    better[i] = static_cast<std::int32_t>(estimates_[i] > best_[i]);
    best_[i] = std::max(best_[i], estimates_[i]);
  }
  for (Variables* parameters : {&alphas_, &pis_}) {
    for (std::size_t row = 0; row < parameters->value.size(); ++row) {
      const Lanes now = parameters->value[row];
      Lanes best = parameters->best[row];
      for (std::size_t i = 0; i < lanes; ++i) best[i] = better[i] != 0 ? now[i] : best[i];
      parameters->best[row] = best;
    }
  }
  for (LaneSplit& entry : splits_) {
    if (better[entry.lane] != 0) entry.best = entry.constraint.beta;
  }
}

void AlphaBetaCrown::restore_best() {
  std::swap(alphas_.value, alphas_.best);
  std::swap(pis_.value, pis_.best);
  for (LaneSplit& entry : splits_) entry.constraint.beta = entry.best;
  estimates_ = best_;
}

double AlphaBetaCrown::run(std::span<const Lane> problems, const Schedule& schedule,
                           Context& context) {
  assert(schedule.steps > 0);
  start(problems);
  work_ = 0;
  best_.fill(-std::numeric_limits<float>::infinity());
  const auto passed = [&](float best) { return best > schedule.enough; };
  for (std::size_t done = 0;; ++done) {
    context.check();
    substitute_back();
    if (done == 0) choose_scales();
    keep_best();
    if (done == schedule.steps ||
        std::ranges::all_of(std::span(best_).first(problems.size()), passed))
      break;
    run_forward(AscentStep::after(done, schedule.steps, schedule.rate));
  }
  restore_best();
  if (schedule.wanted != Wanted::estimates) substitute_back();
  return work_;
}

void AlphaBetaCrown::read_alphas(std::size_t lane, std::span<std::uint8_t> alphas) const {
  for (std::size_t unit = 0; unit < units_; ++unit)
    alphas[unit] = static_cast<std::uint8_t>(alphas_.value[unit][lane] * 255);
}

double AlphaBetaCrown::choose_candidates(std::size_t lane, std::span<const Interval> bounds,
                                         std::size_t count,
                                         std::vector<SplitCandidate>& candidates) {
  double total = 0;
  costs_.clear();
  for (std::uint32_t unit = 0; unit < units_; ++unit) {
    const UnitRange range = range_within(network_.units[unit], bounds[unit]);
    if (!range.can_split()) continue;
    const TwinLanes* twins = twins_with_planes(lane, unit);
    const double cost =
        range.cost(coefficients_[inputs_ + unit][lane], mean_arguments_[unit][lane],
                   mean_outputs_[unit][lane],
                   [&](double z) { return network_.units[unit].function->value(z); }) +
        (twins != nullptr ? cost_of_planes(*twins, lane, unit) : 0);
    costs_.emplace_back(-cost, unit);
    total += cost;
  }
  const auto end = costs_.begin() + static_cast<std::ptrdiff_t>(std::min(costs_.size(), count));
  std::partial_sort(costs_.begin(), end, costs_.end());
  candidates.clear();
  for (auto cost = costs_.begin(); cost != end; ++cost) {
    const std::uint32_t unit = cost->second;
    // Of twins, only the sum of the two multipliers leans on the argument that they nearly share.
    const float other =
        twins_with_planes(lane, unit) != nullptr ? multipliers_[partners_[unit]][lane] : 0;
    candidates.push_back(
        {unit, coefficients_[inputs_ + unit][lane], multipliers_[unit][lane] + other});
  }
  return total;
}

}  // namespace provenn
