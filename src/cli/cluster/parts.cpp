#include "cli/cluster/parts.hpp"

#include <fmt/core.h>

#include <algorithm>
#include <set>

#include "api/answer.hpp"
#include "api/vacuity.hpp"
#include "cli/cluster/dispatcher.hpp"
#include "cli/cluster/part.hpp"
#include "cli/cluster/task.hpp"
#include "formats/file.hpp"

namespace provenn {

NLOHMANN_DEFINE_TYPE_NON_INTRUSIVE(Part, first_case, cases, conditions)

namespace {

/// The work on a part that stalls is lost, so each level gets this much more time than the last.
constexpr double growth_of_patience = 2;

Job job_of(const ClusterQuestion& question, const Settings& settings) {
  return {.settings = settings, .read = reader_of(question.networks, question.specification)};
}

/// A part's region may not show the units of a .nnet file, so the whole question settles them.
Settings with_units_settled(const ClusterQuestion& question, Settings settings, Context& context) {
  const auto is_open = [&](const auto& entry) {
    const Network network = open_network(entry.second, settings);
    return !is_onnx(read_file(entry.second, context), entry.second) &&
           Internals::cache(network).read({}, context)->physical;
  };
  if (settings.nnet.scaling() != NnetScaling::automatic ||
      fingerprint(job_of(question, settings)).empty() ||
      std::ranges::none_of(question.networks, is_open)) {
    return settings;
  }
  const Question whole = Internals::read(open_networks(question.networks, settings),
                                         Specification(question.specification), context);
  if (whole.scaled_networks > 0 && whole.scaled_networks < question.networks.size()) {
    throw InputError(
        "a cluster applies the headers of all .nnet files or of none; give --nnet-scaling or "
        "--no-nnet-scaling");
  }
  settings.nnet = {whole.scaled_networks > 0, whole.scaled_networks == 0};
  return settings;
}

std::vector<std::string> fractions_of(const Counterexample& found) {
  if (!found.exact_inputs.empty()) return found.exact_inputs;
  std::vector<std::string> fractions;
  fractions.reserve(found.inputs.size());
  for (const double input : found.inputs) fractions.push_back(Rational(input).get_str());
  return fractions;
}

/// The tree of parts. A part holds if its own search says so, or if all of its pieces hold.
class Conquest {
 public:
  Conquest(const ClusterQuestion& question, const Settings& settings, Context& context)
      : question_(question),
        context_(context),
        dispatcher_(question.dispatcher),
        whole_(open_networks(question.networks, settings), question.specification, context) {
    Job job = job_of(question, settings);
    job.settings.options.timeout = infinity;  // The clock is here.
    sources_ = sources_of(job);
    if (sources_.fingerprint.empty()) {
      Internals::read(whole_.networks(), whole_.specification_of({}), context);  // It may say why.
      throw InputError("only regular files can be sent to a cluster, and no pipes");
    }
    task_ = task_for(job, sources_.fingerprint);
    task_["networks"] = question.networks;
    task_["specification"] = question.specification;
  }

  /// Whatever still runs when this ends is cancelled, as the program's end closes the link.
  void run(Result& result) {
    start({.patience = question_.patience});
    while (!running_.empty() && !result.counterexample) {
      context_.check();
      const auto reply = dispatcher_.receive(20);
      if (reply && running_.erase(reply->id) > 0) take(*reply, result);
      if (!dispatcher_.lost()) continue;
      undecided_ = "the cluster was lost";
      break;
    }
    if (result.counterexample) {
      result.verdict = Verdict::violated;
    } else if (nodes_.front().holds) {
      const Reading inputs_alone{context_.options().arithmetic, true};
      result.vacuous = has_no_input(
          Internals::read(whole_.networks(), whole_.specification_of({}), context_, inputs_alone),
          context_);
      result.verdict = Verdict::holds;
    } else {
      result.reason = undecided_;
    }
  }

 private:
  struct Node {
    Part part{};
    double patience = 0;
    double share = 1;
    double proved = 0;  ///< Of the whole, so at most `share`.
    std::optional<std::size_t> parent{};
    std::vector<std::size_t> pieces{};
    bool holds = false;
  };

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
    context_.add_progress(0, found.at("statistics").at("nodes"));
    if (found.contains("inputs")) {
      replay(found, result);
      return;
    }
    for (const Message& warning : found.at("warnings")) context_.warn(warning);
    // A part that stalled while it was being read does not know its arithmetic yet.
    if (found.at("arithmetic") != "real") result.arithmetic = found.at("arithmetic");
    if (found.contains("pieces")) {
      cut(reply.id, found.at("pieces"), found.at("doubtful"));
    } else if (found.at("holds")) {
      result.rigorous = result.rigorous && found.at("rigorous");
      if (reply.id == 0 || found.at("method") != "bounds") result.method = found.at("method");
      close(reply.id);
    } else {
      undecided_ = found.at("reason");
    }
  }

  // The question as it was asked, with its inputs fixed, gives the whole counterexample.
  void replay(const Message& found, Result& result) {
    Options options = context_.options();
    options.method = "auto";
    options.on_progress = nullptr;
    Context reading(options);  // Its warnings are left to the replay, which knows the arithmetic.
    const Part point = whole_.at_point(found.at("inputs"), reading);
    Result replayed = verify(whole_.networks(), whole_.specification_of(point), options);
    if (!replayed.counterexample) {
      undecided_ = "a worker's counterexample could not be replayed";
      return;
    }
    result = std::move(replayed);
    result.method = found.at("method");
  }

  void cut(std::size_t id, const std::vector<Part>& pieces, bool doubtful) {
    const double patience = growth_of_patience * nodes_[id].patience;
    const double share = nodes_[id].share / static_cast<double>(pieces.size());
    // Of the parts that stall one within the other, only the outermost goes on.
    if (pieces.empty() || (doubtful && !is_within_running(id))) {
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

  const ClusterQuestion& question_;
  Context& context_;
  Dispatcher dispatcher_;
  Whole whole_;
  Sources sources_;
  Message task_;
  std::vector<Node> nodes_;
  std::set<std::size_t> running_;
  std::string undecided_;
};

Message search_part(const Whole& whole, const Part& part, Options options, double patience) {
  Context unhurried(options);
  options.timeout = patience;
  const Result result = verify(whole.networks(), whole.specification_of(part), options);
  Message found{{"holds", result.verdict == Verdict::holds},
                {"rigorous", result.rigorous},
                {"arithmetic", result.arithmetic},
                {"method", result.method},
                {"reason", result.reason},
                {"warnings", result.warnings},
                {"statistics", result.statistics}};
  if (result.counterexample) found["inputs"] = fractions_of(*result.counterexample);
  if (result.verdict != Verdict::timed_out) return found;
  try {
    const Cut cut = whole.cut(part, std::max(patience, 0.1), unhurried);
    found["pieces"] = cut.pieces;
    found["doubtful"] = cut.doubtful;
  } catch (const Stopped& stopped) {
    found["reason"] = stopped.what();
  }
  return found;
}

}  // namespace

Result verify_on_cluster(const ClusterQuestion& question, const Settings& settings) {
  if (!settings.options.proof.empty()) {
    throw InputError("a cluster writes no proof; use `provenn verify` for one");
  }
  return answer(Result::Kind::network, settings.options, [&](Context& context, Result& result) {
    Conquest(question, with_units_settled(question, settings, context), context).run(result);
  });
}

Message work_on_part(const Message& task, const std::filesystem::path& root) {
  ClusterQuestion question{task.at("networks"),
                           below(root, task.at("specification").get<std::string>())};
  for (auto& [name, file] : question.networks) file = below(root, file);
  Option{"patience", &question.patience}.set(task.at("patience").get<std::string>());
  const Settings settings = settings_of(task);
  check_arrival(task, job_of(question, settings));
  try {
    Context context(settings.options);
    const Whole whole(open_networks(question.networks, settings), question.specification, context);
    return search_part(whole, task.at("part"), settings.options, question.patience);
  } catch (const InputError& error) {
    return {{"error", error.what()}};
  }
}

}  // namespace provenn
