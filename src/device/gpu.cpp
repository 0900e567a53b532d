#include "device/gpu.hpp"

#include <dlfcn.h>
#include <fmt/core.h>

#include <algorithm>
#include <utility>

#include "base/parameters.hpp"
#include "provenn/error.hpp"

namespace provenn::device {
namespace {

// The library lies beside the program or library that has this code, or in the `lib` next to that.
void* load_library() {
  for (const char* file : {"$ORIGIN/" PROVENN_CUDA_LIBRARY, "$ORIGIN/../lib/" PROVENN_CUDA_LIBRARY,
                           PROVENN_CUDA_LIBRARY}) {
    if (void* library = dlopen(file, RTLD_NOW | RTLD_LOCAL)) return library;
    const std::string reason = dlerror();
    if (reason.find(PROVENN_CUDA_LIBRARY ": cannot open") == std::string::npos)
      throw Failure(reason);
  }
  throw Failure("this ProveNN was built without CUDA; build it where nvcc is on the PATH");
}

}  // namespace

// Looking for the driver first spares a machine without one the loading of cuBLAS.
std::shared_ptr<Backend> open_cuda() {
  if (dlopen("libcuda.so.1", RTLD_LAZY | RTLD_LOCAL) == nullptr)
    throw Failure("NVIDIA's driver is not installed");
  void* entry = dlsym(load_library(), "provenn_open_cuda");
  if (entry == nullptr) throw Failure(PROVENN_CUDA_LIBRARY " is damaged");
  std::shared_ptr<Backend> backend(reinterpret_cast<decltype(provenn_open_cuda)*>(entry)());
  if (const char* reason = backend->failure()) throw Failure(reason);
  return backend;
}

Gpu::Gpu(Context& context, std::shared_ptr<Backend> backend)
    : context_(context), is_off_(context.options().device == "cpu"), backend_(std::move(backend)) {}

Gpu& Gpu::of(Context& context) {
  return context.gpu([&] { return std::make_shared<Gpu>(context); });
}

bool Gpu::open() {
  // CUDA's libraries count towards the memory limit, and must not end a question that would fit.
  constexpr double library_bytes = 2e9;
  std::call_once(opening_, [&] {
    try {
      if (context_.options().device == "auto" && !context_.has_room(library_bytes))
        throw Failure("the memory limit is too low");
      if (!backend_) backend_ = open_cuda();
    } catch (const Failure& failure) {
      why_not_ = failure.what();
      is_off_ = true;
    }
  });
  return why_not_.empty();
}

void Gpu::check_options() {
  if (context_.options().device == "cuda" && !open())
    throw InputError(fmt::format("the device cuda cannot be used: {}", why_not_));
}

bool Gpu::takes(double pass_work, double coming) {
  if (is_off_) return false;
  const Parameters& parameters = context_.parameters();
  const bool pays =
      pass_work >= parameters.gpu_least_pass && spent_ + coming >= parameters.gpu_opening_work;
  if (!pays && context_.options().device == "auto") return false;
  if (spent_ < parameters.gpu_opening_work) spent_ = parameters.gpu_opening_work;
  return open();
}

void Gpu::give_up(const Failure& failure) {
  if (is_off_.exchange(true)) return;
  context_.warn(fmt::format("the processor has taken over from the GPU: {}", failure.what()));
}

// The share is of all the memory and not of what is free, so that runs repeat.
std::size_t Gpu::lanes_for(std::size_t rows, double pass_work, std::size_t threads) const {
  const Parameters& parameters = context_.parameters();
  const double numbers = parameters.gpu_memory_share * static_cast<double>(backend_->memory()) /
                         static_cast<double>(threads * sizeof(float));
  const double lanes =
      std::min({std::min<double>(numbers, INT32_MAX) / static_cast<double>(rows),
                parameters.gpu_batch_work / pass_work, static_cast<double>(parameters.gpu_lanes)});
  return std::max<std::size_t>(static_cast<std::size_t>(lanes) / Table::lane_step, 1) *
         Table::lane_step;
}

std::shared_ptr<Queue> Gpu::borrow_queue() {
  std::unique_ptr<Queue> queue;
  if (const std::lock_guard lock(mutex_); !idle_.empty()) {
    queue = std::move(idle_.back());
    idle_.pop_back();
  }
  if (!queue) queue = open_queue();
  return {queue.release(), [this](Queue* returned) {
            const std::lock_guard lock(mutex_);
            idle_.emplace_back(returned);
          }};
}

}  // namespace provenn::device
