#include <algorithm>
#include <atomic>
#include <cmath>
#include <numeric>

#include "base/parameters.hpp"
#include "base/team.hpp"
#include "bounds/tensor/ellipsoid.hpp"
#include "bounds/tensor/methods.hpp"
#include "bounds/tensor/sweeps.hpp"

namespace provenn {
namespace {

// A zonotope of changes (DeepZ: Singh et al. 2018). Each change is
//
//     middle + Σ generator · ε + e,      with each ε in [-1, 1], and |e| at most its error.
//
// There is a generator for each free input, unit and remainder. Generators are the lanes of forward
// sweeps, which run on all threads, and the middle is the first lane of the first sweep. A
// generator starts at one position, and costs only its patches.
//
// The errors cover the rounding of all lanes, which is a share of |W| times their *size*: the sum
// of their magnitudes. Errors do pass through |W|, but they start as 1e-14 of the changes, so they
// stay harmless for some twenty layers. The bounds remain true after that, and only get loose.
class TensorZonotope {
 public:
  TensorZonotope(TensorBounds& bounds, std::span<const Reach> reach)
      : bounds_(bounds),
        graph_(bounds.graph()),
        reach_(reach),
        errors_(graph_),
        spare_(bounds.threads()) {
    errors_.start(2);
    // Each sweep has an index of all the inputs.
    const std::size_t count = bounds.query().free.size();
    const std::size_t bytes = (count / lanes + 1) * graph_[0].layout.size() * sizeof(std::uint32_t);
    if (!pays(0, count) || !fits(bytes)) return;
    sweeps_.emplace_back(bounds).start(lanes);
    for (const std::size_t input : bounds.query().free) {
      const double radius = std::max(bounds[0].changes[input].magnitude(), tensor::least_magnitude);
      add_generator(0, input, radius);
      errors_[0].touch_element(input)[size] = radius;
    }
  }

  bool is_alive() const { return !sweeps_.empty(); }

  std::size_t last_tightened() const { return last_tightened_; }

  void tighten(std::size_t node) {
    if (!is_alive()) return;
    const tensor::TensorNode& what = graph_[node];
    last_tightened_ = node;
    if (what.nonlinear) return measure(node, what.operands);
    if (what.product) return measure_product(node);
    carry_errors(node);
    if (node == graph_.last()) measure(node + 1, std::array{static_cast<std::uint32_t>(node)});
  }

  void pass_through(std::size_t node) {
    if (!is_alive()) return;
    const std::size_t first = bounds_[node].first_unit();
    std::vector<Band> bands(bounds_[node].end_unit() - first);
    const std::vector<double>& remainders = bounds_[node].remainders;
    const auto more = std::ranges::count_if(remainders, [](double each) { return each > 0; });
    if (!pays(node, generators_ + bands.size() + more)) return sweeps_.clear();
    for (std::size_t i = 0; i < bands.size(); ++i) bands[i] = band_of(first + i);
    graph_[node].product ? carry_errors(node) : carry_errors_through(node, bands);
    for_each_sweep(1, [&](ForwardSweep<double>& sweep, std::size_t /*member*/) {
      apply_bands(sweep, node, bands);
      sweep.pass().trim();
    });
    if (!is_alive()) return;
    for (std::size_t i = 0; i < bands.size(); ++i) {
      const std::size_t element = bounds_.sites()[first + i].element;
      const std::array<double, lanes> middle{bands[i].gap.middle()};
      sweeps_.front().add_output(node, element, middle.data());
      widen(node, element, bands[i].gap.radius());
    }
    for (std::size_t i = 0; i < remainders.size(); ++i) {
      if (remainders[i] > 0) widen(node, i, remainders[i]);
    }
  }

 private:
  static constexpr std::size_t lanes = 16;
  // Within a residual block, the input is still held beside the result.
  static constexpr std::size_t most_copies = 2;
  static constexpr std::size_t size = 0;  // The two lanes of `errors_`.
  static constexpr std::size_t loss = 1;

  // The change of a unit's output, less `slope` times that of its argument, lies in `gap`.
  struct Band {
    double slope = 0;
    Interval gap;
  };

  // Whether carrying so many generators on from a node is cheaper than a sweep from each later
  // neuron.
  bool pays(std::size_t node, std::size_t generators) const {
    double forwards = 0;
    double backwards = 0;
    for (std::size_t later = node + 1; later <= graph_.last(); ++later) {
      forwards += static_cast<double>(generators) * graph_.work(later);
      backwards += reach_[later].neurons * reach_[later].work;
    }
    const Parameters& parameters = bounds_.context().parameters();
    if (forwards <= parameters.tensor_attention_work && graph_.product_terms(node + 1) > 0)
      return true;
    return backwards > 0 && forwards <= parameters.tensor_forward_advantage * backwards;
  }

  // A gap that is smaller than the error is not worth a generator, and nor is one that no atom
  // reads.
  void widen(std::size_t node, std::size_t element, double radius) {
    double* error = errors_[node].touch_element(element);
    const std::vector<bool>& matters = bounds_[node].matters;
    const bool is_worth_one = radius > std::max(error[loss], tensor::least_magnitude) &&
                              (matters.empty() || matters[element / graph_[node].layout.channels]);
    if (is_worth_one) add_generator(node, element, radius);
    double& total = error[is_worth_one ? size : loss];
    total = (total + radius) * (1 + 4 * unit_roundoff) + tensor::least_magnitude;
  }

  bool fits(std::size_t bytes) const {
    return static_cast<double>(bytes) <= bounds_.context().parameters().tensor_zonotope_bytes;
  }

  void add_generator(std::size_t node, std::size_t element, double radius) {
    if (generators_ % lanes == 0) sweeps_.emplace_back(bounds_).start(lanes, node + 1);
    sweeps_.back().pass()[node].touch_element(element)[generators_++ % lanes] = radius;
    bounds_.context().count("tensor_generators");
  }

  // The zonotope ends if the job leaves its sweeps more memory than so many `copies` of it may
  // take, and on the way if they pass the most.
  void for_each_sweep(std::size_t copies, const auto& job) {
    std::atomic<bool> was_cut_short = false;
    std::atomic<std::size_t> bytes = 0;
    for (ForwardSweep<double>& sweep : sweeps_) bytes += sweep.pass().bytes();
    for_each_index(spare_.size(), sweeps_.size(), [&](std::size_t index, std::size_t member) {
      if (!fits(bytes / most_copies)) was_cut_short = true;
      if (was_cut_short) return;
      bytes -= sweeps_[index].pass().bytes();
      std::swap(sweeps_[index].pass().spare, spare_[member]);
      job(sweeps_[index], member);
      std::swap(sweeps_[index].pass().spare, spare_[member]);
      bytes += sweeps_[index].pass().bytes();
    });
    if (was_cut_short || !fits(bytes / copies)) sweeps_.clear();
  }

  void carry_errors(std::size_t node) {
    errors_.apply_magnitudes(node, *bounds_.linear(node));
    errors_.release_operands(node);
    const double rounding = bounds_.linear(node)->rounding();
    if (rounding == 0) return;
    const double growth = 1 + 4 * rounding + 4 * unit_roundoff;
    errors_[node].for_elements([&](std::size_t /*element*/, double* error) {
      if (error[size] == 0 && error[loss] == 0) return;
      error[loss] = (error[loss] + rounding * error[size]) * growth + tensor::least_magnitude;
      error[size] = error[size] * growth + tensor::least_magnitude;
    });
  }

  // Adds a sweep's share to the radii of each element of one node, or of two and their difference.
  static void add_radii(tensor::Pass<double>& pass, std::span<const std::uint32_t> nodes,
                        std::size_t first_lane, std::span<std::array<double, 3>> radii) {
    constexpr std::array<double, lanes> zeros{};
    for (std::size_t side = 0; side < nodes.size(); ++side) {
      const tensor::Batch<double>& other = pass[nodes[nodes.size() - 1 - side]];
      pass[nodes[side]].for_elements([&](std::size_t element, const double* own) {
        radii[element][side] += distance(own, zeros.data(), first_lane);
        if (nodes.size() == 1) return;
        const double* rival = other.find_element(element);
        if (side == 0 || rival == nullptr) {
          radii[element][2] += distance(own, rival == nullptr ? zeros.data() : rival, first_lane);
        }
      });
    }
  }
  static double distance(const double* a, const double* b, std::size_t first_lane) {
    std::array<double, lanes> terms;
    for (std::size_t lane = 0; lane < lanes; ++lane) terms[lane] = std::abs(a[lane] - b[lane]);
    if (first_lane > 0) terms[0] = 0;
    return std::reduce(terms.begin(), terms.end());
  }

  // Brings the sweeps up to a node, and narrows the changes of `operands` to the zonotope's.
  void measure(std::size_t node, std::span<const std::uint32_t> operands) {
    const std::size_t count = graph_[operands[0]].layout.size();
    std::vector radii(spare_.size(), std::vector<std::array<double, 3>>(count));
    for_each_sweep(most_copies, [&](ForwardSweep<double>& sweep, std::size_t member) {
      sweep.advance_to(node);
      add_radii(sweep.pass(), operands, &sweep == sweeps_.data() ? 1 : 0, radii[member]);
    });
    if (!is_alive()) return;
    const double growth = 1 + rounding_share(generators_ + radii.size() + 4);
    const auto neuron = operands.size() == 2 ? graph_[node].nonlinear->neuron() : std::nullopt;
    assert(!neuron || neuron->right_sign == -1);
    for (std::size_t i = 0; i < count; ++i) {
      std::array<double, 3> radius{};
      for (const auto& part : radii) tensor::add_multiple(radius.data(), growth, part[i].data(), 3);
      std::array<Interval, 2> rest{};  // All but the generators.
      for (std::size_t side = 0; side < operands.size(); ++side) {
        if (errors_[operands[side]].find_element(i) != nullptr) {
          const double* stored = sweeps_.front().pass()[operands[side]].find_element(i);
          const double middle = stored == nullptr ? 0 : stored[0];
          double* error = errors_[operands[side]].touch_element(i);
          error[size] = (radius[side] + std::abs(middle)) * growth;
          if (error[size] > 0) error[size] += tensor::least_magnitude;
          rest[side] = Interval::ball(middle, error[loss]);
        }
        Interval& change = bounds_[operands[side]].changes[i];
        change = intersect(change, rest[side] + Interval::ball(0, radius[side]));
      }
      if (neuron)
        bounds_.narrow_argument(node, i, rest[0] - rest[1] + Interval::ball(0, radius[2]));
    }
  }

  // The remainder of a result is the dot product of two rows of changes. Intervals let each of its
  // terms be as large as it can be, but all draw on the same generators, and cannot be so at once.
  void measure_product(std::size_t node) {
    const tensor::TensorNode& what = graph_[node];
    std::array<std::vector<Ellipsoid>, 2> rows;
    for (std::size_t side = 0; side < 2; ++side) {
      measure(node, std::span(what.operands).subspan(side, 1));
      if (is_alive()) rows[side] = enclose_rows(what.operands[side]);
      if (!is_alive()) return;
    }
    const std::size_t depth = what.product->depth;
    const std::vector<Interval>& left = bounds_[what.operands[0]].changes;
    const std::vector<Interval>& right = bounds_[what.operands[1]].changes;
    for_each_index(spare_.size(), rows[0].size(), [&](std::size_t i, std::size_t /*member*/) {
      for (std::size_t j = 0; j < rows[1].size(); ++j) {
        bounds_.context().check();
        double by_intervals = 0;
        for (std::size_t k = 0; k < depth; ++k)
          by_intervals += left[i * depth + k].magnitude() * right[j * depth + k].magnitude();
        const double found = greatest_product(rows[0][i], rows[1][j], by_intervals);
        double& known = bounds_[node].second_order[i * rows[1].size() + j];
        if (found < by_intervals) known = std::min(known, found);
      }
    });
  }

  // An ellipsoid for each position of a node that the sweeps hold. The middle counts as a
  // generator.
  std::vector<Ellipsoid> enclose_rows(std::size_t node) {
    const tensor::Layout layout = graph_[node].layout;
    bounds_.context().check_room(spare_.size() * layout.size() * (layout.channels + 8) *
                                 sizeof(double));
    std::vector parts(spare_.size(), std::vector(layout.positions, Ellipsoid(layout.channels)));
    for_each_sweep(most_copies, [&](ForwardSweep<double>& sweep, std::size_t member) {
      const tensor::Batch<double>& batch = sweep.pass()[node];
      for (const std::uint32_t position : batch.positions())
        parts[member][position].add(batch.find(position), lanes);
    });
    std::vector<Ellipsoid>& rows = parts.front();
    for (const auto& part : std::span(parts).subspan(1)) {
      for (std::size_t position = 0; position < rows.size(); ++position)
        rows[position].add(part[position]);
    }
    errors_[node].for_elements([&](std::size_t element, const double* error) {
      rows[element / layout.channels].add_axis(element % layout.channels, error[loss]);
    });
    return std::move(rows);
  }

  Band band_of(std::size_t unit) const {
    const TensorBounds::Site& site = bounds_.sites()[unit];
    const Function* function = bounds_.units()[unit].function;
    const Interval range = bounds_.units()[unit].bounds;
    const double slope = function == nullptr
                             ? std::min(site.lines.upper.slope, 1.0)
                             : (site.lines.lower.slope + site.lines.upper.slope) / 2;
    const Interval factor = Interval::point(slope);
    const auto at = [&](double z) {
      return Interval::point(std::max(z, 0.0)) - factor * Interval::point(z);
    };
    const Interval gap = function == nullptr
                             ? hull(Interval{}, hull(at(range.lower), at(range.upper)))
                             : Interval{least_difference(*function, 1, slope, range),
                                        -least_difference(*function, -1, -slope, range)};
    return {slope, gap - (site.output - factor * site.argument)};
  }

  // A lane of the result is a sum of at most four products of those of the operands.
  void carry_errors_through(std::size_t node, std::span<const Band> bands) {
    const tensor::TensorNode& what = graph_[node];
    const TensorBounds::OfNode& own = bounds_[node];
    const tensor::Neuron neuron = what.nonlinear->neuron().value_or(tensor::Neuron{});
    constexpr double rounding = tensor::share_lost_in(5);
    std::size_t unit = own.first_unit();
    for (std::size_t i = 0; i < own.changes.size(); ++i) {
      const bool has_unit = unit < own.end_unit() && bounds_.sites()[unit].element == i;
      if (own.changes[i] == Interval{}) continue;
      const Band band = has_unit ? bands[unit++ - own.first_unit()] : Band{};
      std::array<double, 2> sum{std::abs(band.gap.middle()), 0};
      for (std::size_t side = 0; side < what.operands.size(); ++side) {
        const double* error = errors_[what.operands[side]].find_element(i);
        const double direct = own.slopes[i][side];
        const double by_unit = neuron.sign * band.slope * (side == 0 ? 1 : neuron.right_sign);
        if (error == nullptr || (direct == 0 && by_unit == 0)) continue;
        sum[size] += (std::abs(direct) + std::abs(by_unit)) * error[size];
        sum[loss] += std::abs(direct + by_unit) * error[loss];
      }
      double* error = errors_[node].touch_element(i);
      error[size] = sum[size] * (1 + 4 * rounding) + tensor::least_magnitude;
      error[loss] =
          (sum[loss] + rounding * sum[size]) * (1 + 4 * rounding) + tensor::least_magnitude;
    }
    errors_.release_operands(node);
  }

  void apply_bands(ForwardSweep<double>& sweep, std::size_t node,
                   std::span<const Band> bands) const {
    const auto sites = bounds_.sites_in(node);
    std::vector<std::array<double, lanes>> outputs(bands.size());
    for (std::size_t i = 0; i < bands.size(); ++i)
      sweep.add_argument(node, sites[i].element, outputs[i].data());
    sweep.advance_to(node + 1);
    for (std::size_t i = 0; i < bands.size(); ++i) {
      if (tensor::is_zero(outputs[i].data(), lanes)) continue;
      for (double& change : outputs[i]) change *= bands[i].slope;
      sweep.add_output(node, sites[i].element, outputs[i].data());
    }
  }

  TensorBounds& bounds_;
  const tensor::TensorGraph& graph_;
  std::span<const Reach> reach_;
  tensor::Pass<double> errors_;
  std::vector<ForwardSweep<double>> sweeps_;
  std::vector<tensor::SpareBatches<double>> spare_;  // Of each thread.
  std::size_t last_tightened_ = 0;
  std::size_t generators_ = 1;  // The middle counts as one.
};

}  // namespace

std::size_t tighten_forwards(TensorBounds& bounds, std::span<const Reach> reach) {
  TensorZonotope zonotope(bounds, reach);
  if (!zonotope.is_alive()) return 0;
  bounds.propagate({.tighten = [&](std::size_t node) { zonotope.tighten(node); },
                    .after_linearising = [&](std::size_t node) { zonotope.pass_through(node); }});
  return zonotope.last_tightened();
}

}  // namespace provenn
