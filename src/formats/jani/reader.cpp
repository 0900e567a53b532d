#include "formats/jani/reader.hpp"

#include <fmt/format.h>

#include <algorithm>

#include "formats/jani/composition.hpp"
#include "formats/jani/interface.hpp"
#include "formats/jani/properties.hpp"

namespace provenn::jani {
namespace {

using Properties = std::vector<const Json*>;

bool is_safety(const Json* property) { return (*property)["expression"].op() == "PA"; }

std::vector<std::string> names_of(std::span<const Json* const> properties) {
  std::vector<std::string> names;
  for (const Json* property : properties) {
    names.push_back((*property)["name"].string());
    if (names.back().empty()) property->fail("the property's name is empty");
  }
  return names;
}

Properties default_properties(const Json& root, const Sources& sources, Context& context) {
  const auto properties = root.list("properties");
  if (properties.empty()) root.fail("there is no property; name a file of them with --properties");
  Properties meant;
  std::ranges::copy_if(properties, std::back_inserter(meant), [&](const Json* each) {
    return is_safety(each) && (!sources.policy.empty() || (*each)["expression"].find("file"));
  });
  if (!meant.empty()) return meant;

  Properties others;
  for (const Json* property : properties) {
    (is_reachability((*property)["expression"]) ? meant : others).push_back(property);
  }
  if (meant.empty()) return {properties.front()};  // Reading it will say what is wrong.
  if (!others.empty()) {
    context.warn(fmt::format("{}: left out, as no probabilities of unbounded reachability: {}",
                             root.file(), fmt::join(names_of(others), ", ")));
  }
  return meant;
}

const Json& find_property(const Json& root, const std::string& name, const Sources& sources,
                          Context& context) {
  if (name.empty()) {
    const Properties meant = default_properties(root, sources, context);
    if (meant.size() == 1) return *meant.front();
    root.fail(fmt::format("name one of the properties: {}", fmt::join(names_of(meant), ", ")));
  }
  const auto properties = root.list("properties");
  const std::vector<std::string> names = names_of(properties);
  if (std::ranges::count(names, name) > 1) {
    root.fail(fmt::format("several properties are named `{}`; give a position instead", name));
  }
  if (const auto found = std::ranges::find(names, name); found != names.end()) {
    return *properties[found - names.begin()];
  }
  for (std::size_t i = 0; i < properties.size(); ++i) {
    if (name == std::to_string(i)) return *properties[i];
  }
  root.fail(fmt::format("there is no property `{}`; it has: {}", name, fmt::join(names, ", ")));
}

}  // namespace

std::vector<std::string> list_properties(const Sources& sources, Context& context) {
  JsonFiles files;
  const auto& path = sources.properties.empty() ? sources.model : sources.properties;
  return names_of(default_properties(files.read(path, context), sources, context));
}

Question read_question(const Sources& sources, const std::string& property, Context& context,
                       std::vector<std::filesystem::path>* paths) {
  JsonFiles files;
  const Json& root = files.read(sources.model, context);
  if (root.find("automata") == nullptr) root.fail("this is no JANI model: it has no `automata`");
  const Json* version = root.find("jani-version");
  if (version != nullptr && version->integer() != 1) version->unsupported("this version of JANI");
  const std::string& type = root["type"].string();
  if (type != "lts" && type != "dtmc" && type != "mdp") {
    root["type"].unsupported(fmt::format("the model type `{}`", type));
  }

  Question question{.model = {.source = root.file(), .is_markov_chain = type == "dtmc"}};
  Model& model = question.model;
  Declarations declarations(root, sources.constants, model, context);
  compose(root["system"], declarations, model, context);

  const Json& chosen =
      find_property(sources.properties.empty() ? root : files.read(sources.properties, context),
                    property, sources, context);
  const Json& expression = chosen["expression"];
  question.name = chosen["name"].string();
  std::filesystem::path interface = sources.policy;
  if (is_safety(&chosen)) {
    question.property = read_safety(expression, declarations, model, files, context);
    if (interface.empty()) {
      const Json* named = expression.find("file");
      if (named == nullptr) chosen.fail("the property names no policy; give one with --policy");
      interface = named_file(*named);
    }
  } else {
    question.property = read_reachability(expression, declarations, model);
  }
  const Json* policy = interface.empty() ? nullptr : &files.read(interface, context);
  if (paths != nullptr) *paths = files.paths();
  if (policy != nullptr) {
    question.policy = read_interface(*policy, declarations, sources.nnet_scaling, context);
    if (paths != nullptr) paths->push_back(named_file((*policy)["file"]));
  }
  return question;
}

}  // namespace provenn::jani
