#pragma once

#include <atomic>
#include <cstdio>
#include <filesystem>
#include <mutex>
#include <string>
#include <unordered_map>
#include <vector>

#include "model/proof.hpp"

namespace provenn {

/// The SHA-256 of a file as it is stored, in hexadecimal; `-` for a pipe, which can be read once.
std::string file_hash(const std::filesystem::path& file);
/// The same of bytes in memory.
std::string text_hash(std::string_view text);

struct ProofHeader {
  std::string kind{};  ///< The command that asked the question.
  std::vector<std::string> hashes{};
};

/// Streams a proof into a draft beside its file. The file appears only on `commit`, and has the
/// earliest format that holds its records.
class ProofWriter final : public ProofSink {
 public:
  /// Throws `InputError` if the file cannot be written, or would replace one that is no proof.
  ProofWriter(std::filesystem::path file, const ProofHeader& header);
  ~ProofWriter() override;

  RecordId new_record() override { return ++last_record_; }
  void write(RecordId record, std::string_view bytes) override;
  void use_format_2() override { needs_format_2_ = true; }
  void commit();

 private:
  void append(std::string_view bytes);

  std::filesystem::path file_;
  std::FILE* draft_ = nullptr;
  std::string draft_name_;  // Empty while the draft has none.
  std::mutex mutex_;
  std::atomic<RecordId> last_record_ = first_record;
  std::atomic<bool> needs_format_2_ = false;
};

bool is_proof(std::string_view bytes);

/// The records of a proof, each of which can be taken once.
class Proof {
 public:
  /// The bytes must outlive it. Throws `Rejection` unless they are a whole proof file.
  explicit Proof(std::string_view bytes);

  const ProofHeader& header() const { return header_; }
  int format() const { return format_; }
  ProofCursor take(RecordId record);

 private:
  ProofHeader header_;
  int format_ = 1;
  std::unordered_map<RecordId, std::string_view> records_;
};

}  // namespace provenn
