#pragma once

#include "merging/neuron_merge.hpp"
#include "merging/pgd_test.hpp"

namespace provenn {

/// Merges a network as far as the context's `abstraction` says.
void abstract(MergedNetwork& network, PgdTest& test, Context& context);

}  // namespace provenn
