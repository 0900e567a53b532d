#!/usr/bin/env bash
# VNN-COMP's first script. It runs once.
set -euo pipefail

if [[ ${1-} != v1 ]]; then
  echo "usage: install_tool.sh v1" >&2
  exit 2
fi
exec "$(dirname "$0")/../build"
