// What a GPU computes, against the processor. Each test runs on a simulated device, and on CUDA if
// the machine has a GPU.
#include <gtest/gtest.h>

#include <algorithm>
#include <cmath>
#include <numeric>
#include <random>

#include "attack/device_objective.hpp"
#include "attack/tensor_objective.hpp"
#include "bounds/optimiser.hpp"
#include "bounds/tensor/methods.hpp"
#include "device/operators.hpp"
#include "device/wiring.hpp"
#include "each_device.hpp"
#include "image_setting.hpp"
#include "model/special_functions.hpp"

namespace provenn {
namespace {

constexpr std::uint64_t networks = 100;

// Tensors side by side in a table, each with rows for its values and for its coefficients.
class Bench {
 public:
  Bench(device::Gpu& gpu, std::size_t lanes) : queue_(gpu.open_queue()), lanes_(lanes) {}

  device::Wiring& wiring() { return wiring_; }
  std::size_t add(std::size_t size) {
    const auto first = static_cast<device::Index>(rows_);
    const auto count = static_cast<device::Index>(size);
    rows_ += 2 * size;
    while (numbers_.size() < rows_ * lanes_) {
      const float magnitude = std::uniform_real_distribution(0.1F, 2.0F)(random_);
      numbers_.push_back(random_() % 2 == 0 ? magnitude : -magnitude);
    }
    return wiring_.add_tensor({count, first, first + count});
  }
  float* at(device::Index row) { return &numbers_[row * lanes_]; }

  void run(const device::Kernels& kernels) {
    const device::Table table = queue_->table(rows_, lanes_);
    queue_->upload(table.numbers, std::span<const float>(numbers_));
    queue_->run(kernels, table);
    queue_->download(std::span(numbers_), table.numbers);
  }

  void read(device::Index first, tensor::Batch<float>& batch) {
    for (device::Index i = 0; i < batch.layout().size(); ++i)
      std::copy_n(at(first + i), lanes_, batch.touch_element(i));
  }
  void expect_equal(device::Index first, tensor::Batch<float>& batch) {
    for (device::Index i = 0; i < batch.layout().size(); ++i) {
      for (std::size_t lane = 0; lane < lanes_; ++lane) {
        const float expected = batch.touch_element(i)[lane];
        ASSERT_NEAR(at(first + i)[lane], expected, 1e-4 * (1 + std::abs(expected))) << i;
      }
    }
  }

 private:
  std::unique_ptr<device::Queue> queue_;
  std::size_t rows_ = 0;
  device::Wiring wiring_{*queue_, rows_};
  std::size_t lanes_;
  std::vector<float> numbers_;
  std::mt19937_64 random_{1};
};

// The results' rows hold random numbers beforehand, so one that is not written shows.
void compare_linear(const tensor::LinearOperator& linear, std::span<const tensor::Layout> layouts,
                    device::Gpu& gpu) {
  constexpr std::size_t lanes = 32;
  Bench bench(gpu, lanes);
  std::vector<tensor::Batch<float>> values(layouts.size());
  std::vector<tensor::Batch<float>> coefficients(layouts.size());
  std::vector<const tensor::Batch<float>*> sources;
  std::vector<tensor::Target<float>> targets;
  for (std::size_t k = 0; k < layouts.size(); ++k) {
    values[k].reset(layouts[k], lanes);
    coefficients[k].reset(layouts[k], lanes);
    bench.read(bench.wiring()[bench.add(layouts[k].size())].forward, values[k]);
    sources.push_back(&values[k]);
    targets.push_back({&coefficients[k]});
  }
  const std::size_t result = bench.add(linear.result_layout().size());
  device::Kernels kernels;
  for (std::size_t k = 0; k < layouts.size(); ++k) {
    bench.wiring().connect(k, result, linear.map_of(k));
    bench.wiring().backward(k, kernels);
  }
  bench.wiring().forward(result, kernels);
  bench.run(kernels);

  tensor::Batch<float> y;
  y.reset(linear.result_layout(), lanes);
  linear.apply(sources, y);
  bench.expect_equal(bench.wiring()[result].forward, y);
  bench.read(bench.wiring()[result].backward, y);
  linear.transpose(y, targets);
  for (std::size_t k = 0; k < layouts.size(); ++k)
    bench.expect_equal(bench.wiring()[k].backward, coefficients[k]);
}

TEST_P(OnEachDevice, LinearOperatorsAndTheirTransposesAreTheProcessors) {
  Context context(options());
  device::Gpu& gpu = open(context);
  for (std::uint64_t seed = 0; seed < networks; ++seed) {
    const ImageSetting setting(seed, true);
    const tensor::TensorGraph& graph = setting.query->graph;
    for (std::size_t node = 1; node <= graph.last(); ++node) {
      SCOPED_TRACE(testing::Message() << "seed " << seed << ", node " << node);
      if (!graph[node].linear) continue;
      std::vector<tensor::Layout> layouts;
      for (const std::size_t operand : graph[node].operands)
        layouts.push_back(graph[operand].layout);
      compare_linear(*graph[node].linear, layouts, gpu);
    }
  }
}

// The random networks have too few channels to fill a thread's tile, or to go to cuBLAS.
TEST_P(OnEachDevice, WideConvolutionsAreTheProcessors) {
  Context context(options());
  device::Gpu& gpu = open(context);
  std::mt19937_64 random(1);
  const auto pick = [&](int low, int high) {
    return std::uniform_int_distribution(low, high)(random);
  };
  const auto numbers = [&](std::size_t count) {
    std::vector<double> drawn(count);
    for (double& number : drawn) number = std::normal_distribution(0.0, 0.1)(random);
    return Coefficients(drawn);
  };
  for (int round = 0; round < 40; ++round) {
    SCOPED_TRACE(round);
    Graph graph;
    RandomImages::Image image{2 * pick(1, 100) - pick(0, 1), pick(1, 4), pick(1, 4)};
    image.values = graph.add_inputs(image.channels * image.area());
    RandomImages(graph, pick, numbers).convolve(image, 2 * pick(1, 100) - pick(0, 1), false);
    const tensor::LinearOperator& linear = *graph.layers().front().linear;
    compare_linear(linear, std::array{linear.operand_layout()}, gpu);
  }
}

TEST_P(OnEachDevice, NonlinearOperatorsAndTheirGradientsAreTheProcessors) {
  using namespace functions;
  Context context(options());
  std::vector<tensor::NonlinearPointer> operators{tensor::maximum(), tensor::minimum(),
                                                  tensor::product(), tensor::quotient(),
                                                  tensor::activation(nullptr)};
  for (const Function* function :
       {&functions::cos, &functions::exp, &functions::log, &reciprocal, &sigmoid, &functions::sin,
        &functions::sqrt, &functions::square, &functions::tanh})
    operators.push_back(tensor::activation(function));
  constexpr std::size_t lanes = 64;
  for (const tensor::NonlinearPointer& nonlinear : operators) {
    SCOPED_TRACE(&nonlinear - operators.data());
    Bench bench(open(context), lanes);
    const auto x = bench.wiring()[bench.add(1)];
    const auto y = bench.wiring()[bench.add(1)];
    const auto z = bench.wiring()[bench.add(1)];
    const device::Evaluate evaluation{nonlinear->elementwise(), 1, x.forward, y.forward, z.forward};
    bench.run({evaluation, device::Differentiate{evaluation, false, z.backward, x.backward, false},
               device::Differentiate{evaluation, true, z.backward, y.backward, false}});

    std::array<std::array<float, lanes>, 3> expected{};
    nonlinear->evaluate(bench.at(x.forward), bench.at(y.forward), expected[0]);
    nonlinear->differentiate(bench.at(x.forward), bench.at(y.forward),
                             {bench.at(z.backward), lanes}, expected[1].data(), expected[2].data());
    for (std::size_t k = 0; k < 3; ++k) {
      for (std::size_t lane = 0; lane < lanes; ++lane) {
        const float found = bench.at(std::array{z.forward, x.backward, y.backward}[k])[lane];
        if (std::isnan(expected[0][lane])) {
          EXPECT_TRUE(std::isnan(bench.at(z.forward)[lane]));
        } else {
          EXPECT_NEAR(found, expected[k][lane], 1e-5 * (1 + std::abs(found)));
        }
      }
    }
  }
}

// The share of the numbers that agree. At a kink, rounding may pick either slope.
double agreement(std::span<const double> found, std::span<const double> expected) {
  EXPECT_EQ(found.size(), expected.size());
  double equal = 0;
  for (std::size_t i = 0; i < found.size(); ++i)
    equal += std::abs(found[i] - expected[i]) <= 1e-3 * (1 + std::abs(expected[i])) ? 1 : 0;
  return equal / static_cast<double>(found.size());
}

TEST_P(OnEachDevice, AttacksSeeTheProcessorsDistancesAndGradients) {
  constexpr std::size_t lanes = 32;
  for (std::uint64_t seed = 0; seed < networks; ++seed) {
    SCOPED_TRACE(seed);
    Context context(options());
    open(context);
    ImageSetting setting(
        seed, true,
        seed % 4 == 1 ? RandomProblem::Attention::by_elements : RandomProblem::Attention::none);
    TensorObjective on_processor(*setting.goal, *setting.query, context);
    DeviceObjective on_device(*setting.goal, *setting.query, context, 1);
    on_processor.aim(setting.open, setting.all_atoms);
    on_device.aim(setting.open);
    std::mt19937_64 random(seed);
    std::vector<double> points(setting.free.size() * lanes);
    const std::vector<std::uint64_t> targets(lanes);
    for (int round = 0; round < 2; ++round) {
      for (double& point : points) point = std::uniform_real_distribution(-1.0, 1.0)(random);
      EXPECT_EQ(agreement(on_device.evaluate(points, lanes), on_processor.evaluate(points, lanes)),
                1);
      EXPECT_GT(agreement(on_device.differentiate(targets), on_processor.differentiate(targets)),
                0.9);
    }
  }
}

// Subproblems with random slopes, atoms and splits.
class RandomLanes {
 public:
  RandomLanes(const RelaxedNetwork& network, std::size_t atoms, std::size_t count,
              std::uint64_t seed, bool has_objectives)
      : owned_(count) {
    std::mt19937_64 random(seed);
    for (Owned& own : owned_) {
      for (const Unit& unit : network.units) {
        own.alphas.push_back(random() % 256);
        own.bounds.push_back(unit.bounds);
        if (random() % network.units.size() > 1 || !range_within(unit, unit.bounds).can_split())
          continue;
        Interval& half = own.bounds.back();
        (random() % 2 == 0 ? half.lower : half.upper) =
            unit.function == nullptr ? 0 : half.middle();
        own.splits.push_back(
            {{static_cast<std::uint32_t>(own.bounds.size() - 1), static_cast<float>(half.lower),
              static_cast<float>(half.upper), 0.01F},
             half,
             lines_of(unit.function, half)});
      }
      own.pis.assign(atoms, random() % 2 == 0 ? -1 : 1 / static_cast<float>(atoms));
      own.pis[random() % atoms] = own.pis[0] < 0 ? 1 : own.pis[0];
      Ascent::Lane& lane = lanes.emplace_back(Ascent::Lane{own.alphas, own.pis, own.splits});
      if (random() % 4 == 0) lane.alphas = {};
      if (has_objectives) {
        lane.unit = random() % network.units.size();
        lane.sign = random() % 2 == 0 ? 1 : -1;
      }
      if (own.splits.empty() || random() % 2 == 0) continue;
      lane.trial = &own.splits.back();
      lane.splits = lane.splits.first(own.splits.size() - 1);
    }
  }
  const Box& bounds(std::size_t lane) const { return owned_[lane].bounds; }

  std::vector<Ascent::Lane> lanes;

 private:
  struct Owned {
    std::vector<std::uint8_t> alphas;
    std::vector<float> pis;
    std::vector<Split> splits;
    Box bounds;
  };
  std::vector<Owned> owned_;
};

// For each lane its estimate, its certified bound, its last β and the cost of all its units.
std::vector<double> optimise(const RelaxedNetwork& network, std::span<const std::uint32_t> atoms,
                             const RandomLanes& drawn, Ascent::Wanted wanted, Context& context) {
  SharedAscent shared{network, atoms, network.units.size(), 1, context};
  Optimiser optimiser(shared);
  std::vector<double> found;
  const auto read = [&](Ascent& ascent, std::size_t first, std::size_t count) {
    const auto lanes = std::span(drawn.lanes).subspan(first, count);
    for (std::size_t lane = 0; lane < count; ++lane) {
      found.push_back(ascent.estimate(lane));
      if (lanes[lane].trial != nullptr)
        found.push_back(ascent.beta(lane, lanes[lane].splits.size()));
      if (wanted == Ascent::Wanted::estimates) continue;
      const Box& bounds = drawn.bounds(first + lane);
      found.push_back(optimiser.certify(ascent, lanes, {&lane, 1}).bound(0, network.box, bounds));
      std::vector<SplitCandidate> candidates;
      found.push_back(ascent.choose_candidates(lane, bounds, 3, candidates));
      found.push_back(candidates.empty() ? 0 : candidates.front().coefficient);
    }
  };
  optimiser.run(drawn.lanes, {.steps = 4, .rate = 0.2F, .wanted = wanted}, read);
  return found;
}

// On a plateau, rounding decides which β is the best, and Adam follows the sign of a gradient that
// is all rounding. That is why a few of the numbers differ.
TEST_P(OnEachDevice, AscentsFindTheProcessorsBoundsAndSplits) {
  Parameters parameters;
  parameters.gpu_rough_products = 0;
  parameters.gpu_lanes = 64;
  std::vector<double> agreements;
  for (std::uint64_t seed = 0; seed < networks; ++seed) {
    ImageSetting setting(
        seed, true,
        seed % 4 == 1 ? RandomProblem::Attention::by_elements : RandomProblem::Attention::none);
    TensorBounds bounds(*setting.query, setting.centre(), setting.context, 1);
    mark_what_matters(bounds, setting.all_atoms);
    tighten_backwards(bounds);
    const std::optional<Skeleton> skeleton = make_skeleton(bounds, setting.all_atoms);
    if (!skeleton || bounds.units().empty()) continue;
    for (const auto& network : {relax_tensors(bounds), relax_skeleton(*skeleton)}) {
      const bool is_skeleton = network->units.data() == skeleton->units().data();
      Context with(options(), parameters);
      Context without({.device = "cpu"});
      open(with);
      const RandomLanes drawn(*network, setting.all_atoms.size(), 70, seed,
                              is_skeleton && seed % 2 == 0);
      const auto wanted = seed % 3 == 0 ? Ascent::Wanted::estimates : Ascent::Wanted::branches;
      agreements.push_back(
          agreement(optimise(*network, setting.all_atoms, drawn, wanted, with),
                    optimise(*network, setting.all_atoms, drawn, wanted, without)));
      EXPECT_GT(agreements.back(), 0.7) << "seed " << seed;
      EXPECT_EQ(with.statistics()["gpu_subproblems"], 70);
    }
  }
  EXPECT_GT(agreements.size(), networks / 2);
  EXPECT_GT(std::reduce(agreements.begin(), agreements.end()),
            0.98 * static_cast<double>(agreements.size()));
}

TEST(Elementwise, ActivationsAgreeWithTheProcessors) {
  for (const Function* function :
       {&functions::erf, &functions::erf_unit, &functions::gelu, &functions::gelu_tanh,
        &functions::gelu_tanh_float32, &functions::mish, &functions::silu, &functions::softplus}) {
    for (const float x : {-1e4F, -30.0F, -2.5F, -0.7F, 0.0F, 0.3F, 1.5F, 30.0F, 1e4F}) {
      const device::Tangent tangent = device::tangent_of(device::elementwise_of(function), x);
      EXPECT_NEAR(tangent.value, function->value(x), 1e-5) << function->name << " at " << x;
      EXPECT_NEAR(tangent.by_left, function->slope(x), 1e-5) << function->name << " at " << x;
    }
  }
}

}  // namespace
}  // namespace provenn
