#include "temporal/proof/write_proof.hpp"

#include <algorithm>
#include <functional>
#include <vector>

#include "model/system/influence.hpp"
#include "provenn/error.hpp"
#include "temporal/methods.hpp"
#include "temporal/proof/guides.hpp"
#include "temporal/stepper.hpp"

namespace provenn::systems {
namespace {

constexpr double first_work = 1e9;

// Writes the proof within about this much work, or throws `Unproved`.
using Attempt = std::function<void(double work)>;

std::vector<Attempt> list_attempts(const Task& task, const Finding& finding, ProofSink& sink) {
  std::vector<Attempt> attempts;
  const auto add = [&](const auto& prove, double share = 1) {
    attempts.emplace_back([=, &task, &sink](double work) {
      RunProver prover(task, sink, std::max(share * work, first_work));
      prove(prover);
    });
  };
  if (const auto& argument = finding.returning) {
    if (argument->arrival_steps > 0 || argument->return_steps > 1) {
      Returning later = *argument;
      later.arrival_steps += later.arrival_steps / 4;
      later.return_steps += later.return_steps / 4;
      add([later](RunProver& prover) { prove_by_returning(later, true, prover); });
    }
    add([argument](RunProver& prover) { prove_by_returning(*argument, false, prover); });
  } else {
    // Where polytopes were needed for the verdict, unrolling has lost the race once already.
    const bool by_polytopes =
        finding.method == "template" || finding.method.starts_with("polytope");
    add([&task](RunProver& prover) { prove_by_unrolling(task, prover); }, by_polytopes ? 0.02 : 1);
  }

  // The polytopes are known to do before any of their proof is written.
  const auto layers = std::make_shared<Layers>();
  const std::shared_ptr<Method> method = template_layers(task, *layers);
  attempts.emplace_back([=, &task, &sink](double work) {
    const Finding found = method->turn(work);
    if (found.kind != Finding::Kind::holds)
      throw Unproved(found.text, found.kind == Finding::Kind::open);
    RunProver prover(task, sink, infinity);
    prove_by_layers(*layers, prover);
  });
  return attempts;
}

}  // namespace

void require_provable(const Task& task) {
  if (const std::string curve = find_curve(task.system, task.property); !curve.empty()) {
    throw InputError("no proof can be written, since the system is not piecewise linear: it has " +
                     curve + "; leave out --proof");
  }
  if (task.context.options().method == "milp") {
    throw InputError("no proof can be written, since --method milp trusts floating point");
  }
}

std::optional<std::string> write_proof(const Task& task, const Finding& finding, ProofSink& sink) {
  // The polytope methods' invariants have too many facets to be proved again.
  const bool is_unfit = !task.property.last && finding.method.starts_with("polytope");
  std::vector<Attempt> attempts =
      list_attempts(task, is_unfit ? verify_property(task, "auto") : finding, sink);
  std::string reason;
  for (double work = first_work; !attempts.empty(); work *= 3) {
    for (Attempt& attempt : attempts) {
      const auto give_up = [&](const std::exception& error) {
        if (reason.empty()) reason = error.what();
        attempt = nullptr;
      };
      try {
        attempt(work);
        return std::nullopt;
      } catch (const Unproved& unproved) {
        if (!unproved.is_short_of_work) give_up(unproved);
      } catch (const Rejection& rejection) {
        give_up(rejection);
      } catch (const TooManyCases& error) {
        give_up(error);
      }
    }
    std::erase(attempts, nullptr);
  }
  return reason;
}

}  // namespace provenn::systems
