#include <algorithm>

#include "formats/jani/parts.hpp"
#include "formats/jani/schema.hpp"
#include "formats/network.hpp"

namespace provenn::jani {
namespace {

Slot read_input(const Json& input, const Declarations& declarations) {
  const Json& name = input["name"];
  const Json* index = input.find("index");
  const Scope* scope = &declarations.property_scope();
  if (const Json* owner = input.find("automaton")) {
    scope = &declarations.instance((*owner)["name"], owner->find("index")).scope;
  } else if (index != nullptr &&
             std::ranges::find(input.children, "automaton", &Json::key) == input.children.end()) {
    return declarations.instance(name, index).location;
  }

  const Symbol& symbol = scope->find(name);
  if (symbol.role != Symbol::Role::variable) name.fail("`{}` is no state variable", name.text);
  const Meaning* meaning = &symbol.meaning;
  if (index != nullptr && meaning->is_array()) {
    if (index->integer() < 0 || index->integer() >= std::ssize(meaning->cells)) {
      index->fail("`{}` has {} cells", name.text, meaning->cells.size());
    }
    meaning = &meaning->cells[index->integer()];
  } else if (index != nullptr) {
    index->fail("`{}` is no array", name.text);
  }
  if (meaning->is_array()) input.fail("an input is one number, not an array");
  return slot_of(meaning->scalar);
}

}  // namespace

Policy read_interface(const Json& root, const Declarations& declarations, bool nnet_scaling,
                      Context& context) {
  check_schema(root, Part::interface, context);
  Policy policy;
  for (const Json* input : root["input"].elements()) {
    context.check();
    policy.inputs.push_back(read_input(*input, declarations));
  }
  for (const Json* name : root["output"].elements()) {
    context.check();
    const std::size_t action = declarations.action(*name);
    if (std::ranges::count(policy.actions, action) > 0) {
      name->fail("`{}` has two outputs", name->text);
    }
    policy.actions.push_back(action);
  }
  if (const Json* filter = root.find("filter")) policy.applicability_filter = filter->boolean();

  const NetworkFile network =
      read_network(named_file(root["file"]),
                   {.nnet_scaling = nnet_scaling ? NnetScaling::on : NnetScaling::off,
                    .sizes = {.count = policy.inputs.size()},
                    .only_order = true},
                   context);
  for (const TensorInfo& input : network.inputs) {
    if (!input.integers) continue;
    root["file"].fail("the input `{}` of {} has the type {}; export the policy with float32 inputs",
                      input.name, root["file"].text, input.type);
  }
  policy.network = network.graph;
  const auto check_count = [&](std::string_view key, std::size_t neurons) {
    if (root[key].children.size() == neurons) return;
    root[key].fail("there are {} entries, but {} has {} {}s", root[key].children.size(),
                   root["file"].text, neurons, key);
  };
  check_count("input", policy.network->inputs().size());
  check_count("output", policy.network->outputs.size());
  return policy;
}

}  // namespace provenn::jani
