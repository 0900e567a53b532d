#include "formats/network_cache.hpp"

#include <algorithm>
#include <chrono>

#include "exact/floating_point.hpp"
#include "formats/file.hpp"
#include "tensor/tensor_graph.hpp"

namespace provenn {

std::shared_ptr<const NetworkFile> NetworkCache::read(const InputSizes& sizes, Context& context) {
  const DefaultFloatingPoint floating_point;
  std::unique_lock lock(mutex_, std::defer_lock);
  // Not `try_lock_for`, whose system call GCC 12's ThreadSanitizer does not know.
  while (!lock.try_lock_until(std::chrono::system_clock::now() + std::chrono::milliseconds(10))) {
    context.check();
  }

  const std::string& axes = context.options().axes;
  auto reading = std::ranges::find_if(readings_, [&](const Reading& earlier) {
    if (earlier.axes != axes) return false;
    if (earlier.network->has_open_axes || earlier.network->has_optional_ports)
      return earlier.sizes == sizes;
    if (sizes.outputs > earlier.network->outputs.size()) return false;
    return earlier.sizes.shapes == sizes.shapes ||
           std::ranges::equal(earlier.network->inputs, sizes.shapes, {}, &TensorInfo::shape);
  });
  if (reading == readings_.end()) {
    const std::size_t other_warnings = context.warnings().size();
    const NetworkOptions options{
        .nnet_scaling = nnet_scaling_, .sizes = sizes, .whole_products = true};
    auto network = std::make_shared<const NetworkFile>(
        parse_network(bytes_ ? *bytes_ : read_file(path_, context), path_, options, context));
    std::vector<std::string> warnings = context.warnings();
    warnings.erase(warnings.begin(), warnings.begin() + other_warnings);
    reading = readings_.insert(reading, {sizes, axes, std::move(network), std::move(warnings)});
  }
  for (const std::string& warning : reading->warnings) context.warn(warning);
  return reading->network;
}

std::shared_ptr<const tensor::TensorGraph> NetworkCache::tensors_of(
    const std::shared_ptr<const Graph>& graph, Context& context) {
  const std::lock_guard lock(tensors_mutex_);
  if (graph != graph_of_tensors_) {
    Values wanted = graph->outputs;
    std::ranges::sort(wanted);
    wanted.erase(std::unique(wanted.begin(), wanted.end()), wanted.end());
    tensors_ = std::make_shared<const tensor::TensorGraph>(*graph, wanted, context,
                                                           tensor::TensorGraph::Use::for_changes);
    graph_of_tensors_ = graph;
  }
  return tensors_;
}

}  // namespace provenn
