#pragma once

#include <cstddef>
#include <cstdint>
#include <memory>
#include <span>
#include <utility>
#include <vector>

#include "bounds/lagrangian.hpp"
#include "bounds/skeleton.hpp"
#include "device/ascent_rules.hpp"

namespace provenn {

struct DeviceNetwork;

/// The lines of a smooth function, or of a ReLU for none, whose argument is within the bounds.
UnitLines lines_of(const Function* function, Interval bounds);

/// A query on one box, as neuron splitting sees it: units with their lines, and the linear maps
/// that give their arguments and the atoms from the variables. A skeleton has those maps multiplied
/// out, and tensors leave them in their operators.
///
/// All that is in float32 is for heuristics, and only `Products::certify` gives a bound. Inputs are
/// measured from the middle of the box, so that narrow boxes keep their precision.
class RelaxedNetwork {
 public:
  /// Every table has this many lanes for each of its variables, units or atoms.
  static constexpr std::size_t lanes = 32;

  /// Units from `first` to before `end`, of which none reads another.
  struct Stage {
    std::size_t first = 0;
    std::size_t end = 0;
  };

  /// A μ for each of the first so many units.
  struct Multipliers {
    const float* first = nullptr;
    std::size_t units = 0;
    std::size_t stride = 1;

    float operator[](std::size_t unit) const { return first[unit * stride]; }
  };
  /// One lane's objective, sign · a unit's argument + Σ π · atom, with its multipliers. The
  /// objective's own sign is part of its unit's μ.
  struct Proposal {
    Multipliers multipliers;
    std::size_t unit = 0;
    float sign = 0;
    std::vector<std::pair<std::uint32_t, float>> atoms{};
  };

  /// One thread's products with the linear maps. A backward pass takes the atoms and then every
  /// stage from the last to the first, and a forward pass goes the other way. `part` is the units
  /// of the stage that count, and only the first `used` lanes do.
  class Products {
   public:
    explicit Products(const RelaxedNetwork& whole) : network(whole) {}
    virtual ~Products() = default;

    /// These add to the coefficients of the variables. Those of a stage's units are complete when
    /// its turn comes. The second returns its work.
    virtual void transpose_atoms(std::span<const std::uint32_t> atoms, const float* weights,
                                 float* coefficients, std::size_t used) = 0;
    virtual double transpose_stage(std::size_t stage, Stage part, const float* multipliers,
                                   float* coefficients) = 0;
    /// These add to the units' arguments and the atoms' sums, leaving out their constants.
    virtual void multiply_stage(std::size_t stage, Stage part, const float* values,
                                float* arguments) = 0;
    virtual void multiply_atoms(std::span<const std::uint32_t> atoms, const float* values,
                                float* sums) = 0;

    /// Takes from each lane's estimate what the remainders of products have cost in the backward
    /// pass. The next forward pass has them at their worst, so that its gradients count them too.
    virtual void charge_remainders(float* /*estimates*/) {}

    /// Makes each proposal an objective of `check`, in doubles and with every rounding error.
    virtual void certify(std::span<const Proposal> proposals, Lagrangian& check) = 0;

    const RelaxedNetwork& network;
  };

  virtual ~RelaxedNetwork() = default;
  virtual std::unique_ptr<Products> products() const = 0;
  /// The same products on a GPU: fills in the stages and the kernels of a network that has its rows
  /// for values, coefficients, arguments and multipliers.
  virtual void wire(std::span<const std::uint32_t> atoms, DeviceNetwork& network) const = 0;
  /// An atom's sum with every input at its middle and every unit at zero.
  virtual float atom_centre(std::uint32_t atom) const = 0;

  std::size_t variables() const { return box.size() + units.size(); }

  std::span<const Interval> box;
  const RegionShape* shape = nullptr;  ///< Null unless it is narrower than the box.
  std::span<const Unit> units;
  std::span<const Twin> twins;  ///< In the order of their layers.
  std::vector<Stage> stages;
  std::vector<float> radii;    ///< Of the inputs.
  std::vector<float> centres;  ///< Of the units' arguments, as `atom_centre`.
  std::vector<UnitLines> lines;
  bool is_smooth = false;  ///< Some unit is no ReLU.
  double pass_work;        ///< The multiplications of one pass, for one lane.

 protected:
  RelaxedNetwork(std::span<const Interval> inputs, std::span<const Unit> all_units, double work);
};

/// The skeleton must outlive the result, and keep its units meanwhile.
std::unique_ptr<RelaxedNetwork> relax_skeleton(const Skeleton& skeleton);

}  // namespace provenn
