#include "formats/onnx/inlining.hpp"

#include <algorithm>
#include <map>
#include <string>
#include <tuple>
#include <utility>
#include <vector>

#include "formats/fail.hpp"
#include "onnx_schema.pb.h"

namespace provenn::onnx {
namespace {

using NodeList = google::protobuf::RepeatedPtrField<schema::NodeProto>;

/// Limits what functions unfold into. Each level of calls may multiply that, so a tiny file could
/// otherwise ask for any amount of time and memory.
class UnfoldingBudget {
 public:
  explicit UnfoldingBudget(Context& context) : context_(context) {}

  void spend(std::size_t nodes, std::size_t bytes) {
    constexpr std::size_t most_nodes = 200'000;
    constexpr std::size_t most_bytes = std::size_t{1} << 30;
    nodes_ += nodes;
    bytes_ += bytes;
    if (nodes_ > most_nodes || bytes_ > most_bytes) {
      fail("its functions unfold into more than {} nodes, or more than 1 GiB", most_nodes);
    }
    context_.check();
    context_.check_room(bytes);
  }

 private:
  Context& context_;
  std::size_t nodes_ = 0;
  std::size_t bytes_ = 0;
};

/// One call of a function: it gives the body's tensors names of their own, and its attributes their
/// values.
class Instance {
 public:
  Instance(const schema::FunctionProto& function, const schema::NodeProto& call, std::size_t number,
           UnfoldingBudget& budget)
      : budget_(budget),
        function_(function),
        call_(call),
        prefix_(fmt::format("{}#{}/", function.name(), number)) {}

  NodeList nodes() {
    if (call_.input_size() > function_.input_size() ||
        call_.output_size() > function_.output_size()) {
      fail("the function `{}` is called with too many inputs or outputs", function_.name());
    }
    for (int i = 0; i < function_.input_size(); ++i) {
      names_[function_.input(i)] = i < call_.input_size() ? call_.input(i) : "";
    }
    budget_.spend(0, function_.ByteSizeLong());
    NodeList nodes = function_.node();
    // An output that is also an input, or an earlier output, has a name already.
    std::vector<int> handed_on;
    for (int i = 0; i < call_.output_size(); ++i) {
      if (call_.output(i).empty()) continue;
      if (!names_.emplace(function_.output(i), call_.output(i)).second) handed_on.push_back(i);
    }
    for (schema::NodeProto& node : nodes) adapt(node);
    for (const int i : handed_on) {
      schema::NodeProto& copy = *nodes.Add();
      copy.set_op_type("Identity");
      copy.add_input(names_.at(function_.output(i)));
      copy.add_output(call_.output(i));
    }
    return nodes;
  }

 private:
  void rename(std::string& name) const {
    const auto bound = names_.find(name);
    if (!name.empty()) name = bound == names_.end() ? prefix_ + name : bound->second;
    budget_.spend(0, name.size());
  }

  const schema::AttributeProto* value_of(const std::string& attribute) const {
    for (const auto* list : {&call_.attribute(), &function_.attribute_proto()}) {
      for (const schema::AttributeProto& each : *list) {
        if (each.name() == attribute) return &each;
      }
    }
    return nullptr;
  }

  void adapt(schema::NodeProto& node) const {
    for (std::string& name : *node.mutable_input()) rename(name);
    for (std::string& name : *node.mutable_output()) rename(name);
    node.set_name(fmt::format("{}/{}", call_.name().empty() ? function_.name() : call_.name(),
                              node.name().empty() ? node.op_type() : node.name()));
    if (node.metadata_props().empty()) *node.mutable_metadata_props() = call_.metadata_props();
    budget_.spend(0, call_.name().size());

    google::protobuf::RepeatedPtrField<schema::AttributeProto> attributes;
    attributes.Swap(node.mutable_attribute());
    for (schema::AttributeProto& attribute : attributes) {
      if (attribute.ref_attr_name().empty()) {
        if (attribute.has_g()) adapt(*attribute.mutable_g());
        *node.add_attribute() = std::move(attribute);
      } else if (const schema::AttributeProto* value = value_of(attribute.ref_attr_name())) {
        budget_.spend(0, value->ByteSizeLong());
        // A graph that the caller hands in speaks of the caller's tensors, and keeps their names.
        (*node.add_attribute() = *value).set_name(attribute.name());
      }
    }
  }

  void adapt(schema::GraphProto& graph) const {
    const auto define = [&](std::string& name) {
      if (names_.contains(name)) {
        fail("the function `{}` defines the tensor `{}` twice", function_.name(), name);
      }
      rename(name);
    };
    for (auto& port : *graph.mutable_input()) define(*port.mutable_name());
    for (auto& tensor : *graph.mutable_initializer()) define(*tensor.mutable_name());
    for (auto& port : *graph.mutable_output()) rename(*port.mutable_name());
    for (schema::NodeProto& node : *graph.mutable_node()) adapt(node);
  }

  UnfoldingBudget& budget_;
  const schema::FunctionProto& function_;
  const schema::NodeProto& call_;
  std::string prefix_;
  std::map<std::string, std::string> names_;
};

class Inliner {
 public:
  Inliner(schema::ModelProto& model, Context& context) : model_(model), budget_(context) {
    for (const schema::FunctionProto& function : model.functions()) {
      // A runtime has its own code for the standard operators, whatever a model says of them.
      if (function.domain().empty() || function.domain().starts_with("ai.onnx")) continue;
      const Key key{function.domain(), function.name(), function.overload()};
      if (!functions_.emplace(key, &function).second) {
        fail("the function `{}` is defined twice", function.name());
      }
    }
  }

  void expand(NodeList& nodes) {
    NodeList flat;
    expand_into(flat, nodes);
    nodes.Swap(&flat);
  }

 private:
  using Key = std::tuple<std::string, std::string, std::string>;

  void expand_into(NodeList& flat, NodeList& nodes) {
    for (schema::NodeProto& node : nodes) {
      budget_.spend(running_.empty() ? 0 : 1, 0);
      for (schema::AttributeProto& attribute : *node.mutable_attribute()) {
        if (attribute.has_g()) expand(*attribute.mutable_g()->mutable_node());
      }
      const auto called = functions_.find({node.domain(), node.op_type(), node.overload()});
      if (called == functions_.end()) {
        *flat.Add() = std::move(node);
        continue;
      }
      // Within a function, onnxruntime pays no heed to the overload that a call names.
      if (!running_.empty() && !node.overload().empty() &&
          functions_.contains({node.domain(), node.op_type(), ""})) {
        fail("runtimes disagree on which overload of `{}` a function calls", node.op_type());
      }
      enter(*called->second);
      NodeList body = Instance(*called->second, node, calls_, budget_).nodes();
      expand_into(flat, body);
      running_.pop_back();
    }
  }

  void enter(const schema::FunctionProto& function) {
    constexpr std::size_t deepest = 100;
    if (std::ranges::count(running_, &function) > 0) {
      fail("the function `{}` calls itself", function.name());
    }
    if (running_.size() == deepest) fail("functions are nested more than {} deep", deepest);
    running_.push_back(&function);
    ++calls_;
    for (const auto& imported : function.opset_import()) {
      if (imported.domain().empty() || imported.domain() == "ai.onnx") adopt(function, imported);
    }
  }

  /// The body is read by the model's opset. ONNX demands that its operators mean the same in both,
  /// and exporters keep to that from opset 13 on.
  void adopt(const schema::FunctionProto& function, const schema::OperatorSetIdProto& imported) {
    constexpr std::int64_t first_stable = 13;
    std::int64_t own = 0;
    for (const auto& each : model_.opset_import()) {
      if (each.domain().empty() || each.domain() == "ai.onnx") {
        own = std::max<std::int64_t>(own, each.version());
      }
    }
    if (own == 0) {
      *model_.add_opset_import() = imported;
    } else if (own != imported.version() &&
               std::min<std::int64_t>(own, imported.version()) < first_stable) {
      fail("the function `{}` uses opset {}, and the model opset {}", function.name(),
           imported.version(), own);
    }
  }

  schema::ModelProto& model_;
  UnfoldingBudget budget_;
  std::map<Key, const schema::FunctionProto*> functions_;
  std::vector<const schema::FunctionProto*> running_;
  std::size_t calls_ = 0;
};

}  // namespace

void inline_functions(schema::ModelProto& model, Context& context) {
  if (model.functions().empty()) return;
  Inliner(model, context).expand(*model.mutable_graph()->mutable_node());
  model.clear_functions();
}

}  // namespace provenn::onnx
