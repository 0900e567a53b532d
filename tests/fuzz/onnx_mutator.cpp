#include "onnx_mutator.hpp"

#include <array>
#include <cstdint>
#include <limits>
#include <random>

#include "formats/network.hpp"
#include "onnx_schema.pb.h"

namespace provenn::fuzz {
namespace {

namespace schema = onnx::schema;

class Mutator {
 public:
  explicit Mutator(unsigned seed) : random_(seed) {}

  void mutate(schema::GraphProto& graph) {
    const int choice = below(8);
    if (choice < 3 && graph.initializer_size() > 0) {
      mutate(one_of(*graph.mutable_initializer()));
    } else if (choice < 5 && graph.input_size() > 0) {
      auto& type = *one_of(*graph.mutable_input()).mutable_type()->mutable_tensor_type();
      resize(*type.mutable_shape()->mutable_dim());
      if (type.shape().dim_size() > 0)
        one_of(*type.mutable_shape()->mutable_dim()).set_dim_value(integer());
    } else if (graph.node_size() > 0) {
      mutate(one_of(*graph.mutable_node()), graph);
    }
  }

  int below(int end) { return static_cast<int>(random_() % end); }

 private:
  template <typename List>
  typename List::value_type& one_of(List& list) {
    return list[below(list.size())];
  }

  template <typename List>
  void resize(List& list) {
    if (below(6) == 0) list.Add();
    if (below(6) == 0 && !list.empty()) list.RemoveLast();
  }

  std::int64_t integer() {
    using Limits = std::numeric_limits<std::int64_t>;
    constexpr std::array<std::int64_t, 6> extremes{Limits::min(), Limits::max(), -(1LL << 31),
                                                   1LL << 32,     1LL << 27,     1LL << 53};
    return below(8) == 0 ? extremes[below(extremes.size())] : below(9) - 3;
  }

  float real() {
    using Limits = std::numeric_limits<float>;
    constexpr std::array reals{0.0F,
                               -1.0F,
                               0.5F,
                               Limits::denorm_min(),
                               Limits::max(),
                               Limits::infinity(),
                               -Limits::infinity(),
                               Limits::quiet_NaN()};
    return reals[below(reals.size())];
  }

  // A new shape gets as many numbers as it needs, so that the tensor reaches its operator.
  void mutate(schema::TensorProto& tensor) {
    if (below(8) == 0) tensor.set_data_type(below(2) == 0 ? tensor.FLOAT : tensor.INT64);
    resize(*tensor.mutable_dims());
    if (tensor.dims_size() > 0 && below(3) == 0) one_of(*tensor.mutable_dims()) = below(5);
    double count = 1;
    for (const std::int64_t extent : tensor.dims()) count *= static_cast<double>(extent);
    if (count < 0 || count > 256) return;
    if (tensor.data_type() == tensor.INT64) refill(tensor, count, integer());
    if (tensor.data_type() == tensor.FLOAT) refill(tensor, count, real());
  }

  template <typename Number>
  void refill(schema::TensorProto& tensor, int count, Number number) {
    std::string& bytes = *tensor.mutable_raw_data();
    bytes.resize(count * sizeof number);
    if (count == 0) return;
    bytes.replace(below(count) * sizeof number, sizeof number,
                  reinterpret_cast<const char*>(&number), sizeof number);
  }

  void mutate(schema::AttributeProto& attribute) {
    if (attribute.has_t()) mutate(*attribute.mutable_t());
    if (attribute.has_g()) mutate(*attribute.mutable_g());
    attribute.set_i(integer());
    attribute.set_f(real());
    resize(*attribute.mutable_ints());
    resize(*attribute.mutable_floats());
    if (attribute.ints_size() > 0) one_of(*attribute.mutable_ints()) = integer();
    if (attribute.floats_size() > 0) one_of(*attribute.mutable_floats()) = real();
  }

  void mutate(schema::NodeProto& node, const schema::GraphProto& graph) {
    static const std::vector<std::string> operators = supported_operators();
    const int choice = below(8);
    if (choice == 0) {
      node.set_op_type(operators[below(operators.size())]);
      node.clear_attribute();
    } else if (choice < 6 && node.attribute_size() > 0) {
      mutate(one_of(*node.mutable_attribute()));
    } else {
      resize(*node.mutable_input());
      resize(*node.mutable_output());
      const schema::NodeProto& other = graph.node(below(graph.node_size()));
      if (node.input_size() > 0 && other.input_size() > 0)
        one_of(*node.mutable_input()) = other.input(below(other.input_size()));
    }
  }

  std::minstd_rand random_;
};

}  // namespace

std::string mutate_onnx(const std::string& bytes, unsigned seed) {
  schema::ModelProto model;
  if (!model.ParseFromString(bytes)) return "";
  Mutator mutator(seed);
  do {
    mutator.mutate(*model.mutable_graph());
  } while (mutator.below(3) == 0);
  if (mutator.below(16) == 0 && model.opset_import_size() > 0)
    model.mutable_opset_import(0)->set_version(oldest_opset + mutator.below(16));
  return model.SerializeAsString();
}

}  // namespace provenn::fuzz
