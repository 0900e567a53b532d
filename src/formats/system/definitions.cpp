// The part of `ExpressionParser` that reads the uses of a `define`.
#include <utility>

#include "formats/system/expression_parser.hpp"

namespace provenn::systems {

ExpressionParser ExpressionParser::inner(Cursor& cursor, Scope scope) const {
  ExpressionParser parser(draft_, cursor, scope == Scope::let ? Scope::step : scope, folder_);
  parser.in_definition_ = true;
  parser.in_property_ = in_property_;
  return parser;
}

void ExpressionParser::try_out(Definition& definition) {
  in_property_ = true;
  expand_once(definition, {});
}

CheckedArray ExpressionParser::expand(const Definition& definition,
                                      const std::vector<Argument>& arguments) {
  Cursor cursor = *definition.body;
  ExpressionParser body = inner(cursor, scope_);
  for (std::size_t i = 0; i < arguments.size(); ++i)
    body.arguments_[definition.parameters[i]] = arguments[i];
  CheckedArray read = apart([&] { return in_property_ ? body.until() : body.expression(); });
  cursor.expect(Token::Kind::end, "the end of the statement");
  return read;
}

// Uses that are alike are read once, or else a chain of definitions could take exponential time.
CheckedArray ExpressionParser::expand_once(Definition& definition,
                                           const std::vector<Array>& values) {
  const Definition::Use use{scope_, in_property_, values};
  if (const auto known = definition.uses.find(use); known != definition.uses.end())
    return known->second;
  std::vector<Argument> arguments;
  arguments.reserve(values.size());
  for (const Array& value : values) arguments.emplace_back([&](Scope) { return value; });
  return definition.uses[use] = expand(definition, arguments);
}

// Under a temporal operator an argument is read at another step, or as it moves within one. So it
// is read again wherever the body uses it, and has its faults there.
std::vector<ExpressionParser::Argument> ExpressionParser::arguments_by_name() {
  std::vector<Argument> arguments;
  while (!cursor_.accept(")")) {
    arguments.emplace_back([this, beginning = cursor_](Scope scope) {
      Cursor cursor = beginning;
      ExpressionParser again = inner(cursor, scope);
      again.arguments_ = arguments_;
      return again.expression();
    });
    apart([&] { return expression(); });
    if (!cursor_.peek().is(")") && !cursor_.accept(",")) cursor_.fail("`,` or `)`");
  }
  return arguments;
}

Array ExpressionParser::use_definition(const Token& name, Definition& definition) {
  const auto check_count = [&](std::size_t count) {
    const std::size_t wanted = definition.parameters.size();
    if (count == wanted) return;
    name.fail("`{}` takes {} argument{}, but has {}", name.text, wanted, wanted == 1 ? "" : "s",
              count);
  };
  if (!definition.is_function && cursor_.peek().is("("))
    name.fail("`{}` takes no arguments; a product needs `*`", name.text);
  if (definition.is_function) cursor_.expect("(");
  has_read_temporal_ |= definition.has_temporal;
  CheckedArray read;
  if (definition.is_function && definition.has_temporal) {
    const std::vector<Argument> arguments = arguments_by_name();
    check_count(arguments.size());
    read = expand(definition, arguments);
  } else {
    const std::vector<Array> values = definition.is_function ? list(")") : std::vector<Array>();
    check_count(values.size());
    read = expand_once(definition, values);
  }
  at(name).add_checks(read.checks);
  return std::move(read.value);
}

}  // namespace provenn::systems
