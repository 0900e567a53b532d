#pragma once

#include <map>
#include <memory>
#include <optional>
#include <string>

#include "base/context.hpp"
#include "formats/proof_file.hpp"
#include "model/query.hpp"
#include "provenn/provenn.hpp"

namespace provenn {

/// Starts the proof that the options ask for, if any. Throws `InputError` if there can be none.
std::unique_ptr<ProofWriter> open_proof(const std::string& kind,
                                        const std::map<std::string, Network>& networks,
                                        const std::optional<Specification>& specification,
                                        const Query& query, const Options& options);

/// Writes the proof of a query that is known to hold, and returns its first record.
RecordId prove(const Query& query, ProofSink& proof, Context& context);

}  // namespace provenn
