#include "bounds/alpha_beta_crown.hpp"

#include <algorithm>
#include <cassert>
#include <cmath>

namespace provenn {
namespace {

// A table is empty if there are no atoms or no units, or if every input is fixed.
float* start_of(auto& rows) { return rows.empty() ? nullptr : rows.front().data(); }

}  // namespace

// One step of Adam (Kingma and Ba 2015), with short memories since there are few steps.
struct AlphaBetaCrown::Step {
  float rate;
  float mean_share;  // Of this step in the running means; 1 at the first.
  float square_share;
  float primal_share;

  float move(float gradient, float& mean, float& square) const {
    mean += mean_share * (gradient - mean);
    square += square_share * (gradient * gradient - square);
    return rate * mean / (std::sqrt(square) + 1e-18F);
  }
};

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

void AlphaBetaCrown::start(RelaxedNetwork::Products& products, std::size_t used,
                           std::span<const std::uint32_t> atoms, std::size_t units) {
  products_ = &products;
  network_ = &products.network;
  assert(used <= lanes && units <= network_->units.size());
  used_ = used;
  inputs_ = network_->box.size();
  units_ = units;
  atoms_ = atoms;
  atom_centres_.clear();
  for (const std::uint32_t atom : atoms) {
    atom_centres_.push_back(network_->atom_centre(atom));
  }
  objectives_ = {};
  splits_.clear();
  alphas_.reset(units);
  pis_.reset(atoms.size());
  assumed_.assign(atoms.size(), {});
  lower_.resize(units);
  upper_.resize(units);
  for (std::size_t unit = 0; unit < units; ++unit) {
    const UnitLines lines = network_->lines[unit];
    for (std::size_t lane = 0; lane < lanes; ++lane) {
      lower_[unit].set(lane, lines.lower);
      upper_[unit].set(lane, lines.upper);
    }
    alphas_.value[unit].fill(lines.start);
  }
  for (Table* table : {&coefficients_, &values_}) table->assign(network_->variables(), {});
  for (Table* table : {&multipliers_, &arguments_, &mean_arguments_, &mean_outputs_}) {
    table->assign(units, {});
  }
  reached_.resize(network_->stages.size());
}

void AlphaBetaCrown::set_objective(std::size_t lane, std::size_t unit, float sign) {
  objectives_[lane] = {unit, sign};
}

void AlphaBetaCrown::assume(std::size_t lane, std::size_t atom, float pi) {
  assumed_[atom][lane] = 1;
  pis_.value[atom][lane] = pi;
}

std::size_t AlphaBetaCrown::add_split(std::size_t lane, const SplitConstraint& constraint,
                                      const UnitLines& lines) {
  lower_[constraint.unit].set(lane, lines.lower);
  upper_[constraint.unit].set(lane, lines.upper);
  splits_.push_back({.constraint = constraint, .lane = lane});
  return splits_.size() - 1;
}

void AlphaBetaCrown::substitute_unit(std::size_t unit) {
  const Families& lower = lower_[unit];
  const Families& upper = upper_[unit];
  const Lanes lambdas = coefficients_[inputs_ + unit];
  const Lanes alphas = alphas_.value[unit];
  const float centre = network_->centres[unit];
  Lanes mus = multipliers_[unit];
  Lanes sums = estimates_;
  for (std::size_t i = 0; i < lanes; ++i) {
    const float alpha = alphas[i];
    const float below = std::max(lambdas[i], 0.0F);
    const float above = lambdas[i] - below;
    mus[i] += below * (lower.slope[i] + alpha * lower.slope_change[i]) + above * upper.slope[i];
    sums[i] += above * upper.offset[i];
  }
  for (std::size_t i = 0; i < lanes && network_->is_smooth; ++i) {
    const float alpha = alphas[i];
    const float below = std::max(lambdas[i], 0.0F);
    const float above = lambdas[i] - below;
    mus[i] += above * alpha * upper.slope_change[i];
    sums[i] +=
        below * (lower.offset[i] + alpha * (lower.offset_change[i] + alpha * lower.bend[i])) +
        above * alpha * (upper.offset_change[i] + alpha * upper.bend[i]);
  }
  for (std::size_t i = 0; i < lanes; ++i) sums[i] += mus[i] * centre;
  multipliers_[unit] = mus;
  estimates_ = sums;
}

// An objective and a constraint are both multiples of a unit's argument, so they are where its μ
// starts.
void AlphaBetaCrown::substitute_back() {
  std::fill_n(coefficients_.begin(), atoms_.empty() ? inputs_ + units_ : network_->variables(),
              Lanes{});
  std::ranges::fill(multipliers_, Lanes{});
  estimates_ = {};
  for (std::size_t lane = 0; lane < used_; ++lane) {
    const auto [unit, sign] = objectives_[lane];
    if (sign != 0) multipliers_[unit][lane] = sign;
  }
  for (const LaneSplit& entry : splits_) {
    const SplitConstraint& constraint = entry.constraint;
    multipliers_[constraint.unit][entry.lane] += constraint.beta;
    estimates_[entry.lane] -=
        constraint.beta * (constraint.beta > 0 ? constraint.upper : constraint.lower);
  }
  products_->transpose_atoms(atoms_, start_of(pis_.value), start_of(coefficients_), used_);
  for (std::size_t k = 0; k < atoms_.size(); ++k) {
    for (std::size_t i = 0; i < lanes; ++i) estimates_[i] += pis_.value[k][i] * atom_centres_[k];
  }

  for (std::size_t index = network_->stages.size(); index-- > 0;) {
    const RelaxedNetwork::Stage stage = network_->stages[index];
    const std::size_t end = std::min(stage.end, units_);
    // Only the units from the first to the last that any lane reaches need the product. With
    // atoms, one that is not reached now may be at the next step, so its gradient is needed.
    std::size_t first = end;
    std::size_t last = 0;
    for (std::size_t unit = stage.first; unit < end; ++unit) {
      const bool reached = !atoms_.empty() || coefficients_[inputs_ + unit] != Lanes{} ||
                           multipliers_[unit] != Lanes{};
      if (!reached) continue;
      substitute_unit(unit);
      first = std::min(first, unit);
      last = unit + 1;
    }
    reached_[index] = {first, std::max(first, last)};
    work_ += products_->transpose_stage(index, reached_[index], start_of(multipliers_),
                                        start_of(coefficients_));
  }

  Lanes sums = estimates_;
  for (Variable input = 0; input < inputs_; ++input) {
    const float radius = network_->radii[input];
    const Lanes slopes = coefficients_[input];
    for (std::size_t i = 0; i < lanes; ++i) {
      values_[input][i] = std::copysign(radius, -slopes[i]);
      sums[i] -= radius * std::abs(slopes[i]);
    }
  }
  estimates_ = sums;
  work_ += static_cast<double>(lanes * (inputs_ * (4 + atoms_.size()) + 8 * units_));
}

void AlphaBetaCrown::run_unit(std::size_t unit, const Step& step) {
  const Families& lower = lower_[unit];
  const Families& upper = upper_[unit];
  const Lanes lambdas = coefficients_[inputs_ + unit];
  const Lanes z = arguments_[unit];
  Lanes alphas = alphas_.value[unit];
  Lanes outputs;
  Lanes gradients;
  for (std::size_t i = 0; i < lanes; ++i) {
    const float on_lower = (lower.slope[i] + alphas[i] * lower.slope_change[i]) * z[i];
    const float on_upper = upper.slope[i] * z[i] + upper.offset[i];
    outputs[i] = lambdas[i] >= 0 ? on_lower : on_upper;
    gradients[i] = std::max(lambdas[i], 0.0F) * lower.slope_change[i] * z[i];
  }
  for (std::size_t i = 0; i < lanes && network_->is_smooth; ++i) {
    const float alpha = alphas[i];
    const float below = std::max(lambdas[i], 0.0F);
    const float upper_change = upper.slope_change[i] * z[i] + upper.offset_change[i];
    const float on_lower =
        lower.offset[i] + alpha * (lower.offset_change[i] + alpha * lower.bend[i]);
    const float on_upper = alpha * (upper_change + alpha * upper.bend[i]);
    outputs[i] += lambdas[i] >= 0 ? on_lower : on_upper;
    gradients[i] += below * (lower.offset_change[i] + 2 * alpha * lower.bend[i]) +
                    (lambdas[i] - below) * (upper_change + 2 * alpha * upper.bend[i]);
  }
  Lanes means = alphas_.mean[unit];
  Lanes squares = alphas_.square[unit];
  Lanes mean_z = mean_arguments_[unit];
  Lanes mean_outputs = mean_outputs_[unit];
  const Step local = step;
  for (std::size_t i = 0; i < lanes; ++i) {
    const float moved = alphas[i] + local.move(gradients[i], means[i], squares[i]);
    alphas[i] = std::min(1.0F, std::max(0.0F, moved));
    mean_z[i] += local.primal_share * (z[i] - mean_z[i]);
    mean_outputs[i] += local.primal_share * (outputs[i] - mean_outputs[i]);
  }
  values_[inputs_ + unit] = outputs;
  alphas_.value[unit] = alphas;
  alphas_.mean[unit] = means;
  alphas_.square[unit] = squares;
  mean_arguments_[unit] = mean_z;
  mean_outputs_[unit] = mean_outputs;
}

void AlphaBetaCrown::run_forward(const Step& step) {
  for (std::size_t index = 0; index < reached_.size(); ++index) {
    const auto [first, last] = reached_[index];
    for (std::size_t unit = first; unit < last; ++unit)
      arguments_[unit].fill(network_->centres[unit]);
    products_->multiply_stage(index, reached_[index], start_of(values_), start_of(arguments_));
    for (std::size_t unit = first; unit < last; ++unit) run_unit(unit, step);
  }
  move_splits(step);
  move_atoms(step);
}

void AlphaBetaCrown::move_splits(const Step& step) {
  for (LaneSplit& entry : splits_) {
    SplitConstraint& constraint = entry.constraint;
    const float z = arguments_[constraint.unit][entry.lane];
    const float end = constraint.beta > 0 ? constraint.upper : constraint.lower;
    const float gradient =
        z - (constraint.beta == 0 ? std::clamp(z, constraint.lower, constraint.upper) : end);
    const float moved =
        constraint.beta + entry.scale * step.move(gradient, entry.mean, entry.square);
    constraint.beta = moved * constraint.beta < 0 ? 0 : moved;
  }
}

void AlphaBetaCrown::move_atoms(const Step& step) {
  Lanes totals{};
  Lanes average{};
  sums_.resize(atoms_.size());
  for (std::size_t k = 0; k < atoms_.size(); ++k) sums_[k].fill(atom_centres_[k]);
  products_->multiply_atoms(atoms_, start_of(values_), start_of(sums_));
  for (std::size_t k = 0; k < atoms_.size(); ++k) {
    for (std::size_t i = 0; i < lanes; ++i) average[i] += pis_.value[k][i] * sums_[k][i];
  }
  for (std::size_t k = 0; k < atoms_.size(); ++k) {
    for (std::size_t i = 0; i < used_; ++i) {
      const float gradient = sums_[k][i] - average[i];
      float& pi = pis_.value[k][i];
      const float move = step.move(gradient, pis_.mean[k][i], pis_.square[k][i]);
      pi = assumed_[k][i] * std::max(0.0F, pi + (0.1F + 0.5F * pi) * move);
      totals[i] += pi;
    }
  }
  for (Lanes& pis : pis_.value) {
    for (std::size_t i = 0; i < used_; ++i) {
      if (totals[i] > 0) pis[i] /= totals[i];
    }
  }
}

// β has no natural range, as α has, so its steps follow the coefficients that it competes with.
void AlphaBetaCrown::choose_scales() {
  Lanes typical{};
  for (std::size_t unit = 0; unit < units_; ++unit) {
    for (std::size_t i = 0; i < lanes; ++i)
      typical[i] += std::abs(coefficients_[inputs_ + unit][i]);
  }
  for (LaneSplit& entry : splits_) {
    entry.scale = std::abs(coefficients_[inputs_ + entry.constraint.unit][entry.lane]) +
                  std::abs(entry.constraint.beta) +
                  0.5F * typical[entry.lane] / static_cast<float>(units_);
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
  substitute_back();
}

void AlphaBetaCrown::run(Schedule schedule, Context& context) {
  work_ = 0;
  best_.fill(-std::numeric_limits<float>::infinity());
  const auto steps = static_cast<float>(schedule.steps);
  for (std::size_t done = 0;; ++done) {
    context.check();
    substitute_back();
    if (schedule.steps == 0) return;
    if (done == 0) choose_scales();
    keep_best();
    const auto passed = [&](float best) { return best > schedule.enough; };
    if (done == schedule.steps || std::all_of(best_.begin(), best_.begin() + used_, passed)) break;
    const auto count = static_cast<float>(done + 1);
    run_forward({.rate = schedule.rate * std::pow(0.15F, (count - 1) / steps),
                 .mean_share = std::max(1 / count, 0.4F),
                 .square_share = std::max(1 / count, 0.05F),
                 .primal_share = 2 / (count + 1)});
  }
  restore_best();
}

void AlphaBetaCrown::propose(std::span<const std::size_t> chosen, Lagrangian& check) const {
  std::vector<RelaxedNetwork::Proposal> proposals;
  for (const std::size_t lane : chosen) {
    const auto [unit, sign] = objectives_[lane];
    proposals.push_back({units_ == 0 ? nullptr : &multipliers_[0][lane], units_, unit, sign});
    for (std::size_t k = 0; k < atoms_.size(); ++k) {
      const float pi = pis_.value[k][lane];
      if (pi > 0 && assumed_[k][lane] != 0) proposals.back().atoms.emplace_back(atoms_[k], pi);
    }
  }
  products_->certify(proposals, check);
}

}  // namespace provenn
