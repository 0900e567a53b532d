#pragma once

#include <cstddef>
#include <cstdint>

#include "device/elementwise.hpp"
#include "device/table.hpp"

// The kernels that run a network, forwards or backwards. Each writes the table's rows from `to` on,
// or adds to them if it `adds`. Their pointers are to the device's memory.
namespace provenn::device {

/// A sparse matrix times the table, plus an offset for each row.
struct SparseProduct {
  struct Term {
    Index from;
    float weight;
  };
  const Index* starts;  ///< The terms of a row are those from its start to before the next one.
  const Term* terms;
  const float* offsets;  ///< Null if there are none.
  Index rows;
  Index to;
  bool adds;

  Extent extent(Index lanes) const { return {rows, lanes / 4}; }
  PROVENN_PORTABLE void operator()(Table table, Index row, Index group) const {
    Four sum = adds ? table.four(to + row, group) : Four{};
    if (offsets != nullptr) sum.add(offsets[row], {{1, 1, 1, 1}});
    for (Index k = starts[row]; k < starts[row + 1]; ++k) {
      const Four operand = table.four(terms[k].from, group);
      sum.add(terms[k].weight, operand);
    }
    table.four(to + row, group) = sum;
  }
};

/// A convolution, or its transpose. A thread computes a *tile* of one group's outputs at one
/// position, in four lanes, so that each number that it loads serves several products.
struct FilterProduct {
  static constexpr Index tile = 8;

  /// A position of the operand, and the tap of the filter that lies on it.
  struct Link {
    Index position;
    Index tap;
  };
  const Index* starts;  ///< Of the links of each position of the result.
  const Link* links;
  const Four* weights;  ///< By group, tile, tap, channel, and the output in its tile.
  Index positions;
  Index groups;
  Index channels;  ///< These three are of one group.
  Index outputs;
  Index taps;
  Index from = 0;
  Index to = 0;
  bool adds = false;

  Extent extent(Index lanes) const {
    return {positions * groups * parts_of(outputs, tile), lanes / 4};
  }
  PROVENN_PORTABLE void operator()(Table table, Index row, Index lane_group) const {
    const Index tiles = parts_of(outputs, tile);
    const Index position = row / (groups * tiles);
    const Index own_tile = row % (groups * tiles);
    const Index group = own_tile / tiles;
    Four sums[tile] = {};
    for (Index k = starts[position]; k < starts[position + 1]; ++k) {
      const Link link = links[k];
      const Four* weight = weights + std::size_t{own_tile * taps + link.tap} * channels * tile / 4;
      const Four* operand =
          &table.four(from + (link.position * groups + group) * channels, lane_group);
      for (Index channel = 0; channel < channels; ++channel, operand += table.lanes / 4) {
        const Four x = *operand;
        for (Index i = 0; i < tile; i += 4) {
          const Four some = *weight++;
          for (Index j = 0; j < 4; ++j) sums[i + j].add(some.at[j], x);
        }
      }
    }
    const Index first = own_tile % tiles * tile;
    for (Index i = 0; i < tile; ++i) {
      if (first + i >= outputs) continue;
      Four& result = table.four(to + (position * groups + group) * outputs + first + i, lane_group);
      if (adds) sums[i].add(1, result);
      result = sums[i];
    }
  }
};

/// Copies out the window of each position of a convolution's result, with zeros for its padding
/// (im2col). A `DenseProduct` then does the rest.
struct Unfold {
  const std::int32_t* pixels;  ///< For each position and tap, the operand's position or -1.
  Index count;                 ///< Of those.
  Index channels;
  Index from;
  Index to;

  Extent extent(Index lanes) const { return {count * channels, lanes / 4}; }
  PROVENN_PORTABLE void operator()(Table table, Index row, Index group) const {
    const std::int32_t pixel = pixels[row / channels];
    table.four(to + row, group) =
        pixel < 0 ? Four{} : table.four(from + pixel * channels + row % channels, group);
  }
};

/// A dense matrix times the `depth` rows from `from` on, and the same for each further position.
/// CUDA hands this one to cuBLAS.
struct DenseProduct {
  const float* weights;
  Index stride;        ///< From one stored row to the next.
  bool is_transposed;  ///< The stored rows are the matrix's columns.
  Index rows;
  Index depth;
  Index from = 0;
  Index to = 0;
  bool adds = false;
  Index positions = 1;

  Extent extent(Index lanes) const { return {positions * rows, lanes / 4}; }
  PROVENN_PORTABLE void operator()(Table table, Index place, Index group) const {
    const std::size_t row = place % rows;
    Four sum = adds ? table.four(to + place, group) : Four{};
    for (Index k = 0; k < depth; ++k) {
      sum.add(weights[is_transposed ? std::size_t{k} * stride + row : row * stride + k],
              table.four(from + place / rows * depth + k, group));
    }
    table.four(to + place, group) = sum;
  }
};

/// Fills in a dense matrix that is zero from rows that list their columns, so that only those need
/// to be sent. It does not use the table.
struct SpreadRows {
  struct Row {
    std::size_t weights_at;
    Index columns_at;
    Index width;
  };
  const Row* rows;
  const Index* columns;
  const float* weights;
  float* matrix;
  Index count;
  Index stride;

  Extent extent(Index /*lanes*/) const { return {count, Table::lane_step}; }
  PROVENN_PORTABLE void operator()(Table /*table*/, Index row, Index first) const {
    const Row own = rows[row];
    for (Index k = first; k < own.width; k += Table::lane_step)
      matrix[std::size_t{row} * stride + columns[own.columns_at + k]] = weights[own.weights_at + k];
  }
};

/// A nonlinear operator on the rows from `left` and from `right` on.
struct Evaluate {
  Elementwise operation;
  Index rows;
  Index left;
  Index right;
  Index to;

  Extent extent(Index lanes) const { return {rows, lanes}; }
  PROVENN_PORTABLE Tangent tangent(Table table, Index row, Index lane) const {
    return tangent_of(operation, table(left + row, lane), table(right + row, lane));
  }
  PROVENN_PORTABLE void operator()(Table table, Index row, Index lane) const {
    table(to + row, lane) = tangent(table, row, lane).value;
  }
};

/// Turns the gradient by such an operator's result into that by one of its operands.
struct Differentiate {
  Evaluate of;
  bool by_right;
  Index from;
  Index to;
  bool adds;

  Extent extent(Index lanes) const { return of.extent(lanes); }
  PROVENN_PORTABLE void operator()(Table table, Index row, Index lane) const {
    const float gradient = table(from + row, lane);
    const Tangent tangent = of.tangent(table, row, lane);
    const float slope = by_right ? tangent.by_right : tangent.by_left;
    const float before = adds ? table(to + row, lane) : 0;
    table(to + row, lane) = before + (gradient == 0 ? 0 : gradient * slope);
  }
};

}  // namespace provenn::device
