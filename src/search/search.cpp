#include "search/search.hpp"

namespace provenn {

void Search::run(double work, std::size_t threads, double share) {
  work_allowed_ = work_done_ + work;
  share_ = share;
  if (workers_.size() < threads) workers_.resize(threads);
  team_.run(threads, [&](std::size_t member) {
    if (!workers_[member]) workers_[member] = make_worker(problem_.new_seed());
    workers_[member]->work();
  });
}

bool Search::goes_on() const {
  return work_done_ < work_allowed_ && !gave_up_ && !problem_.findings.settled() && !team_.failed();
}

void Search::report(double proved, std::uint64_t nodes, double work) {
  problem_.context.add_progress(share_ * proved, nodes);
  problem_.findings.spend(work);
  proved_ += proved;
  work_done_ += work;
  problem_.context.check();
}

}  // namespace provenn
