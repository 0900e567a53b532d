#include "attack/device_objective.hpp"

#include <cassert>
#include <numeric>

#include "device/wiring.hpp"

namespace provenn {

/// The kernels of a whole network, from the free inputs to the sums of all atoms and back.
struct DeviceGraph {
  std::unique_ptr<device::Queue> queue;  ///< It keeps the weights.
  std::size_t rows = 0;
  device::Wiring::Rows points;
  device::Wiring::Rows sums;
  device::Kernels forward;
  device::Kernels backward;
};

namespace {

class GraphUploader {
 public:
  GraphUploader(const TensorQuery& query, DeviceGraph& result, Context& context)
      : query_(query),
        graph_(query.graph),
        result_(result),
        context_(context),
        wiring_(*result.queue, result.rows),
        readers_(graph_.nodes().size()) {}

  void run() {
    for (const tensor::TensorNode& node : graph_.nodes()) add_tensor(node.layout.size());
    const std::size_t points = add_tensor(query_.free.size());
    const std::size_t sums = add_tensor(query_.sums.size());
    std::vector<std::uint32_t> atoms(query_.sums.size());
    std::iota(atoms.begin(), atoms.end(), 0);
    wiring_.connect(points, 0, query_.placing_of_free());
    wiring_.connect(graph_.last(), sums, query_.summing_of(atoms));

    std::vector<float> fixed;
    for (const Interval input : query_.inputs) fixed.push_back(static_cast<float>(input.middle()));
    for (const std::size_t input : query_.free) fixed[input] = 0;
    wiring_.forward(0, result_.forward, fixed);
    for (std::size_t node = 1; node <= graph_.last(); ++node) forward(node);
    std::vector<float> constants;
    constants.reserve(query_.sums.size());
    for (const TensorQuery::Sum& sum : query_.sums)
      constants.push_back(static_cast<float>(sum.constant));
    wiring_.forward(sums, result_.forward, constants);

    for (std::size_t node = graph_.last() + 1; node-- > 0;) backward(node);
    wiring_.backward(points, result_.backward);
    result_.points = wiring_[points];
    result_.sums = wiring_[sums];
    result_.queue->wait();
  }

 private:
  std::size_t add_tensor(std::size_t size) {
    const auto first = static_cast<device::Index>(result_.rows);
    const auto count = static_cast<device::Index>(size);
    result_.rows += 2 * size;
    return wiring_.add_tensor({count, first, first + count});
  }

  std::vector<float> offsets_of(const tensor::TensorNode& node) const {
    tensor::Batch<float> batch;
    batch.reset(node.layout, 1);
    node.linear->add_offset(batch);
    std::vector<float> offsets(batch.empty() ? 0 : node.layout.size());
    batch.for_elements([&](std::size_t element, const float* lane) { offsets[element] = *lane; });
    return offsets;
  }

  void forward(std::size_t node) {
    context_.check();
    const tensor::TensorNode& what = graph_[node];
    if (what.linear) {
      for (std::size_t k = 0; k < what.operands.size(); ++k)
        wiring_.connect(what.operands[k], node, what.linear->map_of(k));
      wiring_.forward(node, result_.forward, offsets_of(what));
      return;
    }
    const device::Evaluate evaluation{what.nonlinear->elementwise(), wiring_[node].size,
                                      wiring_[what.operands.front()].forward,
                                      wiring_[what.operands.back()].forward, wiring_[node].forward};
    result_.forward.emplace_back(evaluation);
    for (std::size_t side = 0; side < what.operands.size(); ++side) {
      auto& readers = readers_[what.operands[side]];
      readers.push_back({evaluation, side == 1, wiring_[node].backward,
                         wiring_[what.operands[side]].backward, !readers.empty()});
    }
  }

  void backward(std::size_t node) {
    context_.check();
    result_.backward.insert(result_.backward.end(), readers_[node].begin(), readers_[node].end());
    wiring_.backward(node, result_.backward, !readers_[node].empty());
  }

  const TensorQuery& query_;
  const tensor::TensorGraph& graph_;
  DeviceGraph& result_;
  Context& context_;
  device::Wiring wiring_;
  // For each node, what the nonlinear nodes that read it add to its gradient.
  std::vector<std::vector<device::Differentiate>> readers_;
};

}  // namespace

DeviceObjective::DeviceObjective(const Goal& goal, const TensorQuery& query, Context& context,
                                 std::size_t threads)
    : distance_(goal) {
  device::Gpu& gpu = device::Gpu::of(context);
  graph_ = query.on_device.get([&] {
    auto graph = std::make_shared<DeviceGraph>();
    graph->queue = gpu.open_queue();
    GraphUploader(query, *graph, context).run();
    return graph;
  });
  queue_ = gpu.borrow_queue();
  capacity_ = gpu.lanes_for(graph_->rows, query.graph.work(), threads);
}

void DeviceObjective::upload(std::span<const double> numbers, device::Index row) {
  floats_.assign(numbers.begin(), numbers.end());
  queue_->upload(&table_(row, 0), std::span<const float>(floats_));
}

void DeviceObjective::download(device::Index row, std::size_t rows, std::vector<double>& numbers) {
  floats_.resize(rows * table_.lanes);
  queue_->wait();
  queue_->download(std::span(floats_), &table_(row, 0));
  numbers.assign(floats_.begin(), floats_.end());
}

std::span<const double> DeviceObjective::evaluate(std::span<double> points, std::size_t lanes) {
  assert(open_ != nullptr && lanes % device::Table::lane_step == 0);
  table_ = queue_->table(graph_->rows, lanes);
  upload(points, graph_->points.forward);
  queue_->run(graph_->forward, table_);
  download(graph_->sums.forward, graph_->sums.size, sums_);
  return distance_.measure(*open_, sums_, lanes);
}

std::span<const double> DeviceObjective::differentiate(std::span<const std::uint64_t> targets) {
  upload(distance_.blame(targets), graph_->sums.backward);
  queue_->run(graph_->backward, table_);
  download(graph_->points.backward, graph_->points.size, slopes_);
  return slopes_;
}

}  // namespace provenn
