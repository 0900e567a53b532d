#include <algorithm>
#include <span>
#include <tuple>

#include "formats/system/lexer.hpp"
#include "report/html/describe.hpp"
#include "report/html/runs.hpp"
#include "systems/reach/band.hpp"
#include "systems/reach/envelope.hpp"
#include "systems/step/simulation.hpp"
#include "systems/step/stepper.hpp"

namespace provenn::html {
namespace {

using systems::Property;
using systems::System;
using systems::Token;
using Tokens = std::span<const Token>;

constexpr double envelope_work = 4e9;
constexpr double sampling_work = 1e9;

/// As the file has them.
Html spelled(Tokens tokens) {
  const std::string_view last = tokens.back().text;
  return markup("<code>{}</code>",
                std::string_view(tokens.front().text.data(), last.data() + last.size()));
}

/// What follows a word such as `always`, and its brackets if it has any.
Tokens after_operator(Tokens tokens) {
  std::size_t next = 1;
  for (int depth = 0; depth > 0 || (next == 1 && tokens[1].is("[")); ++next) {
    depth += tokens[next].is("[") ? 1 : tokens[next].is("]") ? -1 : 0;
  }
  return tokens.subspan(next);
}

Html demand_in_words(const Property& property, Tokens tokens) {
  if (property.keep && property.goal) {
    const std::size_t until = std::ranges::find(tokens, "until", &Token::text) - tokens.begin();
    return markup("{} holds at some step up to {}, and {} at every step before that",
                  spelled(after_operator(tokens.subspan(until))), *property.last,
                  spelled(tokens.first(until)));
  }
  const Html when = !property.last ? "at every step, for ever"
                    : property.last == property.first
                        ? markup("at step {}", property.first)
                        : markup("at {} step from {} to {}", property.goal ? "some" : "every",
                                 property.first, *property.last);
  return markup("{} holds {}", spelled(after_operator(tokens)), when);
}

Html system_in_words(const Property& property, const std::string& text, Context& context) {
  const systems::Source source{"", text};
  Html demand;
  Html freedoms;
  for (const std::vector<Token>& statement : systems::split_statements(source, context)) {
    const Tokens tokens(statement.data(), statement.size() - 1);
    const Token& word = tokens[0];
    if (word.is("property") && tokens[1].is(property.name)) {
      demand = demand_in_words(property, tokens.subspan(3));
    } else if (word.is("state") || word.is("start") || word.is("choose") || word.is("assume")) {
      freedoms += markup("<li>{} {}</li>\n",
                         word.is("state") || word.is("start") ? "at the start," : "at each step,",
                         spelled(tokens.subspan(1)));
    }
  }
  if (!freedoms.empty())
    freedoms = markup(
        "<p>A run may have any values that meet these:</p><ul class='scrolls'>{}</ul>\n", freedoms);
  return markup("<p>The property is that in every run, {}.</p>\n{}{}", demand, freedoms,
                listing("The system, with its constants", text, false));
}

struct Watched {
  systems::Id id = 0;
  bool is_state = false;
  Course course{};
};

/// Each number that a run shows, with what the property demands of it.
std::vector<Watched> list_courses(const System& system, const Property& property,
                                  Context& context) {
  std::vector<Watched> all;
  for (const systems::Variable& variable : system.variables) {
    for (std::size_t i = 0; i < variable.values.size(); ++i) {
      context.check();
      const systems::Id id = variable.values[i];
      Course course{variable.name + (variable.is_vector ? '[' + std::to_string(i) + ']' : "")};
      if (property.keep) course.band = systems::band_of(system, property.keep->truth, id);
      if (property.goal) course.goal = systems::band_of(system, property.goal->truth, id);
      all.push_back({id, variable.role == systems::Variable::Role::state, std::move(course)});
    }
  }
  return all;
}

/// A condition that bounds no variable alone is shown by its margin, as one more variable.
void add_margins(System& system, const Property& property, std::vector<Watched>& all) {
  for (const auto& [condition, demand, name] :
       {std::tuple{&property.keep, &Course::band, "margin of the condition"},
        std::tuple{&property.goal, &Course::goal, "margin of the goal"}}) {
    bool is_shown = !*condition;
    for (const Watched& each : all) is_shown |= (each.course.*demand).has_value();
    const auto margin = is_shown ? std::nullopt : systems::add_margin(system, **condition);
    if (!margin) continue;
    system.variables.push_back({name, systems::Variable::Role::let, false, false, {*margin}});
    all.push_back({*margin, false, {.name = name, .is_margin = true}});
    all.back().course.*demand = {{{0, infinity}}};
  }
}

std::size_t steps_to_draw(const Property& property, const Result& result) {
  constexpr std::size_t most = 200;
  if (property.last && *property.last <= most) return std::max<std::size_t>(*property.last, 1);
  return std::max<std::size_t>(result.trace.size() + 4, property.last ? most : 30);
}

void add_run(const std::vector<Step>& run, bool fails, std::span<Course> courses) {
  const std::vector<Course> all = courses_of(run);
  for (Course& course : courses) {
    const auto found = std::ranges::find(all, course.name, &Course::name);
    if (found != all.end())
      (fails ? course.failing : course.samples.emplace_back()) = found->failing;
  }
}

void add_samples(const System& system, std::size_t last_step, std::span<Course> courses,
                 Context& context) {
  double step_work = 1e4 * static_cast<double>(system.expressions.size());
  for (const systems::Expression& expression : system.expressions) {
    if (expression.op != systems::Op::call) continue;
    for (const Node& node : system.networks[expression.index]->nodes()) {
      step_work +=
          1500.0 * node.size * (node.operation == Operation::linear ? node.left.size() : 4);
    }
  }
  const auto steps = static_cast<std::size_t>(sampling_work / step_work);
  const std::size_t runs = std::clamp<std::size_t>(steps / (last_step + 1), 1, 12);
  for (std::size_t run = 0; run < runs; ++run) {
    systems::Replay sample = systems::random_run(system, std::min(last_step, 3 * steps),
                                                 context.options().seed + run, context);
    if (sample.ending != systems::Replay::Ending::unfinished && !sample.trace.empty())
      sample.trace.pop_back();
    if (!sample.trace.empty()) add_run(sample.trace, false, courses);
  }
}

/// What is proved of the band holds of the envelope too, which is often the coarser.
void narrow_to_band(Course& course, const Property& property) {
  for (std::size_t step = property.first; step < course.envelope.size(); ++step) {
    if (step > property.last.value_or(step)) break;
    Interval narrowed{infinity, -infinity};
    for (const Interval range : *course.band) {
      const Interval part = intersect(range, course.envelope[step]);
      if (!part.empty()) narrowed = hull(narrowed, part);
    }
    if (!narrowed.empty()) course.envelope[step] = narrowed;
  }
}

}  // namespace

void describe_system(System system, const Property& property, const std::string& text,
                     Chapter& chapter, Context& context) {
  const Result& result = chapter.result;
  chapter.question = system_in_words(property, text, context);

  const Interval window{static_cast<double>(property.first),
                        property.last ? static_cast<double>(*property.last) : infinity};
  Timelines timelines{
      .last_step = steps_to_draw(property, result), .band_steps = window, .goal_steps = window};
  if (property.keep && property.goal) {
    timelines.band_steps.upper -= 1;
    timelines.band_ends_at_goal = true;
  }
  std::vector<Watched> all = list_courses(system, property, context);
  const std::size_t own_variables = system.variables.size();
  add_margins(system, property, all);
  std::ranges::stable_sort(all, {}, [](const Watched& each) {
    return each.course.band || each.course.goal ? 0 : each.is_state ? 1 : 2;
  });
  systems::Ids watched;
  for (auto& [id, is_state, course] : all) {
    if (watched.size() < most_courses) watched.push_back(id);
    timelines.courses.push_back(std::move(course));
  }
  const std::span shown(timelines.courses.data(), watched.size());
  if (!result.trace.empty() && system.variables.size() > own_variables) {
    add_run(systems::rerun(system, result.trace, "the failing run", context).trace, true, shown);
  }
  add_run(result.trace, true, shown);

  const systems::Envelope envelope =
      systems::enclose_runs(system, watched, timelines.last_step, envelope_work, context);
  const bool is_kept = result.verdict == Verdict::holds && result.rigorous && !property.goal;
  for (std::size_t i = 0; i < shown.size(); ++i) {
    for (const auto& ranges : envelope) shown[i].envelope.push_back(ranges[i]);
    if (is_kept && shown[i].band) narrow_to_band(shown[i], property);
  }
  try {
    add_samples(system, timelines.last_step, shown, context);
  } catch (const systems::TooManyCases&) {
    context.count("unfinished samples");
  } catch (const Stopped&) {
    context.count("unfinished samples");
  }
  chapter.picture = timelines_figure(timelines);
}

}  // namespace provenn::html
