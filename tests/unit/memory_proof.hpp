#pragma once

#include <atomic>
#include <map>
#include <mutex>
#include <string>

#include "query_proof.hpp"

namespace provenn {

/// A proof that a test can check, and tamper with.
class MemoryProof final : public ProofSink {
 public:
  RecordId new_record() override { return ++last_; }
  void write(RecordId record, std::string_view bytes) override {
    const std::lock_guard lock(mutex_);
    records[record] = bytes;
  }

  /// As a file would hold it.
  std::string bytes() const {
    ProofBytes file{"ProveNN proof 1 verify\n"};
    for (const auto& [record, steps] : records) {
      file.count(record + 1);
      file.text(steps);
    }
    file.count(0);
    return file.bytes;
  }

  /// Why the checker rejects it; empty if it does not.
  std::string rejection(const Graph& graph, const Formula& formula) const {
    const std::string file = bytes();
    try {
      Context context;
      Proof proof(file);
      checker::check_query(graph, formula, proof, first_record, context);
      return "";
    } catch (const Rejection& rejected) {
      return rejected.what();
    }
  }

  std::map<RecordId, std::string> records;

 private:
  std::mutex mutex_;
  std::atomic<RecordId> last_ = first_record;
};

}  // namespace provenn
