#include "policy/network/scorer.hpp"

#include <algorithm>
#include <cmath>
#include <numeric>
#include <type_traits>

#include "bounds/block_products.hpp"
#include "bounds/condense.hpp"
#include "model/jani/errors.hpp"

namespace provenn::policy {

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
  auto condensed = condense(*policy.network, input_box(inputs_, domain), free, atoms, context);
  if (!condensed) {
    throw jani::UnanswerableProperty(
        "the policy's network may be undefined within the bounds of the model's variables, as a "
        "quotient by 0 or the root of a negative number is, or its values are too large");
  }
  skeleton_ = std::move(condensed->skeleton);
  find_gains();

  // Within these limits the inputs are floats, and no sum overflows.
  const auto moderate = [](double value) { return std::abs(value) < 1e12; };
  suits_floats_ = skeleton_.variables() < 1 << 14 && moderate(all_gains_) && moderate(constants_) &&
                  std::ranges::all_of(skeleton_.all_weights(), moderate);
  for (const Interval range : skeleton_.box()) suits_floats_ &= range.magnitude() <= 0x1p24;
  work_ = 60 + skeleton_.pass_work() / 40;
  for (const Unit& unit : skeleton_.units()) {
    suits_floats_ &=
        unit.function == nullptr && moderate(unit.bounds.magnitude()) && moderate(unit.constant);
    if (unit.function != nullptr) work_ += 2000;
  }
  if (!suits_floats_) return;
  float_weights_.assign(skeleton_.all_weights().begin(), skeleton_.all_weights().end());
  for (const double gain : gains_) float_gains_.push_back(static_cast<float>(gain + 1e-20));
}

// A row's computed value is off by at most Σ |weight| · (the variable's error + γ · |its computed
// value|) + γ · |constant| + slack, and a unit's by that times its steepest slope. Substituting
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
    slacks_ = std::max(slacks_, row.slack);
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
    slacks_ += gain * row.slack;
    all_gains_ += gain;
    widest_row_ = std::max(widest_row_, row.columns.size());
  }
  all_gains_ += std::reduce(gains_.begin(), gains_.end());
}

template <typename Number>
void Scorer::activate(std::size_t unit, Number* values, std::size_t lanes, double* errors) const {
  const Function* function = skeleton_.units()[unit].function;
  if (function == nullptr) {
    for (std::size_t lane = 0; lane < lanes; ++lane) {
      values[lane] = values[lane] < 0 ? 0 : values[lane];
    }
    return;
  }
  // The true argument is within the bounds, so clamping to them adds no error.
  const Interval bounds = skeleton_.units()[unit].bounds;
  for (std::size_t lane = 0; lane < lanes; ++lane) {
    const Interval value = function->enclose(Interval::point(bounds.clamp(values[lane])));
    values[lane] = static_cast<Number>(value.middle());
    errors[lane] += gains_[skeleton_.inputs() + unit] * value.radius();
  }
}

template <typename Number>
void Scorer::score(std::span<const std::int32_t> states, std::span<const std::uint32_t> which,
                   double* outputs, double* errors, std::vector<Number>& scratch) const {
  constexpr bool in_floats = std::is_same_v<Number, float>;
  constexpr std::size_t most_lanes = 384 / sizeof(Number);
  const double rounding = static_cast<double>(widest_row_ + 4) * (in_floats ? 0x1p-23 : 0x1p-52);
  const double underflow = (in_floats ? 1e-18 : underflow_allowance) * all_gains_;
  const auto weights = [&](const double* row) {
    if constexpr (in_floats) {
      return float_weights_.data() + (row - skeleton_.all_weights().data());
    } else {
      return row;
    }
  };
  const std::size_t variables = skeleton_.variables();
  const std::size_t atoms = skeleton_.atoms();
  scratch.resize((variables + atoms + 1) * most_lanes);

  for (std::size_t first = 0; first < which.size(); first += most_lanes) {
    const std::size_t count = std::min(most_lanes, which.size() - first);
    const std::size_t lanes = count <= 4 ? count + count / 3 : (count + 15) / 16 * 16;
    const auto row_of = [&](std::size_t variable) { return scratch.data() + variable * lanes; };
    std::array<double, most_lanes> smooth_errors{};
    for (std::size_t lane = 0; lane < lanes; ++lane) {
      const std::int32_t* state = &states[which[first + std::min(lane, count - 1)] * width_];
      for (std::size_t j = 0; j < inputs_.size(); ++j) {
        row_of(j)[lane] = static_cast<Number>(state[inputs_[j]]);
      }
    }
    for (const Block& block : skeleton_.blocks()) {
      Number* values = row_of(inputs_.size() + block.first_unit);
      for (std::size_t i = 0; i < block.units; ++i) {
        const double constant = skeleton_.units()[block.first_unit + i].constant;
        std::fill_n(values + i * lanes, lanes, static_cast<Number>(constant));
      }
      multiply_forward<Number>(
          {skeleton_.columns(block), weights(skeleton_.weights(block)), block.units}, row_of(0),
          values, lanes);
      for (std::size_t i = 0; i < block.units; ++i) {
        activate(block.first_unit + i, values + i * lanes, lanes, smooth_errors.data());
      }
    }
    for (std::size_t atom = 0; atom < atoms; ++atom) {
      const Row row = skeleton_.atom(atom);
      std::fill_n(row_of(variables + atom), lanes, static_cast<Number>(row.constant));
      multiply_forward<Number>({row.columns, weights(row.weights)}, row_of(0),
                               row_of(variables + atom), lanes);
    }

    // Floats are only used with ReLUs, which are their own magnitudes.
    const std::size_t signed_values = (in_floats ? inputs_.size() : variables) * lanes;
    for (std::size_t i = 0; i < signed_values; ++i) scratch[i] = std::abs(scratch[i]);
    Number* sizes = row_of(variables + atoms);
    std::fill_n(sizes, lanes, 0);
    if constexpr (in_floats) {
      multiply_forward<float>({skeleton_.all_columns(), float_gains_.data()}, row_of(0), sizes,
                              lanes);
    } else {
      multiply_forward<double>({skeleton_.all_columns(), gains_.data()}, row_of(0), sizes, lanes);
    }
    for (std::size_t lane = 0; lane < count; ++lane) {
      for (std::size_t atom = 0; atom < atoms; ++atom) {
        outputs[(first + lane) * atoms + atom] = row_of(variables + atom)[lane];
      }
      // The last factor pays for the rounding of the bound itself.
      errors[first + lane] =
          (rounding * (sizes[lane] + constants_) + slacks_ + smooth_errors[lane] + underflow) *
          1.02;
    }
  }
}

template void Scorer::score(std::span<const std::int32_t>, std::span<const std::uint32_t>, double*,
                            double*, std::vector<float>&) const;
template void Scorer::score(std::span<const std::int32_t>, std::span<const std::uint32_t>, double*,
                            double*, std::vector<double>&) const;

}  // namespace provenn::policy
