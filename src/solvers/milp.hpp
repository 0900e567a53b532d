#pragma once

#include <cstddef>
#include <cstdint>
#include <string>
#include <utility>
#include <vector>

#include "base/context.hpp"
#include "exact/interval.hpp"

namespace provenn {

/// A mixed-integer linear program, which maximises one of its columns.
struct Milp {
  struct Column {
    Interval range{};  ///< Finite.
    bool is_binary = false;
  };
  /// Σ terms <= limit, or = limit. No column stands twice.
  struct Row {
    std::vector<std::pair<std::size_t, double>> terms{};
    double limit = 0;
    bool is_equation = false;
  };

  std::vector<Column> columns{};
  std::vector<Row> rows{};
  std::size_t objective = 0;
};

/// What a floating-point solver believes.
struct MilpAnswer {
  enum class Status : std::uint8_t { feasible, infeasible, gave_up };

  Status status = Status::gave_up;
  std::vector<double> values{};
};

/// Looks for any feasible point, with Cbc. That runs in a process of its own, because it is not
/// thread-safe, takes over Ctrl-C, and keeps no time limit while it prepares. Throws `Stopped` at a
/// limit, and `InputError` if Cbc is not installed.
MilpAnswer find_feasible(const Milp& program, Context& context);

/// These write the two formats that every solver reads. The comment must be one line.
std::string to_lp(const Milp& program, const std::string& comment);
std::string to_mps(const Milp& program, const std::string& comment);

}  // namespace provenn
