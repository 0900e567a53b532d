#include "policy/network/scorer.hpp"

#include <algorithm>
#include <array>
#include <cassert>
#include <cmath>
#include <functional>
#include <numeric>

#include "bounds/block_products.hpp"
#include "bounds/condense.hpp"
#include "model/jani/errors.hpp"

namespace provenn::policy {

namespace {

// Below this, a skeleton's numbers are far from overflowing a float, even in a product of three.
constexpr double moderate_magnitude = 1e12;
// With moderate numbers and fewer variables than this, all that a row of floats can lose to
// underflow is below `float_underflow`, and its γ stays within `second_order`.
constexpr std::size_t most_float_variables = 1 << 14;
constexpr double float_underflow = 1e-18;
// This factor pays for the terms of second order in γ, and for rounding the error bound itself.
constexpr double second_order = 1.02;

}  // namespace

Box input_box(std::span<const Slot> inputs, const Ranges& box) {
  Box intervals;
  for (const Slot slot : inputs) {
    intervals.push_back(
        {static_cast<double>(box[slot].lower), static_cast<double>(box[slot].upper)});
  }
  return intervals;
}

Scorer::Scorer(const jani::Policy& policy, const Ranges& domain, Context& context)
    : inputs_(policy.inputs), width_(domain.size()) {
  std::vector<std::size_t> free(inputs_.size());
  std::iota(free.begin(), free.end(), 0);
  std::vector<Atom> atoms;
  for (const Value output : policy.network->outputs) atoms.push_back({{{output, 1}}, 0});
  atoms_.resize(atoms.size());
  std::iota(atoms_.begin(), atoms_.end(), 0);
  auto condensed = condense(*policy.network, input_box(inputs_, domain), free, atoms, context);
  if (!condensed) {
    throw jani::UnanswerableProperty(
        "the policy's network may be undefined within the bounds of the model's variables, as a "
        "quotient by 0, the root of a negative number or an index outside an embedding is, or its "
        "values are too large");
  }
  skeleton_ = std::move(condensed->skeleton);
  find_gains();

  // Within these limits the inputs are floats, and no sum overflows.
  const auto moderate = [](double value) { return std::abs(value) < moderate_magnitude; };
  suits_floats_ = skeleton_.variables() < most_float_variables && moderate(all_gains_) &&
                  moderate(constants_) && std::ranges::all_of(skeleton_.all_weights(), moderate);
  for (const Interval range : skeleton_.box()) suits_floats_ &= range.magnitude() <= 0x1p24;
  work_ = 600 + skeleton_.pass_work() / 6;
  for (const Unit& unit : skeleton_.units()) {
    suits_floats_ &=
        unit.function == nullptr && moderate(unit.bounds.magnitude()) && moderate(unit.constant);
    if (unit.function != nullptr) work_ += 2e4;
  }
  if (!suits_floats_) return;
  float_weights_.assign(skeleton_.all_weights().begin(), skeleton_.all_weights().end());
  for (const double gain : gains_) float_gains_.push_back(static_cast<float>(gain + 1e-20));
}

// A row's computed value is off by at most Σ |weight| · (the variable's error + γ · |its computed
// value|) + γ · |constant| + error, and a unit's by that times its steepest slope. Substituting
// from the outputs back leaves γ · Σ gain · |computed value|, and terms that no state changes.
void Scorer::find_gains() {
  gains_.assign(skeleton_.variables(), 0);
  for (std::size_t atom = 0; atom < skeleton_.atoms(); ++atom) {
    const Row row = skeleton_.atom(atom);
    std::size_t terms = 0;
    for (const Variable j : row.columns) {
      gains_[j] = std::max(gains_[j], std::abs(row.weights[j]));
      terms += static_cast<std::size_t>(row.weights[j] != 0);
    }
    constants_ = std::max(constants_, std::abs(row.constant));
    row_errors_ = std::max(row_errors_, row.error);
    widest_row_ = std::max(widest_row_, terms);
  }
  for (std::size_t index = skeleton_.units().size(); index-- > 0;) {
    const Unit& unit = skeleton_.units()[index];
    const Row row = skeleton_.row(index);
    const double slope =
        unit.function != nullptr ? unit.function->enclose_slope(unit.bounds).magnitude() : 1;
    const double gain = gains_[skeleton_.inputs() + index] * slope;
    for (std::size_t j = 0; j < row.columns.size(); ++j) {
      gains_[row.columns[j]] += gain * std::abs(row.weights[j]);
    }
    constants_ += gain * std::abs(row.constant);
    row_errors_ += gain * row.error;
    all_gains_ += gain;
    widest_row_ = std::max(widest_row_, row.columns.size());
  }
  all_gains_ += std::reduce(gains_.begin(), gains_.end());
}

// Lanes beyond the listed states repeat the last of them.
template <typename Number>
void Scorer::write_inputs(std::span<const std::int32_t> states,
                          std::span<const std::uint32_t> which, std::span<Number> inputs,
                          std::size_t lanes) const {
  for (std::size_t lane = 0; lane < lanes; ++lane) {
    const std::int32_t* state = &states[which[std::min(lane, which.size() - 1)] * width_];
    for (std::size_t j = 0; j < inputs_.size(); ++j) {
      inputs[j * lanes + lane] = static_cast<Number>(state[inputs_[j]]);
    }
  }
}

// `size` is Σ gain · |computed value|, and `underflow` what a row can lose to underflow.
double Scorer::error_of(double size, double precision, double underflow) const {
  const double rounding = static_cast<double>(widest_row_ + 4) * precision;
  return second_order * (rounding * (size + constants_) + row_errors_ + underflow * all_gains_);
}

void Scorer::score(std::span<const std::int32_t> states, std::span<const std::uint32_t> which,
                   double* outputs, double* errors, SparsePass& pass) const {
  constexpr std::size_t group = SparsePass::lane_group;
  assert(suits_floats_);
  for (std::size_t first = 0; first < which.size(); first += SparsePass::most_lanes) {
    const std::size_t count = std::min(SparsePass::most_lanes, which.size() - first);
    const std::size_t lanes = (count + group - 1) / group * group;
    write_inputs(states, which.subspan(first, count), pass.start(skeleton_, float_weights_, lanes),
                 lanes);
    const std::span<const float> sums = pass.run();
    const std::span<const float> sizes = pass.weigh_magnitudes(float_gains_);
    for (std::size_t lane = 0; lane < count; ++lane) {
      for (const std::uint32_t atom : atoms_) *outputs++ = sums[atom * lanes + lane];
      *errors++ = error_of(sizes[lane], 0x1p-23, float_underflow);
    }
  }
}

void Scorer::score(std::span<const std::int32_t> states, std::span<const std::uint32_t> which,
                   double* outputs, double* errors, ForwardPass<double>& pass) const {
  constexpr std::size_t most_lanes = 48;
  // The true argument of a smooth unit is within its bounds, so clamping to them adds no error.
  std::array<double, most_lanes> smooth_errors{};
  const auto enclose = [&](std::size_t index, std::span<double> values) {
    const Unit& unit = skeleton_.units()[index];
    for (std::size_t lane = 0; lane < values.size(); ++lane) {
      const Interval value =
          unit.function->enclose(Interval::point(unit.bounds.clamp(values[lane])));
      values[lane] = value.middle();
      smooth_errors[lane] += gains_[skeleton_.inputs() + index] * value.radius();
    }
  };

  for (std::size_t first = 0; first < which.size(); first += most_lanes) {
    const std::size_t count = std::min(most_lanes, which.size() - first);
    const std::size_t lanes = count <= 4 ? count + count / 3 : (count + 15) / 16 * 16;
    pass.start(skeleton_, skeleton_.all_weights(), lanes);
    write_inputs(states, which.subspan(first, count), pass.inputs(), lanes);
    smooth_errors.fill(0);
    pass.run(std::cref(enclose));
    const std::span<const double> sums = pass.sum_atoms(atoms_);

    for (double& value : pass.values()) value = std::abs(value);
    std::array<double, most_lanes> sizes{};
    multiply_forward<double>({skeleton_.all_columns(), gains_.data()}, pass.values().data(),
                             sizes.data(), lanes);
    for (std::size_t lane = 0; lane < count; ++lane) {
      for (const std::uint32_t atom : atoms_) *outputs++ = sums[atom * lanes + lane];
      *errors++ =
          error_of(sizes[lane], 0x1p-52, underflow_allowance) + second_order * smooth_errors[lane];
    }
  }
}

}  // namespace provenn::policy
