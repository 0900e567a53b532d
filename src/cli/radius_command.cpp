#include <fmt/core.h>

#include <algorithm>

#include "api/answer.hpp"
#include "api/measure_options.hpp"
#include "cli/commands.hpp"
#include "cli/interrupt.hpp"
#include "cli/network_list.hpp"
#include "cli/presentation.hpp"
#include "cli/terminal.hpp"
#include "formats/points.hpp"
#include "report/html/overviews.hpp"
#include "report/radius_table.hpp"

namespace provenn {
namespace {

class RadiusCommand final : public Command {
 public:
  Usage usage() override {
    static constexpr std::array<std::string_view, 3> norms{"inf", "2", "0"};
    const OptionTable own{
        {"point", &point_, "X0,X1,...", "The point, or a .npy or CSV file with one or many"},
        {.name = "norm",
         .field = &norm_,
         .placeholder = "NORM",
         .help = "The distance",
         .choices = norms},
        {"lowest-wins", &question_.lowest_wins, "",
         "The class is the output with the lowest score"},
        {"label", &labels_, "J", "The class to keep; for many points, a list or a file"},
        {"rival", &rival_, "J", "Count only a change to this class"},
        {"condition", &condition_, "FILE",
         "VNN-LIB that says what must not happen, in place of a class"},
        {"domain", &domain_, "LOW:HIGH,...", "The range of all inputs, or of each"},
        {"at", &at_, "R",
         "Decide this radius first; for many points, give the share that is proved"},
        precision_option(question_.precision),
        radius_option("max-radius", question_.max_radius, "Try no larger radius"),
        expect_option(),
        proof_option(),
        report_option()};
    return {.operands = {{"NETWORK", &network_, "FILE", "ONNX or .nnet"}},
            .required_operands = 1,
            .options = own + settings.nnet.options() + network_option_table(settings.options),
            .footer = "Limits are for each point. At a limit, the bracket so far is printed."};
  }

  ExitStatus run() override {
    complete_question();
    const Network network = open_network(network_, settings);
    ReportFile report(settings, network_);
    std::vector<LabelledPoint> points;
    Options options = settings.options;
    options.interrupt = &catch_interrupts();
    Result reading = answer(Result::Kind::radius, options, [&](Context& context, Result&) {
      const auto graph = Internals::cache(network).read({}, context)->graph;
      points = read_points(point_, graph->inputs().size(), graph->outputs.size(), context);
      if (!labels_.empty()) read_labels(labels_, points, context);
    });
    if (!reading.reason.empty()) {
      reading.radius.emplace();
      const ExitStatus status = present(reading, settings);
      report.add(reading);
      return report.finish(status, [&](html::Chapter& chapter, const Options& /*limits*/) {
        chapter.excuse(reading.reason);
      });
    }
    if (points.size() > 1 && !options.proof.empty()) throw InputError("--proof is for one point");
    if (points.size() > 1) return run_many(network, points, options, reading.warnings, report);
    settings.options.timeout = std::max(0.0, settings.options.timeout - reading.seconds);
    const RadiusQuestion question = question_at(points.front());
    const ExitStatus status =
        ask_and_present(Result::Kind::radius, settings, report,
                        [&](const Options& limits) { return radius(network, question, limits); });
    return report.finish(status, [&](html::Chapter& chapter, const Options& limits) {
      illustrate(chapter, network, question, limits);
    });
  }

 private:
  void complete_question() {
    if (point_.empty()) throw InputError("--point is required; see `provenn radius --help`");
    question_.norm = norm_ == "inf" ? Norm::inf : norm_ == "2" ? Norm::two : Norm::zero;
    if (given.contains("rival")) {
      std::uint64_t rival = 0;
      Option{"rival", &rival}.set(rival_);
      question_.rival = rival;
    }
    if (given.contains("at"))
      radius_option("radius given by --at", question_.at.emplace()).set(at_);
    if (!condition_.empty()) question_.condition.emplace(condition_);
    read_domain(domain_, question_.lower, question_.upper);
  }

  RadiusQuestion question_at(const LabelledPoint& point) const {
    RadiusQuestion question = question_;
    question.point = point.coordinates;
    if (!question.condition || !labels_.empty()) question.label = point.label;
    return question;
  }

  // One point that cannot be asked about does not stop the rest.
  ExitStatus run_many(const Network& network, const std::vector<LabelledPoint>& points,
                      Options options, const std::vector<std::string>& warnings,
                      const ReportFile& report) const {
    const bool has_labels = !question_.condition && points.front().label.has_value();
    RadiusTable table(settings.json, question_.at, has_labels);
    StatusLine line(!settings.quiet);
    ExitStatus status = ExitStatus::answered;
    std::set<std::string> warned;
    const auto warn_once = [&](const std::string& warning) {
      if (!settings.quiet && warned.insert(warning).second) tell("warning: " + warning);
    };
    std::ranges::for_each(warnings, warn_once);
    std::vector<html::PointOutcome> outcomes;
    std::size_t done = 0;
    options.on_progress = [&](const Progress&) {
      line.show(static_cast<double>(done) / static_cast<double>(points.size()),
                fmt::format("{}/{} points", done, points.size()));
    };
    print_answer(table.header());
    for (; done < points.size() && !*options.interrupt; ++done) {
      try {
        const Result result = radius(network, question_at(points[done]), options);
        line.clear();
        print_answer(table.add(result));
        outcomes.push_back(
            {result.verdict, result.radius.value_or(Radius()), result.seconds, result.reason});
        std::ranges::for_each(result.warnings, warn_once);
        if (!meets_expectation(result, settings)) status = std::max(status, ExitStatus::unexpected);
      } catch (const InputError& error) {
        line.clear();
        print_answer(table.add_error(error.what()));
        outcomes.push_back({.message = error.what()});
        tell(fmt::format("error: point {}: {}", done, error.what()));
        status = ExitStatus::bad_input;
      }
    }
    if (done == points.size()) print_answer(table.summary());
    if (report.wanted())
      report.write(html::radii_page(network_, question_, outcomes, points.size(), has_labels));
    return done == points.size() ? status : ExitStatus::interrupted;
  }

  std::string network_;
  std::string point_;
  std::string norm_ = "inf";
  std::string labels_;
  std::string rival_;
  std::string condition_;
  std::string domain_;
  std::string at_;
  RadiusQuestion question_;
};

}  // namespace

std::unique_ptr<Command> radius_command() { return std::make_unique<RadiusCommand>(); }

}  // namespace provenn
