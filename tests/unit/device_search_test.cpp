// Whole questions on a GPU: the verdicts are the processor's, whatever the device does.
#include <gtest/gtest.h>

#include <map>
#include <string>

#include "base/parameters.hpp"
#include "each_device.hpp"
#include "image_question.hpp"
#include "provenn/error.hpp"
#include "search/decide.hpp"
#include "search/planted_witness.hpp"

namespace provenn {
namespace {

constexpr std::uint64_t questions = 24;
constexpr double ample_work = 1e9;

// No question here is large enough for tensors or for neuron splitting by the usual constants.
Parameters parameters_for(std::uint64_t seed) {
  Parameters parameters;
  parameters.tensor_least_operator = parameters.tensor_attack_from = 0;
  parameters.tensor_bounds_from = parameters.lp_split_tableau = parameters.tighten_lp_tableau = 0;
  parameters.tensor_skeleton_weights = seed % 2 == 0 ? 0 : 1e8;
  parameters.tighten_first_patience = static_cast<double>(seed % 3);
  parameters.gpu_advantage = 1;
  return parameters;
}

struct Outcome {
  std::optional<bool> holds;
  std::map<std::string, std::uint64_t> statistics;
  std::vector<std::string> warnings;
};

// A question just above or just below the optimum, so that bounds alone seldom answer it.
class CloseQuestion {
 public:
  explicit CloseQuestion(std::uint64_t seed) : parameters_(parameters_for(seed)), question_(seed) {
    Rational violated = 0;
    Rational holding = 8 * question_.spread + 1;
    for (int halving = 0; halving < 10; ++halving) {
      margin_ = (violated + holding) / 2;
      (on_processor() == false ? violated : holding) = margin_;
    }
    margin_ = holding;
    is_searched = ask({.threads = 1, .device = "cpu"}, [](Context&) {}).statistics["nodes"] > 2;
    if (seed % 8 < 2) margin_ = violated;
  }

  Outcome ask(Options options, const auto& prepare, double work = 1e7) const {
    options.method = "neuron-split";
    Context context(options, parameters_);
    prepare(context);
    const Decision decision =
        decide(question_.below_by(margin_), context, {.work = work, .any_witness = true});
    return {decision.undecided.empty() ? std::optional(decision.holds()) : std::nullopt,
            context.statistics(), context.warnings()};
  }
  std::optional<bool> on_processor() const {
    return ask({.threads = 1, .device = "cpu"}, [](Context&) {}).holds;
  }
  Outcome on(const std::shared_ptr<SimulatedGpu>& gpu, const char* device = "cuda",
             double work = 1e7) const {
    return ask(
        {.threads = 1, .device = device}, [&](Context& context) { install(gpu, context); }, work);
  }

  bool is_searched = false;

 private:
  Parameters parameters_;
  ImageQuestion question_;
  Rational margin_;
};

// The first seeds whose networks need a search. Most are too nearly linear on their boxes.
const std::vector<std::uint64_t>& hard_seeds() {
  static const std::vector<std::uint64_t> seeds = [] {
    std::vector<std::uint64_t> found;
    for (std::uint64_t seed = 0; found.size() < questions; ++seed) {
      if (CloseQuestion(seed).is_searched) found.push_back(seed);
    }
    return found;
  }();
  return seeds;
}

TEST_P(OnEachDevice, VerdictsAreTheProcessorsAndRunsRepeat) {
  std::map<std::string, std::uint64_t> counts;
  for (const std::uint64_t seed : hard_seeds()) {
    SCOPED_TRACE(seed);
    const CloseQuestion question(seed);
    Options own = options();
    own.threads = seed % 4 < 2 ? 1 : 2;
    const auto run = [&] { return question.ask(own, [&](Context& context) { open(context); }); };
    Outcome outcome = run();
    EXPECT_TRUE(outcome.warnings.empty());
    if (own.threads == 1) {
      EXPECT_EQ(outcome.statistics, run().statistics);
    }
    const std::optional<bool> expected = question.on_processor();
    if (!expected || !outcome.holds) continue;
    ASSERT_EQ(outcome.holds, expected) << "wrong verdict";
    counts["proved"] += *expected && outcome.statistics["gpu_subproblems"] > 0 ? 1 : 0;
    counts["refuted"] += !*expected && outcome.statistics["gpu_attacks"] > 0 ? 1 : 0;
  }
  EXPECT_GT(counts["proved"], questions / 3);
  EXPECT_GT(counts["refuted"], questions / 12);
}

INSTANTIATE_TEST_SUITE_P(Devices, OnEachDevice, testing::Values("simulated", "cuda"),
                         [](const auto& test) { return test.param; });

TEST(FaultyGpu, HandsTheWorkBackWhereverItFails) {
  std::size_t answered = 0;
  for (const std::uint64_t seed : hard_seeds()) {
    SCOPED_TRACE(seed);
    const CloseQuestion question(seed);
    const auto sound = std::make_shared<SimulatedGpu>();
    const std::optional<bool> expected = question.on(sound).holds;
    if (!expected || sound->commands == 0) continue;
    const auto faulty = std::make_shared<SimulatedGpu>();
    if (seed % 5 == 0) {
      faulty->room = 0;
    } else {
      faulty->failing_command = sound->commands * static_cast<std::int64_t>(seed % 17) / 17;
    }
    const Outcome outcome = question.on(faulty, "cuda", ample_work);
    ASSERT_EQ(outcome.holds, expected);
    ASSERT_EQ(outcome.warnings.size(), 1);
    EXPECT_TRUE(outcome.warnings[0].ends_with(seed % 5 == 0 ? "out of memory" : "off the bus"));
    ++answered;
  }
  EXPECT_GT(answered, questions / 2);
}

// The planted counterexample makes the search throw at any step that would cut it off.
TEST(FaultyGpu, LosesNoCounterexampleWhateverItSays) {
  std::size_t misled = 0;
  for (std::uint64_t seed = 0; seed < 5 * questions; ++seed) {
    SCOPED_TRACE(seed);
    const ImageQuestion question(seed);
    const Query query = question.below_by(0);
    const Parameters parameters = parameters_for(seed);
    Context context({.threads = 1, .method = "neuron-split", .device = "cuda"}, parameters);
    const auto gpu = std::make_shared<SimulatedGpu>();
    gpu->garbled_share = std::array{0.02, 0.2, 1.0}[seed % 3];
    install(gpu, context);
    const PlantedWitness planted(*question.problem.graph, question.point, context);
    ASSERT_FALSE(decide(query, context, {.work = 3e6, .planted = &planted}).holds());
    misled += context.statistics()["gpu_subproblems"] > 0 ? 1 : 0;
  }
  EXPECT_GT(misled, questions);
}

TEST(FaultyGpu, ASpellOfNonsenseCostsOnlyTime) {
  for (const std::uint64_t seed : hard_seeds()) {
    const CloseQuestion question(seed);
    const auto sound = std::make_shared<SimulatedGpu>();
    const std::optional<bool> expected = question.on(sound).holds;
    const auto faulty = std::make_shared<SimulatedGpu>();
    faulty->garbled_share = 0.5;
    faulty->garbled_commands = sound->commands;
    if (expected) {
      EXPECT_EQ(question.on(faulty, "cuda", ample_work).holds, expected) << "seed " << seed;
    }
  }
}

TEST(Gpu, AutoTakesItOnlyOnceItPays) {
  Context context;
  device::Gpu& gpu = install(std::make_shared<SimulatedGpu>(), context);
  const double pass = context.parameters().gpu_least_pass;
  const double opening = context.parameters().gpu_opening_work;
  gpu.note(opening / 2);
  EXPECT_FALSE(gpu.takes(pass, opening / 4));
  EXPECT_FALSE(gpu.takes(pass / 2, opening));
  EXPECT_TRUE(gpu.takes(pass, opening / 2));
  EXPECT_TRUE(gpu.takes(pass));
  gpu.give_up(device::Failure("it is on fire"));
  EXPECT_FALSE(gpu.takes(pass, opening));
}

TEST(Gpu, IsLeftAloneForSmallQuestionsOrIfTheUserSaysSo) {
  const auto gpu = std::make_shared<SimulatedGpu>();
  for (const std::uint64_t seed : hard_seeds()) {
    CloseQuestion(seed).on(gpu, seed % 2 == 0 ? "auto" : "cpu");
  }
  EXPECT_EQ(gpu->commands, 0);
}

TEST(Gpu, AutoDoesNotLoadItIntoATightMemoryLimit) {
  Context context({.memory = 1});
  EXPECT_FALSE(install(std::make_shared<SimulatedGpu>(), context).takes(1e9, 1e12));
}

}  // namespace
}  // namespace provenn
