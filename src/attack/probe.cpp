#include "attack/probe.hpp"

#include <algorithm>

#include "bounds/block_products.hpp"

namespace provenn {

void Probe::start(const Skeleton& skeleton, const Goal::Open& open,
                  std::span<const std::uint32_t> atoms, std::size_t points) {
  skeleton_ = &skeleton;
  open_ = &open;
  atoms_ = atoms;
  lanes_ = kernels::padded(points);
  values_.resize(skeleton.variables() * lanes_);
  arguments_.resize(skeleton.units().size() * lanes_);
  sums_.resize(goal_.atoms().size() * lanes_);
  distances_.resize(goal_.parts().size() * lanes_);
}

void Probe::run() {
  const Skeleton& skeleton = *skeleton_;
  std::ranges::fill(arguments_, 0);
  for (const Block& block : skeleton.blocks()) {
    multiply_forward(matrix_of(skeleton, block), values_.data(),
                     &arguments_[block.first_unit * lanes_], lanes_);
    for (std::size_t index = block.first_unit; index < block.first_unit + block.units; ++index) {
      const Unit unit = skeleton.units()[index];
      double* argument = &arguments_[index * lanes_];
      double* value = &values_[(skeleton.inputs() + index) * lanes_];
      for (std::size_t lane = 0; lane < lanes_; ++lane) {
        argument[lane] += unit.constant;
        value[lane] = std::max(argument[lane], 0.0);
      }
      if (unit.function != nullptr)
        std::transform(argument, argument + lanes_, value, unit.function->value);
    }
  }
  for (const std::uint32_t atom : atoms_) {
    const Row row = skeleton.atom(atom);
    std::fill_n(&sums_[atom * lanes_], lanes_, row.constant - 2 * row.slack);
  }
  for_runs_of_atoms(skeleton, atoms_, [&](std::size_t first, const Matrix<double>& run) {
    multiply_forward(run, values_.data(), &sums_[atoms_[first] * lanes_], lanes_);
  });
  for (const std::uint32_t atom : atoms_) {
    if (!goal_.on_inputs(atom)) continue;
    double* sum = &sums_[atom * lanes_];
    std::replace_if(sum, sum + lanes_, [](double value) { return value <= 0; }, -infinity);
  }
  measure(0);
}

void Probe::measure(std::size_t part) {
  const Goal::Part& what = goal_.parts()[part];
  double* distance = &distances_[part * lanes_];
  if (what.kind == Formula::Kind::atom) {
    std::copy_n(&sums_[what.atom * lanes_], lanes_, distance);
    return;
  }
  const bool all = what.kind == Formula::Kind::all;
  std::fill_n(distance, lanes_, all ? -infinity : infinity);
  goal_.for_open_children(part, *open_, [&](std::size_t child) {
    measure(child);
    const double* other = &distances_[child * lanes_];
    for (std::size_t lane = 0; lane < lanes_; ++lane) {
      distance[lane] =
          all ? std::max(distance[lane], other[lane]) : std::min(distance[lane], other[lane]);
    }
  });
}

// A conjunction pulls on all its false members at once, by their distances, which zigzags less than
// pulling on the worst alone.
void Probe::blame(std::size_t part, std::size_t lane, double weight, std::uint64_t target) {
  const Goal::Part& what = goal_.parts()[part];
  const auto distance_of = [&](std::size_t index) { return distances_[index * lanes_ + lane]; };
  const double distance = distance_of(part);
  if (what.kind == Formula::Kind::atom) {
    atom_weights_[what.atom * lanes_ + lane] += weight;
    return;
  }
  if (what.kind == Formula::Kind::all && distance > 0) {
    goal_.for_open_children(part, *open_, [&](std::size_t child) {
      if (distance_of(child) > 0) {
        blame(child, lane, weight * distance_of(child) / distance, target);
      }
    });
    return;
  }
  std::size_t chosen = 0;
  std::size_t cases = 0;
  goal_.for_open_children(part, *open_, [&](std::size_t child) {
    ++cases;
    if (distance_of(child) == distance) chosen = child;
  });
  if (target != 0 && distance > 0 && cases > 1) {
    std::size_t before = target % cases;
    target = target / cases + 1;
    goal_.for_open_children(part, *open_, [&](std::size_t child) {
      if (before-- == 0) chosen = child;
    });
  }
  if (chosen != 0) blame(chosen, lane, weight, target);
}

void Probe::differentiate(std::span<const std::uint64_t> targets) {
  const Skeleton& skeleton = *skeleton_;
  atom_weights_.assign(sums_.size(), 0);
  for (std::size_t lane = 0; lane < lanes_; ++lane) blame(0, lane, 1, targets[lane]);
  gradients_.assign(values_.size(), 0);
  for_runs_of_atoms(skeleton, atoms_, [&](std::size_t first, const Matrix<double>& run) {
    multiply_backward(run, &atom_weights_[atoms_[first] * lanes_], gradients_.data(), lanes_);
  });
  for (auto block = skeleton.blocks().rbegin(); block != skeleton.blocks().rend(); ++block) {
    double* const first = &gradients_[(skeleton.inputs() + block->first_unit) * lanes_];
    for (std::size_t i = 0; i < block->units; ++i) {
      const Function* function = skeleton.units()[block->first_unit + i].function;
      const double* argument = &arguments_[(block->first_unit + i) * lanes_];
      double* gradient = first + i * lanes_;
      if (function != nullptr) {
        for (std::size_t lane = 0; lane < lanes_; ++lane)
          gradient[lane] *= function->slope(argument[lane]);
        continue;
      }
      for (std::size_t lane = 0; lane < lanes_; ++lane) {
        const double slope = gradient[lane];
        gradient[lane] = argument[lane] > 0 ? slope : 0;
      }
    }
    multiply_backward(matrix_of(skeleton, *block), first, gradients_.data(), lanes_);
  }
}

}  // namespace provenn
