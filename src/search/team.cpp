#include "search/team.hpp"

#include <oneapi/tbb/info.h>
#include <oneapi/tbb/task_arena.h>
#include <oneapi/tbb/task_group.h>

#include <algorithm>

namespace provenn {

void Team::run(std::size_t size, const Job& job) {
  if (size > 1) size = std::min<std::size_t>(size, tbb::info::default_concurrency());
  if (size <= 1) {
    job(0);
    return;
  }
  tbb::task_arena arena(static_cast<int>(size));
  arena.execute([&] {
    tbb::task_group group;
    launch_ = [&](std::size_t member) {
      group.run([this, &job, member] {
        try {
          job(member);
        } catch (...) {
          failed_ = true;
          throw;
        }
        const std::lock_guard lock(mutex_);
        idle_.push_back(member);
        ++vacancies_;
      });
    };
    for (std::size_t member = 0; member < size; ++member) launch_(member);
    group.wait();
  });
  idle_.clear();
  vacancies_ = 0;
}

void Team::recruit() {
  if (!has_vacancy()) return;
  const std::lock_guard lock(mutex_);
  if (idle_.empty()) return;
  launch_(idle_.back());
  idle_.pop_back();
  --vacancies_;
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
