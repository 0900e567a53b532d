#include "bounds/ascent.hpp"

#include <algorithm>
#include <cmath>

namespace provenn {
namespace {

// A skeleton has no variable at all if every input is fixed.
float* start_of(auto& rows) { return rows.empty() ? nullptr : rows.front().data(); }

}  // namespace

// One step of Adam (Kingma and Ba 2015), with short memories since there are few steps.
struct Ascent::Step {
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

void Ascent::Parameters::reset(std::size_t rows) {
  for (Table* table : {&value, &best, &mean, &square}) table->assign(rows, {});
}

void Ascent::Families::set(std::size_t lane, const LineFamily& family) {
  slope[lane] = family.slope;
  slope_change[lane] = family.slope_change;
  offset[lane] = family.offset;
  offset_change[lane] = family.offset_change;
  bend[lane] = family.bend;
}

void Ascent::start(const Sketch& sketch, std::size_t used, std::span<const std::uint32_t> atoms,
                   std::size_t units) {
  sketch_ = &sketch;
  used_ = used;
  inputs_ = sketch.skeleton.inputs();
  units_ = units;
  atoms_ = atoms;
  atom_centres_.clear();
  for (const std::uint32_t atom : atoms) {
    atom_centres_.push_back(sketch.centre(sketch.skeleton.atom(atom)));
  }
  objectives_ = {};
  cuts_.clear();
  alphas_.reset(units);
  pis_.reset(atoms.size());
  assumed_.assign(atoms.size(), {});
  lower_.resize(units);
  upper_.resize(units);
  for (std::size_t unit = 0; unit < units; ++unit) {
    const Shape shape = sketch.shapes[unit];
    for (std::size_t lane = 0; lane < lanes; ++lane) {
      lower_[unit].set(lane, shape.lower);
      upper_[unit].set(lane, shape.upper);
    }
    alphas_.value[unit].fill(shape.start);
  }
  for (Table* table : {&coefficients_, &values_}) table->assign(sketch.skeleton.variables(), {});
  for (Table* table : {&multipliers_, &arguments_, &mean_arguments_, &mean_outputs_}) {
    table->assign(units, {});
  }
  reached_.resize(sketch.skeleton.blocks().size());
}

void Ascent::set_objective(std::size_t lane, std::size_t unit, float sign) {
  objectives_[lane] = {unit, sign};
}

void Ascent::assume(std::size_t lane, std::size_t atom, float pi) {
  assumed_[atom][lane] = 1;
  pis_.value[atom][lane] = pi;
}

std::size_t Ascent::add_cut(std::size_t lane, const Cut& cut, const Shape& shape) {
  lower_[cut.unit].set(lane, shape.lower);
  upper_[cut.unit].set(lane, shape.upper);
  cuts_.push_back({.cut = cut, .lane = lane});
  return cuts_.size() - 1;
}

void Ascent::substitute_unit(std::size_t unit) {
  const Families& lower = lower_[unit];
  const Families& upper = upper_[unit];
  const Lanes lambdas = coefficients_[inputs_ + unit];
  const Lanes alphas = alphas_.value[unit];
  const float centre = sketch_->centres[unit];
  Lanes mus = multipliers_[unit];
  Lanes sums = estimates_;
  for (std::size_t i = 0; i < lanes; ++i) {
    const float alpha = alphas[i];
    const float below = std::max(lambdas[i], 0.0F);
    const float above = lambdas[i] - below;
    mus[i] += below * (lower.slope[i] + alpha * lower.slope_change[i]) + above * upper.slope[i];
    sums[i] += above * upper.offset[i];
  }
  for (std::size_t i = 0; i < lanes && sketch_->is_smooth; ++i) {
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

// An objective and a cut are both multiples of a unit's argument, so they are where its μ starts.
void Ascent::substitute_back() {
  const Skeleton& skeleton = sketch_->skeleton;
  std::fill_n(coefficients_.begin(), atoms_.empty() ? inputs_ + units_ : skeleton.variables(),
              Lanes{});
  std::ranges::fill(multipliers_, Lanes{});
  estimates_ = {};
  for (std::size_t lane = 0; lane < used_; ++lane) {
    const auto [unit, sign] = objectives_[lane];
    if (sign != 0) multipliers_[unit][lane] = sign;
  }
  for (const LaneCut& entry : cuts_) {
    const Cut& cut = entry.cut;
    multipliers_[cut.unit][entry.lane] += cut.beta;
    estimates_[entry.lane] -= cut.beta * (cut.beta > 0 ? cut.upper : cut.lower);
  }
  for_runs_of_atoms(skeleton, atoms_, [&](std::size_t first, const Matrix<double>& run) {
    multiply_backward(sketch_->matrix(run), pis_.value[first].data(), start_of(coefficients_),
                      lanes);
  });
  for (std::size_t k = 0; k < atoms_.size(); ++k) {
    for (std::size_t i = 0; i < lanes; ++i) estimates_[i] += pis_.value[k][i] * atom_centres_[k];
  }

  for (std::size_t index = skeleton.blocks().size(); index-- > 0;) {
    const Block& block = skeleton.blocks()[index];
    const std::size_t end = std::min<std::size_t>(block.first_unit + block.units, units_);
    // Only the units from the first to the last that any lane reaches need the product. With
    // atoms, one that is not reached now may be at the next step, so its gradient is needed.
    std::size_t first = end;
    std::size_t last = 0;
    for (std::size_t unit = block.first_unit; unit < end; ++unit) {
      const bool reached = !atoms_.empty() || coefficients_[inputs_ + unit] != Lanes{} ||
                           multipliers_[unit] != Lanes{};
      if (!reached) continue;
      substitute_unit(unit);
      first = std::min(first, unit);
      last = unit + 1;
    }
    reached_[index] = {first, std::max(first, last)};
    if (last == 0) continue;
    const Matrix<float> matrix = sketch_->matrix(block, first, last);
    multiply_backward(matrix, multipliers_[first].data(), start_of(coefficients_), lanes);
    work_ += static_cast<double>(lanes * matrix.rows * (block.width + 40));
  }

  Lanes sums = estimates_;
  for (Variable input = 0; input < inputs_; ++input) {
    const float radius = sketch_->radii[input];
    const Lanes slopes = coefficients_[input];
    for (std::size_t i = 0; i < lanes; ++i) {
      values_[input][i] = std::copysign(radius, -slopes[i]);
      sums[i] -= radius * std::abs(slopes[i]);
    }
  }
  estimates_ = sums;
  work_ += static_cast<double>(lanes * (inputs_ * (4 + atoms_.size()) + 8 * units_));
}

void Ascent::run_unit(std::size_t unit, const Step& step) {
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
  for (std::size_t i = 0; i < lanes && sketch_->is_smooth; ++i) {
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

void Ascent::run_forward(const Step& step) {
  const Skeleton& skeleton = sketch_->skeleton;
  for (std::size_t index = 0; index < skeleton.blocks().size(); ++index) {
    const auto [first, last] = reached_[index];
    if (first == last) continue;
    for (std::size_t unit = first; unit < last; ++unit)
      arguments_[unit].fill(sketch_->centres[unit]);
    multiply_forward(sketch_->matrix(skeleton.blocks()[index], first, last), start_of(values_),
                     arguments_[first].data(), lanes);
    for (std::size_t unit = first; unit < last; ++unit) run_unit(unit, step);
  }
  move_cuts(step);
  move_atoms(step);
}

void Ascent::move_cuts(const Step& step) {
  for (LaneCut& entry : cuts_) {
    Cut& cut = entry.cut;
    const float z = arguments_[cut.unit][entry.lane];
    const float end = cut.beta > 0 ? cut.upper : cut.lower;
    const float gradient = z - (cut.beta == 0 ? std::clamp(z, cut.lower, cut.upper) : end);
    const float moved = cut.beta + entry.scale * step.move(gradient, entry.mean, entry.square);
    cut.beta = moved * cut.beta < 0 ? 0 : moved;
  }
}

void Ascent::move_atoms(const Step& step) {
  Lanes totals{};
  Lanes average{};
  sums_.resize(atoms_.size());
  for (std::size_t k = 0; k < atoms_.size(); ++k) sums_[k].fill(atom_centres_[k]);
  for_runs_of_atoms(sketch_->skeleton, atoms_, [&](std::size_t first, const Matrix<double>& run) {
    multiply_forward(sketch_->matrix(run), start_of(values_), sums_[first].data(), lanes);
  });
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
void Ascent::choose_scales() {
  Lanes typical{};
  for (std::size_t unit = 0; unit < units_; ++unit) {
    for (std::size_t i = 0; i < lanes; ++i)
      typical[i] += std::abs(coefficients_[inputs_ + unit][i]);
  }
  for (LaneCut& entry : cuts_) {
    entry.scale = std::abs(coefficients_[inputs_ + entry.cut.unit][entry.lane]) +
                  std::abs(entry.cut.beta) +
                  0.5F * typical[entry.lane] / static_cast<float>(units_);
  }
}

void Ascent::keep_best() {
  std::array<std::int32_t, lanes> better{};
  for (std::size_t i = 0; i < lanes; ++i) {
    better[i] = static_cast<std::int32_t>(estimates_[i] > best_[i]);
    best_[i] = std::max(best_[i], estimates_[i]);
  }
  for (Parameters* parameters : {&alphas_, &pis_}) {
    for (std::size_t row = 0; row < parameters->value.size(); ++row) {
      const Lanes now = parameters->value[row];
      Lanes best = parameters->best[row];
      for (std::size_t i = 0; i < lanes; ++i) best[i] = better[i] != 0 ? now[i] : best[i];
      parameters->best[row] = best;
    }
  }
  for (LaneCut& entry : cuts_) {
    if (better[entry.lane] != 0) entry.best = entry.cut.beta;
  }
}

void Ascent::restore_best() {
  std::swap(alphas_.value, alphas_.best);
  std::swap(pis_.value, pis_.best);
  for (LaneCut& entry : cuts_) entry.cut.beta = entry.best;
  substitute_back();
}

void Ascent::run(Schedule schedule, Context& context) {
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

void Ascent::propose(std::span<const std::size_t> chosen, Lagrangian& check) const {
  const Skeleton& skeleton = sketch_->skeleton;
  check.start(skeleton, chosen.size());
  for (std::size_t slot = 0; slot < chosen.size(); ++slot) {
    const std::size_t lane = chosen[slot];
    for (std::size_t unit = 0; unit < units_; ++unit) {
      check.multiplier(unit, slot) = multipliers_[unit][lane];
    }
    if (const auto [unit, sign] = objectives_[lane]; sign != 0) {
      check.add(slot, sign, skeleton.row(unit));
      check.multiplier(unit, slot) -= sign;
    }
    for (std::size_t k = 0; k < atoms_.size(); ++k) {
      const float pi = pis_.value[k][lane];
      if (pi > 0 && assumed_[k][lane] != 0) check.add_atom(slot, pi, atoms_[k]);
    }
  }
  check.run();
}

}  // namespace provenn
