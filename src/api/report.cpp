#include "provenn/report.hpp"

#include <algorithm>
#include <array>
#include <set>
#include <utility>

#include "api/answer.hpp"
#include "api/reading.hpp"
#include "exact/floating_point.hpp"
#include "formats/fail.hpp"
#include "formats/instance_table.hpp"
#include "formats/output_path.hpp"
#include "formats/proof_file.hpp"
#include "formats/system/system_reader.hpp"
#include "formats/whole_file.hpp"
#include "report/html/chapter.hpp"
#include "report/html/describe.hpp"
#include "report/html/overviews.hpp"
#include "report/html/page.hpp"

namespace provenn {
namespace {

/// Pictures are paced by counted work, and this limit is for the steps that count none.
constexpr double most_drawing_seconds = 20;

void draw_within_limits(html::Chapter& chapter, const Options& options,
                        const std::function<void(Context&)>& draw) {
  const DefaultFloatingPoint floating_point;
  Context context({.timeout = std::min(options.timeout, most_drawing_seconds),
                   .memory = options.memory,
                   .threads = 1,
                   .seed = options.seed,
                   .axes = options.axes,
                   .on_progress = nullptr,
                   .interrupt = options.interrupt,
                   .device = "cpu"});
  try {
    context.check_room(std::size_t{2} << 20);  // For the page.
    context.check();
    draw(context);
    context.check();  // A picture that is stopped keeps what it has, and does not throw.
  } catch (const std::exception& error) {
    chapter.excuse(error.what());
  }
  if (!options.proof.empty() && chapter.result.verdict == Verdict::holds &&
      std::filesystem::exists(options.proof)) {
    chapter.facts += html::fact("Proof", options.proof + ", which provenn-check can check");
  }
}

void require_stored(const std::filesystem::path& file) {
  if (!std::filesystem::is_other(file)) return;
  fail("{} is a pipe or a device, which can be read only once", file.string());
}

void add_replacements(html::Chapter& chapter, const std::map<std::string, std::string>& constants) {
  html::Html list;
  for (const auto& [name, value] : constants)
    list += html::markup(" <code>{} = {}</code>", name, value);
  if (!list.empty()) chapter.question += html::markup("<p>Constants are set to{}.</p>\n", list);
}

void list_networks(html::Chapter& chapter, const std::map<std::string, Network>& networks) {
  chapter.subject = {};
  for (const auto& [name, network] : networks) {
    const std::filesystem::path file = Internals::cache(network).source();
    chapter.subject += (chapter.subject.empty() ? "" : ", ") + file.filename().string();
    if (const auto& bytes = Internals::cache(network).bytes()) {
      chapter.add_hashed("Network " + name, {file.string(), text_hash(*bytes)});
    } else {
      chapter.add_file("Network " + name, file);
    }
  }
}

void list_specification(html::Chapter& chapter, const Specification& specification) {
  const std::filesystem::path file = Internals::file(specification);
  if (!file.empty()) chapter.add_file("Specification", file);
}

/// One that was given in memory gets the hash of the text that `to_vnnlib` makes of it.
void list_written(html::Chapter& chapter, const std::map<std::string, Network>& networks,
                  const Specification& specification, Context& context) {
  if (!Internals::file(specification).empty()) return;
  try {
    chapter.add_hashed("Specification",
                       {Internals::source(specification),
                        text_hash(Internals::file_text(networks, specification, context))});
  } catch (const InputError& error) {
    chapter.facts += html::fact("Specification", html::markup("It has no hash: {}", error.what()));
  }
}

std::vector<html::HashedFile> hashed(const std::vector<std::filesystem::path>& files) {
  std::vector<html::HashedFile> stored;
  std::set<std::filesystem::path> seen;
  for (const std::filesystem::path& file : files) {
    if (!seen.insert(file).second) continue;
    if (std::string hash = file_hash(file); hash != "-")
      stored.push_back({file.string(), std::move(hash)});
  }
  return stored;
}

/// The table, and the models and specifications that its rows name.
std::vector<std::filesystem::path> files_of(const BatchSummary& summary,
                                            const std::filesystem::path& table) {
  std::vector<std::filesystem::path> files{table};
  for (const ResultRow& row : summary.rows) {
    try {
      for (const auto& [name, file] : network_files(row.network))
        files.push_back(locate(table.parent_path(), file));
      files.push_back(locate(table.parent_path(), row.specification));
    } catch (const InputError&) {
      continue;  // The row's own message says so, or its property is a name and no file.
    }
  }
  return files;
}

html::NetworkQuestion reread(const std::map<std::string, Network>& networks,
                             const Specification& specification, const Reading& reading,
                             Context& context) {
  require_stored(Internals::file(specification));
  html::NetworkQuestion read{.text = Internals::text(specification, context)};
  read.question = Internals::read(networks, specification, context, reading);
  // A shape that leaves out some inputs makes no image.
  read.input_shape = read.question.tensors.empty()
                         ? Internals::cache(networks.begin()->second)
                               .read({.count = read.question.inputs.size()}, context)
                               ->inputs.at(0)
                               .shape
                         : read.question.tensors.front().shape;
  return read;
}

// Each `illustrate` reads a question again, and adds it and its picture to the chapter. What goes
// wrong is noted there, and not thrown.
void illustrate(html::Chapter& chapter, const std::map<std::string, Network>& networks,
                const Specification& specification, const Options& options) {
  list_networks(chapter, networks);
  list_specification(chapter, specification);
  if (const auto file = Internals::file(specification).filename(); !file.empty()) {
    chapter.subject += html::markup(
        chapter.result.kind == Result::Kind::range ? " over {}" : " against {}", file.string());
  }
  draw_within_limits(chapter, options, [&](Context& context) {
    const html::NetworkQuestion read =
        reread(networks, specification,
               {.inputs_alone = chapter.result.kind == Result::Kind::range}, context);
    if (chapter.result.kind == Result::Kind::range) {
      html::describe_ranges(read, chapter, context);
    } else if (chapter.result.kind == Result::Kind::lipschitz) {
      html::describe_lipschitz(read, chapter, context);
    } else {
      html::describe_property(read, chapter, context);
    }
    list_written(chapter, networks, specification, context);
  });
}

void illustrate(html::Chapter& chapter, const Network& network, const RadiusQuestion& question,
                const Options& options) {
  list_networks(chapter, {{"", network}});
  if (question.condition) list_specification(chapter, *question.condition);
  draw_within_limits(chapter, options, [&](Context& context) {
    html::NetworkQuestion read;
    if (question.condition) {
      read = reread({{"", network}}, *question.condition, {.point = question.point}, context);
    } else {
      NetworkCache& cache = Internals::cache(network);
      read = {read_network_at(cache, question.point, context),
              cache.read({.count = question.point.size()}, context)->inputs.at(0).shape};
    }
    html::describe_radius(read, question, chapter, context);
    if (question.condition) list_written(chapter, {{"", network}}, *question.condition, context);
  });
}

void illustrate(html::Chapter& chapter, const SystemFile& system, const Options& options) {
  chapter.subject = system.file.filename().string();
  if (system.text) {
    chapter.add_hashed("System", {system.file.string(), text_hash(*system.text)});
  } else {
    chapter.add_file("System", system.file);
  }
  draw_within_limits(chapter, options, [&](Context& context) {
    if (!system.text) require_stored(system.file);
    const std::string text = system_text(system, context);
    systems::System model = systems::read_system(
        text, system.file, {system.constants, system.networks, system.nnet_scaling}, context);
    for (const std::string& file : model.files) chapter.add_file("It reads", file);
    const systems::Property& property =
        systems::select_property(model, chapter.result.property, system.file);
    html::describe_system(model, property, text, chapter, context);
    add_replacements(chapter, system.constants);
  });
}

void illustrate(html::Chapter& chapter, const PolicyQuestion& question, const Options& options) {
  chapter.subject = question.model.filename().string();
  chapter.add_file("Model", question.model);
  draw_within_limits(chapter, options, [&](Context& context) {
    for (const auto& file : {question.model, question.policy, question.properties})
      require_stored(file);
    std::vector<std::filesystem::path> files;
    const jani::Question read = jani::read_question(
        sources_of(question),
        // A position tells apart properties of the same name.
        question.property.empty() ? chapter.result.property : question.property, context, &files);
    for (const auto& file : files) {
      if (file != question.model && !file.empty()) chapter.add_file("It goes with", file);
    }
    html::describe_policy(read, question, chapter);
    add_replacements(chapter, question.constants);
  });
}

template <typename... Question>
std::string page_of(const Result& result, bool is_right_kind, const Question&... question) {
  if (!is_right_kind) fail("the result answers another kind of question");
  std::vector chapters{html::Chapter(result)};
  illustrate(chapters.front(), question...);
  return html::page(chapters);
}

double seconds_since(std::chrono::steady_clock::time_point start) {
  return std::chrono::duration<double>(std::chrono::steady_clock::now() - start).count();
}

}  // namespace

std::string to_html(const Result& result) { return html::page({html::Chapter(result)}); }

std::string to_html(const Result& result, const Network& network,
                    const Specification& specification, const Options& options) {
  return to_html(result, std::map<std::string, Network>{{"", network}}, specification, options);
}

std::string to_html(const Result& result, const std::map<std::string, Network>& networks,
                    const Specification& specification, const Options& options) {
  using enum Result::Kind;
  return page_of(result, result.kind == network || result.kind == range || result.kind == lipschitz,
                 networks, specification, options);
}

std::string to_html(const Result& result, const Network& network, const RadiusQuestion& question,
                    const Options& options) {
  return page_of(result, result.kind == Result::Kind::radius, network, question, options);
}

std::string to_html(const Result& result, const SystemFile& system, const Options& options) {
  return page_of(result, result.kind == Result::Kind::system, system, options);
}

std::string to_html(const Result& result, const PolicyQuestion& question, const Options& options) {
  return page_of(result, result.kind == Result::Kind::policy, question, options);
}

std::string to_html(const BatchSummary& summary, const std::string& table_name) {
  return html::with_hashes(html::batch_page(table_name, summary.rows, summary.all_rows),
                           hashed(files_of(summary, table_name)));
}

std::string to_html(const CertifiedAccuracy& accuracy, const std::string& network_name,
                    const RadiusQuestion& question) {
  std::vector<std::filesystem::path> files{network_name};
  if (question.condition) files.push_back(Internals::file(*question.condition));
  return html::with_hashes(html::radii_page(network_name, question, accuracy), hashed(files));
}

std::string to_html(const CertifiedAccuracy& accuracy, const Network& network,
                    const RadiusQuestion& question) {
  const NetworkCache& cache = Internals::cache(network);
  if (!cache.bytes()) return to_html(accuracy, cache.source(), question);
  return html::with_hashes(html::radii_page(cache.source(), question, accuracy),
                           {{cache.source(), text_hash(*cache.bytes())}});
}

void prepare_outputs(const OutputFiles& files) {
  using enum Output::Kind;
  guard_outputs(std::array{Output{report, files.report}, Output{milp, files.milp},
                           Output{results, files.results}, Output{proof, files.proof}});
  clear_proof(files.proof);
}

void write_report(const std::filesystem::path& file, const std::string& page) {
  write_whole_file(file, page);
}

ReportDraft::ReportDraft(const std::filesystem::path& subject, std::vector<std::string> properties,
                         NnetScaling scaling)
    : subject_(subject.filename()), unanswered_(std::move(properties)), scaling_(scaling) {}

void ReportDraft::add(const Result& result) {
  results_.push_back(result);
  if (!unanswered_.empty()) unanswered_.erase(unanswered_.begin());
}

template <typename Complete>
std::string ReportDraft::page(const Complete& complete) const {
  if (results_.empty()) fail("a report needs a result");
  std::vector<html::Chapter> chapters;
  for (const Result& result : results_) {
    html::Chapter& chapter = chapters.emplace_back(result);
    chapter.subject = subject_;
    if (scaling_ == NnetScaling::on) {
      chapter.facts = html::fact("Scaling", "A .nnet file's header is applied.");
    }
    complete(chapter);
  }
  return html::page(chapters, unanswered_);
}

std::string ReportDraft::without_pictures(const std::string& cause) const {
  return page([&](html::Chapter& chapter) { chapter.excuse(cause); });
}

Options ReportDraft::time_to_draw(Options options) const {
  constexpr double moment = 0.15;  // With a watchdog's grace, it is under half a second.
  const double left =
      options.timeout * static_cast<double>(results_.size()) - seconds_since(start_);
  const bool was_interrupted = options.interrupt != nullptr && *options.interrupt;
  options.timeout = was_interrupted ? moment : std::max(0.0, left + moment);
  if (was_interrupted) options.interrupt = nullptr;
  return options;
}

template <typename... Question>
std::string ReportDraft::draw_each(const Options& options, const Question&... question) const {
  const auto start = std::chrono::steady_clock::now();
  return page([&](html::Chapter& chapter) {
    Options left = options;
    left.timeout = std::max(0.0, options.timeout - seconds_since(start));
    illustrate(chapter, question..., left);
  });
}

std::string ReportDraft::draw(const std::map<std::string, Network>& networks,
                              const Specification& specification, const Options& options) const {
  return draw_each(options, networks, specification);
}

std::string ReportDraft::draw(const Network& network, const RadiusQuestion& question,
                              const Options& options) const {
  return draw_each(options, network, question);
}

std::string ReportDraft::draw(const SystemFile& system, const Options& options) const {
  return draw_each(options, system);
}

std::string ReportDraft::draw(const PolicyQuestion& question, const Options& options) const {
  return draw_each(options, question);
}

}  // namespace provenn
