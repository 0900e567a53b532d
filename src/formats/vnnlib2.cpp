#include <fmt/format.h>
#include <fmt/ranges.h>

#include <algorithm>
#include <cctype>
#include <set>
#include <utility>

#include "formats/vnnlib_declarations.hpp"
#include "provenn/error.hpp"

namespace provenn {
namespace {

using Role = DeclaredTensor::Role;

struct TensorClause {
  DeclaredTensor tensor{};
  std::string onnx_name{};
  std::size_t line = 0;
};

struct NetworkClause {
  std::string name{};
  std::size_t line = 0;
  std::string_view relation{};  ///< `equal-to`, `isomorphic-to` or nothing.
  std::string original{};       ///< The network that it has this relation to.
  std::vector<TensorClause> tensors{};

  NetworkCache* file = nullptr;
  std::shared_ptr<const NetworkFile> model{};
};

std::string bracketed(const auto& numbers) { return fmt::format("[{}]", fmt::join(numbers, ",")); }

std::size_t element_count(const Shape& shape) {
  std::size_t count = 1;
  for (const auto size : shape) count *= static_cast<std::size_t>(size);
  return count;
}

std::string element_name(const DeclaredTensor& tensor, std::size_t position) {
  std::vector<std::size_t> index(tensor.shape.size());
  for (std::size_t axis = index.size(); axis-- > 0;) {
    index[axis] = position % tensor.shape[axis];
    position /= tensor.shape[axis];
  }
  return index.empty() ? tensor.name : tensor.name + bracketed(index);
}

/// Published files declare [5] for a model's [1,1,1,5]. A flat shape, or one that differs only in
/// axes of size one, leaves no doubt about which element is meant.
bool shapes_agree(Shape declared, Shape stored) {
  std::erase(declared, 1);
  std::erase(stored, 1);
  return declared == stored ||
         (declared.size() == 1 && element_count(declared) == element_count(stored));
}

/// Names of tensors may differ between two exports of one architecture, so they are not compared.
bool isomorphic(const NetworkFile& a, const NetworkFile& b) {
  const auto shapes = [](const NetworkFile& network) {
    std::multiset<Shape> all;
    for (const auto& [name, tensor] : network.tensors) all.insert(tensor.shape);
    return all;
  };
  return a.operator_counts == b.operator_counts && shapes(a) == shapes(b);
}

class ClauseReader {
 public:
  explicit ClauseReader(const Document& document) : document_(document) {}

  std::vector<NetworkClause> read() {
    const Expression& first = document_.commands().front();
    if (first.head() != "vnnlib-version") {
      document_.fail(first.line, "a VNN-LIB 2 file must start with (vnnlib-version <2.0>)");
    }
    const auto version = first.arguments().size() == 1 ? first.items[1].word : "";
    if (version != "<2.0>" && version != "<2.1>") {
      document_.fail(first.line, "the version must be <2.0> or <2.1>, with the angle brackets");
    }
    for (const Expression& command : document_.commands()) {
      if (command.head() == "declare-network") networks_.push_back(read_network_clause(command));
    }
    if (networks_.empty()) document_.fail(first.line, "no (declare-network ...) follows");
    return std::move(networks_);
  }

 private:
  NetworkClause read_network_clause(const Expression& command) {
    NetworkClause network{.name = read_new_name(command, network_names_), .line = command.line};
    for (const Expression& clause : command.arguments().subspan(1)) {
      if (clause.head() == "equal-to" || clause.head() == "isomorphic-to") {
        read_relation(clause, network);
      } else {
        network.tensors.push_back(read_tensor(clause));
      }
    }
    return network;
  }

  void read_relation(const Expression& clause, NetworkClause& network) const {
    if (!network.relation.empty()) {
      document_.fail(clause.line, "a network takes at most one 'equal-to' or 'isomorphic-to'");
    }
    network.relation = clause.head();
    network.original = clause.arguments().size() == 1 ? clause.items[1].word : "";
    const auto original = std::ranges::find(networks_, network.original, &NetworkClause::name);
    if (original == networks_.end() || !original->relation.empty()) {
      document_.fail(
          clause.line,
          "'{}' must name one earlier network that has no 'equal-to' or 'isomorphic-to' itself",
          network.relation);
    }
  }

  TensorClause read_tensor(const Expression& clause) {
    TensorClause read{.line = clause.line};
    if (clause.head() == "declare-hidden") {
      read.tensor.role = Role::hidden;
    } else if (clause.head() == "declare-output") {
      read.tensor.role = Role::output;
    } else if (clause.head() != "declare-input") {
      document_.fail(
          clause.line,
          "expected 'declare-input', 'declare-hidden' or 'declare-output', but found '{}'",
          clause.excerpt());
    }
    read.tensor.name = read_new_name(clause, tensor_names_);

    const auto parts = clause.arguments();
    if (parts.back().word == "initialized") {
      document_.fail(clause.line,
                     "'initialized' is not supported: an input that has an initializer is a "
                     "constant if it is not declared, and a variable like any other if it is");
    }
    const bool hidden = read.tensor.role == Role::hidden;
    if (parts.size() != (hidden ? 3 : 2) || parts[1].brackets.empty() ||
        (hidden && !parts[2].word.starts_with('"'))) {
      document_.fail(clause.line, "expected the form ({} NAME real [1,3]{})", clause.head(),
                     hidden ? " \"name_in_onnx\"" : "");
    }
    if (hidden) read.onnx_name = parts[2].word.substr(1, parts[2].word.size() - 2);
    read.tensor.type = parts[1].word;
    if (parts[1].word == "Real") read.tensor.type = "real";
    if (parts[1].word == "Int") read.tensor.type = "int";
    read.tensor.shape = read_shape(parts[1]);
    return read;
  }

  Shape read_shape(const Expression& type) const {
    constexpr std::size_t most_elements = std::size_t{1} << 31;
    Shape shape;
    for (const std::size_t size : document_.numbers_in_brackets(type)) {
      if (size == 0 || size > most_elements / element_count(shape)) {
        document_.fail(type.line, "a tensor must have from one to two billion elements");
      }
      shape.push_back(static_cast<std::int64_t>(size));
    }
    return shape;
  }

  std::string read_new_name(const Expression& clause, std::set<std::string>& taken) const {
    const Expression* name = clause.arguments().empty() ? nullptr : &clause.items[1];
    if (name == nullptr || name->is_list() || !name->brackets.empty() ||
        std::isalpha(static_cast<unsigned char>(name->word.front())) == 0) {
      document_.fail(clause.line, "a name that starts with a letter must follow '{}'",
                     clause.head());
    }
    if (!taken.emplace(name->word).second) {
      document_.fail(clause.line, "'{}' is declared twice", name->word);
    }
    return std::string(name->word);
  }

  const Document& document_;
  std::vector<NetworkClause> networks_;
  std::set<std::string> network_names_;
  std::set<std::string> tensor_names_;
};

void assign_files(const Document& document, const NamedNetworks& given,
                  std::vector<NetworkClause>& networks) {
  std::vector<std::string> wanted;
  for (const NetworkClause& network : networks) {
    if (network.relation != "equal-to") wanted.push_back(network.name);
  }
  const auto fail = [&](const std::string& cause) {
    throw InputError(fmt::format("{}: {}; give --network {}=FILE", document.source(), cause,
                                 fmt::join(wanted, "=FILE --network ")));
  };
  if (given.size() == 1 && given.contains("")) {
    if (wanted.size() > 1) fail("it needs several networks");
    for (NetworkClause& network : networks) network.file = given.at("");
    return;
  }
  for (const auto& [name, file] : given) {
    if (std::ranges::find(networks, name, &NetworkClause::name) == networks.end()) {
      fail(fmt::format("it declares no network '{}'", name));
    }
  }
  for (NetworkClause& network : networks) {
    const auto file = given.find(network.relation == "equal-to" ? network.original : network.name);
    if (file == given.end()) fail(fmt::format("the network '{}' has no file", network.name));
    network.file = file->second;
    // The competition lists one model under both names, which is not a second model.
    if (given.contains(network.name) && given.at(network.name) != network.file) {
      fail(fmt::format("'{}' is equal-to '{}', so it takes no file of its own", network.name,
                       network.original));
    }
  }
}

void read_model(const Document& document, NetworkClause& network, Context& context) {
  std::vector<Shape> input_shapes;
  std::size_t outputs = 0;
  for (const TensorClause& clause : network.tensors) {
    if (clause.tensor.role == Role::input) input_shapes.push_back(clause.tensor.shape);
    if (clause.tensor.role == Role::output) ++outputs;
  }
  std::size_t count = 0;
  for (const Shape& shape : input_shapes) count += element_count(shape);
  network.model =
      network.file->read({.shapes = input_shapes, .count = count, .outputs = outputs}, context);
  const NetworkFile& model = *network.model;
  if (input_shapes.size() != model.inputs.size() || outputs != model.outputs.size()) {
    document.fail(network.line,
                  "'{}' declares {} input and {} output tensors, but {} has {} and {}",
                  network.name, input_shapes.size(), outputs, network.file->source(),
                  model.inputs.size(), model.outputs.size());
  }
}

void check_tensor(const Document& document, const TensorClause& clause, const TensorInfo& stored,
                  const std::string& file) {
  const DeclaredTensor& declared = clause.tensor;
  if (!shapes_agree(declared.shape, stored.shape)) {
    document.fail(clause.line, "{} has the shape {}, but '{}' in {} has {}", declared.name,
                  bracketed(declared.shape), stored.name, file, bracketed(stored.shape));
  }
  const bool may_be_int = stored.integers || declared.role == Role::input;
  if (declared.type == "int" && may_be_int) return;
  if (declared.type != "real" && declared.type != stored.type) {
    document.fail(clause.line, "{} has the type {}, but '{}' in {} has {}; declare it real",
                  declared.name, declared.type, stored.name, file, stored.type);
  }
}

const TensorInfo& find_hidden(const Document& document, const TensorClause& clause,
                              const NetworkClause& network) {
  const auto found = network.model->tensors.find(clause.onnx_name);
  if (found == network.model->tensors.end()) {
    document.fail(clause.line,
                  "{} computes no tensor \"{}\"; `provenn inspect --verbose` lists their names",
                  network.file->source(), clause.onnx_name);
  }
  return found->second;
}

/// A tensor's shape, and the place of its first element among the variables.
struct Placement {
  Shape shape;
  std::size_t first;
};
using Placements = std::map<std::string, Placement, std::less<>>;

std::size_t find_element(const Document& document, const Placements& placements,
                         const Expression& word) {
  const auto found = placements.find(word.word);
  if (found == placements.end()) document.fail(word.line, "'{}' is not declared", word.excerpt());
  const auto& [shape, first] = found->second;
  const std::vector<std::size_t> index = document.numbers_in_brackets(word);
  const auto inside = [](std::size_t i, std::int64_t size) { return std::cmp_less(i, size); };
  if (!std::ranges::equal(index, shape, inside)) {
    document.fail(word.line,
                  "'{}' is no element of {}, which has the shape {}; give one index for each axis, "
                  "counted from 0",
                  word.excerpt(), word.word, bracketed(shape));
  }
  std::size_t position = 0;
  for (std::size_t axis = 0; axis < shape.size(); ++axis) {
    position = position * shape[axis] + index[axis];
  }
  return first + position;
}

}  // namespace

Declarations declare_vnnlib2(const Document& document, const NamedNetworks& networks,
                             Context& context) {
  std::vector<NetworkClause> clauses = ClauseReader(document).read();
  assign_files(document, networks, clauses);

  Declarations declared;
  Placements placements;
  for (NetworkClause& network : clauses) {
    read_model(document, network, context);
    if (!network.relation.empty()) {
      const auto& original = *std::ranges::find(clauses, network.original, &NetworkClause::name);
      if (!isomorphic(*network.model, *original.model)) {
        document.fail(network.line, "'{}' is not {} '{}': {} and {} differ in operators or shapes",
                      network.name, network.relation, original.name, network.file->source(),
                      original.file->source());
      }
    }
    auto input = network.model->inputs.begin();
    auto output = network.model->outputs.begin();
    for (const TensorClause& clause : network.tensors) {
      const DeclaredTensor& tensor = clause.tensor;
      const TensorInfo& stored = tensor.role == Role::hidden
                                     ? find_hidden(document, clause, network)
                                     : *(tensor.role == Role::input ? input : output)++;
      check_tensor(document, clause, stored, network.file->source());
      placements.emplace(tensor.name, Placement{tensor.shape, declared.variables.size()});
      std::optional<Interval> integers = stored.integers;
      if (!integers && tensor.type == "int") integers = Interval::whole();
      for (std::size_t i = 0; i < stored.values.size(); ++i) {
        declared.variables.push_back({element_name(tensor, i), tensor.role,
                                      declared.networks.size(), stored.values[i], integers});
      }
      declared.tensors.push_back(tensor);
    }
    declared.networks.push_back({network.model, network.file->source()});
  }
  declared.find = [&document, placed = std::move(placements)](const Expression& word) {
    return find_element(document, placed, word);
  };
  return declared;
}

}  // namespace provenn
