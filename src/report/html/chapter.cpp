#include "report/html/chapter.hpp"

#include <algorithm>
#include <cassert>
#include <cmath>
#include <utility>

#include "formats/proof_file.hpp"
#include "report/html/brackets.hpp"
#include "report/html/counterexample_table.hpp"
#include "report/html/page.hpp"
#include "report/html/runs.hpp"
#include "report/html/starts_figure.hpp"
#include "report/html/two_runs.hpp"
#include "report/starts.hpp"
#include "report/text.hpp"
#include "report/trace_table.hpp"

namespace provenn::html {
namespace {

using Topic = Result::Kind;

bool is_decided(const Result& result) {
  return result.verdict == Verdict::holds || result.verdict == Verdict::violated;
}

/// The result is a probability or an expectation, and no statement on all runs.
bool is_of_number(const Result& result) {
  return (result.probability || result.expectation) && is_decided(result) && result.trace.empty() &&
         result.argument.empty();
}

const char* headline(const Result& result) {
  if (result.verdict == Verdict::violated) return "Violated";
  if (result.vacuous) return "Holds vacuously";
  if (result.verdict == Verdict::holds) return result.rigorous ? "Holds" : "Holds, not rigorously";
  return result.verdict == Verdict::unknown ? "Unknown" : "Timed out";
}

Html radius_meaning(const Radius& radius) {
  const Html what = radius.label ? markup("Class {}", *radius.label) : "The property";
  Html text = radius.robust_at ? markup("{} is proved to be kept up to a distance of {}", what,
                                        rounded_down(*radius.robust_at))
                               : markup("{} is not proved to be kept at any distance", what);
  if (!radius.violated_at) return markup("{}. No input that loses it was found.", text);
  if (*radius.violated_at == 0) return markup("{} is lost at the point itself.", what);
  return markup("{}. An input within {} loses it.", text, rounded_up(*radius.violated_at));
}

// A system's violation has an argument only if it is a lasso, which fails at no one step.
Html run_meaning(const Result& result) {
  const std::vector<Step>& run = result.trace;
  if (result.kind == Topic::policy)
    return markup("The run below breaks the property at step {}.", run.size() - 1);
  if (!result.argument.empty())
    return markup("The run below breaks the property. {}", result.argument);
  if (!is_timed(run.back()))
    return markup("The run below breaks the property at step {}.", last_step(run));
  return markup("The run below breaks the property at time {}, {} step {}.", time_of(run.back()),
                last_step(run) + 1 < run.size() ? "within" : "the beginning of", last_step(run));
}

Html meaning(const Result& result) {
  if (result.vacuous)
    return markup("It is vacuous, and says nothing of the model: {}.", why_vacuous(result));
  if (result.kind == Topic::radius || result.kind == Topic::range) {
    Html text = result.kind == Topic::radius ? radius_meaning(result.radius.value_or(Radius()))
                : result.ranges.empty()      ? "No output has a range."
                                             : "Each output is proved to stay within its bounds.";
    if (!result.reason.empty()) text += markup(" The precision is not met: {}.", result.reason);
    return text;
  }
  if (const auto& bracket = result.lipschitz) {
    return markup(
        "The least Lipschitz constant is at least {}, and {}.{}", rounded_down(bracket->lower),
        std::isfinite(bracket->upper)
            ? markup("is proved to be at most {}", rounded_up(bracket->upper))
            : "no upper bound is proved",
        result.reason.empty() ? Html() : markup(" The precision is not met: {}.", result.reason));
  }
  if (is_of_number(result)) {
    const auto& chance = result.probability;
    return markup("The {} is proved to lie from {} to {}{}.",
                  chance ? "probability" : "expectation",
                  rounded_down(chance ? chance->lower : result.expectation->lower),
                  rounded_up(chance ? chance->upper : result.expectation->upper),
                  result.verdict == Verdict::violated ? ", and misses the threshold" : "");
  }
  if (result.kind == Topic::policy && is_decided(result) &&
      result.trace.empty() == (result.verdict == Verdict::violated)) {
    return result.trace.empty() ? "The property is false, though no one run can show it."
                                : "The run below is a witness of the property.";
  }
  const bool of_network = result.kind == Topic::network;
  const std::string arithmetic = result.arithmetic == "real" ? "" : ' ' + in_arithmetic(result);
  if (result.verdict == Verdict::holds) {
    if (result.kind == Topic::policy && result.argument.empty())
      return "The property is true, as checked on the reachable states.";
    return of_network
               ? markup("No input in the region breaks the property {}.", in_arithmetic(result))
               : markup("No run breaks the property {}.", in_arithmetic(result));
  }
  if (result.verdict == Verdict::violated) {
    return of_network || result.trace.empty()
               ? markup("The counterexample below breaks the property{}.", arithmetic)
               : run_meaning(result);
  }
  // Rounding down keeps an unfinished proof from showing as 100%.
  return markup("Neither proved nor refuted: {}. {}% of the search space was proved safe.",
                result.reason, std::floor(1000 * result.proved) / 10);
}

Html basis(const Result& result) {
  const bool has_runs = result.kind == Topic::system || result.kind == Topic::policy;
  if (!is_decided(result)) {
    return "There is no verdict to rely on. That no violation was found does not show that there "
           "is none. Any bound on this page is proved all the same.";
  }
  if (!result.rigorous) {
    return "The method trusts a floating-point solver, whose tolerances can hide a violation. The "
           "default method does not.";
  }
  if (result.kind == Topic::policy ? !result.trace.empty() : result.verdict == Verdict::violated) {
    return markup("The {} was replayed on the model as it was read, apart from the search for it.",
                  has_runs ? "run" : "counterexample");
  }
  return markup(
      "A proof that covers every {}, not a sample of them. Each bound includes its own rounding "
      "error, and no tolerance enters.",
      has_runs ? "run" : "input in question");
}

Html arithmetic_of(const Result& result) {
  if (result.arithmetic == "float32") return "Float32 inference, with its rounding.";
  if (result.arithmetic == "float64") return "Float64 inference, with its rounding.";
  Html text =
      "Real numbers. The rounding of float32 inference, which usually shows in the seventh digit, "
      "is not covered.";
  if (const auto& found = result.counterexample; found && !result.lipschitz) {
    text += found->survives_rounding
                ? " The counterexample also breaks the property in the model's own floating point."
                : " The counterexample does not survive that rounding.";
  }
  return text;
}

Html grounds(const Chapter& chapter) {
  const Result& result = chapter.result;
  Html facts = fact("Basis", basis(result));
  if (!result.argument.empty()) {
    const bool is_one_line = result.argument.find('\n') == std::string::npos;
    facts +=
        fact("Argument", is_one_line ? result.argument : markup("<pre>{}</pre>", result.argument));
  }
  if (!result.remembers.empty()) facts += fact("Memory", explain_memory(result));
  facts += fact("Arithmetic", arithmetic_of(result));
  facts +=
      fact("Scope", "The files as they are. Whether they describe the real thing is not checked.");
  facts +=
      fact("Method", markup("{}, in {} s", result.method, std::ceil(1000 * result.seconds) / 1000));
  Html counts;
  for (const auto& [name, count] : result.statistics) counts += fact(name, count);
  return markup("<dl>{}{}</dl>\n{}", facts, chapter.facts,
                counts.empty() ? counts : folded("Counts of work", markup("<dl>{}</dl>", counts)));
}

Html proved_starts(const ProvedStarts& starts) {
  if (starts.regions.empty()) return {};
  return markup("{}<pre>{}</pre>\n", starts_figure(starts), starts_summary(starts));
}

Html body_of(const Chapter& chapter) {
  const Result& result = chapter.result;
  Html body = markup("<p class='verdict {}'><strong>{}</strong> {}{}</p>\n",
                     result.rigorous && !result.vacuous ? verdict_name(result.verdict) : "unknown",
                     headline(result), meaning(result),
                     chapter.finding.empty() ? Html() : markup(" <b>{}</b>", chapter.finding));
  for (const std::string& text : result.warnings) body += warning(markup("Warning: {}", text));
  body += section("The question", chapter.question);
  if (result.starts) body += section("What is proved", proved_starts(*result.starts));
  body += section("The picture", chapter.picture);
  body += section(result.lipschitz        ? "The steepest pair that was found"
                  : result.counterexample ? "The counterexample"
                  : result.trace.empty()  ? "The bounds"
                                          : "The run",
                  chapter.evidence);
  return body += section("What the verdict rests on", grounds(chapter));
}

Html title_of(const Chapter& chapter) {
  const Result& result = chapter.result;
  const Html what = !result.property.empty()          ? markup("Property {}", result.property)
                    : result.kind == Topic::radius    ? "Robustness radius"
                    : result.kind == Topic::range     ? "Output ranges"
                    : result.kind == Topic::lipschitz ? "Lipschitz constant"
                                                      : "Verification";
  return chapter.subject.empty() ? what : markup("{} of {}", what, chapter.subject);
}

}  // namespace

Chapter::Chapter(const Result& answer) : result(answer) {
  if (result.radius) picture += radius_figure(*result.radius);
  if (result.lipschitz) picture += lipschitz_figure(*result.lipschitz);
  if (result.probability) picture += probability_figure(*result.probability);
  if (result.expectation) picture += expectation_figure(*result.expectation);
  if (!result.ranges.empty()) {
    picture += ranges_figure(result.ranges, {});
    evidence = ranges_table(result.ranges, {});
  }
  if (const auto& found = result.counterexample) {
    evidence = counterexample_table(*found, {});
    if (has_two_runs(found->tensors) && !result.lipschitz)
      finding = differences_in_words(*found, {found->tensors});
  }
  if (result.trace.empty()) return;
  finding = explain_last_chance(result);
  if (result.kind == Topic::policy) {
    picture += path_figure(result.trace, result.last_chance);
  } else {
    picture += timelines_figure(timelines_of(result.trace));
    evidence = run_table(result.trace);
  }
}

void Chapter::add_file(const Html& role, const std::filesystem::path& file) {
  if (std::string hash = file_hash(file); hash != "-") {
    add_hashed(role, {file.string(), std::move(hash)});
  } else {
    facts += fact(role, file.string());
  }
}

void Chapter::add_hashed(const Html& role, HashedFile file) {
  facts += fact(role, markup("{}<span class='hash'>SHA-256 {}</span>", file.name, file.hash));
  files.push_back(std::move(file));
}

void Chapter::excuse(const std::string& cause) {
  (question.empty() ? question : picture) += warning(markup(
      "{}: {}. The verdict does not depend on this.",
      question.empty() ? "The question and its picture are left out" : "The picture is unfinished",
      cause));
}

std::string page(const std::vector<Chapter>& chapters, const std::vector<std::string>& unanswered) {
  assert(!chapters.empty());
  const Chapter& first = chapters.front();
  std::vector<HashedFile> files;
  for (const Chapter& chapter : chapters) {
    for (const HashedFile& file : chapter.files) {
      if (std::ranges::count(files, file.hash, &HashedFile::hash) == 0) files.push_back(file);
    }
  }
  if (chapters.size() + unanswered.size() == 1)
    return with_hashes(page(title_of(first), body_of(first)), files);
  Html rows;
  Html articles;
  for (std::size_t i = 0; i < chapters.size(); ++i) {
    const Result& result = chapters[i].result;
    rows += markup("<tr><td><a href='#property-{}'>{}</a></td><td>{}</td><td>{}{}</td></tr>\n", i,
                   result.property, badge(verdict_name(result.verdict)), meaning(result),
                   !result.rigorous          ? " This is not rigorous."
                   : result.warnings.empty() ? ""
                                             : " Mind the warnings.");
    articles += markup("<article id='property-{}'><h1>Property {}</h1>\n{}</article>\n", i,
                       result.property, body_of(chapters[i]));
  }
  for (const std::string& name : unanswered) {
    rows += markup("<tr><td>{}</td><td>{}</td><td>The program ended before an answer.</td></tr>\n",
                   name, badge("unknown"));
  }
  return with_hashes(
      page(markup("{} properties of {}", chapters.size() + unanswered.size(), first.subject),
           table(markup("<th>property</th><th>verdict</th><th>meaning</th>"), rows) += articles),
      files);
}

}  // namespace provenn::html
