#include "formats/output_path.hpp"

#include <fcntl.h>
#include <unistd.h>

#include <algorithm>
#include <array>
#include <cerrno>
#include <fstream>
#include <string>
#include <string_view>

#include "formats/fail.hpp"
#include "formats/proof_file.hpp"
#include "formats/results_table.hpp"
#include "formats/whole_file.hpp"

namespace provenn {
namespace {

namespace fs = std::filesystem;

struct Description {
  std::string_view option;
  std::string_view noun;
};

// In the order of `Output::Kind`.
constexpr auto descriptions =
    std::to_array<Description>({{"--proof", "proof"},
                                {"--report", "report"},
                                {"--write-milp", "mixed-integer program of ProveNN's"},
                                {"--results", "table of results"}});

bool is_of_kind(const fs::path& file, Output::Kind kind) {
  constexpr std::size_t longest_signature = 512;
  std::string start(longest_signature, '\0');
  std::ifstream(file).read(start.data(), std::ssize(start));
  switch (kind) {
    case Output::Kind::proof:
      return is_proof(start);
    case Output::Kind::report:
      return start.starts_with(page_signature);
    case Output::Kind::milp:
      return start.substr(2).starts_with(milp_signature);  // After the mark of a comment.
    case Output::Kind::results:
      break;
  }
  return is_results_table(file);
}

/// Only a trial tells: permissions say nothing of a read-only disk, or of too long a name.
void require_writable(const fs::path& file, const fs::path& target) {
  const std::string draft = draft_of(target);
  const bool is_protected = access(target.c_str(), W_OK) != 0 && errno != ENOENT;
  const int trial = is_protected ? -1 : open(draft.c_str(), O_WRONLY | O_CREAT | O_EXCL, 0600);
  if (trial < 0) cannot_write(file, errno);
  close(trial);
  unlink(draft.c_str());
}

fs::path resolved(const fs::path& file) { return fs::weakly_canonical(fs::absolute(file)); }

}  // namespace

void guard_outputs(std::span<const Output> outputs) {
  for (const Output& output : outputs) {
    if (output.file.empty()) continue;
    const auto [option, noun] = descriptions.at(static_cast<std::size_t>(output.kind));
    const fs::path target = resolved(output.file);
    if (fs::exists(target) && !(fs::is_regular_file(target) &&
                                (fs::is_empty(target) || is_of_kind(target, output.kind)))) {
      fail("{}: this is no {}, so it is left alone; give {} another name", output.file.string(),
           noun, option);
    }
    if (std::ranges::any_of(outputs, [&](const Output& other) {
          return &other != &output && !other.file.empty() && resolved(other.file) == target;
        })) {
      fail("{}: another option writes this file; give {} another name", output.file.string(),
           option);
    }
    require_writable(output.file, target);
  }
}

void clear_proof(const fs::path& file) {
  if (file.empty()) return;
  guard_output({Output::Kind::proof, file});
  const fs::path target = resolved(file);
  if (fs::exists(target) && !fs::is_empty(target)) fs::remove(target);
}

}  // namespace provenn
