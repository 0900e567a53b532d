#pragma once

#include <filesystem>
#include <functional>
#include <map>
#include <string>
#include <vector>

#include "formats/system/agent.hpp"
#include "formats/system/arrays.hpp"

namespace provenn::systems {

/// What a name stands for.
struct Declaration {
  enum class Kind : std::uint8_t { constant, network, state, choice, let, property };

  Kind kind = Kind::constant;
  std::size_t line = 0;
  Array value{};

  /// For a state: its value at the start, its first slot, and whether it has a `next`.
  Array start{};
  std::size_t slot = 0;
  bool has_next = false;

  /// For a network, or a list of them, whose first is this one of the system's.
  std::vector<Agent> agents{};
  std::size_t network = 0;
  bool is_list = false;
  bool is_called = false;
};

/// The system as far as it has been read.
struct Draft {
  explicit Draft(Context& shared)
      : context(shared), composer(system, shared), operations(composer) {}

  /// A new number of the state, which keeps its value until told otherwise. Returns that value.
  Id add_slot(std::string name, Id start);

  Context& context;
  System system;
  Composer composer;
  Operations operations;
  std::map<std::string, Declaration, std::less<>> names;
  /// A trial only finds out which outputs the system reads. There an absent number is an output
  /// past the graph's last, by its place in the call; afterwards nothing reads it.
  bool is_trial = true;
};

bool is_reserved(std::string_view word);

/// Reads expressions by recursive descent, straight into a draft's operations.
class ExpressionParser {
 public:
  /// What an expression may use.
  enum class Scope : std::uint8_t { constants, start, step, let };

  /// Files are relative to `folder`.
  ExpressionParser(Draft& draft, Cursor& cursor, Scope scope, const std::filesystem::path& folder)
      : draft_(draft),
        operations_(draft.operations),
        cursor_(cursor),
        scope_(scope),
        folder_(folder) {}

  Array expression();
  /// Expressions between commas, up to a closing bracket.
  std::vector<Array> list(std::string_view closer);
  /// The name must be declared.
  Declaration& look_up(const Token& name) const;

 private:
  class Nesting;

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
  std::size_t depth_ = 0;
  std::size_t open_ifs_ = 0;
};

/// The file that a string names.
std::filesystem::path file_named(const Token& string, const std::filesystem::path& folder);

}  // namespace provenn::systems
