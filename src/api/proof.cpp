#include "api/proof.hpp"

#include <cassert>

#include "api/answer.hpp"
#include "formats/fail.hpp"
#include "model/linearity.hpp"
#include "search/decide.hpp"

namespace provenn {

std::unique_ptr<ProofWriter> open_proof(const std::string& kind,
                                        const std::map<std::string, Network>& networks,
                                        const std::optional<Specification>& specification,
                                        const Query& query, const Options& options) {
  if (options.proof.empty()) return nullptr;
  if (!query.is_integer.empty())
    fail("no proof can be written of a question with integer inputs; leave out --proof");
  if (const std::string curve = find_curve(*query.graph); !curve.empty()) {
    fail(
        "no proof can be written, since the network is not piecewise linear: it has {}; leave out "
        "--proof",
        curve);
  }
  ProofHeader header{.kind = kind};
  for (const auto& [name, network] : networks) {
    header.hashes.push_back(file_hash(Internals::cache(network).source()));
  }
  if (specification) header.hashes.push_back(file_hash(Internals::file(*specification)));
  return std::make_unique<ProofWriter>(options.proof, header);
}

RecordId prove(const Query& query, ProofSink& proof, Context& context) {
  assert(query.balls.empty());
  const RecordId record = proof.new_record();
  const Decision decision = decide(query, context, {.proof = &proof, .record = record});
  if (decision.witness) throw std::logic_error("a query that held has a counterexample");
  if (!decision.holds()) throw InputError("no proof can be written: " + decision.undecided);
  return record;
}

}  // namespace provenn
