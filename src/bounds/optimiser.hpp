#pragma once

#include <cstddef>
#include <cstdint>
#include <functional>
#include <memory>
#include <span>

#include "bounds/alpha_beta_crown.hpp"
#include "bounds/device_ascent.hpp"
#include "bounds/lagrangian.hpp"
#include "device/gpu.hpp"

namespace provenn {

/// What the optimisers of several threads have in common. All that it refers to must outlive them.
struct SharedAscent {
  const RelaxedNetwork& network;
  std::span<const std::uint32_t> atoms;  ///< Those that any lane may assume.
  std::size_t units;                     ///< Only the first so many take part.
  std::size_t threads;
  Context& context;
  device::Shared<DeviceNetwork> on_device{};
};

/// One thread's optimisation of slopes and multipliers. It runs on a GPU from when that pays, and
/// on the processor before, or if the GPU fails.
class Optimiser {
 public:
  /// Gets each run's results. Its lanes are those from `first` on.
  using Reader = std::function<void(Ascent& ascent, std::size_t first, std::size_t count)>;

  explicit Optimiser(SharedAscent& shared);

  /// How many lanes the next run would best have.
  std::size_t capacity();
  /// Optimises any number of lanes, in as many runs as they need, and returns the work.
  double run(std::span<const Ascent::Lane> lanes, const Ascent::Schedule& schedule,
             const Reader& read);
  /// Makes some lanes of a run the objectives of the check, in that order, on the processor and
  /// with every rounding error. There may be `RelaxedNetwork::lanes` of them.
  const Lagrangian& certify(const Ascent& ascent, std::span<const Ascent::Lane> lanes,
                            std::span<const std::size_t> chosen);

 private:
  Ascent& choose(double coming);

  SharedAscent& shared_;
  device::Gpu& gpu_;
  std::unique_ptr<RelaxedNetwork::Products> products_;
  AlphaBetaCrown on_processor_;
  std::unique_ptr<Ascent> on_device_;
  Lagrangian check_;
};

}  // namespace provenn
