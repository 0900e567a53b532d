#include "formats/jani/reader.hpp"

#include <fmt/format.h>

#include <algorithm>
#include <map>

#include "formats/jani/parts.hpp"
#include "formats/jani/schema.hpp"
#include "model/jani/errors.hpp"

namespace provenn::jani {
namespace {

std::vector<std::string> names_of(std::span<const Json* const> properties) {
  std::vector<std::string> names;
  for (const Json* property : properties) {
    names.push_back((*property)["name"].string());
    if (names.back().empty()) property->fail("the property's name is empty");
  }
  return names;
}

const Json& read_model_file(const std::filesystem::path& path, JsonFiles& files, Context& context) {
  const Json& root = files.read(path, context);
  if (root.find("automata") == nullptr && root.find("system") == nullptr) {
    root.fail("this is no JANI model: it has no `automata`");
  }
  // A model of another version or type has keys of its own, so those two are checked first.
  const Json* version = root.find("jani-version");
  if (version != nullptr && version->integer() != 1) version->unsupported("this version of JANI");
  const Json* type = root.find("type");
  if (type != nullptr && type->string() != "lts" && type->text != "dtmc" && type->text != "mdp") {
    type->unsupported(fmt::format("the model type `{}`", type->text));
  }
  check_schema(root, Part::model, context);
  return root;
}

const Json& read_property_file(const Sources& sources, JsonFiles& files, Context& context) {
  const Json& root = files.read(sources.properties, context);
  const bool is_model = root.find("automata") != nullptr;
  check_schema(root, is_model ? Part::model : Part::property_file, context);
  std::error_code unknown;
  if (is_model && !std::filesystem::equivalent(sources.model, sources.properties, unknown)) {
    context.warn(root.file() + ": this is a whole model, of which only the properties are used");
  }
  return root;
}

std::span<const Json* const> properties_of(const Json& root) {
  const auto properties = root.list("properties");
  if (properties.empty()) root.fail("there is no property; name a file of them with --properties");
  return properties;
}

const Json& find_property(const Json& root, const std::string& name) {
  const auto properties = properties_of(root);
  const std::vector<std::string> names = names_of(properties);
  if (name.empty()) {
    if (properties.size() == 1) return *properties.front();
    root.fail("name one of the properties: {}", fmt::join(names, ", "));
  }
  if (std::ranges::count(names, name) > 1) {
    root.fail("several properties are named `{}`; give a position instead", name);
  }
  if (const auto found = std::ranges::find(names, name); found != names.end()) {
    return *properties[found - names.begin()];
  }
  for (std::size_t i = 0; i < properties.size(); ++i) {
    if (name == std::to_string(i)) return *properties[i];
  }
  root.fail("there is no property `{}`; it has: {}", name, fmt::join(names, ", "));
}

// Calls `read`, and reports any fault that it finds as one of the property.
template <typename Read>
void as_part_of_property(const Read& read) {
  try {
    read();
  } catch (const InputError& error) {
    throw UnanswerableProperty(error.what());
  }
}

}  // namespace

std::vector<std::string> list_properties(const Sources& sources, Context& context) {
  JsonFiles files;
  std::vector<std::string> names = names_of(
      properties_of(sources.properties.empty() ? read_model_file(sources.model, files, context)
                                               : read_property_file(sources, files, context)));
  std::map<std::string, std::size_t> uses;
  for (const std::string& name : names) ++uses[name];
  for (std::size_t i = 0; i < names.size(); ++i) {
    // A name goes before a position, so a position that is also a name would select that one.
    if (uses.at(names[i]) > 1 && !uses.contains(std::to_string(i))) names[i] = std::to_string(i);
  }
  return names;
}

Question read_question(const Sources& sources, const std::string& property, Context& context,
                       std::vector<std::filesystem::path>* paths) {
  JsonFiles files;
  const Json& root = read_model_file(sources.model, files, context);
  Question question{
      .model = {.source = root.file(), .is_markov_chain = root["type"].string() == "dtmc"}};
  Model& model = question.model;
  Declarations declarations(root, sources.constants, model, context);
  compose(root["system"], declarations, model, context);

  const Json& chosen = find_property(
      sources.properties.empty() ? root : read_property_file(sources, files, context), property);
  question.name = chosen["name"].string();
  std::filesystem::path interface = sources.policy;
  as_part_of_property([&] {
    const Json& expression = chosen["expression"];
    check_schema(expression, Part::expression, context);
    if (expression.op() != "PA") {
      question.property = read_reachability(expression, declarations, model, context);
      return;
    }
    question.property = read_safety(expression, declarations, model, files, context);
    if (!interface.empty()) return;
    const Json* named = expression.find("file");
    if (named == nullptr) chosen.fail("the property names no policy; give one with --policy");
    interface = named_file(*named);
  });

  const auto read_policy = [&] {
    const Json* policy = interface.empty() ? nullptr : &files.read(interface, context);
    if (paths != nullptr) *paths = files.paths();
    if (policy == nullptr) return;
    question.policy = read_interface(*policy, declarations, sources.nnet_scaling, context);
    if (paths != nullptr) paths->push_back(named_file((*policy)["file"]));
  };
  if (sources.policy.empty()) {
    as_part_of_property(read_policy);
  } else {
    read_policy();
  }
  return question;
}

}  // namespace provenn::jani
