#include "tensor/operators/operators.hpp"

namespace provenn::tensor {
namespace {

class Sum final : public InBothPrecisions<Sum> {
 public:
  Sum(Layout layout, int sign) : layout_(layout), sign_(sign) { assert(sign == 1 || sign == -1); }

  Layout operand_layout() const override { return layout_; }
  Layout result_layout() const override { return layout_; }

  Values lower(Graph& graph, std::span<const Values> operands) const override {
    return graph.add_binary(sign_ > 0 ? Operation::add : Operation::subtract, operands[0],
                            operands[1]);
  }

  template <bool magnitudes, typename Number>
  void multiply(Sources<Number> operands, Batch<Number>& result) const {
    result.add(*operands[0]);
    result.add(*operands[1], static_cast<Number>(magnitudes ? 1 : sign_));
  }

  template <typename Number>
  void multiply_transposed(Batch<Number>& result, Targets<Number> operands) const {
    operands[1].batch->add(result, static_cast<Number>(sign_));
    operands[0].batch->absorb(result);
  }

  void add_offset(Batch<float>& /*result*/) const override {}
  double rounding() const override { return share_lost_in(1); }
  std::size_t fan_out() const override { return 2; }
  double work() const override { return static_cast<double>(8 * layout_.size()); }
  device::LinearMap map_of(std::size_t operand) const override {
    return device::diagonal(layout_.size(), [&](std::size_t) { return operand == 0 ? 1 : sign_; });
  }
  double norm(std::span<const double> operands, bool /*rigorous*/,
              Context& /*context*/) const override {
    return operands[0] + operands[1];
  }

 private:
  Layout layout_;
  int sign_;
};

}  // namespace

LinearPointer sum(Layout layout, int sign) { return std::make_shared<Sum>(layout, sign); }

}  // namespace provenn::tensor
