#include <fmt/core.h>

#include <utility>

#include "api/answer.hpp"
#include "formats/file.hpp"
#include "formats/input_box.hpp"

namespace provenn {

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
  return read_vnnlib(text(specification, context), source(specification), caches, context, reading);
}

std::string to_vnnlib(const Specification& specification, const Network& network,
                      const Options& options) {
  std::string text;
  within_limits(options, [&](Context& context) {
    if (const InputBox* box = Internals::box(specification)) {
      const auto graph = Internals::cache(network).read({.count = size_of(*box)}, context)->graph;
      const std::size_t inputs = graph->inputs().size();
      for (const auto& [letter, count] : {std::pair{'X', inputs}, {'Y', graph->outputs.size()}}) {
        for (std::size_t i = 0; i < count; ++i) {
          text += fmt::format("(declare-const {}_{} Real)\n", letter, i);
        }
      }
      text +=
          '\n' + bounds_in_vnnlib(*box, inputs, Internals::source(specification), context) + '\n';
    }
    text += Internals::text(specification, context);
  });
  return text;
}

}  // namespace provenn
