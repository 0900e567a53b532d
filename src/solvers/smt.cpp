#include "solvers/smt.hpp"

#include <fmt/core.h>

#include <condition_variable>
#include <stdexcept>
#include <thread>

#include "solvers/shared_library.hpp"

namespace provenn {

// Configurations and contexts are opaque pointers, so Z3's header is not needed to build.
struct Z3Functions {
  SharedLibrary library{"libz3.so.4", "libz3-4"};
  void* (*make_config)() = library.find<void*()>("Z3_mk_config");
  void (*delete_config)(void*) = library.find<void(void*)>("Z3_del_config");
  void* (*make_context)(void*) = library.find<void*(void*)>("Z3_mk_context");
  void (*delete_context)(void*) = library.find<void(void*)>("Z3_del_context");
  void (*interrupt)(void*) = library.find<void(void*)>("Z3_interrupt");
  void (*set_error_handler)(void*,
                            void*) = library.find<void(void*, void*)>("Z3_set_error_handler");
  const char* (*evaluate)(void*, const char*) =
      library.find<const char*(void*, const char*)>("Z3_eval_smtlib2_string");

  static const Z3Functions& load() {
    static const Z3Functions functions;
    return functions;
  }
};

// A thread watches the limits while Z3 works, and interrupts it.
class SmtSolver::Session {
 public:
  explicit Session(Context& context) : context_(context) {
    static std::mutex global_parameters;
    const std::lock_guard lock(global_parameters);
    void* config = z3_.make_config();
    handle_ = z3_.make_context(config);
    z3_.delete_config(config);
    z3_.set_error_handler(handle_, nullptr);
    watcher_ = std::thread([this] { watch(); });
  }

  ~Session() {
    {
      const std::lock_guard lock(mutex_);
      closing_ = true;
    }
    wake_.notify_one();
    watcher_.join();
    z3_.delete_context(handle_);
  }
  Session(const Session&) = delete;
  Session& operator=(const Session&) = delete;

  std::string run(const std::string& commands) {
    context_.check();
    busy_ = true;
    std::string output = z3_.evaluate(handle_, commands.c_str());
    busy_ = false;
    const std::lock_guard lock(mutex_);
    if (stop_) std::rethrow_exception(stop_);
    return output;
  }

 private:
  void watch() {
    std::unique_lock lock(mutex_);
    while (!wake_.wait_for(lock, std::chrono::milliseconds(20), [&] { return closing_; })) {
      if (!busy_) continue;
      try {
        context_.check();
      } catch (...) {
        stop_ = std::current_exception();
      }
      if (stop_) z3_.interrupt(handle_);
    }
  }

  const Z3Functions& z3_ = Z3Functions::load();
  Context& context_;
  void* handle_ = nullptr;
  std::atomic<bool> busy_ = false;
  std::mutex mutex_;
  std::condition_variable wake_;
  bool closing_ = false;
  std::exception_ptr stop_;
  std::thread watcher_;
};

SmtSolver::SmtSolver(Context& context) : session_(std::make_unique<Session>(context)) {}
SmtSolver::~SmtSolver() = default;

std::string SmtSolver::run(const std::string& commands) {
  std::string output = session_->run(commands);
  if (output.find("(error") != std::string::npos) throw std::logic_error("Z3 answered " + output);
  return output;
}

std::optional<bool> SmtSolver::check(std::uint32_t effort) {
  const std::string output = session_->run(
      fmt::format("(set-option :rlimit {})(check-sat)(set-option :rlimit 0)", effort));
  if (output == "sat\n" || output == "unsat\n") return output == "sat\n";
  return std::nullopt;
}

std::vector<std::int64_t> SmtSolver::values(std::span<const std::string> names) {
  std::vector<std::int64_t> found;
  for (const std::string& name : names) {
    const std::string value = run(fmt::format("(eval {} :completion true)", name));
    found.push_back(value.starts_with("(-") ? -std::stoll(value.substr(2)) : std::stoll(value));
  }
  return found;
}

}  // namespace provenn
