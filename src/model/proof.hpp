#pragma once

#include <cstddef>
#include <cstdint>
#include <stdexcept>
#include <string>
#include <string_view>

#include "exact/interval.hpp"
#include "exact/rational.hpp"

// The vocabulary that the engine and the checker share. docs/proofs.md gives each step's operands.
namespace provenn {

/// Names a record of a proof. The record that proves the question itself is `first_record`.
using RecordId = std::uint64_t;
inline constexpr RecordId first_record = 0;

/// A step in the proof of a query. The numbers are part of the file format.
enum class ProofStep : std::uint8_t {
  closed = 0,
  jump = 1,
  split_input = 2,
  split_neuron = 3,
  split_cases = 4,
  limits = 5,
  ranges = 6,
  bounds = 7,
  tighten = 8,
  clip = 9,
  contradict = 10,
  contradict_exactly = 11,
  cases = 12,
};

/// Where the engine puts a proof. Records may come in any order, and from any thread.
class ProofSink {
 public:
  ProofSink() = default;
  virtual ~ProofSink() = default;
  ProofSink(const ProofSink&) = delete;
  ProofSink& operator=(const ProofSink&) = delete;

  virtual RecordId new_record() = 0;
  virtual void write(RecordId record, std::string_view bytes) = 0;
  /// Declares that a record has something that format 1 lacks.
  virtual void use_format_2() {}
};

/// The bytes of a record, as they are written.
struct ProofBytes {
  std::string bytes;

  void step(ProofStep step) { bytes += static_cast<char>(step); }
  void count(std::uint64_t number);
  void real(double number);
  void interval(Interval range);
  void rational(const Rational& number);
  void text(std::string_view text);
};

/// A proof that does not prove its question, or is no proof at all.
class Rejection : public std::runtime_error {
 public:
  using std::runtime_error::runtime_error;
};

/// Reads what `ProofBytes` wrote. Throws `Rejection` at anything else.
class ProofCursor {
 public:
  explicit ProofCursor(std::string_view bytes = {}) : rest_(bytes) {}

  bool at_end() const { return rest_.empty(); }
  std::uint64_t count();
  /// A count that must be below `end`.
  std::size_t index(std::size_t end, std::string_view of_what);
  /// Never NaN.
  double real();
  double finite();
  Interval interval();
  Rational rational();
  std::string_view text();

 private:
  std::string_view take(std::size_t length);

  std::string_view rest_;
};

}  // namespace provenn
