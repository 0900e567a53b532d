#include <fmt/core.h>

#include <algorithm>
#include <array>
#include <chrono>
#include <limits>

#include "commands.hpp"
#include "presentation.hpp"
#include "provenn/accuracy.hpp"
#include "terminal.hpp"

namespace provenn {
namespace {

class RadiusCommand final : public Command {
 public:
  Usage usage() override {
    static constexpr std::array<std::string_view, 4> norms{"inf", "2", "1", "0"};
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
        {"at", &at_, "R,...",
         "Decide these radii, such as 2/255, first; for many points, give the share that is "
         "proved"},
        precision_option(question_.precision),
        max_radius_option(question_.max_radius),
        settings.expect_option(),
        proof_option(settings.options),
        settings.report_option()};
    return {.operands = {{"NETWORK", &network_, "FILE", "ONNX or .nnet"}},
            .required_operands = 1,
            .options = own + settings.nnet.options() + network_option_table(settings.options),
            .footer = "Limits are for each point. At a limit, the bracket so far is printed."};
  }

  ExitStatus run() override {
    complete_question();
    const Network network(network_, settings.nnet.scaling());
    prepare_outputs({.report = settings.report, .proof = settings.options.proof});
    const auto start = std::chrono::steady_clock::now();
    DataSet data;
    try {
      data = read_data_set(network, point_, labels_, interruptible(settings.options));
    } catch (const LimitError& limit) {
      return present_unread(limit.result);
    }
    // Beside a condition, `radius` refuses a label that the user has asked for.
    if (question_.condition && !labels_.empty()) question_.label = data.points.front().label;
    if (data.points.size() > 1 || question_.radii.size() > 1) return run_many(network, data);

    charge_time(settings.options, start);
    const RadiusQuestion question = at_point(question_, data.points.front());
    const auto ask = [&](const std::string& /*property*/, const Options& options) {
      return radius(network, question, options);
    };
    const auto draw = [&](const ReportDraft& draft, const Options& options) {
      return draft.draw(network, question, options);
    };
    return ask_and_present(
        {.kind = Result::Kind::radius, .subject = network_, .ask = ask, .draw = draw}, settings);
  }

 private:
  void complete_question() {
    if (point_.empty()) throw InputError("--point is required; see `provenn radius --help`");
    question_.norm = norm_ == "inf" ? Norm::inf
                     : norm_ == "2" ? Norm::two
                     : norm_ == "1" ? Norm::one
                                    : Norm::zero;
    if (given.contains("rival")) {
      std::uint64_t rival = 0;
      Option{"rival", &rival}.set(rival_);
      question_.rival = rival;
    }
    if (given.contains("at")) question_.radii = read_radii(at_);
    if (question_.radii.size() > 1 && !given.contains("precision"))
      question_.precision = std::numeric_limits<double>::infinity();
    if (!condition_.empty()) question_.condition.emplace(condition_);
    set_domain(question_, domain_);
  }

  ExitStatus present_unread(Result stopped) const {
    stopped.radius.emplace();
    const auto ask = [&](const std::string& /*property*/, const Options&) { return stopped; };
    const auto draw = [&](const ReportDraft& draft, const Options&) {
      return draft.without_pictures(stopped.reason);
    };
    return ask_and_present(
        {.kind = Result::Kind::radius, .subject = network_, .ask = ask, .draw = draw}, settings);
  }

  ExitStatus run_many(const Network& network, const DataSet& data) const {
    if (!settings.options.proof.empty())
      throw InputError("--proof is for one point and one radius");
    std::set<std::string> warned;
    const auto warn_once = [&](std::vector<std::string> warnings) {
      std::erase_if(warnings, [&](const std::string& each) { return !warned.insert(each).second; });
      warn(warnings, settings);
    };
    warn_once(data.warnings);

    StatusLine line(!settings.quiet);
    Options options = interruptible(settings.options);
    options.on_progress = [&](const Progress& done) {
      line.show(done.proved, fmt::format("{}/{} points", done.nodes, data.points.size()));
    };
    ExitStatus status = ExitStatus::answered;
    const auto print = [&](const PointResult& point) {
      line.clear();
      print_answer(settings.json ? to_json(point) : to_csv(point));
      warn_once(point.result.warnings);
      if (!point.error.empty()) {
        tell(fmt::format("error: point {}: {}", point.point, point.error));
        status = ExitStatus::bad_input;
      } else if (!meets_expectation(point.result, settings)) {
        status = std::max(status, ExitStatus::unexpected);
      }
    };

    if (!settings.json) print_answer(point_csv_header);
    const auto accuracy = certified_accuracy(network, question_, data.points, options, print);
    line.clear();
    const bool is_whole = accuracy.results.size() == data.points.size();
    if (is_whole) print_answer(settings.json ? to_json(accuracy) : to_csv(accuracy));
    if (!settings.report.empty())
      write_report(settings.report, to_html(accuracy, network_, question_));
    return is_whole ? status : ExitStatus::interrupted;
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
