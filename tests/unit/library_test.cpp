// What the library offers beyond single questions on files, through its public headers alone.
#include <gtest/gtest.h>
#include <unistd.h>

#include <algorithm>
#include <cmath>
#include <deque>
#include <filesystem>
#include <fstream>
#include <limits>
#include <random>

#include "provenn/accuracy.hpp"
#include "provenn/batch.hpp"
#include "provenn/cluster.hpp"
#include "provenn/evaluate.hpp"
#include "provenn/inspect.hpp"
#include "provenn/option_table.hpp"
#include "provenn/range.hpp"
#include "provenn/report.hpp"
#include "provenn/text.hpp"

namespace provenn {
namespace {

namespace fs = std::filesystem;

constexpr double unbounded = std::numeric_limits<double>::infinity();

std::string sample(const std::string& name) { return PROVENN_SOURCE_FOLDER "/examples/" + name; }

bool has(const std::string& text, const std::string& part) {
  return text.find(part) != std::string::npos;
}

class Library : public testing::Test {
 protected:
  Library() { fs::create_directories(folder); }
  ~Library() override { fs::remove_all(folder); }

  std::string write(const std::string& name, const std::string& text) const {
    std::ofstream(folder / name) << text;
    return folder / name;
  }

  const fs::path folder = testing::TempDir() + "provenn-library-" + std::to_string(getpid());
  const Network braking{sample("braking.nnet")};
};

TEST_F(Library, ABoxIsTheQuestionThatItsTextIs) {
  std::mt19937 random(1);
  std::uniform_real_distribution<double> share;
  std::map<Verdict, int> seen;
  for (int round = 0; round < 30; ++round) {
    const InputBox box{.lower = 0.0,
                       .upper = {100, 40},
                       .centre = {100 * share(random), 40 * share(random)},
                       .epsilon = 10 * share(random)};
    const auto numbers = Specification::from_box(box, "(assert (>= Y_1 Y_0))");
    Options options;
    options.threads = 1;
    const Result direct = verify(braking, numbers, options);
    const Result read =
        verify(braking, Specification::from_text(to_vnnlib(numbers, braking)), options);
    EXPECT_EQ(to_text(direct), to_text(read));
    EXPECT_EQ(direct.statistics, read.statistics);
    ++seen[direct.verdict];
  }
  EXPECT_GT(seen[Verdict::holds], 3);
  EXPECT_GT(seen[Verdict::violated], 3);
}

TEST_F(Library, ABoxIsNotRounded) {
  const auto can_exceed = [&](const InputBox& box, const std::string& limit) {
    const auto beyond = Specification::from_box(box, "(assert (> X_0 " + limit + "))");
    return verify(braking, beyond).verdict == Verdict::violated;
  };
  ExactNumbers tenth;
  tenth.decimals = {"0.1", "0.1"};
  EXPECT_FALSE(can_exceed({.lower = 0.0, .upper = tenth}, "0.1"));
  EXPECT_TRUE(can_exceed({.lower = 0.0, .upper = 0.1}, "0.1"));
  // In doubles, 1 + 2^-60 is 1.
  EXPECT_TRUE(can_exceed({.centre = 1.0, .epsilon = std::ldexp(1, -60)}, "1"));
  EXPECT_FALSE(can_exceed({.upper = {1, unbounded}, .centre = 1.0, .epsilon = 0.5}, "1"));
}

TEST_F(Library, ABadBoxGetsNoVerdict) {
  ExactNumbers word;
  word.decimals = {"1", "one"};
  ExactNumbers huge;
  huge.decimals = {"1", "1e400"};
  for (const InputBox& box : std::vector<InputBox>{{.lower = 0.0, .upper = {1, 1, 1}},
                                                   {.lower = 0.0, .upper = std::nan("")},
                                                   {.lower = unbounded, .upper = unbounded},
                                                   {.lower = 0.0, .upper = word},
                                                   {.lower = 0.0, .upper = huge},
                                                   {.centre = 1.0},
                                                   {.centre = unbounded, .epsilon = 1.0},
                                                   {.centre = 1.0, .epsilon = -1.0}}) {
    EXPECT_THROW(verify(braking, Specification::from_box(box, "(assert (> Y_0 0))")), InputError);
  }
  for (const char* text : {"(declare-const X_0 Real)", "(assert (> Y_2 0))"}) {
    EXPECT_THROW(verify(braking, Specification::from_box({0.0, 1.0}, text)), InputError);
  }
}

TEST_F(Library, EvaluationLiesWithinTheRangesOfABox) {
  const auto region = Specification::from_box({.lower = {10, 20}, .upper = {11, 21}});
  const InputBox box = enclosing_box({{"", braking}}, region);
  EXPECT_EQ(box.upper.doubles, (std::vector<double>{11, 21}));
  const std::vector<double> outputs = evaluate(braking, box.lower.doubles);
  const Result result = output_range(braking, region);
  ASSERT_EQ(outputs.size(), sizes_of(braking).outputs);
  for (std::size_t i = 0; i < outputs.size(); ++i) {
    EXPECT_GE(outputs[i], result.ranges.at(i).lower - 1e-9);
    EXPECT_LE(outputs[i], result.ranges.at(i).upper + 1e-9);
  }
  EXPECT_THROW(evaluate(braking, {1}), InputError);

  const SteppedNetwork stepped(sample("braking.nnet"));
  EXPECT_FALSE(stepped.remembers());
  EXPECT_EQ(stepped.run({{0, 0}, box.lower.doubles}), outputs);
}

TEST_F(Library, OnlyACounterexampleThatSurvivesRoundingIsKept) {
  for (const bool survives : {false, true}) {
    Result result{.verdict = Verdict::violated,
                  .counterexample = Counterexample{.survives_rounding = survives}};
    require_surviving_counterexample(result);
    EXPECT_EQ(result.verdict, survives ? Verdict::violated : Verdict::unknown);
    EXPECT_EQ(result.counterexample.has_value(), survives);
  }
}

TEST_F(Library, AnInputIsPrintedAsItsExactFractionIs) {
  const std::map<std::string, double> fractions{{"0", -0.0},
                                                {"-3/8", -0.375},
                                                {"1152921504606846976", std::ldexp(1, 60)},
                                                {"3602879701896397/36028797018963968", 0.1}};
  for (const auto& [fraction, value] : fractions) {
    EXPECT_EQ(to_text(Result{.counterexample = Counterexample{.inputs = {value}}}),
              to_text(Result{.counterexample =
                                 Counterexample{.inputs = {value}, .exact_inputs = {fraction}}}));
  }
  const double least = std::numeric_limits<double>::denorm_min();
  const std::string text = to_text(Result{.counterexample = Counterexample{.inputs = {-least}}});
  EXPECT_EQ(text.find("625)") + 3 - text.find("-0.") - 3, 1074);
}

TEST_F(Library, InspectionNamesTheShapesAndKeepsItsLimits) {
  const Inspection network = inspect(sample("braking.nnet"));
  EXPECT_EQ(network.inputs.at(0).elements, 2);
  EXPECT_GT(network.neurons.at("Relu"), 0);
  EXPECT_TRUE(has(to_text(network), "X_0 to X_1"));
  EXPECT_TRUE(has(to_json(network), R"("file_format":"nnet")"));
  Options options;
  options.timeout = 0;
  try {
    inspect(sample("braking.nnet"), NnetScaling::off, options);
    ADD_FAILURE();
  } catch (const LimitError& limit) {
    EXPECT_EQ(limit.result.verdict, Verdict::timed_out);
  }
}

TEST_F(Library, CertifiedAccuracyCountsWhatEachRadiusSays) {
  std::vector<LabelledPoint> points = read_data_set(braking, sample("situations.csv")).points;
  points.push_back({{1, 2, 3}, 0});
  RadiusQuestion question{.at = 5};
  set_domain(question, "0:100,0:40");
  std::size_t holds = 0;
  const CertifiedAccuracy accuracy =
      certified_accuracy(braking, question, points, {}, [&](const PointResult& each) {
        if (!each.error.empty()) return;
        const Result alone = radius(braking, at_point(question, points[each.point]));
        EXPECT_EQ(each.result.verdict, alone.verdict);
        holds += alone.verdict == Verdict::holds ? 1 : 0;
      });
  EXPECT_GT(holds, 0);
  EXPECT_EQ(accuracy.certified, holds);
  EXPECT_EQ(accuracy.violated, points.size() - holds - 1);
  EXPECT_TRUE(has(to_csv(accuracy.results.back()), "error"));
  EXPECT_TRUE(has(to_json(accuracy), R"("undecided":1)"));
  EXPECT_TRUE(has(to_html(accuracy, "braking", question), "Robustness radii of braking"));
}

/// Does each task at once in this process. The first `stalls` parts get no time.
class LocalCluster final : public Dispatcher {
 public:
  explicit LocalCluster(int stalls = 0) : stalls_(stalls) {}

  void start(std::size_t id, const std::string& task,
             const std::map<std::string, std::string>& /*files*/) override {
    std::string given = task;
    const std::string key = R"("patience":")";
    if (const std::size_t at = given.find(key); at != std::string::npos) {
      const std::size_t value = at + key.size();
      given.replace(value, given.find('"', value) - value, stalls_-- > 0 ? "0" : "inf");
    }
    replies_.push_back({id, work_on_task(given, "/")});
  }

  void cancel(std::size_t /*id*/) override {}
  bool lost() const override { return false; }

  std::optional<Reply> receive(std::chrono::milliseconds /*wait*/) override {
    if (replies_.empty()) return std::nullopt;
    Reply reply = replies_.front();
    replies_.pop_front();
    return reply;
  }

 private:
  int stalls_;
  std::deque<Reply> replies_;
};

TEST_F(Library, AClusterAnswersAsOneProcessDoes) {
  for (const char* name : {"monotonic.vnnlib", "coasts_when_far.vnnlib"}) {
    LocalCluster cluster(2);
    const Result result =
        verify_on_cluster({{{"", sample("braking.nnet")}}, sample(name)}, cluster);
    EXPECT_EQ(result.verdict, verify(braking, Specification(sample(name))).verdict);
    EXPECT_GT(result.statistics.at("parts"), 1);
  }
  EXPECT_THROW(work_on_task("nonsense", "/"), InputError);
}

TEST_F(Library, ABatchResumesHereWhatAClusterBegan) {
  const std::string network = sample("braking.nnet") + ',';
  const BatchRequest request{
      .table = write("table.csv", network + sample("brakes_when_near.vnnlib") + '\n' + network +
                                      sample("coasts_when_far.vnnlib") + '\n' + network +
                                      "missing.vnnlib\n"),
      .results = folder / "results.csv"};
  LocalCluster cluster;
  for (const bool is_first : {true, false}) {
    std::vector<RowOutcome> rows;
    const BatchSummary summary = BatchRun(request).run(
        [&](const RowOutcome& row) { rows.push_back(row); }, {}, is_first ? &cluster : nullptr);
    ASSERT_EQ(rows.size(), 3);
    EXPECT_EQ(rows[0].row.answer, "unsat");
    EXPECT_EQ(result_from_json(rows[1].json).counterexample.has_value(), is_first);
    EXPECT_TRUE(has(to_csv(rows[2].row), "no such file"));
    EXPECT_EQ(summary.reused, is_first ? 0 : 2);
    EXPECT_TRUE(has(to_html(summary, request.table), "coasts_when_far"));
  }
}

TEST_F(Library, AnInterruptEndsABatchAfterTheRowsSoFar) {
  std::atomic<bool> interrupt = false;
  Options options;
  options.interrupt = &interrupt;
  const BatchSummary summary =
      BatchRun({sample("instances.csv")}, options).run([&](const RowOutcome&) {
        interrupt = true;
      });
  EXPECT_EQ(summary.rows.size(), 1);
  EXPECT_GT(summary.all_rows, 1);
}

TEST_F(Library, ADraftShowsTheAnswersSoFar) {
  SystemFile system{sample("parking.system")};
  keep_text(system);
  system.file.replace_filename("not-stored.system");
  ReportDraft draft(system.file, {"parks", "still_to_come"});
  draft.add({.kind = Result::Kind::system, .property = "parks"});
  EXPECT_TRUE(has(draft.without_pictures("it is early"), "still_to_come"));
  EXPECT_TRUE(has(draft.draw(system, draft.time_to_draw({})), "The question</h2>"));
  EXPECT_FALSE(network_calls(system, "parks", {}).empty());

  const std::string page = folder / "page.html";
  write_report(page, draft.without_pictures("it is early"));
  prepare_outputs({.report = page});
  EXPECT_THROW(prepare_outputs({.proof = page}), InputError);
}

TEST_F(Library, StoredRunsReadBack) {
  const SystemFile system{sample("parking.system")};
  const Simulation simulation = simulate(system, 3, 2);
  const auto stored = read_runs(write("runs.json", to_json(simulation)));
  EXPECT_EQ(to_text(simulate(system, stored)), to_text(simulation));
  EXPECT_EQ(read_runs(write("runs.csv", to_csv(simulation))).at(1).size(), 4);
}

TEST_F(Library, ABatchTakesTheMethodsOfEveryKind) {
  Options options;
  const auto methods = [](const OptionTable& table) {
    return *std::ranges::find(table, "method", &Option::name);
  };
  for (const auto table_of : {network_option_table, system_option_table, policy_option_table}) {
    for (const std::string_view name : methods(table_of(options)).choices) {
      methods(batch_option_table(options)).set(name);
      EXPECT_EQ(options.method, name);
    }
  }
  EXPECT_THROW(methods(batch_option_table(options)).set("guess"), InputError);
}

}  // namespace
}  // namespace provenn
