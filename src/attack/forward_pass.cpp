#include "attack/forward_pass.hpp"

#include <algorithm>
#include <cassert>

#include "model/staircases.hpp"

namespace provenn {

template <typename Number>
void ForwardPass<Number>::start(const Skeleton& skeleton, std::span<const Number> weights,
                                std::size_t lanes) {
  assert(weights.size() == skeleton.all_weights().size() && lanes > 0);
  skeleton_ = &skeleton;
  weights_ = weights.data();
  lanes_ = lanes;
  values_.resize(std::max(values_.size(), skeleton.variables() * lanes));
  sums_.resize(std::max(sums_.size(), skeleton.atoms() * lanes));
}

template <typename Number>
Matrix<Number> ForwardPass<Number>::in_numbers(const Matrix<double>& matrix) const {
  return {matrix.columns, weights_ + (matrix.weights - skeleton_->all_weights().data()),
          matrix.rows};
}

template <typename Number>
void ForwardPass<Number>::run(const Activation& smooth) {
  const Skeleton& skeleton = *skeleton_;
  const std::size_t lanes = lanes_;
  for (const Block& block : skeleton.blocks()) {
    Number* value = values_.data() + (skeleton.inputs() + block.first_unit) * lanes;
    std::fill_n(value, block.units * lanes, 0);
    multiply_forward(in_numbers(matrix_of(skeleton, block)), values_.data(), value, lanes);
    for (std::size_t i = 0; i < block.units; ++i, value += lanes) {
      const std::size_t index = block.first_unit + i;
      const Function* function = skeleton.units()[index].function;
      const auto constant = static_cast<Number>(skeleton.units()[index].constant);
      if (function == nullptr) {
        for (std::size_t lane = 0; lane < lanes; ++lane) {
          value[lane] = std::max<Number>(value[lane] + constant, 0);
        }
        continue;
      }
      arguments_.resize(std::max(arguments_.size(), skeleton.units().size() * lanes));
      for (std::size_t lane = 0; lane < lanes; ++lane) {
        arguments_[index * lanes + lane] = value[lane] += constant;
      }
      if (smooth) {
        smooth(index, {value, lanes});
      } else {
        std::transform(value, value + lanes, value, function->value);
      }
    }
  }
}

template <typename Number>
std::span<const Number> ForwardPass<Number>::sum_atoms(std::span<const std::uint32_t> atoms,
                                                       double errors) {
  for (const std::uint32_t atom : atoms) {
    const Row row = skeleton_->atom(atom);
    const double constant = errors == 0 ? row.constant : row.constant - errors * row.error;
    std::fill_n(&sums_[atom * lanes_], lanes_, static_cast<Number>(constant));
  }
  for_runs_of_atoms(*skeleton_, atoms, [&](std::size_t first, const Matrix<double>& run) {
    multiply_forward(in_numbers(run), values_.data(), &sums_[atoms[first] * lanes_], lanes_);
  });
  return {sums_.data(), skeleton_->atoms() * lanes_};
}

template <typename Number>
std::span<const Number> ForwardPass<Number>::differentiate(std::span<const std::uint32_t> atoms,
                                                           std::span<const Number> atom_weights) {
  const Skeleton& skeleton = *skeleton_;
  const std::size_t lanes = lanes_;
  assert(atoms.empty() || (atoms.back() + 1) * lanes <= atom_weights.size());
  gradients_.assign(skeleton.variables() * lanes, 0);
  for_runs_of_atoms(skeleton, atoms, [&](std::size_t first, const Matrix<double>& run) {
    multiply_backward(in_numbers(run), &atom_weights[atoms[first] * lanes], gradients_.data(),
                      lanes);
  });
  for (auto block = skeleton.blocks().rbegin(); block != skeleton.blocks().rend(); ++block) {
    const std::size_t first = (skeleton.inputs() + block->first_unit) * lanes;
    for (std::size_t i = 0; i < block->units; ++i) {
      const std::size_t index = block->first_unit + i;
      Number* gradient = &gradients_[first + i * lanes];
      if (const Function* function = skeleton.units()[index].function) {
        const double spread = skeleton.units()[index].bounds.width() / 8;
        for (std::size_t lane = 0; lane < lanes; ++lane) {
          gradient[lane] *= static_cast<Number>(
              surrogate_slope(*function, arguments_[index * lanes + lane], spread));
        }
        continue;
      }
      const Number* value = &values_[first + i * lanes];
      for (std::size_t lane = 0; lane < lanes; ++lane) {
        const Number slope = gradient[lane];
        gradient[lane] = value[lane] > 0 ? slope : 0;
      }
    }
    multiply_backward(in_numbers(matrix_of(skeleton, *block)), gradients_.data() + first,
                      gradients_.data(), lanes);
  }
  return gradients_;
}

template class ForwardPass<float>;
template class ForwardPass<double>;

}  // namespace provenn
