#include <algorithm>

#include "formats/fail.hpp"
#include "formats/file.hpp"
#include "formats/jani/parts.hpp"
#include "formats/jani/policy_inputs.hpp"
#include "formats/jani/schema.hpp"
#include "formats/network.hpp"
#include "formats/onnx/ports.hpp"
#include "formats/system/policy_outputs.hpp"
#include "model/cut_out.hpp"

namespace provenn::jani {
namespace {

// A network with an output for each action.
struct Scores {
  std::shared_ptr<const Graph> graph{};
  std::vector<std::optional<Interval>> integer_inputs{};
  bool last_wins_ties = false;
};

// An export that ends in the index of the best action, perhaps beside what only training needs, is
// read as the scores under its ArgMax.
Scores scores_under_index(const onnx::Model& model, const std::string& source, Context& context) {
  using Number = systems::Agent::Number;
  const systems::Agent agent =
      systems::lower_policy(model, model.graph.outputs, source, context).agent;
  std::vector<Number> indices = agent.numbers();
  std::erase_if(indices, [](const Number& each) {
    return each.kind == Number::Kind::output || each.kind == Number::Kind::absent;
  });
  for (const systems::Agent::Part& part : agent.parts) {
    // An output of whole numbers may be the real action, so only one of reals can be left out.
    const auto port = std::ranges::find(model.graph.outputs, part.name, &onnx::Port::name);
    const bool may_be_action = port == model.graph.outputs.end() || onnx::is_label(*port);
    if ((indices.empty() || may_be_action) && !part.refusal.empty()) fail("{}", part.refusal);
  }
  if (indices.size() != 1) fail("it picks {} indices, and a policy picks one", indices.size());
  const auto first = agent.graph->outputs.begin() + static_cast<std::ptrdiff_t>(indices[0].first);
  Values outputs(first, first + static_cast<std::ptrdiff_t>(indices[0].count));
  Scores scores{.last_wins_ties = indices[0].kind == Number::Kind::last_argmax};
  if (scores.last_wins_ties) std::ranges::reverse(outputs);
  scores.graph = std::make_shared<const Graph>(
      cut_out_with_guards(*agent.graph, agent.graph->inputs(), outputs));
  const std::vector<Shape> shapes = onnx::resolve_input_shapes(model.graph, {}, source, context);
  for (std::size_t i = 0; i < shapes.size(); ++i) {
    const onnx::Type type = onnx::type_of(model.graph.inputs[i].type_code);
    scores.integer_inputs.insert(
        scores.integer_inputs.end(), onnx::element_count(shapes[i]),
        onnx::is_discrete(type) ? std::optional(onnx::range_of(type)) : std::nullopt);
  }
  return scores;
}

Scores read_scores(const std::filesystem::path& path, const NetworkOptions& options,
                   Context& context) {
  std::string bytes = read_file(path, context);
  if (bytes.find("ArgM") != std::string::npos && is_onnx(bytes, path)) {
    try {
      const onnx::Model model = onnx::parse_model(bytes, path, context);
      if (systems::gives_indices(model.graph)) return scores_under_index(model, path, context);
    } catch (const InputError& error) {
      fail("{}: {}", path.string(), error.what());
    }
  }
  const NetworkFile network = parse_network(std::move(bytes), path, options, context);
  return {network.graph, network.integer_inputs()};
}

// A list that would fit as one-hot groups may just as well lack an entry, so that is not guessed.
void check_input_count(const PolicyInputs& inputs, std::size_t count, std::size_t neurons,
                       const Json& root) {
  if (count == neurons) return;
  const Json& entries = root["input"];
  std::string hint;
  if (count < neurons) hint = "; a one-hot group is written as `one_hot(x)`";
  if (const std::string groups = inputs.as_one_hot_groups(neurons); !groups.empty()) {
    hint = fmt::format("; if it takes their one-hot codes, write the inputs as [{}]", groups);
  }
  entries.fail(
      "there are {} entries{}, but {} has {} inputs{}", entries.children.size(),
      count == entries.children.size() ? "" : fmt::format(", which give {} numbers", count),
      root["file"].text, neurons, hint);
}

// The graph is the network only at the numbers that the type of an input holds.
void check_integer_inputs(const Expressions& features, const Scores& scores, const Ranges& domain,
                          const Json& root) {
  for (std::size_t i = 0; i < features.size(); ++i) {
    const std::optional<Interval>& type = scores.integer_inputs[i];
    if (!type) continue;
    if (features[i]->integral) {
      const auto [lower, upper] = range_on(features[i], domain);
      if (type->contains(static_cast<double>(lower)) && type->contains(static_cast<double>(upper)))
        continue;
    }
    root["input"].fail("{} takes an integer from {} to {} as its input {}, and may get {}",
                       root["file"].text, type->lower, type->upper, i,
                       features[i]->integral ? "another" : "a fraction");
  }
}

}  // namespace

Policy read_interface(const Json& root, Declarations& declarations, Model& model, bool nnet_scaling,
                      Context& context) {
  check_schema(root, Part::interface, context);
  const PolicyInputs inputs(root["input"], declarations, model, context);
  Policy policy;
  for (const Json* name : root["output"].elements()) {
    context.check();
    const std::size_t action = declarations.action(*name);
    if (std::ranges::count(policy.actions, action) > 0) {
      name->fail("`{}` has two outputs", name->text);
    }
    policy.actions.push_back(action);
  }
  if (const Json* filter = root.find("filter")) policy.applicability_filter = filter->boolean();

  Expressions features = inputs.features();
  const Scores scores =
      read_scores(named_file(root["file"]),
                  {.nnet_scaling = nnet_scaling ? NnetScaling::on : NnetScaling::off,
                   .sizes = {.count = features.size()},
                   .only_order = true},
                  context);
  check_input_count(inputs, features.size(), scores.graph->inputs().size(), root);
  if (policy.actions.size() != scores.graph->outputs.size()) {
    root["output"].fail("there are {} entries, but {} has {} outputs", policy.actions.size(),
                        root["file"].text, scores.graph->outputs.size());
  }
  if (scores.last_wins_ties) std::ranges::reverse(policy.actions);

  const Ranges domain = model.domain();
  Encoding encoding{scores.graph, std::move(features), inputs.forbid_undefined(model)};
  check_integer_inputs(encoding.features, scores, domain, root);
  EncodedNetwork encoded;
  try {
    encoded = encode(encoding, domain, context);
  } catch (const InputError& error) {
    root["input"].fail(error.what());
  }
  policy.network = std::move(encoded.graph);
  policy.inputs = std::move(encoded.inputs);
  if (policy.network != scores.graph) policy.encoding = std::move(encoding);
  return policy;
}

}  // namespace provenn::jani
