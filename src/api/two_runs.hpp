#pragma once

#include <array>
#include <cstddef>
#include <optional>
#include <string>
#include <string_view>
#include <vector>

#include "base/context.hpp"
#include "formats/input_box.hpp"
#include "provenn/questions.hpp"

namespace provenn {

/// Writes a question on two runs over one domain in VNN-LIB 2. The runs are numbered 0 and 1. Each
/// feature is the same in both, unless it is `set_free`.
class TwoRuns {
 public:
  /// The runs are of one network if `second` is null. Throws `InputError` if the domain is empty,
  /// or does not suit the networks.
  TwoRuns(const Network& first, const Network* second, const Domain& domain, Context& context);

  std::size_t inputs() const { return features_.size(); }
  std::size_t outputs() const { return runs_[0].outputs.size(); }
  bool is_whole(std::size_t feature) const { return features_[feature].is_whole; }
  bool can_vary(std::size_t feature) const;
  /// The feature's one-hot group, or null.
  const std::vector<std::size_t>* group_of(std::size_t feature) const;
  /// For messages.
  std::string name_of(std::size_t feature) const;
  std::string names_of(const std::vector<std::size_t>& features) const;
  std::string name_of(const Scores& scores) const;

  const std::string& input(int run, std::size_t feature) const {
    return runs_[run].inputs[feature];
  }
  /// A term for each of the scores. Throws `InputError` for an output that there is not.
  std::vector<std::string> terms(int run, const Scores& scores) const;
  /// Throws `InputError` unless the outputs are the scores of one point's classes.
  void require_classes() const;

  void set_free(std::size_t feature) { features_[feature].is_shared = false; }
  /// Frees a whole feature, which is then greater in the second run.
  void make_greater(std::size_t feature);
  void add(std::string_view condition);
  void remark(std::string_view subject, std::string text);

  /// `property` says in a sentence what is to hold.
  Specification finish(const std::string& property) const;

 private:
  struct Feature {
    std::array<InputEnds, 2> ends{};  ///< In each run.
    bool is_whole = false;
    bool is_shared = true;
    std::optional<std::size_t> group{};
  };

  struct Run {
    std::string declaration{};
    std::vector<std::string> inputs{};
    std::vector<std::string> outputs{};
  };

  void adopt_domain(Context& context);
  void adopt_group(std::size_t index);
  std::string remarks() const;
  std::string region() const;

  const Domain& domain_;
  std::array<Run, 2> runs_;
  std::vector<Feature> features_;
  std::int64_t batch_ = 1;
  std::string assertions_;
};

/// Every digit of a finite double.
std::string exact_decimal(double number);
/// `(head part ...)`, or the one part alone. There must be one.
std::string joined(std::string_view head, const std::vector<std::string>& parts);
/// Throws `InputError` unless the number is finite and not negative.
void require_magnitude(double number, std::string_view what);

}  // namespace provenn
