#pragma once

#include <cassert>
#include <cstdint>
#include <span>
#include <vector>

namespace provenn::jani {

/// Indices of edges, or of destinations.
using Indices = std::span<const std::uint32_t>;

/// Goes through all ways to take one index from each of some lists. The last changes fastest.
class Combinations {
 public:
  /// No list may be empty, and all must stay in place until the last `advance`.
  void start(std::span<const Indices> lists) {
    lists_ = lists;
    if (chosen_.size() < lists.size()) {
      chosen_.resize(lists.size());
      positions_.resize(lists.size());
    }
    for (std::size_t i = 0; i < lists.size(); ++i) {
      assert(!lists[i].empty());
      positions_[i] = 0;
      chosen_[i] = lists[i].front();
    }
  }

  Indices chosen() const { return {chosen_.data(), lists_.size()}; }

  /// Returns false after the last way.
  bool advance() {
    for (std::size_t i = lists_.size(); i-- > 0;) {
      if (++positions_[i] == lists_[i].size()) positions_[i] = 0;
      chosen_[i] = lists_[i][positions_[i]];
      if (positions_[i] != 0) return true;
    }
    return false;
  }

 private:
  std::span<const Indices> lists_;
  std::vector<std::size_t> positions_;
  std::vector<std::uint32_t> chosen_;
};

}  // namespace provenn::jani
