#include "formats/onnx/case_interpreter.hpp"

#include <algorithm>
#include <cstring>
#include <exception>
#include <span>
#include <utility>

#include "formats/onnx/layout.hpp"

namespace provenn::onnx {
namespace {

/// Whether an operand decides the shape of the node's result, or where its elements stand.
bool must_be_constant(const StoredNode& node, std::size_t input) {
  const auto is = [&](std::string_view names) { return is_listed_in(names, node.operator_name); };
  if (input >= node.inputs.size()) return false;
  if (input == 0) return is(" ConstantOfShape Loop Range ");
  return is(" Range Slice ") ||
         (input == 1 && is(" Expand OneHot Pad Reshape Split Tile TopK Trilu "));
}

std::vector<std::string> names_read_by(const StoredNode& node) {
  std::vector<std::string> names = node.inputs;
  names.insert(names.end(), node.captures.begin(), node.captures.end());
  return names;
}

/// Lists tensors, each only once.
class DistinctTensors {
 public:
  std::int64_t add(Tensor tensor) {
    const std::int64_t next = std::ssize(tensors_);
    const bool is_comparable =
        tensor.type != Type::other && (!tensor.is_constant() || tensor.numbers->all_doubles());
    if (is_comparable) {
      const auto [entry, is_new] = places_.try_emplace(tensor, next);
      if (!is_new) return entry->second;
    }
    tensors_.push_back(std::move(tensor));
    return next;
  }

  Tensors take() && { return std::move(tensors_); }

 private:
  struct ByContent {
    static std::span<const std::byte> bytes_of(const Tensor& x) {
      return x.is_constant() ? std::as_bytes(x.numbers->nearest())
                             : std::as_bytes(std::span(x.values));
    }
    bool operator()(const Tensor& a, const Tensor& b) const {
      if (a.shape != b.shape) return a.shape < b.shape;
      if (a.is_constant() != b.is_constant()) return a.is_constant();
      return a.size() > 0 &&
             std::memcmp(bytes_of(a).data(), bytes_of(b).data(), bytes_of(a).size()) < 0;
    }
  };

  std::map<Tensor, std::int64_t, ByContent> places_;
  Tensors tensors_;
};

}  // namespace

void CaseInterpreter::run(const StoredNode& node, Scope& scope) {
  const bool is_ready = std::ranges::all_of(names_read_by(node), [&](const std::string& name) {
    return name.empty() || scope.contains(name) || in_cases_.contains(name);
  });
  const Operands operands = is_ready ? operands_in_cases(node, scope) : Operands();
  operands.empty() ? interpreter_->run(node, scope) : run_each_case(node, operands, scope);
}

void CaseInterpreter::merge(const std::string& name, Scope& scope) {
  if (!scope.contains(name)) scope[name] = merge_cases(*builder_, *in_cases_.at(name));
}

CaseInterpreter::Operands CaseInterpreter::operands_in_cases(const StoredNode& node, Scope& scope) {
  const std::vector<std::string> names = names_read_by(node);
  const auto is_computed = [&](const std::string& name) {
    const auto found = in_cases_.find(name);
    if (found != in_cases_.end())
      return !std::ranges::all_of(found->second->variants, &Tensor::is_constant);
    return !name.empty() && !scope.at(name).values.empty();
  };
  bool meets_values = false;
  for (std::size_t i = 0; i < names.size(); ++i)
    meets_values |= !must_be_constant(node, i) && is_computed(names[i]);

  Operands operands;
  for (std::size_t i = 0; i < names.size(); ++i) {
    const std::string& name = names[i];
    const bool is_shape = must_be_constant(node, i);
    if (const auto found = in_cases_.find(name); found != in_cases_.end()) {
      if (!found->second->has_one_shape() || !(is_shape ? is_computed(name) : meets_values)) {
        operands.insert(*found);
        continue;
      }
      merge(name, scope);
    }
    if (!is_shape || !is_computed(name)) continue;
    const bool is_clamped = node.operator_name == "Slice" && i <= 2;
    auto cases = split_into_cases(*builder_, scope.at(name),
                                  is_clamped ? slice_limits(node, scope) : Interval::whole());
    if (cases) operands[name] = std::make_shared<const Cases>(std::move(*cases));
  }
  return operands;
}

// A slice clamps its start and its end, so all from an axis's extent on mean the same, and so do
// all below its negation.
Interval CaseInterpreter::slice_limits(const StoredNode& node, const Scope& scope) const {
  const auto axes = node.inputs.size() > 3 ? scope.find(node.inputs[3]) : scope.end();
  const auto data = in_cases_.find(node.inputs[0]);
  if (node.inputs[0].empty()) fail("its input number 1 is missing");
  std::int64_t extent = 0;
  for (const Tensor& x : data != in_cases_.end() ? std::span(data->second->variants)
                                                 : std::span(&scope.at(node.inputs[0]), 1)) {
    const bool knows_axes = axes != scope.end() && axes->second.is_constant();
    const Integers cut =
        knows_axes ? integers_of(axes->second) : progression(0, std::ssize(x.shape));
    for (const std::size_t axis : resolve_axes(cut, x.rank()))
      extent = std::max(extent, x.shape[axis]);
  }
  return {static_cast<double>(-extent - 1), static_cast<double>(extent)};
}

void CaseInterpreter::run_each_case(const StoredNode& node, const Operands& operands,
                                    Scope& scope) {
  Cases::Roots roots;
  for (const auto& [name, cases] : operands) {
    for (const Cases::Root& root : cases->roots) include_root(roots, root);
  }
  Scope local;
  for (const std::string& name : names_read_by(node)) {
    if (!name.empty() && !operands.contains(name)) local[name] = scope.at(name);
  }

  std::vector<DistinctTensors> variants(node.outputs.size());
  std::exception_ptr failure;
  const auto run_case = [&](const Integers& chosen) {
    Integers results(node.outputs.size(), Cases::undefined);
    if (std::ranges::count(chosen, Cases::undefined) > 0) return results;
    auto variant = chosen.begin();
    for (const auto& [name, cases] : operands) local[name] = cases->variants[*variant++];
    try {
      interpreter_->run(node, local);
    } catch (const InputError&) {
      failure = std::current_exception();
      return results;
    }
    for (std::size_t i = 0; i < results.size(); ++i) {
      if (!node.outputs[i].empty()) results[i] = variants[i].add(local.at(node.outputs[i]));
    }
    return results;
  };

  std::vector<Cases> outputs(node.outputs.size(), {roots});
  std::map<Integers, Integers> done;
  const std::int64_t cells = count_cells(roots);
  for (std::int64_t cell = 0; cell < cells; ++cell) {
    const Integers values = values_in_cell(roots, cell);
    Integers chosen;
    chosen.reserve(operands.size());
    for (const auto& [name, cases] : operands) chosen.push_back(cases->at(roots, values));
    const auto [entry, is_new] = done.try_emplace(chosen);
    if (is_new) entry->second = run_case(chosen);
    for (std::size_t i = 0; i < outputs.size(); ++i) outputs[i].cells.push_back(entry->second[i]);
  }

  for (std::size_t i = 0; i < outputs.size(); ++i) {
    Cases& cases = outputs[i];
    if (node.outputs[i].empty()) continue;
    cases.variants = std::move(variants[i]).take();
    if (cases.variants.empty() && failure) std::rethrow_exception(failure);
    if (cases.variants.empty()) fail("there is no input at which all its operands are defined");
    if (std::ranges::count(cases.cells, 0) == cells) {
      scope[node.outputs[i]] = std::move(cases.variants.front());
    } else {
      in_cases_[node.outputs[i]] = std::make_shared<const Cases>(std::move(cases));
    }
  }
}

}  // namespace provenn::onnx
