#include <fmt/core.h>

#include <set>

#include "cli/batch_question.hpp"
#include "formats/file.hpp"
#include "formats/onnx/storage.hpp"

namespace provenn {
namespace {

namespace fs = std::filesystem;

/// FNV-1a. It guards against accidents, not forgery.
std::uint64_t hash_of(std::string_view bytes) {
  std::uint64_t hash = 0xcbf29ce484222325;
  for (const char byte : bytes) hash = (hash ^ static_cast<unsigned char>(byte)) * 0x100000001b3;
  return hash;
}

/// The files that an ONNX model keeps weights in. Each is named by an entry with the key
/// `location`, which protobuf writes in one way only, so the model need not be parsed.
std::set<std::string> external_data_files(std::string_view model) {
  constexpr std::string_view key = "\x0a\x08location\x12";
  std::set<std::string> files;
  for (auto at = model.find(key); at != std::string_view::npos; at = model.find(key, at)) {
    at += key.size();
    std::size_t length = 0;
    for (unsigned shift = 0; at < model.size() && shift < 21; shift += 7) {
      const auto byte = static_cast<unsigned char>(model[at++]);
      length |= (byte & 0x7fU) << shift;
      if (byte < 0x80) break;
    }
    files.emplace(model.substr(at, length));
  }
  return files;
}

std::string contents_of(const fs::path& file) {
  // A pipe would be used up by reading it here.
  std::error_code ignored;
  if (!fs::is_regular_file(file, ignored)) throw InputError("not a regular file");
  Context context;
  return read_file(file, context);
}

/// The files that a system, a JANI model or a policy's interface may name: every quoted text.
std::set<std::string> quoted_texts(std::string_view text) {
  std::set<std::string> found;
  for (auto at = text.find('"'); at != std::string_view::npos; at = text.find('"', at + 1)) {
    const std::string_view inside =
        text.substr(at + 1, text.find_first_of("\"\n", at + 1) - at - 1);
    if (inside.size() < 4096 && inside.find('.') != std::string_view::npos) found.emplace(inside);
  }
  return found;
}

/// Adds the hash of a file, and of all that it refers to.
void describe_file(const fs::path& file, std::set<fs::path>& seen, Sources& sources,
                   std::string& facts) {
  std::error_code ignored;
  sources.files.emplace(file, file);
  // Two links to one file count as two, as their copies on a cluster's worker do.
  const fs::path folder = fs::weakly_canonical(fs::absolute(file, ignored).parent_path(), ignored);
  if (!seen.insert(folder / file.filename()).second) return;
  const std::string bytes = contents_of(file);
  facts += fmt::format(" {}", hash_of(bytes));
  for (const std::string& name : external_data_files(bytes)) {
    const fs::path data = onnx::locate_external_data(name, file);
    sources.files.emplace(file.parent_path() / name, data);
    facts += fmt::format(" {}", hash_of(contents_of(data)));
  }
  // JSON may have any name. Its first letters allow for white space and a byte order mark.
  const std::size_t first =
      bytes.find_first_not_of(std::string_view(" \t\r\n\xef\xbb\xbf\xff\xfe\0", 10));
  const bool is_json = first != std::string::npos && bytes[first] == '{';
  if (!is_json && lower_case(file.filename()).find(".system") == std::string::npos) return;
  for (const std::string& text : quoted_texts(decode_text(bytes, file))) {
    const fs::path named = locate(file.parent_path(), text);
    if (fs::is_regular_file(named, ignored)) describe_file(named, seen, sources, facts);
  }
}

}  // namespace

Sources sources_of(const Job& job) {
  if (!job.fault.empty()) return {};
  Sources sources;
  std::string facts = fmt::format("{} {} {}", version(), job.settings.nnet_scaling, job.semantics);
  Options options = job.settings.options;
  for (const Option& option : network_option_table(options)) facts += ' ' + option.show();
  try {
    std::set<fs::path> seen;
    for (const fs::path& file : job.files) describe_file(file, seen, sources, facts);
  } catch (const InputError&) {
    return {};
  } catch (const Stopped&) {
    return {};
  }
  // The letter keeps a spreadsheet from taking it for a number.
  sources.fingerprint = fmt::format("h{:016x}", hash_of(facts));
  return sources;
}

}  // namespace provenn
