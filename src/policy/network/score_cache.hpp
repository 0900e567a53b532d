#pragma once

#include <cstdint>
#include <span>
#include <vector>

#include "exact/interval.hpp"
#include "policy/states/slot_mask.hpp"
#include "policy/task.hpp"

namespace provenn::policy {

/// The network's outputs at the inputs that were met last. States that differ only in what the
/// network does not see share a row of it, within a batch and from one batch to the next. It takes
/// about a megabyte at most, unless one batch needs more, and starts anew when that is full.
class ScoreCache {
 public:
  enum class Precision : std::uint8_t { none, floats, doubles };

  /// What is known of a row's outputs.
  struct Summary {
    double error = infinity;    ///< No output is further than this from the true one.
    Output winner = no_output;  ///< The output that surely beats all others, if there is one.
    Precision precision = Precision::none;  ///< The best that has been asked for.
  };

  explicit ScoreCache(const SafetyTask& task);

  /// Makes `rows` the row of each listed state. This may forget the rows of earlier calls.
  void find_rows(std::span<const std::int32_t> states, std::span<const std::uint32_t> which,
                 std::vector<std::uint32_t>& rows);

  Summary& summary(std::uint32_t row) { return summaries_[row]; }
  std::span<double> scores(std::uint32_t row) {
    return {&scores_[row * task_.outputs()], task_.outputs()};
  }

 private:
  struct Bucket {
    std::uint32_t tag = 0;  // Some bits of the hash.
    std::uint32_t row = 0;  // Counted from 1.
  };

  void make_room(std::size_t more);
  std::uint32_t row_of(const std::int32_t* state);

  const SafetyTask& task_;
  SlotMask seen_;
  std::vector<std::uint64_t> multipliers_;
  std::size_t count_ = 0;
  std::vector<Bucket> buckets_;
  std::vector<std::int32_t> keys_;
  std::vector<Summary> summaries_;
  std::vector<double> scores_;
};

}  // namespace provenn::policy
