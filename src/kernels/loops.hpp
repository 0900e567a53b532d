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

// Most products are of a transposed matrix with plain rows. Knowing that frees the registers and
// the instructions that strides and indices take.
enum class Layout : std::uint8_t { transposed, any };

// Height x Count vectors of the result stay in registers over the whole depth.
template <Layout Kind, std::size_t Width, std::size_t Count, std::size_t Height, typename Number>
[[gnu::always_inline]] inline void multiply_tile(const Product<Number>& p, std::size_t row,
                                                 std::size_t column) {
  using Vector = typename Lanes<Number, Width>::Vector;
  constexpr bool transposed = Kind == Layout::transposed;
  const std::size_t row_stride = transposed ? 1 : p.left_row_stride;
  Vector sums[Height][Count] = {};
  const Number* left = p.left + row * row_stride;
  for (std::size_t k = 0; k < p.depth; ++k, left += p.left_depth_stride) {
    const Number* factors =
        (transposed ? p.right.data + k * p.right.stride : row_at(p.right, k)) + column;
    // The processor does not foresee steps across a large matrix, so a later tile's part is
    // fetched.
    if constexpr (Height >= 4) {
      __builtin_prefetch(left +
                         (transposed ? 128 / sizeof(Number) : (Height + k % Height) * row_stride));
    }
#pragma GCC unroll 8
    for (std::size_t i = 0; i < Height; ++i) {
#pragma GCC unroll 4
      for (std::size_t j = 0; j < Count; ++j) {
        sums[i][j] += left[i * row_stride] * load<Vector>(factors + j * Width);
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

template <Layout Kind, std::size_t Width, std::size_t Count, typename Number>
void multiply_tiles(const Product<Number>& product, std::size_t column) {
  const Product<Number> p = product;  // A copy, which stores to the result cannot change.
  std::size_t row = 0;
  // Only AVX-512 has the registers for eight rows of several vectors.
  if constexpr (Count == 1 || Width * sizeof(Number) == 64) {
    for (; row + 8 <= p.rows; row += 8) multiply_tile<Kind, Width, Count, 8>(p, row, column);
  } else if constexpr (Count == 2 && Kind == Layout::transposed) {
    for (; row + 6 <= p.rows; row += 6) multiply_tile<Kind, Width, Count, 6>(p, row, column);
  }
  for (; row + 4 <= p.rows; row += 4) multiply_tile<Kind, Width, Count, 4>(p, row, column);
  if (p.rows - row == 3) multiply_tile<Kind, Width, Count, 3>(p, row, column);
  if (p.rows - row == 2) multiply_tile<Kind, Width, Count, 2>(p, row, column);
  if (p.rows - row == 1) multiply_tile<Kind, Width, Count, 1>(p, row, column);
}

template <std::size_t Width, std::size_t Count, typename Number>
void multiply_strip(const Product<Number>& p, std::size_t column) {
  if (p.left_row_stride == 1 && p.right.index == nullptr) {
    multiply_tiles<Layout::transposed, Width, Count>(p, column);
  } else {
    multiply_tiles<Layout::any, Width, Count>(p, column);
  }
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

template <std::size_t Width, std::size_t Count, std::size_t Height, typename Number>
[[gnu::noinline]] void multiply_sparse_tile(const SparseProduct<Number>& p, std::size_t row,
                                            std::size_t column) {
  using Vector = typename Lanes<Number, Width>::Vector;
  const Number* left[Height];
#pragma GCC unroll 8
  for (std::size_t i = 0; i < Height; ++i) left[i] = p.left + p.rows[row + i].left;
  const Number* const right = p.right + column;
  for (std::size_t first = 0; first < p.term_count; first += terms_at_once) {
    const auto* const end =
        p.terms + (p.term_count - first < terms_at_once ? p.term_count : first + terms_at_once);
    Vector sums[Height][Count] = {};
    for (const auto* term = p.terms + first; term != end; ++term) {
#pragma GCC unroll 8
      for (std::size_t i = 0; i < Height; ++i) {
#pragma GCC unroll 2
        for (std::size_t j = 0; j < Count; ++j) {
          sums[i][j] += left[i][term->left] * load<Vector>(right + term->right + j * Width);
        }
      }
    }
#pragma GCC unroll 8
    for (std::size_t i = 0; i < Height; ++i) {
      Number* result = p.result + p.rows[row + i].result + column;
#pragma GCC unroll 2
      for (std::size_t j = 0; j < Count; ++j) {
        store(result + j * Width, load<Vector>(result + j * Width) + sums[i][j]);
      }
    }
  }
}

template <std::size_t Width, std::size_t Height, typename Number>
void multiply_sparse_rows(const SparseProduct<Number>& p, std::size_t row, std::size_t column) {
  for (; column + 2 * Width <= p.columns; column += 2 * Width) {
    multiply_sparse_tile<Width, 2, Height>(p, row, column);
  }
  if (column + Width <= p.columns) {
    multiply_sparse_tile<Width, 1, Height>(p, row, column);
    column += Width;
  }
  if constexpr (Width > 1) {
    if (column < p.columns) multiply_sparse_rows<(Width > 8 ? 8 : 1), Height>(p, row, column);
  }
}

// Six rows of two vectors fill sixteen registers. Four rows still keep both multipliers busy.
template <std::size_t Width, typename Number>
void multiply_sparse(const SparseProduct<Number>& p) {
  for (std::size_t row = 0; row < p.row_count;) {
    const std::size_t rest = p.row_count - row;
    if (rest >= 6 && rest != 8) {
      multiply_sparse_rows<Width, 6>(p, row, 0);
      row += 6;
    } else if (rest >= 4) {
      multiply_sparse_rows<Width, 4>(p, row, 0);
      row += 4;
    } else if (rest >= 2) {
      multiply_sparse_rows<Width, 2>(p, row, 0);
      row += 2;
    } else {
      multiply_sparse_rows<Width, 1>(p, row++, 0);
    }
  }
}

// Count vectors of lanes at once share the loads of a row's lines, and hide each other's latency.
template <std::size_t Width, std::size_t Count, bool Scales>
bool substitute_from(const Substitution& substitution, std::size_t lane) {
  using Vector = typename Lanes<double, Width>::Vector;
  const Substitution s = substitution;
  const Vector zero{};
  decltype(zero < 1) nonzero{};
  for (; lane + Count * Width <= s.lanes; lane += Count * Width) {
    Vector sums[Count] = {};
    for (std::size_t row = 0; row < s.rows; ++row) {
      const auto [lower, upper] = s.lines[row];
#pragma GCC unroll 4
      for (std::size_t j = 0; j < Count; ++j) {
        const std::size_t at = row * s.lanes + lane + j * Width;
        const auto value = load<Vector>(s.coefficients + at);
        const auto positive = value > zero;
        sums[j] += value * (positive ? lower.offset - zero : upper.offset - zero);
        if constexpr (Scales) {
          const Vector scaled = value * (positive ? lower.slope - zero : upper.slope - zero);
          store(s.scaled + at, scaled);
          nonzero |= scaled != zero;
        }
      }
    }
#pragma GCC unroll 4
    for (std::size_t j = 0; j < Count; ++j) {
      store(s.sums + lane + j * Width, load<Vector>(s.sums + lane + j * Width) + sums[j]);
    }
  }
  if constexpr (Width == 1) {
    return nonzero;
  } else {
    bool any = lane < s.lanes &&
               substitute_from<(Count > 1 ? Width : Width / 2), (Count + 1) / 2, Scales>(s, lane);
    for (std::size_t i = 0; i < Width; ++i) any |= nonzero[i] != 0;
    return any;
  }
}

template <std::size_t Width>
bool substitute(const Substitution& s) {
  return s.scaled != nullptr ? substitute_from<Width, 3, true>(s, 0)
                             : substitute_from<Width, 3, false>(s, 0);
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
          .multiply_add_sparse = multiply_sparse<Width, double>,
          .multiply_add_sparse_floats = multiply_sparse<2 * Width, float>,
          .substitute = substitute<Width>,
          .sum_ranges = sum_ranges<Width>,
          .sum_sizes = sum_sizes<Width>};
}

}  // namespace
}  // namespace provenn::kernels
// NOLINTEND(*-avoid-c-arrays, cert-dcl59-cpp, google-build-namespaces)
