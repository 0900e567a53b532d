#include "provenn/option_table.hpp"

#include <fmt/format.h>
#include <fmt/ranges.h>

#include <algorithm>
#include <array>
#include <charconv>
#include <cmath>

#include "provenn/error.hpp"

namespace provenn {
namespace {

constexpr double largest_radius = 1e30;

bool parse(const Option& /*option*/, std::string_view text, bool& value) {
  value = text == "true";
  return value || text == "false";
}

bool parse(const Option& option, std::string_view text, std::string& value) {
  value = text;
  return option.choices.empty() || std::ranges::find(option.choices, text) != option.choices.end();
}

bool parse(const Option& option, std::string_view text, Assignments& value) {
  const std::size_t sign = text.find('=');
  if (sign == std::string_view::npos || sign == 0 || sign + 1 == text.size()) return false;
  if (!value.emplace(text.substr(0, sign), text.substr(sign + 1)).second) {
    throw InputError(fmt::format("--{} gives '{}' twice", option.name, text.substr(0, sign)));
  }
  return true;
}

template <typename Number>
bool parse(const Option& option, std::string_view text, Number& value) {
  const char* end = text.data() + text.size();
  const auto read = std::from_chars(text.data(), end, value);
  const auto size = static_cast<double>(value);
  return read.ec == std::errc() && read.ptr == end && size >= option.minimum &&
         size <= option.maximum;
}

std::string format(const Assignments& value) {
  std::string text;
  for (const auto& [name, assigned] : value) {
    text += fmt::format("{}{}={}", text.empty() ? "" : ";", name, assigned);
  }
  return text;
}

template <typename Other>
std::string format(const Other& value) {
  return fmt::format("{}", value);
}

}  // namespace

void Option::set(std::string_view text) const {
  if (!std::visit([&](auto* value) { return parse(*this, text, *value); }, field)) {
    throw InputError(fmt::format("the {} must be {}, not '{}'", name, range(), text));
  }
}

std::string Option::show() const {
  return std::visit([](const auto* value) { return provenn::format(*value); }, field);
}

std::string Option::range() const {
  if (!choices.empty()) return fmt::format("one of {}", fmt::join(choices, ", "));
  if (std::holds_alternative<bool*>(field)) return "true or false";
  if (std::holds_alternative<Assignments*>(field)) return std::string(placeholder);
  const auto* kind = std::holds_alternative<double*>(field) ? "number" : "whole number";
  return std::isinf(maximum) ? fmt::format("a {} from {} up", kind, minimum)
                             : fmt::format("a {} from {} to {}", kind, minimum, maximum);
}

OptionTable option_table(Options& options, std::span<const std::string_view> methods) {
  static constexpr std::array<std::string_view, 3> devices{"auto", "cpu", "cuda"};
  return {{.name = "timeout",
           .field = &options.timeout,
           .placeholder = "SECONDS",
           .help = "Answer timed-out after this long, reading included"},
          {.name = "memory",
           .field = &options.memory,
           .placeholder = "GIB",
           .help = "Answer unknown beyond this much memory; 0 is most of what is available"},
          {.name = "threads",
           .field = &options.threads,
           .placeholder = "N",
           .help = "Threads to search with; 0 is one for each core",
           .maximum = 1024},
          {.name = "device",
           .field = &options.device,
           .placeholder = "NAME",
           .help = "Where bounds and attacks run; auto takes a GPU if that pays",
           .choices = devices},
          {.name = "seed",
           .field = &options.seed,
           .placeholder = "N",
           .help = "Seed of the random choices; on one thread, a run repeats exactly"},
          {.name = "method",
           .field = &options.method,
           .placeholder = "NAME",
           .help = "How to search",
           .choices = methods},
          axes_option(options)};
}

Option axes_option(Options& options) {
  return {.name = "axes",
          .field = &options.axes,
          .placeholder = "NAME=SIZE,...",
          .help = "Sizes for the symbolic axes of an ONNX model's inputs"};
}

OptionTable NnetFlags::options() {
  return {{.name = "nnet-scaling",
           .field = &on,
           .help = "Apply a .nnet file's header: normalise the inputs, and scale the outputs back"},
          {.name = "no-nnet-scaling",
           .field = &off,
           .help = "Do not: the question is in the units that the weights see"}};
}

NnetScaling NnetFlags::scaling() const {
  if (on && off) throw InputError("--nnet-scaling and --no-nnet-scaling exclude each other");
  if (on) return NnetScaling::on;
  return off ? NnetScaling::off : NnetScaling::automatic;
}

Option AnswerOptions::expect_option() {
  static constexpr std::array<std::string_view, 2> verdicts{"holds", "violated"};
  return {.name = "expect",
          .field = &expect,
          .placeholder = "VERDICT",
          .help = "Exit with status 1 on any other verdict",
          .choices = verdicts};
}

Option AnswerOptions::report_option() {
  return {"report", &report, "FILE.html",
          "Write a page with the question, the verdict and a picture"};
}

Option AnswerOptions::survival_option() {
  return {"must-survive-rounding", &must_survive_rounding, "",
          "Answer unknown if the counterexample fails in the model's own floating point"};
}

OptionTable AnswerOptions::printing_options() {
  return {{"json", &json, "", "Print one JSON object for each answer"},
          {"quiet", &quiet, "", "Print only answers and errors"},
          {"verbose", &verbose, "", "Also print the counts of work"}};
}

OptionTable operator+(OptionTable first, const OptionTable& second) {
  first.insert(first.end(), second.begin(), second.end());
  return first;
}

OptionTable network_option_table(Options& options) {
  static constexpr std::array<std::string_view, 5> methods{"auto", "input-split", "neuron-split",
                                                           "cleverest", "cegar"};
  static constexpr std::array<std::string_view, 3> abstractions{"saturation", "indicator",
                                                                "attack"};
  static constexpr std::array<std::string_view, 3> arithmetics{"auto", "real", "float32"};
  OptionTable table = option_table(options, methods);
  table.push_back(
      {.name = "arithmetic",
       .field = &options.arithmetic,
       .placeholder = "TYPE",
       .help = "What a verdict of verify is about; auto also attacks the model in its own type",
       .choices = arithmetics});
  MergingOptions& merging = options.merging;
  table.insert(table.end(), {{.name = "abstraction",
                              .field = &merging.abstraction,
                              .placeholder = "NAME",
                              .help = "How far cleverest and cegar merge neurons at first",
                              .choices = abstractions},
                             {.name = "pgd-restarts",
                              .field = &merging.pgd_restarts,
                              .placeholder = "N",
                              .help = "Random starts of each test of a merged network",
                              .minimum = 1,
                              .maximum = 1000},
                             {.name = "pgd-steps",
                              .field = &merging.pgd_steps,
                              .placeholder = "N",
                              .help = "Steps from each start",
                              .minimum = 1,
                              .maximum = 1000},
                             {.name = "pgd-step-size",
                              .field = &merging.pgd_step_size,
                              .placeholder = "SHARE",
                              .help = "The length of a step, as a share of each input's range",
                              .maximum = 1}});
  return table;
}

Option proof_option(Options& options) {
  return {.name = "proof",
          .field = &options.proof,
          .placeholder = "FILE",
          .help = "If the verdict is holds, write a proof that provenn-check can check"};
}

OptionTable simulation_option_table(Options& options) {
  OptionTable table = option_table(options, {});
  std::erase_if(table, [](const Option& option) {
    return option.name == "method" || option.name == "threads" || option.name == "device";
  });
  return table;
}

Option precision_option(double& precision) {
  return {"precision", &precision, "P", "Stop once a bracket is this narrow", 1e-15};
}

Option max_radius_option(double& radius) {
  return {"max-radius", &radius, "R", "Try no larger radius", 0, largest_radius};
}

Option at_option(double& radius) {
  return {.name = "radius given by --at", .field = &radius, .maximum = largest_radius};
}

void validate(const OptionTable& table) {
  for (const Option& option : table) {
    if (!std::holds_alternative<Assignments*>(option.field)) option.set(option.show());
  }
}

}  // namespace provenn
