#include "formats/system/arrays.hpp"

#include <fmt/format.h>

#include <algorithm>
#include <set>
#include <utility>

namespace provenn::systems {
namespace {

void check_size(std::size_t count) {
  if (count > most_elements) refuse("a vector or table has at most {} numbers", most_elements);
}

std::size_t rows_of(const Array& array) {
  if (array.shape.empty()) refuse("only a vector takes an index, and this is {}", array.type());
  return array.shape[0];
}

}  // namespace

Array Array::vector(Ids ids) {
  const std::size_t size = ids.size();
  return {std::move(ids), {size}};
}

std::string Array::type() const {
  if (shape.empty()) return is_truth ? "a truth value" : "a number";
  return fmt::format("a {} of {}", shape.size() == 1 ? "vector" : "table", fmt::join(shape, " x "));
}

Id Array::as_number(std::string_view user) const {
  if (is_truth || !shape.empty()) {
    refuse("{} needs a number, but this is {}{}", user, type(),
           shape == Shape{1} ? "; `[0]` gives its element" : "");
  }
  return elements[0];
}

Id Array::as_truth(std::string_view user) const {
  if (!is_truth) refuse("{} needs a truth value, but this is {}", user, type());
  return elements[0];
}

const Ids& Array::as_vector(std::string_view user) const {
  if (shape.size() != 1) refuse("{} needs a vector, but this is {}", user, type());
  return elements;
}

const Ids& Array::as_numbers(std::string_view user) const {
  if (is_truth) {
    refuse("{} needs numbers, but this is a truth value; write `if C then 1 else 0`", user);
  }
  return elements;
}

void Operations::add_fault(Id condition, std::string_view cause) {
  if (composer_.is(condition, false)) return;
  Ids parts = guards;
  parts.push_back(condition);
  const Id reached = composer_.all(parts);
  if (composer_.is(reached, false)) return;
  checks.push_back({.condition = reached, .message = place->message(cause)});
}

// Each use of a definition brings its faults again. Those that are noted already are left out, and
// neighbours of one place become one, so that they do not double with each level of definitions.
void Operations::add_checks(const Checks& found) {
  std::set<Id> noted;
  for (const Check& check : checks) noted.insert(check.condition);
  std::vector<std::pair<Check, Ids>> places;
  if (!checks.empty()) places.push_back({checks.back(), {checks.back().condition}});
  const auto kept = static_cast<std::ptrdiff_t>(checks.size() - places.size());
  for (const Check& check : found) {
    if (noted.contains(check.condition)) continue;
    Ids parts = guards;
    parts.push_back(check.condition);
    const Id reached = composer_.all(parts);
    if (composer_.is(reached, false) || !noted.insert(reached).second) continue;
    if (places.empty() || places.back().first.message != check.message)
      places.push_back({check, {}});
    places.back().second.push_back(reached);
  }
  checks.erase(checks.begin() + kept, checks.end());
  for (auto& [check, conditions] : places) {
    check.condition = composer_.any(conditions);
    checks.push_back(std::move(check));
  }
}

void Operations::match(Array& left, Array& right, std::string_view user) {
  left.as_numbers(user);
  right.as_numbers(user);
  if (left.shape.empty()) left = {Ids(right.elements.size(), left.elements[0]), right.shape};
  if (right.shape.empty()) right = {Ids(left.elements.size(), right.elements[0]), left.shape};
  if (left.shape != right.shape) {
    refuse("{} needs the same shape on both sides, but has {} and {}", user, left.type(),
           right.type());
  }
}

Array Operations::sum(const std::vector<Array>& terms, const std::vector<Rational>& signs) {
  Array total = terms[0];
  for (Array term : terms) match(total, term, "a sum");
  for (std::size_t i = 0; i < total.elements.size(); ++i) {
    Ids operands;
    for (const Array& term : terms) operands.push_back(term.elements[term.shape.empty() ? 0 : i]);
    total.elements[i] = composer_.sum(operands, signs);
  }
  return total;
}

Array Operations::combine(Op op, Array left, Array right, std::string_view user) {
  match(left, right, user);
  for (std::size_t i = 0; i < left.elements.size(); ++i) {
    if (op == Op::divide && (i == 0 || right.elements[i] != right.elements[i - 1])) {
      add_fault(composer_.equal(right.elements[i], composer_.constant(0)), "this divides by zero");
    }
    left.elements[i] = composer_.combine(op, left.elements[i], right.elements[i]);
  }
  return left;
}

Id Operations::dot(const Ids& left, const Ids& right) {
  Ids terms;
  std::vector<Rational> weights;
  for (std::size_t i = 0; i < left.size(); ++i) {
    const Rational* weight = composer_.literal(left[i]);
    weights.push_back(weight != nullptr ? *weight : 1);
    terms.push_back(weight != nullptr ? right[i]
                                      : composer_.combine(Op::multiply, left[i], right[i]));
  }
  return composer_.sum(terms, weights);
}

// A vector counts as a row on the left, and as a column on the right.
Array Operations::matrix_product(const Array& left, const Array& right) {
  const auto fits = [](const Array& array) {
    return !array.shape.empty() && array.shape.size() <= 2;
  };
  if (!fits(left) || !fits(right) || left.shape.back() != right.shape.front()) {
    refuse("`@` cannot multiply {} by {}", left.type(), right.type());
  }
  const std::size_t depth = right.shape[0];
  const std::size_t rows = left.shape.size() == 2 ? left.shape[0] : 1;
  const std::size_t columns = right.shape.size() == 2 ? right.shape[1] : 1;
  check_size(rows * columns);
  Array product;
  if (left.shape.size() == 2) product.shape.push_back(rows);
  if (right.shape.size() == 2) product.shape.push_back(columns);
  for (std::size_t i = 0; i < rows * columns; ++i) {
    Ids row;
    Ids column;
    for (std::size_t k = 0; k < depth; ++k) {
      row.push_back(left.elements[i / columns * depth + k]);
      column.push_back(right.elements[k * columns + i % columns]);
    }
    product.elements.push_back(dot(row, column));
  }
  return product;
}

Array Operations::power(Array base, const Array& exponent) {
  base.as_numbers("`^`");
  const std::size_t times = whole_number(exponent, "an exponent", 10'000);
  for (Id& element : base.elements) element = composer_.power(element, times);
  return base;
}

Array Operations::compare(std::string_view relation, const Array& left, const Array& right) {
  const std::string user = fmt::format("`{}`", relation);
  const Id a = left.as_number(user);
  const Id b = right.as_number(user);
  if (relation == "==") return Array::truth(composer_.equal(a, b));
  if (relation == "!=") return Array::truth(composer_.negation(composer_.equal(a, b)));
  const bool strict = relation.size() == 1;
  return Array::truth(relation[0] == '<' ? composer_.less(a, b, strict)
                                         : composer_.less(b, a, strict));
}

Array Operations::select(Id index, const std::vector<Array>& options) {
  Array chosen = options[0];
  for (const Array& option : options) {
    if (!option.is_like(chosen)) {
      refuse("the cases must be alike, but one is {} and another {}", chosen.type(), option.type());
    }
  }
  for (std::size_t i = 0; i < chosen.elements.size(); ++i) {
    Ids column;
    for (const Array& option : options) {
      column.push_back(chosen.is_truth ? composer_.indicator(option.elements[i])
                                       : option.elements[i]);
    }
    chosen.elements[i] = composer_.select(index, column);
  }
  if (!chosen.is_truth) return chosen;
  return Array::truth(composer_.less(composer_.constant(0), chosen.elements[0], true));
}

Array Operations::end_to_end(const std::vector<Array>& parts) {
  Array joined{.shape = {0}};
  for (const Array& part : parts) {
    const Ids& elements = part.as_numbers("`join`");
    Array::Shape shape = part.shape.empty() ? Array::Shape{1} : part.shape;
    const std::size_t rows = std::exchange(shape[0], joined.shape[0]);
    if (&part != parts.data() && shape != joined.shape) {
      refuse("`join` cannot put {} after {}", part.type(), joined.type());
    }
    joined.shape = std::move(shape);
    joined.shape[0] += rows;
    joined.elements.insert(joined.elements.end(), elements.begin(), elements.end());
    check_size(joined.elements.size());
  }
  return joined;
}

Array Operations::stack(const std::vector<Array>& rows) {
  Array table{.shape = rows.empty() ? Array::Shape{} : rows[0].shape};
  for (const Array& row : rows) {
    const Ids& elements = row.as_numbers("a vector");
    if (row.shape != table.shape) {
      refuse("the rows of a table must be alike, but one is {} and another {}", rows[0].type(),
             row.type());
    }
    table.elements.insert(table.elements.end(), elements.begin(), elements.end());
    check_size(table.elements.size());
  }
  table.shape.insert(table.shape.begin(), rows.size());
  return table;
}

void Operations::check_index(Id index, std::size_t count) {
  if (count == 0) refuse("an empty vector takes no index");
  add_fault(composer_.negation(composer_.is_index(index, count)),
            fmt::format("this index is not a whole number from 0 to {}", count - 1));
}

Array Operations::rows_from(const Array& array, Id position, std::size_t count) {
  const std::size_t rows = array.shape[0];
  const std::size_t width = array.elements.size() / std::max<std::size_t>(rows, 1);
  Array part{.shape = array.shape};
  part.shape[0] = count;
  for (std::size_t j = 0; j < count * width; ++j) {
    Ids options;
    for (std::size_t i = 0; i + count <= rows; ++i)
      options.push_back(array.elements[i * width + j]);
    part.elements.push_back(composer_.select(position, options));
  }
  return part;
}

Array Operations::element(const Array& array, const Array& index) {
  const Id position = index.as_number("an index");
  check_index(position, rows_of(array));
  Array row = rows_from(array, position, 1);
  row.shape.erase(row.shape.begin());
  return row;
}

Array Operations::slice(const Array& array, const Array& first, const Array& end) {
  const std::size_t rows = rows_of(array);
  const Id start = first.as_number("an index");
  const Id length = composer_.subtract(end.as_number("an index"), start);
  const std::size_t count = whole_number(Array::number(length), "the length of this slice", rows);
  add_fault(composer_.negation(composer_.is_index(start, rows - count + 1)),
            fmt::format("the indices of this slice are not whole numbers from 0 to {}", rows));
  return rows_from(array, start, count);
}

std::size_t Operations::whole_number(const Array& array, std::string_view what,
                                     std::size_t most) const {
  const Rational* number = composer_.literal(array.as_number(what));
  if (number == nullptr || number->get_den() != 1 || *number < 0 || *number > most) {
    refuse("{} must be a constant whole number from 0 to {}", what, most);
  }
  return number->get_num().get_ui();
}

}  // namespace provenn::systems
