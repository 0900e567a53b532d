#pragma once

#include <filesystem>
#include <functional>
#include <map>
#include <string_view>
#include <utility>
#include <vector>

#include "formats/system/draft.hpp"

namespace provenn::systems {

/// Reads expressions by recursive descent, straight into a draft's operations.
class ExpressionParser {
 public:
  /// Files are relative to `folder`.
  ExpressionParser(Draft& draft, Cursor& cursor, Scope scope, const std::filesystem::path& folder)
      : draft_(draft),
        operations_(draft.operations),
        cursor_(cursor),
        scope_(scope),
        folder_(folder) {}

  Array expression();
  /// What follows a property's name. It has a temporal operator.
  Condition property();
  /// A constant number.
  Id bound(std::string_view what);
  /// Reads the body of a `define` that takes no arguments, so that an error in it shows at once.
  void try_out(Definition& definition);
  /// Expressions between commas, up to a closing bracket.
  std::vector<Array> list(std::string_view closer);
  static bool opens_temporal(const Token& token);
  /// The name must be declared.
  Declaration& look_up(const Token& name) const;

 private:
  /// Gives a function's argument, as it is read in a scope.
  using Argument = std::function<Array(Scope)>;

  // Bounds the recursion, and takes off the guards that were added meanwhile.
  class Nesting {
   public:
    explicit Nesting(ExpressionParser& parser);
    ~Nesting();
    Nesting(const Nesting&) = delete;
    Nesting& operator=(const Nesting&) = delete;

   private:
    ExpressionParser& parser_;
    std::size_t guards_;
  };

  /// Reads a value under no guard, and hands back its faults in place of noting them.
  CheckedArray apart(const auto& read) {
    Ids guards = std::exchange(operations_.guards, {});
    Checks checks = std::exchange(operations_.checks, {});
    Array value = read();
    operations_.guards = std::move(guards);
    return {std::move(value), std::exchange(operations_.checks, std::move(checks))};
  }

  Array until();
  Array temporal();
  void read_window(Temporal& temporal);
  std::size_t step_bound();
  Condition condition(Scope scope);

  Array conditional();
  Array implication();
  Array connective(std::string_view word);
  Array negation();
  Array comparison();
  Array sum();
  Array product();
  Array unary();
  Array postfix();
  Array primary();
  Array named(const Token& name);
  Array use_definition(const Token& name, Definition& definition);
  std::vector<Argument> arguments_by_name();
  CheckedArray expand(const Definition& definition, const std::vector<Argument>& arguments);
  CheckedArray expand_once(Definition& definition, const std::vector<Array>& values);
  ExpressionParser inner(Cursor& cursor, Scope scope) const;
  Array clock(const Token& name);
  Array load(const Token& name);
  Array call_network(const Token& name, Declaration& declaration);
  Ids with_memory(const Token& name, const Agent& agent, Ids inputs);
  Ids call_graph(std::size_t network, const Ids& inputs);
  /// The agent is at `position` in its list, and is called if `index` is that.
  void check_domain(const Token& name, const Agent& agent, const Ids& inputs, Id index,
                    std::size_t position);
  Ids call_agent(const Agent& agent, std::size_t network, const Ids& inputs);
  /// The operations, with their errors placed at the token.
  Operations& at(const Token& token);

  Draft& draft_;
  Operations& operations_;
  Cursor& cursor_;
  Scope scope_;
  const std::filesystem::path& folder_;
  std::size_t open_ifs_ = 0;
  std::map<std::string_view, Argument> arguments_;  // In the body of a function, by their names.
  bool in_definition_ = false;
  bool in_property_ = false;
  bool has_read_temporal_ = false;
  const Token* end_of_operator_ =
      nullptr;  // What followed the operand of the last prefix operator.
};

/// The file that a string names.
std::filesystem::path file_named(const Token& string, const std::filesystem::path& folder);

}  // namespace provenn::systems
