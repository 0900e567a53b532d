#include "formats/jani/reader.hpp"

#include <fmt/format.h>

#include <algorithm>
#include <map>
#include <nlohmann/json.hpp>

#include "formats/jani/parts.hpp"
#include "formats/jani/policy_inputs.hpp"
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

// The .jani2nnet file that the sources' lists stand for. Its faults are reported by the network's
// name.
const Json& listed_interface(const Sources& sources, JsonFiles& files, Context& context) {
  if (sources.policy.empty() || sources.inputs.empty() || sources.actions.empty()) {
    throw InputError("--inputs and --actions go together, and with a network as the --policy");
  }
  const auto quoted = [](const std::string& text) {
    return nlohmann::json(text).dump(-1, ' ', false, nlohmann::json::error_handler_t::replace);
  };
  std::vector<std::string> inputs;
  for (const std::string& each : sources.inputs) {
    const bool is_json = each.starts_with('{');
    // This reports a fault in the JSON, and keeps each entry from being read as several.
    if (is_json) files.parse(each, fmt::format("input[{}]", inputs.size()), context);
    inputs.push_back(is_json ? each : quoted(each));
  }
  std::vector<std::string> actions(sources.actions.size());
  std::ranges::transform(sources.actions, actions.begin(), quoted);
  return files.parse(fmt::format(R"({{"file": {}, "input": [{}], "output": [{}]}})",
                                 quoted(sources.policy.filename()), fmt::join(inputs, ","),
                                 fmt::join(actions, ",")),
                     sources.policy, context);
}

bool is_network_file(std::filesystem::path file) {
  if (file.extension() == ".gz") file = file.stem();
  return file.extension() == ".onnx" || file.extension() == ".nnet";
}

bool has_only_safety_property(const Json& root) {
  const auto properties = root.list("properties");
  return properties.size() == 1 && (*properties.front())["expression"].op() == "PA";
}

Question read_parts(const Sources& sources, const std::string& property, bool is_simulated,
                    Context& context, std::vector<std::filesystem::path>* paths) {
  JsonFiles files;
  const Json& root = read_model_file(sources.model, files, context);
  Question question{
      .model = {.source = root.file(), .is_markov_chain = root["type"].string() == "dtmc"}};
  Model& model = question.model;
  Declarations declarations(root, sources.constants, model, context);
  compose(root["system"], declarations, model, context);

  const Json* chosen = nullptr;
  if (!is_simulated || !property.empty() || !sources.properties.empty() ||
      has_only_safety_property(root)) {
    chosen = &find_property(
        sources.properties.empty() ? root : read_property_file(sources, files, context), property);
    question.name = (*chosen)["name"].string();
  }
  std::filesystem::path interface = sources.policy;
  as_part_of_property([&] {
    if (chosen == nullptr) {
      question.property = Safety{.starts = {model.initial}, .unsafe = truth(false)};
      return;
    }
    const Json& expression = (*chosen)["expression"];
    check_schema(expression, Part::expression, context);
    if (expression.op() != "PA") {
      question.property = read_property(expression, declarations, model, context);
      return;
    }
    question.property = read_safety(expression, declarations, model, files, context);
    if (!interface.empty()) return;
    const Json* named = expression.find("file");
    if (named != nullptr) interface = named_file(*named);
    if (named == nullptr && !is_simulated) {
      chosen->fail("the property names no policy; give one with --policy");
    }
  });

  const auto read_policy = [&] {
    const bool is_listed = !sources.inputs.empty() || !sources.actions.empty();
    if (!is_listed && is_network_file(interface)) {
      throw InputError(interface.string() +
                       ": this is a network; say what it sees and chooses with --inputs and "
                       "--actions, or give a .jani2nnet file");
    }
    const Json* policy = is_listed           ? &listed_interface(sources, files, context)
                         : interface.empty() ? nullptr
                                             : &files.read(interface, context);
    if (paths != nullptr) *paths = files.paths();
    if (paths != nullptr && is_listed) paths->emplace_back();
    if (policy == nullptr) return;
    question.policy = read_interface(*policy, declarations, model, sources.nnet_scaling, context);
    if (paths != nullptr) paths->push_back(named_file((*policy)["file"]));
  };
  if (sources.policy.empty()) {
    as_part_of_property(read_policy);
  } else {
    read_policy();
  }
  return question;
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
  return read_parts(sources, property, false, context, paths);
}

Question read_simulated(const Sources& sources, const std::string& property, Context& context) {
  return read_parts(sources, property, true, context, nullptr);
}

std::pair<Model, Encoding> read_features(const Sources& sources, Context& context) {
  JsonFiles files;
  const Json& root = read_model_file(sources.model, files, context);
  Model model{.source = root.file()};
  Declarations declarations(root, sources.constants, model, context);
  const Json& interface = listed_interface(sources, files, context);
  check_schema(interface, Part::interface, context);
  const PolicyInputs inputs(interface["input"], declarations, model, context);
  Encoding encoding{nullptr, inputs.features(), inputs.forbid_undefined(model)};
  return {std::move(model), std::move(encoding)};
}

}  // namespace provenn::jani
