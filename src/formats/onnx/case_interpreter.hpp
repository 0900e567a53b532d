#pragma once

#include <map>
#include <memory>
#include <string>

#include "formats/onnx/cases.hpp"
#include "formats/onnx/interpreter.hpp"

namespace provenn::onnx {

/// Runs nodes as the interpreter does, and also those that need a constant, such as the start of a
/// slice, but get computed integers. Such a node is run once for each case of those integers, and
/// so are the nodes that read it. The cases are merged when they agree in shape and meet the
/// network's own values. A case in which a node fails leaves the model undefined.
class CaseInterpreter {
 public:
  CaseInterpreter(Interpreter& interpreter, Builder& builder)
      : interpreter_(&interpreter), builder_(&builder) {}

  void run(const StoredNode& node, Scope& scope);

  /// Puts a tensor in the scope, if so far it exists only in cases.
  void merge(const std::string& name, Scope& scope);

 private:
  using Operands = std::map<std::string, std::shared_ptr<const Cases>>;

  Operands operands_in_cases(const StoredNode& node, Scope& scope);
  Interval slice_limits(const StoredNode& node, const Scope& scope) const;
  void run_each_case(const StoredNode& node, const Operands& operands, Scope& scope);

  Interpreter* interpreter_;
  Builder* builder_;
  Operands in_cases_;
};

}  // namespace provenn::onnx
