#pragma once

#include <cstddef>
#include <cstdint>
#include <filesystem>
#include <map>
#include <memory>
#include <string>
#include <vector>

#include "provenn/limits.hpp"
#include "provenn/provenn.hpp"
#include "provenn/system.hpp"

// Networks as ProveNN has read them, and the inputs that a question gives them. With these, a
// client compares an exported network with the model that it came from. Evaluation is in doubles,
// and proves nothing. Each function throws `InputError` as `verify` does, and `LimitError`.
namespace provenn {

struct NetworkSizes {
  std::vector<std::vector<std::int64_t>> input_shapes{};
  std::size_t outputs = 0;  ///< The count of numbers in all outputs.
  std::int64_t batch = 1;   ///< How many points it answers for at once.
};

/// `inputs` is the count of numbers in a question's point, which sizes a symbolic axis, or 0.
NetworkSizes sizes_of(const Network& network, std::size_t inputs = 0, const Options& options = {});

/// The outputs at a point. Both are flattened row-major.
std::vector<double> evaluate(const Network& network, const std::vector<double>& point);

/// A box of doubles, with a range for each declared input, around the specification's region.
InputBox enclosing_box(const std::map<std::string, Network>& networks,
                       const Specification& specification, const Options& options = {});

/// A network as a system calls it: one time step at a time.
class SteppedNetwork {
 public:
  explicit SteppedNetwork(const std::filesystem::path& file);

  bool remembers() const;
  /// The outputs after the last of these steps' inputs.
  std::vector<double> run(const std::vector<std::vector<double>>& steps) const;

 private:
  struct State;
  std::shared_ptr<const State> state_;
};

/// The arguments of some of a system's calls of networks, each named after its `network` line. They
/// are from the run, or from all over the property's window if the run is empty.
std::vector<NamedValue> network_calls(const SystemFile& system, const std::string& property,
                                      const std::vector<Step>& run, const Options& options = {});

}  // namespace provenn
