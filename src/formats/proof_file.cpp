#include "formats/proof_file.hpp"

#include <fcntl.h>
#include <fmt/core.h>
#include <sha2.h>
#include <unistd.h>

#include <array>
#include <cerrno>
#include <sstream>

#include "formats/output_path.hpp"
#include "formats/whole_file.hpp"

namespace provenn {
namespace {

constexpr std::string_view proof_signature = "ProveNN proof ";

}  // namespace

std::string file_hash(const std::filesystem::path& file) {
  std::array<char, SHA256_DIGEST_STRING_LENGTH> digits{};
  std::error_code ignored;
  const bool stored = std::filesystem::is_regular_file(file, ignored);
  return stored && SHA256File(file.c_str(), digits.data()) != nullptr ? digits.data() : "-";
}

std::string text_hash(std::string_view text) {
  std::array<char, SHA256_DIGEST_STRING_LENGTH> digits{};
  return SHA256Data(reinterpret_cast<const std::uint8_t*>(text.data()), text.size(), digits.data());
}

bool is_proof(std::string_view bytes) { return bytes.starts_with(proof_signature); }

// Where the file system allows it, the draft has no name, so even a kill leaves nothing behind.
ProofWriter::ProofWriter(std::filesystem::path file, const ProofHeader& header)
    : file_(std::move(file)) {
  guard_output({Output::Kind::proof, file_});
  file_ = std::filesystem::weakly_canonical(std::filesystem::absolute(file_));
  const int nameless = open(file_.parent_path().c_str(), O_TMPFILE | O_WRONLY | O_CLOEXEC, 0666);
  if (nameless >= 0) {
    draft_ = fdopen(nameless, "w");
  } else {
    draft_name_ = draft_of(file_);
    draft_ = std::fopen(draft_name_.c_str(), "wxe");
  }
  if (draft_ == nullptr) cannot_write(file_, errno);
  std::string line = fmt::format("{}1 {}", proof_signature, header.kind);
  for (const std::string& hash : header.hashes) line += ' ' + hash;
  append(line + '\n');
}

ProofWriter::~ProofWriter() {
  std::fclose(draft_);
  if (!draft_name_.empty()) unlink(draft_name_.c_str());
}

void ProofWriter::append(std::string_view bytes) {
  if (std::fwrite(bytes.data(), 1, bytes.size(), draft_) != bytes.size())
    cannot_write(file_, errno);
}

void ProofWriter::write(RecordId record, std::string_view bytes) {
  ProofBytes head;
  head.count(record + 1);
  head.count(bytes.size());
  const std::lock_guard lock(mutex_);
  append(head.bytes);
  append(bytes);
}

void ProofWriter::commit() {
  append({"\0", 1});
  if (needs_format_2_) {
    if (std::fseek(draft_, std::ssize(proof_signature), SEEK_SET) != 0) cannot_write(file_, errno);
    append("2");
  }
  if (std::fflush(draft_) != 0) cannot_write(file_, errno);
  if (draft_name_.empty()) {
    const std::string name = draft_of(file_);
    const std::string handle = fmt::format("/proc/self/fd/{}", fileno(draft_));
    if (linkat(AT_FDCWD, handle.c_str(), AT_FDCWD, name.c_str(), AT_SYMLINK_FOLLOW) != 0)
      cannot_write(file_, errno);
    draft_name_ = name;
  }
  if (std::rename(draft_name_.c_str(), file_.c_str()) != 0) cannot_write(file_, errno);
  draft_name_.clear();
}

Proof::Proof(std::string_view bytes) {
  const std::size_t line_end = bytes.find('\n');
  if (!is_proof(bytes) || line_end == std::string_view::npos) {
    throw Rejection("the file does not start as a proof does");
  }
  std::istringstream words{std::string(bytes.substr(0, line_end).substr(proof_signature.size()))};
  std::string format;
  words >> format >> header_.kind;
  if (format != "1" && format != "2") {
    throw Rejection("the proof is not in format 1 or 2, which this version reads");
  }
  format_ = std::stoi(format);
  for (std::string hash; words >> hash;) header_.hashes.push_back(hash);

  ProofCursor cursor(bytes.substr(line_end + 1));
  for (RecordId next = cursor.count(); next != 0; next = cursor.count()) {
    if (!records_.emplace(next - 1, cursor.text()).second) {
      throw Rejection(fmt::format("record {} stands twice", next - 1));
    }
  }
  if (!cursor.at_end()) throw Rejection("the file goes on after the end of the proof");
}

ProofCursor Proof::take(RecordId record) {
  const auto found = records_.extract(record);
  if (!found) throw Rejection(fmt::format("record {} is missing, or is used twice", record));
  return ProofCursor(found.mapped());
}

}  // namespace provenn
