#include "solvers/z3_thread.hpp"

#include <sys/resource.h>
#include <unistd.h>

#include <chrono>
#include <condition_variable>
#include <fstream>
#include <future>
#include <mutex>
#include <new>
#include <system_error>
#include <thread>
#include <utility>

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
  std::uint64_t (*allocated_bytes)() = library.find<std::uint64_t()>("Z3_get_estimated_alloc_size");

  static const Z3Functions& load() {
    static const Z3Functions functions;
    return functions;
  }

  void* new_context() const {
    static std::mutex global_parameters;
    const std::lock_guard lock(global_parameters);
    void* config = make_config();
    if (config == nullptr) throw std::bad_alloc();
    void* context = make_context(config);
    delete_config(config);
    if (context == nullptr) throw std::bad_alloc();
    set_error_handler(context, nullptr);
    return context;
  }
};

namespace {

constexpr std::chrono::milliseconds z3_look_interval{10};

// Z3's parser ends the whole process if an allocation fails. Under a limit on the address space,
// as `ulimit -v` sets, Z3 is therefore stopped while it still has room to enlarge its tables.
void require_address_space(const Z3Functions& z3) {
  constexpr double reserve = 128 << 20;
  rlimit limit{};
  if (getrlimit(RLIMIT_AS, &limit) != 0 || limit.rlim_cur == RLIM_INFINITY) return;
  double pages = 0;
  std::ifstream("/proc/self/statm") >> pages;
  const double needed = pages * static_cast<double>(sysconf(_SC_PAGESIZE)) + reserve +
                        static_cast<double>(z3.allocated_bytes()) / 2;
  if (needed > static_cast<double>(limit.rlim_cur)) throw Stopped(Stopped::Cause::memory);
}

}  // namespace

// What the caller shares with two threads, either of which may outlive it.
struct Z3Thread::Shared {
  // One thread runs the jobs.
  void serve() {
    std::unique_lock lock(mutex);
    while (true) {
      has_work.wait(lock, [&] { return job.valid() || is_closed; });
      if (is_closed) return;
      std::packaged_task<std::string()> next = std::move(job);
      is_busy = true;
      lock.unlock();
      next();
      lock.lock();
      is_busy = false;
      if (is_closed) winds_down.notify_all();
    }
  }

  // The other thread ends the last job. Z3 forgets an interrupt between its phases, so that is
  // repeated.
  void clean_up() {
    std::unique_lock lock(mutex);
    winds_down.wait(lock, [&] { return is_closed; });
    while (is_busy) {
      z3.interrupt(handle);
      winds_down.wait_for(lock, z3_look_interval);
    }
    lock.unlock();
    z3.delete_context(handle);
    lock.lock();
    is_freed = true;
    winds_down.notify_all();
  }

  void close() {
    const std::lock_guard lock(mutex);
    is_closed = true;
    has_work.notify_all();
    winds_down.notify_all();
  }

  const Z3Functions& z3 = Z3Functions::load();
  void* handle = nullptr;
  std::mutex mutex;
  std::condition_variable has_work;
  std::condition_variable winds_down;
  std::packaged_task<std::string()> job;
  bool is_busy = false;
  bool is_closed = false;
  bool is_freed = false;
};

Z3Thread::Z3Thread(Context& context) : context_(context), shared_(std::make_shared<Shared>()) {
  require_address_space(shared_->z3);
  try {
    std::thread(&Shared::serve, shared_).detach();
    shared_->handle = shared_->z3.new_context();
    std::thread(&Shared::clean_up, shared_).detach();
  } catch (const std::exception&) {
    // Neither fails but for want of memory, which for a thread is that of its stack.
    shared_->close();
    if (shared_->handle != nullptr) shared_->z3.delete_context(shared_->handle);
    throw std::bad_alloc();
  }
}

// Whatever runs next may need the memory, so this waits for it unless the question is over.
Z3Thread::~Z3Thread() {
  constexpr int looks_in_a_hurry = 5;
  constexpr int looks_at_leisure = 300;
  shared_->close();
  std::unique_lock lock(shared_->mutex);
  for (int look = 0; look < (must_hurry() ? looks_in_a_hurry : looks_at_leisure); ++look) {
    if (shared_->winds_down.wait_for(lock, z3_look_interval, [&] { return shared_->is_freed; })) {
      return;
    }
  }
}

bool Z3Thread::must_hurry() const {
  const Options& options = context_.options();
  return context_.seconds() >= options.timeout ||
         (options.interrupt != nullptr && *options.interrupt);
}

std::string Z3Thread::evaluate(std::string_view commands) {
  context_.check();
  context_.check_room(commands.size());
  require_address_space(shared_->z3);
  std::packaged_task<std::string()> job(
      [run = shared_->z3.evaluate, handle = shared_->handle, text = std::string(commands)] {
        return std::string(run(handle, text.c_str()));
      });
  std::future<std::string> output = job.get_future();
  {
    const std::lock_guard lock(shared_->mutex);
    shared_->job = std::move(job);
  }
  shared_->has_work.notify_one();
  while (output.wait_for(z3_look_interval) != std::future_status::ready) {
    context_.check();
    require_address_space(shared_->z3);
  }
  return output.get();
}

}  // namespace provenn
