#include <fmt/core.h>

#include <algorithm>
#include <cmath>
#include <set>
#include <utility>

#include "api/answer.hpp"
#include "api/domain.hpp"
#include "formats/fail.hpp"
#include "formats/file.hpp"
#include "formats/input_box.hpp"
#include "formats/integer_inputs.hpp"
#include "provenn/questions.hpp"

namespace provenn {
namespace {

/// A tensor of VNN-LIB 2 has one type, so a whole input among reals is asserted to have one of its
/// values.
std::string whole_values(const Question& question, const std::vector<std::size_t>& whole) {
  constexpr double most_values = 10'000;
  const std::vector<Interval> box = input_box(question);
  std::string text;
  std::set<Value> listed;
  for (const std::size_t input : whole) {
    if (!listed.insert(question.inputs[input]).second) continue;
    const std::string& name = question.query.input_names.at(question.inputs[input]);
    const auto [lower, upper] = box[input];
    if (box[input].magnitude() > 0x1p52 || upper - lower >= most_values) {
      fail("{} takes over {} whole values, which VNN-LIB 2 would have to list; let it be real",
           name, most_values);
    }
    text += "(assert (or";
    for (auto value = std::llround(std::ceil(lower)); value <= std::llround(std::floor(upper));
         ++value)
      text += fmt::format(" (== {} {})", name, value);
    text += "))\n";
  }
  return text;
}

}  // namespace

Specification::Specification(std::filesystem::path file) : file_(std::move(file)) {}

Specification Specification::from_text(std::string text, std::string_view name) {
  Specification specification(name);
  specification.text_ = std::move(text);
  return specification;
}

Specification Specification::from_box(InputBox box, std::string assertions, std::string_view name) {
  Specification specification =
      from_text(assertions.empty() ? "(assert true)\n" : std::move(assertions), name);
  specification.box_ = std::make_shared<const InputBox>(std::move(box));
  return specification;
}

std::filesystem::path Internals::file(const Specification& specification) {
  return specification.text_ ? "" : specification.file_;
}

Specification Internals::in_memory(Specification specification, Context& context) {
  specification.text_ = text(specification, context);
  return specification;
}

std::string Internals::text(const Specification& specification, Context& context) {
  const auto& given = specification.text_;
  return given ? decode_text(*given, specification.file_) : read_text(specification.file_, context);
}

std::string Internals::source(const Specification& specification) {
  return specification.file_.string();
}

Question Internals::read(const std::map<std::string, Network>& networks,
                         const Specification& specification, Context& context, Reading reading) {
  NamedNetworks caches;
  for (const auto& [name, network] : networks) caches.emplace(name, &cache(network));
  reading.box = box(specification);
  Question question =
      read_vnnlib(text(specification, context), source(specification), caches, context, reading);
  check_features(specification.whole_, question.inputs.size());
  std::vector<std::optional<Interval>> integers(question.inputs.size());
  for (const std::size_t input : specification.whole_) integers[input] = Interval::whole();
  restrict_to_integers(integers, false, question);
  return question;
}

Specification Internals::with_whole(Specification specification, std::vector<std::size_t> whole) {
  specification.whole_ = std::move(whole);
  return specification;
}

std::string Internals::file_text(const std::map<std::string, Network>& networks,
                                 const Specification& specification, Context& context) {
  const std::vector<std::size_t>& whole = specification.whole_;
  std::string own = text(specification, context);
  const InputBox* box = Internals::box(specification);
  if (box == nullptr) {
    if (whole.empty()) return own;
    return own +
           whole_values(read(networks, specification, context, {.inputs_alone = true}), whole);
  }
  if (networks.size() != 1) fail("a box is about one network, but {} were given", networks.size());
  const auto graph = cache(networks.begin()->second).read({.count = size_of(*box)}, context)->graph;
  const std::size_t inputs = graph->inputs().size();
  check_features(whole, inputs);
  std::string declarations;
  for (std::size_t i = 0; i < inputs; ++i) {
    declarations += fmt::format("(declare-const X_{} {})\n", i,
                                std::ranges::binary_search(whole, i) ? "Int" : "Real");
  }
  for (std::size_t i = 0; i < graph->outputs.size(); ++i)
    declarations += fmt::format("(declare-const Y_{} Real)\n", i);
  return fmt::format("{}\n{}\n{}", declarations,
                     bounds_in_vnnlib(*box, inputs, source(specification), context), own);
}

std::string to_vnnlib(const Specification& specification,
                      const std::map<std::string, Network>& networks, const Options& options) {
  std::string text;
  within_limits(options, [&](Context& context) {
    text = Internals::file_text(networks, specification, context);
  });
  return text;
}

std::string to_vnnlib(const Specification& specification, const Network& network,
                      const Options& options) {
  return to_vnnlib(specification, std::map<std::string, Network>{{"", network}}, options);
}

}  // namespace provenn
