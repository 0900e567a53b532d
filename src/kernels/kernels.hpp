#pragma once

#include <cstddef>
#include <cstdint>
#include <vector>

// The hot loops. They may sum in any order and fuse operations: callers bound the error for all.
namespace provenn::kernels {

/// Rows of a matrix, `stride` apart. Row i is the one at `index[i]`, or at i without an index.
template <typename Number>
struct Rows {
  Number* data = nullptr;
  std::size_t stride = 0;
  const std::uint32_t* index = nullptr;
};

/// result[i][j] += Σ_k left[i · left_row_stride + k · left_depth_stride] · right[k][j].
/// Vectors run along j.
template <typename Number>
struct Product {
  std::size_t rows = 0;
  std::size_t columns = 0;
  std::size_t depth = 0;
  const Number* left = nullptr;
  std::size_t left_row_stride = 0;
  std::size_t left_depth_stride = 0;
  Rows<const Number> right;
  Rows<Number> result;
};

/// A product that leaves out any rows and terms, such as those of ReLUs that are off:
///
///     result[rows[i].result + j] += Σ_k left[rows[i].left + terms[k].left] · right[terms[k].right
///     + j]
///
/// Terms are summed in runs of `terms_at_once`, and each run's sum is added to the result.
template <typename Number>
struct SparseProduct {
  struct Row {
    std::uint32_t left;
    std::uint32_t result;
  };
  struct Term {
    std::uint32_t left;
    std::uint32_t right;
  };
  const Row* rows = nullptr;
  std::size_t row_count = 0;
  const Term* terms = nullptr;
  std::size_t term_count = 0;
  std::size_t columns = 0;
  const Number* left = nullptr;
  const Number* right = nullptr;
  Number* result = nullptr;
};

inline constexpr std::size_t terms_at_once = 64;

/// The most roundings that one of so many terms passes through in a `SparseProduct`.
constexpr std::size_t roundings_of_sum(std::size_t terms) {
  return (terms < terms_at_once ? terms : terms_at_once) + terms / terms_at_once + 2;
}

struct Line {
  double slope = 0;
  double offset = 0;
};

/// Two lines between which a function lies.
struct Lines {
  Line lower;
  Line upper;
};

/// For each row and lane, takes the row's lower line if the coefficient is positive and else its
/// upper one, adds coefficient · offset to the lane's sum, and puts coefficient · slope in
/// `scaled`, unless that is null.
struct Substitution {
  std::size_t rows = 0;
  std::size_t lanes = 0;
  const Lines* lines = nullptr;
  const double* coefficients = nullptr;
  double* scaled = nullptr;
  double* sums = nullptr;
};

/// Of Σ weight · x for each x in a range: the least and the greatest value, and Σ |weight| · |x|.
/// The size is not finite if any term is not.
struct RangeSum {
  double lower = 0;
  double upper = 0;
  double size = 0;
};

struct Kernels {
  const char* name;
  void (*multiply_add)(const Product<double>&);
  /// Twice as fast, for heuristics.
  void (*multiply_add_floats)(const Product<float>&);
  void (*multiply_add_sparse)(const SparseProduct<double>&);
  void (*multiply_add_sparse_floats)(const SparseProduct<float>&);
  /// Returns false if every scaled coefficient is zero.
  bool (*substitute)(const Substitution&);
  RangeSum (*sum_ranges)(const double* weights, const double* lower, const double* upper,
                         std::size_t count);
  /// Σ |weight| · size
  double (*sum_sizes)(const double* weights, const double* sizes, std::size_t count);
};

/// Every set that this processor can run, the widest last.
std::vector<Kernels> available();
const Kernels& widest();

inline void multiply_add(const Product<double>& product) { widest().multiply_add(product); }
inline void multiply_add(const Product<float>& product) { widest().multiply_add_floats(product); }
inline void multiply_add(const SparseProduct<double>& product) {
  widest().multiply_add_sparse(product);
}
inline void multiply_add(const SparseProduct<float>& product) {
  widest().multiply_add_sparse_floats(product);
}

/// A count of lanes that fills whole vectors, or half of the widest.
constexpr std::size_t padded(std::size_t lanes) { return (lanes + 3) / 4 * 4; }

}  // namespace provenn::kernels
