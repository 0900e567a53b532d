#pragma once

#include <cstddef>
#include <filesystem>
#include <vector>

#include "base/context.hpp"
#include "exact/rational.hpp"

namespace provenn::systems {

struct NumberTable {
  std::vector<std::size_t> shape{};
  std::vector<Rational> numbers{};  ///< Row-major.
};

/// Reads CSV, which may have a row of titles, or NumPy's .npy. In CSV, a single row or column is a
/// vector, and a single cell a number.
NumberTable read_number_table(const std::filesystem::path& path, Context& context);

}  // namespace provenn::systems
