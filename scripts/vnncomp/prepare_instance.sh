#!/usr/bin/env bash
# VNN-COMP's second script. ProveNN has nothing to convert or compile before an instance.
set -euo pipefail

if [[ $# != 4 || $1 != v1 ]]; then
  echo "usage: prepare_instance.sh v1 CATEGORY ONNX VNNLIB" >&2
  exit 2
fi
"${PROVENN_BUILD:-$(dirname "$0")/../../build}/provenn" --version
