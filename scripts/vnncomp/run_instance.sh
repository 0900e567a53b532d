#!/usr/bin/env bash
# VNN-COMP's third script. The category is not used: the strategy follows from the problem.
set -euo pipefail

if [[ $# != 6 || $1 != v1 ]]; then
  echo "usage: run_instance.sh v1 CATEGORY ONNX VNNLIB RESULTS_FILE TIMEOUT" >&2
  exit 2
fi
provenn=${PROVENN_BUILD:-$(dirname "$0")/../../build}/provenn
network=$3 specification=$4 results=$5 timeout=$6

# The scorer replays a counterexample in float32, and one that fails there counts as wrong.
ask() { "$provenn" verify --must-survive-rounding --timeout "$timeout" -- "$network" "$1"; }
# The competition takes an unsat over the reals, so where the declared type cannot be analysed, the
# query is asked again with real variables. The model is still attacked in its own type.
with_real_variables() { gzip -cdf -- "$specification" | sed -E 's/\bfloat(32|64)(\s*\[)/real\2/g'; }
answer=$(ask "$specification") || answer=$(ask <(with_real_variables)) || answer=error
[[ $answer != timed-out ]] || answer=timeout

draft=$results.$$.partial
printf '%s\n' "$answer" >"$draft"
mv -- "$draft" "$results"
