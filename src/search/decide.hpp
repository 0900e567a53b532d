#pragma once

#include <optional>
#include <string>

#include "base/context.hpp"
#include "model/proof.hpp"
#include "model/query.hpp"
#include "model/replay.hpp"

namespace provenn {

class PlantedWitness;

/// A query is violated if there is a witness, is undecided if there is a reason, and else holds.
struct Decision {
  std::optional<Witness> witness{};
  std::string undecided{};
  /// What settled it: "attack", "bounds", "input-split", "neuron-split" or "exact".
  std::string method{};
  /// The multiplications that the search took, roughly. `out_of_work` says that they were the
  /// reason to stop.
  double work = 0;
  bool out_of_work = false;

  /// It is plain that some input meets all that the formula says of the inputs alone, linearly.
  bool has_inputs = false;

  bool holds() const { return !witness && undecided.empty(); }
};

/// How hard `decide` tries. Callers that ask many queries, or take turns with other methods, set
/// less than the default.
struct Effort {
  /// Leave the query undecided after about this many multiplications: 1e10 take about a second.
  double work = infinity;
  int threads = 0;  ///< 0 is the context's.
  /// Take the first witness, and do not look on for one with a margin in float32.
  bool any_witness = false;
  /// How much of the context's progress the query stands for.
  double share = 0;
  /// If the query holds, this has its proof from `record` on. The graph must be piecewise linear,
  /// and the query have no balls. On any other outcome, the records that were written mean nothing.
  ProofSink* proof = nullptr;
  RecordId record = first_record;
  /// If it is not 0, the model computes this many of the graph's values. The attack then also runs
  /// them in the model's own type, and a witness may be `only_as_run`.
  Value as_run = 0;
  /// For tests: a counterexample that every step of the search must keep.
  const PlantedWitness* planted = nullptr;

  std::size_t threads_in(const Context& context) const {
    return threads > 0 ? threads : context.threads();
  }
};

/// Decides a query by the context's method if that is a kind of split, and else by `auto`. Throws
/// `Stopped` at a limit, and `InputError` if the input region is unbounded and the graph is not
/// piecewise linear, or a proof is wanted. Counts of work go to
/// the context's statistics in every case.
Decision decide(const Query& query, Context& context, const Effort& effort = {});

}  // namespace provenn
