#include "base/team.hpp"

#include <algorithm>
#include <system_error>
#include <thread>
#include <utility>
#include <vector>

#include "base/context.hpp"

namespace provenn {

void Team::run(std::size_t size, const Job& job) {
  if (size > 1) size = std::min<std::size_t>(size, available_cores());
  if (size <= 1) {
    job(0);
    return;
  }
  {
    std::vector<std::jthread> threads;
    threads.reserve(size);
    busy_ = size;
    try {
      for (std::size_t member = 1; member < size; ++member)
        threads.emplace_back([this, member, &job] { serve(member, job); });
    } catch (const std::system_error&) {  // The system allows no more threads.
      const std::lock_guard lock(mutex_);
      busy_ -= size - 1 - threads.size();
    }
    serve(0, job);
  }
  vacancies_ = 0;
  if (failure_) std::rethrow_exception(std::exchange(failure_, nullptr));
}

void Team::serve(std::size_t member, const Job& job) {
  while (true) {
    try {
      job(member);
    } catch (...) {
      if (!failed_.exchange(true)) failure_ = std::current_exception();
    }
    std::unique_lock lock(mutex_);
    ++vacancies_;
    if (--busy_ == 0) wake_.notify_all();
    wake_.wait(lock, [this] { return busy_ == 0 || calls_ > 0; });
    if (busy_ == 0) return;
    --calls_;
  }
}

void Team::recruit() {
  if (!has_vacancy()) return;
  const std::lock_guard lock(mutex_);
  if (!has_vacancy()) return;
  --vacancies_;
  ++busy_;
  ++calls_;
  wake_.notify_one();
}

void for_each_index(std::size_t size, std::size_t count,
                    const std::function<void(std::size_t, std::size_t)>& job) {
  Team team;
  std::atomic<std::size_t> next = 0;
  team.run(std::min(size, count), [&](std::size_t member) {
    for (std::size_t index = next++; index < count && !team.failed(); index = next++) {
      job(index, member);
    }
  });
}

}  // namespace provenn
