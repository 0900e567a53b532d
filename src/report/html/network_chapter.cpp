#include <algorithm>

#include "model/evaluate.hpp"
#include "model/replay.hpp"
#include "model/robustness.hpp"
#include "report/html/brackets.hpp"
#include "report/html/classes.hpp"
#include "report/html/counterexample_table.hpp"
#include "report/html/describe.hpp"
#include "report/html/image_figure.hpp"
#include "report/html/network_words.hpp"
#include "report/html/page.hpp"
#include "report/html/slice_figure.hpp"
#include "report/html/two_runs.hpp"
#include "solvers/linear_arithmetic.hpp"

namespace provenn::html {
namespace {

[[noreturn]] void refuse_stranger() { throw InputError("the result is of another question"); }

/// Names the variables, also in the counterexample.
Names adopt_names(const NetworkQuestion& read, Chapter& chapter) {
  Names names{read.question.tensors};
  names.find_remarks(read.text);
  if (const auto& found = chapter.result.counterexample) {
    if (found->inputs.size() != read.question.inputs.size()) refuse_stranger();
    chapter.evidence = counterexample_table(*found, names);
    if (has_two_runs(found->tensors) && !chapter.result.lipschitz) {
      chapter.finding = classes_of_runs(read.question, *found, names) +=
          differences_in_words(*found, names);
    }
  }
  return names;
}

Html specification_listing(const NetworkQuestion& read) {
  return read.text.empty() ? Html() : listing("The specification", read.text, false);
}

Html own_words(const Names& names) {
  const std::string words = names.property_in_words();
  Html text = words.empty() ? Html() : markup("<p><b>{}</b></p>\n", words);
  if (const auto& all = names.tensors; all.size() == 4 && has_two_runs(all)) {
    text += markup("<p class='aside'>The first run takes {} to {}, and the second {} to {}.</p>\n",
                   all[0].name, all[1].name, all[2].name, all[3].name);
  }
  return text;
}

std::vector<double> outputs_at(const Question& question, const std::vector<double>& point) {
  const std::vector<double> values = evaluate(*question.query.graph, std::span(point));
  std::vector<double> outputs;
  for (const Value output : question.outputs) outputs.push_back(values[output]);
  return outputs;
}

/// The counterexample's exact inputs, in the order of the graph's.
std::vector<Rational> exact_point(const Question& question, const Counterexample& found) {
  const Values& inputs = question.query.graph->inputs();
  std::vector<Rational> point(inputs.size());
  for (std::size_t i = 0; i < found.inputs.size(); ++i) {
    point[std::ranges::lower_bound(inputs, question.inputs[i]) - inputs.begin()] =
        found.exact_inputs.empty() ? Rational(found.inputs[i]) : Rational(found.exact_inputs.at(i));
  }
  return point;
}

bool is_within(const std::vector<Rational>& point, const Region& region) {
  return std::ranges::equal(region.limits, point, &Limits::contains);
}

/// The region's middle, or else any point that meets the constraints on the inputs.
std::vector<Rational> point_within(const Region& region, const Graph& graph, Context& context) {
  std::vector<Rational> middle;
  middle.reserve(region.limits.size());
  for (const auto& [lower, upper] : region.limits)
    middle.emplace_back((lower->value + upper->value) / 2);
  if (input_part(region.rest, graph).is_true()) return middle;
  return satisfy(region.input_constraints(graph), middle, context).value_or(middle);
}

Html image_and_counterexample(const Question& question, const ImageLayout& layout,
                              const TitledImage& image, const Counterexample& found) {
  return images_figure("The image and its counterexample", layout,
                       {image, {"The counterexample", found.inputs}}) +=
         scores_figure({image.title, outputs_at(question, image.values)},
                       {"The counterexample", found.outputs});
}

/// It is empty unless the inputs are images.
Html runs_as_images(const NetworkQuestion& read, const Counterexample& found) {
  std::vector<TitledImage> images{{"The first run", half_of(found.inputs, 0)},
                                  {"The second run", half_of(found.inputs, 1)}};
  const auto layout = image_layout(read.input_shape, images[0].values);
  if (!layout) return {};
  if (images[0].values == images[1].values) images = {{"Both runs", images[0].values}};
  return images_figure("The inputs of the two runs", *layout, images) +=
         scores_figure({"The first run", half_of(found.outputs, 0)},
                       {"The second run", half_of(found.outputs, 1)});
}

/// The region's least, middle and greatest images. It is empty unless the inputs are an image.
Html region_as_images(const NetworkQuestion& read, const Region& region, const Result& result) {
  TitledImage darkest{"Every input at its least", {}};
  TitledImage middle{"The middle of the region", {}};
  TitledImage brightest{"Every input at its greatest", {}};
  for (const Interval range : region.box()) {
    darkest.values.push_back(range.lower);
    middle.values.push_back(range.middle());
    brightest.values.push_back(range.upper);
  }
  const auto layout = image_layout(read.input_shape, middle.values);
  if (!layout || middle.values.size() != read.question.inputs.size()) return {};
  if (const auto& found = result.counterexample)
    return image_and_counterexample(read.question, *layout, middle, *found);
  return images_figure("The images asked about", *layout, {darkest, middle, brightest});
}

Html numbers_in_words(const char* what, const std::vector<double>& numbers) {
  if (numbers.empty()) return {};
  std::string text;
  for (const double number : numbers) text += (text.empty() ? "" : ", ") + in_full(number);
  return numbers.size() > 12 ? listing(what, text, false)
                             : markup("<p>{}: <code>{}</code></p>\n", what, text);
}

}  // namespace

void describe_property(const NetworkQuestion& read, Chapter& chapter, Context& context) {
  const Question& question = read.question;
  const Result& result = chapter.result;
  const Names names = adopt_names(read, chapter);
  chapter.question = own_words(names) += property_in_words(question, read.text, names, context);
  chapter.question += specification_listing(read);

  const auto& found = result.counterexample;
  const bool has_runs = found && has_two_runs(found->tensors);
  if (has_runs) chapter.picture = runs_as_images(read, *found);
  std::vector<Region> regions;
  try {
    regions = find_regions(question.query, context);
  } catch (const MissingBound&) {
    if (found && !has_runs) {
      chapter.finding =
          class_lost(question, question.query.violation, found->outputs, found->outputs, names);
    }
    chapter.picture += markup("<p>The region is not drawn, since no box bounds it.</p>");
    return;
  }
  if (regions.empty()) {
    chapter.picture = warning(
        "The assertions contradict each other whatever the network does, so "
        "the verdict says nothing about it.");
    return;
  }
  auto region = regions.begin();
  std::vector<Rational> point;
  if (result.counterexample) {
    point = exact_point(question, *result.counterexample);
    // Where boxes overlap, the point need not violate in each.
    region = std::ranges::find_if(regions, [&](const Region& each) {
      return is_within(point, each) && (regions.size() == 1 || result.arithmetic != "real" ||
                                        replay({question.query.graph, each.rest}, point, context));
    });
    if (region == regions.end()) refuse_stranger();
  }
  if (found && !has_runs) {
    std::vector<double> middle;
    for (const Interval range : region->box()) middle.push_back(range.middle());
    chapter.finding =
        class_lost(question, region->rest, outputs_at(question, middle), found->outputs, names);
  }
  if (chapter.picture.empty()) chapter.picture = region_as_images(read, *region, result);
  if (chapter.picture.empty()) {
    if (!result.counterexample) point = point_within(*region, *question.query.graph, context);
    chapter.picture = region_figure(question, *region, std::move(point), result, names, context);
  }
  if (regions.size() > 1) {
    chapter.picture += markup(
        "<p class='aside'>The question has {} cases, each with a box of inputs. The picture is "
        "only of case {}, and of what is forbidden in that case.</p>",
        regions.size(), region - regions.begin() + 1);
  }
}

void describe_ranges(const NetworkQuestion& read, Chapter& chapter, Context& context) {
  const Names names = adopt_names(read, chapter);
  chapter.question = markup(
      "<p>How low and how high can each output be, for an input in this region?</p>\n{}{}",
      region_in_words(read.question, read.text, names, context), specification_listing(read));
  if (chapter.result.ranges.empty()) return;
  chapter.picture = ranges_figure(chapter.result.ranges, names);
  chapter.evidence = ranges_table(chapter.result.ranges, names);
}

void describe_lipschitz(const NetworkQuestion& read, Chapter& chapter, Context& context) {
  const Names names = adopt_names(read, chapter);
  chapter.question =
      markup("{}<p>What is the least constant for which that is so in this region?</p>\n{}",
             own_words(names), region_in_words(read.question, read.text, names, context));
  if (const auto& found = chapter.result.counterexample)
    chapter.picture += runs_as_images(read, *found);
}

void describe_radius(const NetworkQuestion& read, const RadiusQuestion& asked, Chapter& chapter,
                     Context& context) {
  Question question = read.question;
  const Graph& graph = *question.query.graph;
  const Result& result = chapter.result;
  const auto is_finite = [](double coordinate) { return std::isfinite(coordinate); };
  if (asked.point.size() != graph.inputs().size() || !std::ranges::all_of(asked.point, is_finite))
    refuse_stranger();
  const Names names = adopt_names(read, chapter);
  const auto label = result.radius.value_or(Radius()).label;
  chapter.question = radius_in_words(asked, label);
  chapter.question += numbers_in_words("The point", asked.point);
  chapter.question += numbers_in_words("The domain's lower ends", asked.lower);
  chapter.question += numbers_in_words("The domain's upper ends", asked.upper);
  if (asked.condition) {
    chapter.question += markup("<p>The forbidden condition:</p>{}{}",
                               condition_in_words(question, read.text, names, context),
                               specification_listing(read));
  } else {
    const Robustness robustness{asked.point, asked.lowest_wins, asked.label, asked.rival};
    question.query.violation = robustness.class_changes(graph);
    if (label && result.counterexample) {
      chapter.finding =
          class_lost({*label, asked.lowest_wins, asked.rival}, outputs_at(question, asked.point),
                     result.counterexample->outputs, names);
    }
  }

  const auto layout = image_layout(read.input_shape, asked.point);
  const TitledImage image{"The point", asked.point};
  if (!layout) {
    chapter.picture += neighbourhood_figure(question, asked, result, names, context);
  } else if (result.counterexample) {
    chapter.picture += image_and_counterexample(question, *layout, image, *result.counterexample);
  } else {
    chapter.picture += images_figure("The image asked about", *layout, {image});
  }
}

}  // namespace provenn::html
