# shellcheck shell=bash
# Sourced by the other scripts: the packages that each step needs, and how to get them.

# install_packages NAME... installs those of the Debian or Ubuntu packages that are missing.
install_packages() {
  if ! command -v dpkg-query >/dev/null; then
    echo "This is not Debian or Ubuntu, so make sure that you have the likes of: $*" >&2
    return
  fi
  local package missing=()
  for package in "$@"; do
    if [[ $(dpkg-query -W -f '${db:Status-Status} ' "$package" 2>/dev/null) != installed* ]]; then
      missing+=("$package")
    fi
  done
  ((${#missing[@]} > 0)) || return 0

  echo "Installing the missing system packages: ${missing[*]}" >&2
  local apt=(env DEBIAN_FRONTEND=noninteractive apt-get -qq)
  if ((EUID != 0)); then
    if ! command -v sudo >/dev/null; then
      echo "There is no sudo here. As root, run: apt-get install ${missing[*]}" >&2
      return 1
    fi
    apt=(sudo "${apt[@]}")
  fi
  # One unreachable source, which may have nothing to do with these packages, fails the update.
  "${apt[@]}" update || echo "Some package lists are out of date; trying with them." >&2
  "${apt[@]}" install -y --no-install-recommends "${missing[@]}" >&2
}

install_build_packages() {
  install_packages g++ cmake ninja-build pkgconf coinor-libcbc-dev libcli11-dev libeigen3-dev \
    libfmt-dev libgmp-dev libmd-dev libmpfr-dev libonnx-dev libprotobuf-dev libz3-4 \
    nlohmann-json3-dev protobuf-compiler zlib1g-dev
}

install_test_packages() {
  install_packages ccache chromium libgtest-dev libz3-dev python3 python3-dev python3-venv time
}

# install_python_packages FILE installs the requirements that a file lists into .venv.
install_python_packages() {
  # The copy is made last, so a set-up that was cut short is done again.
  local copy=.venv/${1##*/}
  cmp -s "$1" "$copy" && return
  echo "Installing the Python packages of $1 into .venv" >&2
  python3 -m venv .venv
  .venv/bin/pip install --quiet --disable-pip-version-check -r "$1"
  cp "$1" "$copy"
}
