#include "systems/proof/write_proof.hpp"

#include <algorithm>
#include <functional>
#include <memory>
#include <utility>
#include <vector>

#include "base/parameters.hpp"
#include "model/system/influence.hpp"
#include "provenn/error.hpp"
#include "search/portfolio.hpp"
#include "systems/induction/methods.hpp"
#include "systems/proof/guides.hpp"
#include "systems/step/stepper.hpp"

namespace provenn::systems {
namespace {

// Writes the proof within about this much work, or throws `Unproved`.
using Attempt = std::function<void(double work)>;

// Each attempt starts only once the one before it has failed for good.
Attempt in_order(std::vector<Attempt> attempts) {
  return [attempts = std::move(attempts), next = std::size_t{0}](double work) mutable {
    for (;; ++next) {
      try {
        return attempts[next](work);
      } catch (const Unproved& unproved) {
        if (unproved.is_short_of_work || next + 1 == attempts.size()) throw;
      }
    }
  };
}

// Lists the ways to prove a task, the likeliest first.
class Planner {
 public:
  Planner(const Task& task, ProofSink& sink) : task_(task), sink_(sink) {}

  std::vector<Attempt> list_attempts(const Finding& finding) const {
    const bool by_polytopes =
        finding.method == "template" || finding.method.starts_with("polytope");
    std::vector<Attempt> attempts;
    if (finding.recurrence && !task_.property.last) {
      attempts = by_recurrence(*finding.recurrence);
    } else {
      attempts.push_back(
          by_unrolling(by_polytopes ? task_.context.parameters().system_proof_loser_share : 1));
    }
    if (task_.property.last) {
      attempts.push_back(by_layers());
      attempts.push_back(by_hulls());
      return attempts;
    }
    // The polytope methods' invariants have too many facets to be proved again, and another
    // method's set may be too tight. So a set is also sought anew.
    if (finding.method != "recurrent-set") attempts.push_back(by_set_of(recurrent_set(task_)));
    if (finding.method != "invariant") attempts.push_back(by_set_of(synthesise_invariant(task_)));
    if (finding.method != "k-induction") attempts.push_back(by_set_of(k_induction(task_)));
    attempts.push_back(by_layers());
    return attempts;
  }

 private:
  Attempt by_guide(const std::function<void(RunProver&)>& prove, double share = 1) const {
    return [prove, share, *this](double work) {
      const double least = task_.context.parameters().system_proof_first_turn;
      RunProver prover(task_, sink_, std::max(share * work, least));
      prove(prover);
    };
  }

  Attempt by_unrolling(double share) const {
    return by_guide([*this](RunProver& prover) { prove_by_unrolling(task_, prover); }, share);
  }

  // A longer stride loses less to the boxes, and has more branches.
  Attempt by_hulls() const {
    std::vector<Attempt> strides;
    for (const std::size_t stride : {1, 3, 8})
      strides.push_back(by_guide([=](RunProver& prover) { prove_by_hulls(stride, prover); }, 0.3));
    return in_order(std::move(strides));
  }

  std::vector<Attempt> by_recurrence(const RecurrenceCertificate& argument) const {
    std::vector<Attempt> attempts;
    if (argument.arrival_steps > 0 || argument.return_steps > 1) {
      RecurrenceCertificate later = argument;
      later.arrival_steps += later.arrival_steps / 4;
      later.return_steps += later.return_steps / 4;
      attempts.push_back(
          by_guide([=](RunProver& prover) { prove_by_recurrence(later, true, prover); }));
    }
    attempts.push_back(
        by_guide([=](RunProver& prover) { prove_by_recurrence(argument, false, prover); }));
    return attempts;
  }

  // The method has its turns until it finds a set, and then the set is proved.
  Attempt by_set_of(const std::shared_ptr<Method>& method) const {
    return [method, proof = Attempt(), *this](double work) mutable {
      if (!proof) {
        const Finding found = method->turn(0.1 * work);
        if (!found.recurrence) throw Unproved(found.text, found.kind == Finding::Kind::open);
        proof = in_order(by_recurrence(*found.recurrence));
      }
      proof(work);
    };
  }

  // The polytopes are known to suffice before any of their proof is written, so it needs no limit.
  Attempt by_layers() const {
    const auto layers = std::make_shared<Layers>();
    const std::shared_ptr<Method> method = template_layers(task_, *layers);
    return [layers, method, *this](double work) {
      const Finding found = method->turn(work);
      if (found.kind != Finding::Kind::holds)
        throw Unproved(found.text, found.kind == Finding::Kind::open);
      RunProver prover(task_, sink_, infinity);
      prove_by_layers(*layers, prover);
    };
  }

  Task task_;
  ProofSink& sink_;
};

}  // namespace

void require_provable(const Task& task) {
  if (const std::string curve = find_curve(task.system, task.property); !curve.empty()) {
    throw InputError("no proof can be written, since the system is not piecewise linear: it has " +
                     curve + "; leave out --proof");
  }
  if (task.property.is_liveness()) {
    throw InputError(
        "no proof can be written of an unbounded `eventually`; give it the window that its "
        "answer names, or leave out --proof");
  }
  if (task.context.options().method == "milp") {
    throw InputError("no proof can be written, since --method milp trusts floating point");
  }
}

std::optional<std::string> write_proof(const Task& task, const Finding& finding, ProofSink& sink) {
  const Parameters& parameters = task.context.parameters();
  Portfolio<Attempt> attempts(
      {.first_turn = parameters.system_proof_first_turn, .growth = parameters.system_proof_growth});
  for (Attempt& attempt : Planner(task, sink).list_attempts(finding))
    attempts.add(std::move(attempt));
  std::string reason;
  while (!attempts.empty()) {
    const auto turn = attempts.next();
    const auto give_up = [&](const std::exception& error) {
      if (reason.empty()) reason = error.what();
      turn.method = nullptr;
      attempts.drop_if([](const Attempt& attempt) { return !attempt; });
    };
    try {
      turn.method(turn.work);
      return std::nullopt;
    } catch (const Unproved& unproved) {
      if (!unproved.is_short_of_work) give_up(unproved);
    } catch (const Rejection& rejection) {
      give_up(rejection);
    } catch (const TooManyCases& error) {
      give_up(error);
    }
  }
  return reason;
}

}  // namespace provenn::systems
