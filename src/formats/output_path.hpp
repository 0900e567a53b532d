#pragma once

#include <cstdint>
#include <filesystem>
#include <span>
#include <string_view>

namespace provenn {

/// How every report begins, and the comment that begins every mixed-integer program. The format's
/// version follows each.
inline constexpr std::string_view page_signature = "<!DOCTYPE html>\n<!-- ProveNN report, format ";
inline constexpr std::string_view milp_signature = "ProveNN, format ";

/// A file that an option asks to have written.
struct Output {
  enum class Kind : std::uint8_t { proof, report, milp, results };

  Kind kind = Kind::proof;
  std::filesystem::path file{};  ///< Empty if the option is not given.
};

/// Throws `InputError` if two of the outputs are one file, or if one cannot be written or would
/// replace a file that is neither empty nor of its own kind. No question reads such a file as its
/// model, so none loses an input.
void guard_outputs(std::span<const Output> outputs);
inline void guard_output(const Output& output) { guard_outputs({&output, 1}); }

/// Guards the file of a proof, and removes an older proof there. A question does so before all
/// else, since whatever keeps it from writing its own must not leave that one to be taken for it.
void clear_proof(const std::filesystem::path& file);

}  // namespace provenn
