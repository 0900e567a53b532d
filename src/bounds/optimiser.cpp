#include "bounds/optimiser.hpp"

#include <algorithm>
#include <cassert>

namespace provenn {

Optimiser::Optimiser(SharedAscent& shared)
    : shared_(shared),
      gpu_(device::Gpu::of(shared.context)),
      products_(shared.network.products()),
      on_processor_(*products_, shared.atoms) {}

Ascent& Optimiser::choose(double coming) {
  const RelaxedNetwork& network = shared_.network;
  // The kernels of a GPU know only boxes.
  // A GPU has no kernels for twins.
  if (shared_.units == 0 || network.box.empty() || !network.twins.empty() ||
      network.shape != nullptr || !gpu_.takes(network.pass_work, coming))
    return on_processor_;
  if (on_device_) return *on_device_;
  try {
    auto uploaded = shared_.on_device.get(
        [&] { return upload_network(network, shared_.atoms, shared_.units, gpu_); });
    on_device_ = device_ascent(network, std::move(uploaded), gpu_, shared_.threads);
    return *on_device_;
  } catch (const device::Failure& failure) {
    gpu_.give_up(failure);
    return on_processor_;
  }
}

std::size_t Optimiser::capacity() { return choose(0).capacity(); }

double Optimiser::run(std::span<const Ascent::Lane> lanes, const Ascent::Schedule& schedule,
                      const Reader& read) {
  double work = 0;
  for (std::size_t first = 0; first < lanes.size();) {
    Ascent& ascent = choose(shared_.network.pass_work *
                            static_cast<double>(RelaxedNetwork::lanes * schedule.steps));
    const std::size_t count = std::min(ascent.capacity(), lanes.size() - first);
    try {
      const double more = ascent.run(lanes.subspan(first, count), schedule, shared_.context);
      // A run that is not full has found too few nodes to keep the other threads busy.
      const std::size_t busy = lanes.size() < RelaxedNetwork::lanes ? 1 : shared_.threads;
      if (&ascent == &on_processor_) gpu_.note(more / static_cast<double>(busy));
      work += more;
    } catch (const device::Failure& failure) {
      gpu_.give_up(failure);
      continue;
    }
    read(ascent, first, count);
    first += count;
  }
  return work;
}

// Any μ gives a true bound, and so does any π that is positive on an atom that the lane assumes.
// Nothing else comes from the ascent, which is why a faulty one cannot cause a wrong verdict.
const Lagrangian& Optimiser::certify(const Ascent& ascent, std::span<const Ascent::Lane> lanes,
                                     std::span<const std::size_t> chosen) {
  assert(chosen.size() <= RelaxedNetwork::lanes);
  std::vector<RelaxedNetwork::Proposal> proposals;
  for (const std::size_t lane : chosen) {
    proposals.push_back({ascent.multipliers(lane), lanes[lane].unit, lanes[lane].sign});
    for (std::size_t k = 0; k < shared_.atoms.size(); ++k) {
      const float pi = ascent.pi(lane, k);
      if (pi > 0 && lanes[lane].pis[k] >= 0)
        proposals.back().atoms.emplace_back(shared_.atoms[k], pi);
    }
  }
  products_->certify(proposals, check_);
  return check_;
}

}  // namespace provenn
