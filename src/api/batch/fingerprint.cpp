#include <fmt/core.h>

#include <algorithm>
#include <new>

#include "api/batch/job.hpp"
#include "formats/proof_file.hpp"
#include "provenn/option_table.hpp"
#include "provenn/provenn.hpp"

namespace provenn {

namespace fs = std::filesystem;

// Only the readers know which files a question rests on, so they are run, and tell what they open.
Sources sources_of(const Job& job) {
  if (!job.fault.empty()) return {};
  Options options = job.options;
  std::string facts = fmt::format("{} {} {} {}", version(), job.nnet_scaling == NnetScaling::on,
                                  job.nnet_scaling == NnetScaling::off, job.semantics);
  for (const Option& option : network_option_table(options)) facts += ' ' + option.show();

  // A row with hardly any time still has files, and a busy machine must not make it stale.
  constexpr double least_seconds = 10;
  options.timeout = std::max(options.timeout, least_seconds);
  options.memory = 0;
  Context context(options);
  Sources sources;
  context.on_open = [&](const fs::path& named, const fs::path& file) {
    // A pipe would be used up by reading it here.
    std::error_code ignored;
    if (!fs::is_regular_file(file, ignored)) throw InputError("not a regular file");
    if (sources.files.emplace(named, file).second) facts += ' ' + file_hash(file);
  };
  try {
    job.read(context);
  } catch (const InputError&) {
    return {};
  } catch (const Stopped&) {
    return {};
  } catch (const std::bad_alloc&) {
    return {};
  }
  // The letter keeps a spreadsheet from taking it for a number.
  sources.fingerprint = fmt::format("h{:.32}", text_hash(facts));
  return sources;
}

}  // namespace provenn
