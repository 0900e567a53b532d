#include "solvers/sparse_simplex.hpp"

#include <coin/Clp_C_Interface.h>

#include <algorithm>
#include <cassert>
#include <cmath>
#include <memory>
#include <optional>

#include "provenn/error.hpp"
#include "solvers/shared_library.hpp"

namespace provenn {
namespace {

struct Clp {
  SharedLibrary library{"libClp.so.1", "coinor-libclp1"};
// NOLINTNEXTLINE(bugprone-macro-parentheses): it declares a member.
#define FUNCTION(name) decltype(Clp_##name)* name = library.find<decltype(Clp_##name)>("Clp_" #name)
  FUNCTION(newModel);
  FUNCTION(deleteModel);
  FUNCTION(loadProblem);
  FUNCTION(addRows);
  FUNCTION(copyinStatus);
  FUNCTION(setLogLevel);
  FUNCTION(scaling);
  FUNCTION(setPrimalTolerance);
  FUNCTION(setDualTolerance);
  FUNCTION(setMaximumIterations);
  FUNCTION(setDualObjectiveLimit);
  FUNCTION(dual);
  FUNCTION(status);
  FUNCTION(secondaryStatus);
  FUNCTION(numberIterations);
  FUNCTION(statusArray);
  FUNCTION(getColSolution);
  FUNCTION(getRowPrice);
  FUNCTION(infeasibilityRay);
  FUNCTION(freeRay);
#undef FUNCTION
};

const std::optional<Clp>& load_clp() {
  static const auto clp = []() -> std::optional<Clp> {
    try {
      return Clp{};
    } catch (const InputError&) {
      return std::nullopt;
    }
  }();
  return clp;
}

// Clp's numbers for the place of a variable, and for the end of a solve.
enum ClpPlace : unsigned char { clp_basic = 1, clp_at_upper = 2, clp_at_lower = 3 };
enum ClpEnd { clp_optimal = 0, clp_infeasible = 1 };

// Clp takes larger numbers for infinite, and aborts on some of them.
constexpr double clp_largest = 1e15;
// Its usual tolerance of 1e-7 would lose bounds that the dense simplex proves.
constexpr double clp_tolerance = 1e-9;
// A pivot takes as long as this many dense multiplications for each entry, and loading and
// factorising an LP as long as this many pivots.
constexpr double clp_entry_work = 4;
constexpr double clp_setup_pivots = 20;

bool suits_clp(double number) { return std::abs(number) <= clp_largest; }

}  // namespace

bool SparseSimplex::is_available() { return load_clp().has_value(); }

void SparseSimplex::Ranges::add(Interval range) {
  lower.emplace_back();
  upper.emplace_back();
  set(lower.size() - 1, range);
}

void SparseSimplex::Ranges::set(std::size_t index, Interval range) {
  lower[index] = range.lower < -clp_largest ? -infinity : range.lower;
  upper[index] = range.upper > clp_largest ? infinity : range.upper;
}

// An end may be as far out as it likes, since an LP that loses it is only more relaxed.
bool SparseSimplex::Ranges::is_moderate() const {
  return std::ranges::all_of(lower, [](double end) { return end <= clp_largest; }) &&
         std::ranges::all_of(upper, [](double end) { return end >= -clp_largest; });
}

void SparseSimplex::reset(std::span<const Interval> ranges, std::span<const double> costs) {
  assert(is_available() && costs.size() == ranges.size());
  *this = {};
  costs_.assign(costs.begin(), costs.end());
  row_starts_.push_back(0);
  for (std::size_t j = 0; j < ranges.size(); ++j) {
    columns_.add(ranges[j]);
    basis_.push_back(costs[j] >= 0 ? clp_at_lower : clp_at_upper);
    values_.push_back(costs[j] >= 0 ? ranges[j].lower : ranges[j].upper);
  }
}

void SparseSimplex::add_row(std::span<const double> coefficients, Interval range) {
  for (int j = 0; j < std::ssize(coefficients); ++j) {
    if (coefficients[j] == 0) continue;
    entry_columns_.push_back(j);
    entries_.push_back(coefficients[j]);
  }
  row_starts_.push_back(static_cast<int>(entries_.size()));
  rows_.add(range);
  basis_.push_back(clp_basic);
  multipliers_.push_back(0);
}

DualSimplex::Status SparseSimplex::solve(std::size_t most_pivots, double enough) {
  if (!columns_.is_moderate() || !rows_.is_moderate() ||
      !std::ranges::all_of(entries_, suits_clp) || !std::ranges::all_of(costs_, suits_clp)) {
    return DualSimplex::Status::gave_up;
  }
  const Clp& clp = *load_clp();
  const std::unique_ptr<Clp_Simplex, decltype(clp.deleteModel)> owner(clp.newModel(),
                                                                      clp.deleteModel);
  Clp_Simplex* const model = owner.get();
  const auto columns = static_cast<int>(costs_.size());
  const auto rows = static_cast<int>(multipliers_.size());
  const std::vector<int> no_entries(columns + 1);
  clp.setLogLevel(model, 0);
  clp.loadProblem(model, columns, 0, no_entries.data(), nullptr, nullptr, columns_.lower.data(),
                  columns_.upper.data(), costs_.data(), nullptr, nullptr);
  clp.addRows(model, rows, rows_.lower.data(), rows_.upper.data(), row_starts_.data(),
              entry_columns_.data(), entries_.data());
  clp.copyinStatus(model, basis_.data());
  clp.scaling(model, 0);
  clp.setPrimalTolerance(model, clp_tolerance);
  clp.setDualTolerance(model, clp_tolerance);
  clp.setMaximumIterations(model, static_cast<int>(most_pivots));
  if (enough < infinity) clp.setDualObjectiveLimit(model, enough);
  clp.dual(model, 0);

  work_ += clp_entry_work * (clp.numberIterations(model) + clp_setup_pivots) *
           static_cast<double>(entries_.size() + basis_.size());
  std::copy_n(clp.statusArray(model), basis_.size(), basis_.begin());
  std::copy_n(clp.getColSolution(model), columns, values_.begin());
  for (int i = 0; i < rows; ++i) multipliers_[i] = -clp.getRowPrice(model)[i];
  if (clp.status(model) == clp_optimal) return DualSimplex::Status::optimal;
  if (clp.status(model) != clp_infeasible) return DualSimplex::Status::gave_up;
  // Clp also calls an LP infeasible whose cost has passed the limit.
  if (clp.secondaryStatus(model) == 1) return DualSimplex::Status::optimal;
  double* const ray = clp.infeasibilityRay(model);
  if (ray == nullptr) return DualSimplex::Status::gave_up;
  std::copy_n(ray, rows, multipliers_.begin());
  clp.freeRay(model, ray);
  return DualSimplex::Status::infeasible;
}

}  // namespace provenn
