#pragma once

#include <compare>
#include <cstddef>
#include <string>
#include <string_view>
#include <vector>

#include "formats/system/composer.hpp"
#include "formats/system/lexer.hpp"

namespace provenn::systems {

/// Throws `Unplaced`.
template <typename... Arguments>
[[noreturn]] void refuse(fmt::format_string<Arguments...> cause, Arguments&&... arguments) {
  throw Unplaced(fmt::format(cause, std::forward<Arguments>(arguments)...));
}

/// A vector or a table has at most this many numbers.
inline constexpr std::size_t most_elements = 1'000'000;

/// What an expression of the language comes to: a truth value, a number, a vector or a table.
struct Array {
  using Shape = std::vector<std::size_t>;

  Ids elements{};  ///< Row-major.
  Shape shape{};
  bool is_truth = false;

  static Array number(Id id) { return {{id}}; }
  static Array truth(Id id) { return {{id}, {}, true}; }
  static Array vector(Ids ids);

  auto operator<=>(const Array&) const = default;
  bool is_like(const Array& other) const {
    return shape == other.shape && is_truth == other.is_truth;
  }
  /// Its type in words, such as "a vector of 3".
  std::string type() const;

  /// These throw `Unplaced` for another type. `user` says who asks.
  Id as_number(std::string_view user) const;
  Id as_truth(std::string_view user) const;
  const Ids& as_vector(std::string_view user) const;
  const Ids& as_numbers(std::string_view user) const;
};

/// The language's operators and functions. They throw `Unplaced` for a wrong type, and note each
/// fault that a run may reach.
class Operations {
 public:
  explicit Operations(Composer& composer) : composer_(composer) {}

  /// The token that the operations from now on stand for.
  const Token* place = nullptr;
  /// The conditions under which a run evaluates those operations.
  Ids guards;
  Checks checks;
  void add_fault(Id condition, std::string_view cause);
  /// Notes, under the guards, faults that were found under none.
  void add_checks(const Checks& found);

  /// A number beside a vector is repeated.
  static void match(Array& left, Array& right, std::string_view user);

  Array sum(const std::vector<Array>& terms, const std::vector<Rational>& signs);
  Array combine(Op op, Array left, Array right, std::string_view user);
  Array matrix_product(const Array& left, const Array& right);
  Array power(Array base, const Array& exponent);
  Array compare(std::string_view relation, const Array& left, const Array& right);
  /// The options, which are all alike, by their position.
  Array select(Id index, const std::vector<Array>& options);
  static Array end_to_end(const std::vector<Array>& parts);
  static Array stack(const std::vector<Array>& rows);
  Array element(const Array& array, const Array& index);
  Array slice(const Array& array, const Array& first, const Array& end);
  void check_index(Id index, std::size_t count);

  /// Those of a version of the language.
  static std::vector<std::string_view> function_names(int version);
  Id pi();
  Array call(std::string_view function, std::vector<Array> arguments);

  /// A constant from 0 to `most`.
  std::size_t whole_number(const Array& array, std::string_view what, std::size_t most) const;

 private:
  /// `count` rows from a position that has been checked.
  Array rows_from(const Array& array, Id position, std::size_t count);
  Id of_number(std::string_view function, Id x);
  Id angle(Id y, Id x);
  Id remainder(Id dividend, Id divisor);
  Array reduce(std::string_view function, const Ids& elements);
  Id dot(const Ids& left, const Ids& right);

  Composer& composer_;
};

}  // namespace provenn::systems
