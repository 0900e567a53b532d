#pragma once

#include <cstddef>
#include <string>
#include <string_view>
#include <vector>

namespace provenn {

struct NumpyArray {
  std::vector<std::size_t> shape;
  std::vector<double> values;  ///< Row-major.
};

bool is_npy(std::string_view bytes);

/// Reads an array of floats or integers as `numpy.save` writes it. `source` names it in messages.
NumpyArray read_npy(std::string_view bytes, const std::string& source);

}  // namespace provenn
