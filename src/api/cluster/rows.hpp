#pragma once

#include <cstddef>
#include <functional>
#include <span>

#include "api/batch/job.hpp"
#include "provenn/cluster.hpp"

namespace provenn {

/// Has the jobs at the places `wanted` done on a cluster, and calls `finish` as each ends, in any
/// order. Gives up on the rest once `keep_waiting` returns false, or the cluster is lost.
void run_on_cluster(Dispatcher& dispatcher, const BatchRequest& request, std::span<const Job> jobs,
                    std::span<const std::size_t> wanted, const std::function<bool()>& keep_waiting,
                    const std::function<void(std::size_t, RowOutcome)>& finish);

}  // namespace provenn
