#include <fmt/core.h>

#include <algorithm>
#include <set>
#include <utility>

#include "api/answer.hpp"
#include "api/cluster/part.hpp"
#include "api/cluster/task.hpp"
#include "api/verify.hpp"
#include "formats/fail.hpp"
#include "provenn/cluster.hpp"
#include "provenn/option_table.hpp"

// Split and conquer (Wu et al. 2020): a part that is not decided in its time is cut into pieces,
// which get more. Every machine reads the whole question, and a task adds only the part.
namespace provenn {

NLOHMANN_DEFINE_TYPE_NON_INTRUSIVE(Part::Half, input, side, at)
NLOHMANN_DEFINE_TYPE_NON_INTRUSIVE(Part, first_case, cases, halves)

namespace {

/// The work on a part that stalls is lost, so each level gets this much more time than the last.
constexpr double growth_of_patience = 2;

Job job_of(const ClusterQuestion& asked, const Options& options) {
  return {.options = options,
          .nnet_scaling = asked.nnet_scaling,
          .read = reader_of(asked.networks, asked.specification)};
}

/// The question with its inputs fixed at a point, which has a fraction for each declared input.
Question fixed_at(const std::vector<std::string>& point, Question question) {
  std::vector<Formula> conjuncts{std::move(question.query.violation)};
  for (std::size_t i = 0; i < question.inputs.size(); ++i) {
    const Rational value(point.at(i));
    for (const int side : {-1, 1}) {
      conjuncts.push_back(Formula::of({{{question.inputs[i], side}}, -side * value}));
    }
  }
  question.query.violation = Formula::all(std::move(conjuncts));
  return question;
}

std::vector<std::string> fractions_of(const Counterexample& found) {
  if (!found.exact_inputs.empty()) return found.exact_inputs;
  std::vector<std::string> fractions;
  fractions.reserve(found.inputs.size());
  for (const double input : found.inputs) fractions.push_back(Rational(input).get_str());
  return fractions;
}

/// The tree of parts. A part holds if its own search says so, or if all of its pieces hold.
class PartTree {
 public:
  PartTree(const ClusterQuestion& asked, Dispatcher& dispatcher, Context& context)
      : asked_(asked),
        context_(context),
        dispatcher_(dispatcher),
        networks_(open_networks(asked.networks, asked.nnet_scaling)) {
    Job job = job_of(asked, context.options());
    job.options.timeout = infinity;  // The clock is here, and not on the workers.
    sources_ = sources_of(job);
    question_ = read(false);  // If a file cannot be used, this says why.
    if (sources_.fingerprint.empty()) {
      fail("only regular files can be sent to a cluster, and no pipes");
    }
    task_ = task_for(job, sources_.fingerprint);
    task_["networks"] = asked.networks;
    task_["specification"] = asked.specification;
  }

  PartTree(const PartTree&) = delete;
  PartTree& operator=(const PartTree&) = delete;

  ~PartTree() {
    for (const std::size_t id : running_) dispatcher_.cancel(id);
  }

  void run(Result& result) {
    adopt_arithmetic(question_, context_.options(), result);
    start({.patience = asked_.patience});
    while (!running_.empty() && !result.counterexample) {
      context_.check();
      const auto reply = dispatcher_.receive(std::chrono::milliseconds(20));
      if (reply && running_.erase(reply->id) > 0) take(*reply, result);
      if (!dispatcher_.lost()) continue;
      undecided_ = "the cluster was lost";
      break;
    }
    if (result.counterexample) {
      result.verdict = Verdict::violated;
    } else if (nodes_.front().holds) {
      result.vacuous = has_no_input(read(true), context_);
      result.verdict = Verdict::holds;
    } else {
      result.reason = undecided_;
    }
  }

 private:
  struct Node {
    Part part{};
    double patience = 0;
    double share = 1;   ///< Its share of the whole search space.
    double proved = 0;  ///< How much of that share is proved.
    std::optional<std::size_t> parent{};
    std::vector<std::size_t> pieces{};
    bool holds = false;
  };

  Question read(bool inputs_alone) const {
    return Internals::read(networks_, Specification(asked_.specification), context_,
                           {context_.options().arithmetic, inputs_alone});
  }

  void start(Node node) {
    nodes_.push_back(std::move(node));
    context_.count("parts");
    dispatch(nodes_.size() - 1);
  }

  void dispatch(std::size_t id) {
    task_["part"] = nodes_[id].part;
    task_["patience"] = fmt::format("{}", nodes_[id].patience);  // JSON has no infinity.
    dispatcher_.start(id, line_of(task_), sources_.files);
    running_.insert(id);
  }

  void take(const Dispatcher::Reply& reply, Result& result) {
    if (!reply.failure.empty()) {
      // Nothing at all could be done, as with another version on the workers.
      if (nodes_.size() == 1) throw InputError(reply.failure);
      undecided_ = reply.failure;
      return;
    }
    const Message found = Message::parse(reply.output);
    if (found.contains("error")) throw InputError(found.at("error").get<std::string>());
    for (const auto& [name, count] : found.at("statistics").items()) context_.count(name, count);
    context_.add_progress(0, found.at("statistics").value("nodes", std::uint64_t{0}));
    if (found.contains("inputs")) {
      replay(found, result);
      return;
    }
    for (const Message& warning : found.at("warnings")) context_.warn(warning);
    if (found.contains("pieces")) {
      cut(reply.id, found.at("pieces"), found.at("keep_searching"));
    } else if (found.at("holds")) {
      result.rigorous = result.rigorous && found.at("rigorous");
      if (reply.id == 0 || found.at("method") != "bounds") result.method = found.at("method");
      close(reply.id);
    } else {
      undecided_ = found.at("reason");
    }
  }

  // A worker's counterexample is not trusted. The question as it was asked, with its inputs fixed
  // there, confirms it and gives its outputs.
  void replay(const Message& found, Result& result) {
    Options options = context_.options();
    options.method = "auto";
    options.on_progress = nullptr;
    Result replayed = answer(Result::Kind::network, options, [&](Context& context, Result& own) {
      adopt_arithmetic(question_, options, own);
      decide_question(fixed_at(found.at("inputs"), question_), nullptr, context, own);
    });
    if (!replayed.counterexample) {
      undecided_ = "a worker's counterexample could not be replayed";
      return;
    }
    result = std::move(replayed);
    result.method = found.at("method");
  }

  void cut(std::size_t id, const std::vector<Part>& pieces, bool keep_searching) {
    const double patience = growth_of_patience * nodes_[id].patience;
    const double share = nodes_[id].share / static_cast<double>(pieces.size());
    // Of the parts that stall one within the other, only the outermost goes on.
    if (pieces.empty() || (keep_searching && !is_within_running(id))) {
      nodes_[id].patience = infinity;
      dispatch(id);
    }
    for (const Part& piece : pieces) {
      nodes_[id].pieces.push_back(nodes_.size());
      start({.part = piece, .patience = patience, .share = share, .parent = id});
    }
  }

  bool is_within_running(std::size_t id) const {
    const auto parent = nodes_[id].parent;
    return parent && (running_.contains(*parent) || is_within_running(*parent));
  }

  void close(std::size_t id) {
    Node& node = nodes_[id];
    node.holds = true;
    cancel_within(id);
    const double gain = node.share - node.proved;
    context_.add_progress(gain, 0);
    for (std::optional at = id; at; at = nodes_[*at].parent) nodes_[*at].proved += gain;
    const auto holds = [&](std::size_t piece) { return nodes_[piece].holds; };
    if (node.parent && std::ranges::all_of(nodes_[*node.parent].pieces, holds)) close(*node.parent);
  }

  void cancel_within(std::size_t id) {
    if (running_.erase(id) > 0) dispatcher_.cancel(id);
    for (const std::size_t piece : nodes_[id].pieces) cancel_within(piece);
  }

  const ClusterQuestion& asked_;
  Context& context_;
  Dispatcher& dispatcher_;
  std::map<std::string, Network> networks_;
  Question question_;
  Sources sources_;
  Message task_;
  std::vector<Node> nodes_;
  std::set<std::size_t> running_;
  std::string undecided_;
};

/// Searches a part for `patience` seconds, and cuts it if that is not enough. Reading is not
/// counted.
Message search_part(const ClusterQuestion& asked, const Part& part, const Options& options) {
  Message found;
  Result searched;
  bool holds = false;
  const Result around = answer(Result::Kind::network, options, [&](Context& context, Result&) {
    Question question =
        Internals::read(open_networks(asked.networks, asked.nnet_scaling),
                        Specification(asked.specification), context, {options.arithmetic});
    const Query whole = question.query;
    question.query = restrict_to(part, whole);
    Options hurried = options;
    hurried.timeout = asked.patience;
    searched = answer(Result::Kind::network, hurried, [&](Context& limits, Result& result) {
      limits.check();
      holds = decide_question(question, nullptr, limits, result).holds();
    });
    if (searched.verdict != Verdict::timed_out) return;
    constexpr double least_seconds = 0.1;
    const Partition cut = cut_part(part, whole, std::max(asked.patience, least_seconds), context);
    found = {{"pieces", cut.pieces}, {"keep_searching", cut.keep_searching}};
  });
  found["holds"] = holds;
  found["rigorous"] = searched.rigorous;
  found["method"] = searched.method;
  found["reason"] = around.reason.empty() ? searched.reason : around.reason;
  found["warnings"] = searched.warnings;
  found["statistics"] = searched.statistics;
  if (searched.counterexample) found["inputs"] = fractions_of(*searched.counterexample);
  return found;
}

}  // namespace

Result verify_on_cluster(const ClusterQuestion& question, Dispatcher& dispatcher,
                         const Options& options) {
  if (!options.proof.empty()) fail("a cluster writes no proof; use `provenn verify` for one");
  if (!(question.patience > 0)) fail("the patience must be more than 0 seconds");
  Options checked = options;
  validate(network_option_table(checked));
  return answer(Result::Kind::network, options, [&](Context& context, Result& result) {
    PartTree(question, dispatcher, context).run(result);
  });
}

std::string work_on_part(const Message& task, const std::filesystem::path& root) {
  ClusterQuestion asked{task.at("networks"),
                        below(root, task.at("specification").get<std::string>()),
                        task.at("nnet_scaling")};
  for (auto& [name, file] : asked.networks) file = below(root, file);
  Option{"patience", &asked.patience}.set(task.at("patience").get<std::string>());
  const Options options = options_of(task);
  check_arrival(task, job_of(asked, options));
  try {
    return line_of(search_part(asked, task.at("part"), options));
  } catch (const InputError& error) {
    return line_of({{"error", error.what()}});
  }
}

}  // namespace provenn
