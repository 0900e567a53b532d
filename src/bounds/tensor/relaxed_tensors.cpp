#include <algorithm>
#include <array>
#include <cmath>

#include "bounds/tensor/methods.hpp"
#include "bounds/tensor/rows.hpp"

namespace provenn {
namespace {

class RelaxedTensors final : public RelaxedNetwork {
 public:
  explicit RelaxedTensors(const TensorBounds& bounds)
      : RelaxedNetwork(bounds.query().box, bounds.units(), bounds.graph().work()), bounds_(bounds) {
    for (std::size_t node = 1; node < bounds.graph().last(); ++node) {
      if (bounds[node].first_unit() == bounds[node].end_unit()) continue;
      stages.push_back({bounds[node].first_unit(), bounds[node].end_unit()});
      nodes_.push_back(node);
    }
    find_centres();
    ranges_.reset(box, variables() + bounds.query().atoms.size(), bounds.query().shape);
    shape = ranges_.narrower_shape();
    ranges_.open_block({});
    for (const Unit& unit : units) ranges_.add_unit(unit, nullptr);
  }

  std::unique_ptr<Products> products() const override;
  void wire(std::span<const std::uint32_t> atoms, DeviceNetwork& network) const override {
    wire_tensors(bounds_, atoms, network);
  }
  float atom_centre(std::uint32_t atom) const override { return atom_centres_[atom]; }

 private:
  class Sweeps;

  // Setting a unit to zero changes it by minus its output at the centre.
  void find_centres() {
    const TensorQuery& query = bounds_.query();
    ForwardSweep<double> sweep(bounds_);
    sweep.start(1);
    for (std::size_t j = 0; j < box.size(); ++j) {
      *sweep.pass()[0].touch_element(query.free[j]) =
          box[j].middle() - TensorBounds::centre_of(query, j);
    }
    for (const std::size_t node : nodes_) {
      const auto sites = bounds_.sites_in(node);
      sweep.advance_to(node);
      for (const TensorBounds::Site& site : sites) {
        double argument = site.argument.middle();
        sweep.add_argument(node, site.element, &argument);
        centres.push_back(static_cast<float>(argument));
      }
      sweep.advance_to(node + 1);
      for (const TensorBounds::Site& site : sites) {
        const double change = -site.output.middle();
        sweep.add_output(node, site.element, &change);
      }
    }
    for (std::size_t atom = 0; atom < query.atoms.size(); ++atom) {
      double sum = bounds_.atom_at_centre(atom).middle();
      sweep.add_atom(atom, &sum);
      atom_centres_.push_back(static_cast<float>(sum));
    }
  }

  const TensorBounds& bounds_;
  std::vector<std::size_t> nodes_;  // Of the stages.
  std::vector<float> atom_centres_;
  // The variables and their ranges, without any row. `Lagrangian` reads no more than that of a
  // skeleton when it is given each objective as one finished row.
  Skeleton ranges_;
};

class RelaxedTensors::Sweeps final : public Products {
 public:
  explicit Sweeps(const RelaxedTensors& tensors)
      : Products(tensors),
        tensors_(tensors),
        bounds_(tensors.bounds_),
        forward_(bounds_),
        backward_(bounds_),
        rigorous_(bounds_) {
    for (std::size_t node = 1; node < bounds_.graph().last(); ++node) {
      if (bounds_.has_product_remainders(node)) remainders_.push_back({node, {}});
    }
  }

  void transpose_atoms(std::span<const std::uint32_t> atoms, const float* weights,
                       float* coefficients, std::size_t used) override {
    backward_.start((used + 7) / 8 * 8, bounds_.graph().last());
    next_remainder_ = remainders_.size();
    charges_ = {};
    for (std::size_t k = 0; k < atoms.size(); ++k)
      backward_.add_atom(atoms[k], weights + k * lanes);
    collect_before(network.stages.size(), coefficients);
  }

  double transpose_stage(std::size_t stage, Stage part, const float* multipliers,
                         float* coefficients) override {
    for (std::size_t unit = part.first; unit < part.end; ++unit) {
      const float* mus = multipliers + unit * lanes;
      if (tensor::is_zero(mus, backward_.lanes())) continue;
      backward_.add_argument(tensors_.nodes_[stage], bounds_.sites()[unit].element, mus);
    }
    collect_before(stage, coefficients);
    return backward_.take_work();
  }

  void multiply_stage(std::size_t stage, Stage part, const float* values,
                      float* arguments) override {
    feed_before(stage, values);
    advance_to(tensors_.nodes_[stage]);
    for (std::size_t unit = part.first; unit < part.end; ++unit) {
      forward_.add_argument(tensors_.nodes_[stage], bounds_.sites()[unit].element,
                            arguments + unit * lanes);
    }
  }

  void multiply_atoms(std::span<const std::uint32_t> atoms, const float* values,
                      float* sums) override {
    feed_before(network.stages.size(), values);
    advance_to(bounds_.graph().last());
    for (std::size_t k = 0; k < atoms.size(); ++k) forward_.add_atom(atoms[k], sums + k * lanes);
  }

  void charge_remainders(float* estimates) override {
    for (std::size_t lane = 0; lane < lanes; ++lane) estimates[lane] += charges_[lane];
  }

  // One sweep multiplies out Σ π · atom + Σ μ · argument, and leaves the units' terms to `check`.
  void certify(std::span<const Proposal> proposals, Lagrangian& check) override {
    check.start(tensors_.ranges_, proposals.size());
    rigorous_.start((proposals.size() + 7) / 8 * 8, bounds_.graph().last());
    std::vector<Interval> at_centre(proposals.size());
    for (std::size_t unit = 0; unit < network.units.size(); ++unit) {
      const TensorBounds::Site& site = bounds_.sites()[unit];
      BackwardSweep<double>::Lanes mus{};
      for (std::size_t slot = 0; slot < proposals.size(); ++slot) {
        if (unit >= proposals[slot].multipliers.units) continue;
        mus[slot] = check.multiplier(unit, slot) = proposals[slot].multipliers[unit];
        at_centre[slot] = at_centre[slot] + Interval::ball(mus[slot], 0) * site.argument;
      }
      if (!tensor::is_zero(mus.data(), mus.size()))
        rigorous_.add_argument(site.node, site.element, mus.data());
    }
    for (std::size_t slot = 0; slot < proposals.size(); ++slot) {
      assert(proposals[slot].sign == 0);
      for (const auto& [atom, pi] : proposals[slot].atoms) {
        BackwardSweep<double>::Lanes factors{};
        factors[slot] = pi;
        rigorous_.add_atom(atom, factors.data());
        at_centre[slot] = at_centre[slot] + Interval::ball(pi, 0) * bounds_.atom_at_centre(atom);
      }
    }
    const Rows rows = multiply_out(bounds_, rigorous_, at_centre);
    for (std::size_t slot = 0; slot < proposals.size(); ++slot)
      check.add(slot, 1, rows.row(slot, tensors_.ranges_));
  }

 private:
  // The remainders of a product's results, with the signs that are worst for each lane.
  struct Remainders {
    std::size_t node;
    tensor::Batch<float> worst;
  };

  // These two move the sweeps as their namesakes do, and stop at each product on the way.
  void descend_to(std::size_t node) {
    for (; next_remainder_ > 0 && remainders_[next_remainder_ - 1].node > node; --next_remainder_) {
      Remainders& product = remainders_[next_remainder_ - 1];
      const std::vector<double>& sizes = bounds_[product.node].remainders;
      backward_.descend_to(product.node);
      product.worst.reset(bounds_.graph()[product.node].layout, backward_.lanes());
      const tensor::Batch<float>& coefficients = backward_.coefficients_at(product.node);
      tensor::with_lanes(backward_.lanes(), [&](auto count) {
        std::array<float, lanes> sums = charges_;
        coefficients.for_elements([&](std::size_t element, const float* lambdas) {
          const auto size = static_cast<float>(sizes[element]);
          float* worst = product.worst.touch_element(element);
          for (std::size_t lane = 0; lane < count; ++lane) {
            worst[lane] = std::copysign(size, -lambdas[lane]);
            sums[lane] += worst[lane] * lambdas[lane];
          }
        });
        charges_ = sums;
      });
    }
  }
  void advance_to(std::size_t node) {
    for (; next_remainder_ < remainders_.size() && remainders_[next_remainder_].node < node;
         ++next_remainder_) {
      const Remainders& product = remainders_[next_remainder_];
      forward_.advance_to(product.node + 1);
      forward_.pass()[product.node].add(product.worst);
    }
    forward_.advance_to(node);
  }

  // Writes out the coefficients of the stage before this one, or of the inputs.
  void collect_before(std::size_t stage, float* coefficients) {
    const auto keep = [&](std::size_t variable, const float* lambdas) {
      std::copy_n(lambdas, backward_.lanes(), coefficients + variable * lanes);
    };
    descend_to(stage == 0 ? 0 : tensors_.nodes_[stage - 1]);
    if (stage == 0) {
      backward_.for_inputs([&](std::size_t input, const float* lambdas, std::size_t /*lanes*/) {
        keep(bounds_.variable_of(input), lambdas);
      });
    } else {
      backward_.for_units(tensors_.nodes_[stage - 1],
                          [&](std::size_t unit, const float* lambdas, std::size_t /*lanes*/) {
                            keep(network.box.size() + unit, lambdas);
                          });
    }
  }

  // Reads in the values of the stage before this one, or of the inputs.
  void feed_before(std::size_t stage, const float* values) {
    if (stage == 0) {
      forward_.start(backward_.lanes());
      next_remainder_ = 0;
      for (std::size_t j = 0; j < network.box.size(); ++j) {
        std::copy_n(values + j * lanes, backward_.lanes(),
                    forward_.pass()[0].touch_element(bounds_.query().free[j]));
      }
      return;
    }
    const std::size_t node = tensors_.nodes_[stage - 1];
    const float* outputs = values + (network.box.size() + network.stages[stage - 1].first) * lanes;
    forward_.advance_to(node + 1);
    for (const TensorBounds::Site& site : bounds_.sites_in(node)) {
      forward_.add_output(node, site.element, outputs);
      outputs += lanes;
    }
  }

  const RelaxedTensors& tensors_;
  const TensorBounds& bounds_;
  ForwardSweep<float> forward_;
  BackwardSweep<float> backward_;
  BackwardSweep<double> rigorous_;
  std::vector<Remainders> remainders_;
  std::size_t next_remainder_ = 0;  // The sweep that is under way is just before this one.
  std::array<float, lanes> charges_{};
};

std::unique_ptr<RelaxedNetwork::Products> RelaxedTensors::products() const {
  return std::make_unique<Sweeps>(*this);
}

}  // namespace

std::unique_ptr<RelaxedNetwork> relax_tensors(const TensorBounds& bounds) {
  assert(bounds.is_bounded() && !bounds.query().free.empty());
  return std::make_unique<RelaxedTensors>(bounds);
}

}  // namespace provenn
