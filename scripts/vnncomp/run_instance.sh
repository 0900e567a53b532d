#!/usr/bin/env bash
# VNN-COMP's third script. The category is not used: the strategy follows from the problem.
set -euo pipefail

if [[ $# != 6 || $1 != v1 ]]; then
  echo "usage: run_instance.sh v1 CATEGORY ONNX VNNLIB RESULTS_FILE TIMEOUT" >&2
  exit 2
fi
provenn=${PROVENN_BUILD:-$(dirname "$0")/../../build}/provenn
network=$3 specification=$4 results=$5 timeout=$6

# The competition's unsat is over the reals, even where a query declares float32.
# The scorer replays a counterexample in float32, and one that fails there counts as wrong.
answer=$("$provenn" verify --arithmetic real --must-survive-rounding --timeout "$timeout" \
  -- "$network" "$specification") || answer=error
[[ $answer != timed-out ]] || answer=timeout

draft=$results.$$.partial
printf '%s\n' "$answer" >"$draft"
mv -- "$draft" "$results"
