#pragma once

#include <cstddef>

#include "kernels/kernels.hpp"

// The kernels, written once for any vector width. Each instruction set compiles its own copy. That
// copy must have internal linkage and call no inline function of a library, or the linker could
// hand its instructions to code that runs on any processor.
// NOLINTBEGIN(*-avoid-c-arrays, cert-dcl59-cpp, google-build-namespaces)
namespace provenn::kernels {
namespace {

template <typename Number, std::size_t Width>
struct Lanes {
  // NOLINTNEXTLINE(modernize-use-using): GCC drops the attribute from a dependent alias.
  typedef Number Vector __attribute__((vector_size(sizeof(Number) * Width)));
};
template <typename Number>
struct Lanes<Number, 1> {
  using Vector = Number;
};

template <typename Vector, typename Number>
[[gnu::always_inline]] inline Vector load(const Number* from) {
  Vector vector;
  __builtin_memcpy(&vector, from, sizeof vector);
  return vector;
}

template <typename Vector, typename Number>
[[gnu::always_inline]] inline void store(Number* to, const Vector& vector) {
  __builtin_memcpy(to, &vector, sizeof vector);
}

template <typename Number>
Number* row_at(const Rows<Number>& rows, std::size_t row) {
  return rows.data + (rows.index != nullptr ? rows.index[row] : row) * rows.stride;
}

// Height x Count vectors of the result stay in registers over the whole depth.
template <std::size_t Width, std::size_t Count, std::size_t Height, typename Number>
[[gnu::always_inline]] inline void multiply_tile(const Product<Number>& p, std::size_t row,
                                                 std::size_t column) {
  using Vector = typename Lanes<Number, Width>::Vector;
  Vector sums[Height][Count] = {};
  const Number* left = p.left + row * p.left_row_stride;
  // The processor does not foresee steps across a large matrix, so a later tile's part is fetched.
  const bool is_transposed = p.left_row_stride == 1;
  const std::size_t ahead = is_transposed ? 128 / sizeof(Number) : Height * p.left_row_stride;
  const std::size_t spread = is_transposed ? 0 : p.left_row_stride;
  for (std::size_t k = 0; k < p.depth; ++k, left += p.left_depth_stride) {
    const Number* factors = row_at(p.right, k) + column;
    if constexpr (Height >= 4) __builtin_prefetch(left + ahead + k % Height * spread);
#pragma GCC unroll 8
    for (std::size_t i = 0; i < Height; ++i) {
#pragma GCC unroll 4
      for (std::size_t j = 0; j < Count; ++j) {
        sums[i][j] += left[i * p.left_row_stride] * load<Vector>(factors + j * Width);
      }
    }
  }
#pragma GCC unroll 8
  for (std::size_t i = 0; i < Height; ++i) {
    Number* result = row_at(p.result, row + i) + column;
#pragma GCC unroll 4
    for (std::size_t j = 0; j < Count; ++j) {
      store(result + j * Width, load<Vector>(result + j * Width) + sums[i][j]);
    }
  }
}

template <std::size_t Width, std::size_t Count, typename Number>
void multiply_strip(const Product<Number>& product, std::size_t column) {
  const Product<Number> p = product;  // A copy, which stores to the result cannot change.
  std::size_t row = 0;
  // Only AVX-512 has the registers for eight rows of several vectors.
  if constexpr (Count == 1 || Width * sizeof(Number) == 64) {
    for (; row + 8 <= p.rows; row += 8) multiply_tile<Width, Count, 8>(p, row, column);
  }
  for (; row + 4 <= p.rows; row += 4) multiply_tile<Width, Count, 4>(p, row, column);
  if (p.rows - row == 3) multiply_tile<Width, Count, 3>(p, row, column);
  if (p.rows - row == 2) multiply_tile<Width, Count, 2>(p, row, column);
  if (p.rows - row == 1) multiply_tile<Width, Count, 1>(p, row, column);
}

template <std::size_t Width, typename Number>
void multiply_from(const Product<Number>& p, std::size_t column) {
  while (p.columns - column >= Width) {
    const std::size_t vectors = (p.columns - column) / Width;
    if (vectors == 1) {
      multiply_strip<Width, 1>(p, column);
      column += Width;
    } else if (vectors == 2 || vectors == 4) {
      multiply_strip<Width, 2>(p, column);
      column += 2 * Width;
    } else {
      multiply_strip<Width, 3>(p, column);
      column += 3 * Width;
    }
  }
  if constexpr (Width > 1) {
    if (column < p.columns) multiply_from<Width / 2>(p, column);
  }
}

template <typename Number>
Rows<Number> rows_from(const Rows<Number>& rows, std::size_t first) {
  if (rows.index != nullptr) return {rows.data, rows.stride, rows.index + first};
  return {rows.data + first * rows.stride, rows.stride, nullptr};
}

// Every strip of columns reads all of `left`, so a large one is cut into pieces that stay in cache.
template <std::size_t Width, typename Number>
void multiply(const Product<Number>& p) {
  constexpr std::size_t most_rows = 256;
  constexpr std::size_t most_depth = 64;
  if (p.depth == 0) return;
  if (p.rows * p.depth <= most_rows * most_depth) {
    multiply_from<Width>(p, 0);
    return;
  }
  Product<Number> piece = p;
  for (std::size_t row = 0; row < p.rows; row += most_rows) {
    piece.rows = p.rows - row < most_rows ? p.rows - row : most_rows;
    piece.result = rows_from(p.result, row);
    for (std::size_t k = 0; k < p.depth; k += most_depth) {
      piece.depth = p.depth - k < most_depth ? p.depth - k : most_depth;
      piece.left = p.left + row * p.left_row_stride + k * p.left_depth_stride;
      piece.right = rows_from(p.right, k);
      multiply_from<Width>(piece, 0);
    }
  }
}

template <std::size_t Width>
bool substitute_from(const Substitution& substitution, std::size_t lane) {
  using Vector = typename Lanes<double, Width>::Vector;
  const Substitution s = substitution;
  const Vector zero{};
  decltype(zero < 1) nonzero{};
  for (; lane + Width <= s.lanes; lane += Width) {
    Vector sum = zero;
    for (std::size_t row = 0; row < s.rows; ++row) {
      const Lines lines = s.lines[row];
      const auto value = load<Vector>(s.coefficients + row * s.lanes + lane);
      const auto positive = value > zero;
      const Vector scaled = positive ? value * lines.lower.slope : value * lines.upper.slope;
      sum += positive ? value * lines.lower.offset : value * lines.upper.offset;
      store(s.scaled + row * s.lanes + lane, scaled);
      nonzero |= scaled != zero;
    }
    store(s.sums + lane, load<Vector>(s.sums + lane) + sum);
  }
  if constexpr (Width == 1) {
    return nonzero;
  } else {
    bool any = lane < s.lanes && substitute_from<Width / 2>(s, lane);
    for (std::size_t i = 0; i < Width; ++i) any |= nonzero[i] != 0;
    return any;
  }
}

template <typename Vector>
[[gnu::always_inline]] inline Vector greater(const Vector& a, const Vector& b) {
  return a > b ? a : b;
}

template <std::size_t Width, typename Vector>
[[gnu::always_inline]] inline double sum_of_lanes(const Vector& vector) {
  if constexpr (Width == 1) {
    return vector;
  } else {
    using Half = typename Lanes<double, Width / 2>::Vector;
    Half halves[2];
    __builtin_memcpy(halves, &vector, sizeof vector);
    return sum_of_lanes<Width / 2, Half>(halves[0] + halves[1]);
  }
}

// What does not fill a vector is left to the next narrower one.
template <std::size_t Width>
inline RangeSum sum_ranges(const double* weights, const double* lower, const double* upper,
                           std::size_t count) {
  using Vector = typename Lanes<double, Width>::Vector;
  const std::size_t whole = count / Width * Width;
  RangeSum sum;
  if constexpr (Width > 1) {
    sum = sum_ranges<Width / 2>(weights + whole, lower + whole, upper + whole, count - whole);
  }
  if (whole == 0) return sum;
  Vector least{};
  Vector most{};
  Vector size{};
  for (std::size_t j = 0; j < whole; j += Width) {
    const auto weight = load<Vector>(weights + j);
    const auto low = load<Vector>(lower + j);
    const auto high = load<Vector>(upper + j);
    least += weight * (weight > 0 ? low : high);
    most += weight * (weight > 0 ? high : low);
    size += greater(weight, -weight) * greater(high, -low);
  }
  return {sum.lower + sum_of_lanes<Width>(least), sum.upper + sum_of_lanes<Width>(most),
          sum.size + sum_of_lanes<Width>(size)};
}

template <std::size_t Width>
inline double sum_sizes(const double* weights, const double* sizes, std::size_t count) {
  using Vector = typename Lanes<double, Width>::Vector;
  const std::size_t whole = count / Width * Width;
  double rest = 0;
  if constexpr (Width > 1)
    rest = sum_sizes<Width / 2>(weights + whole, sizes + whole, count - whole);
  Vector sum{};
  for (std::size_t j = 0; j < whole; j += Width) {
    const auto weight = load<Vector>(weights + j);
    sum += greater(weight, -weight) * load<Vector>(sizes + j);
  }
  return rest + sum_of_lanes<Width>(sum);
}

template <std::size_t Width>
constexpr Kernels kernels_of_width(const char* name) {
  return {.name = name,
          .multiply_add = [](const Product<double>& p) { multiply<Width>(p); },
          .multiply_add_floats = [](const Product<float>& p) { multiply<2 * Width>(p); },
          .substitute = [](const Substitution& s) { return substitute_from<Width>(s, 0); },
          .sum_ranges = sum_ranges<Width>,
          .sum_sizes = sum_sizes<Width>};
}

}  // namespace
}  // namespace provenn::kernels
// NOLINTEND(*-avoid-c-arrays, cert-dcl59-cpp, google-build-namespaces)
