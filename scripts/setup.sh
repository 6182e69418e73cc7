#!/usr/bin/env bash
# Installs what is missing on Debian or Ubuntu, as root or through sudo. Usage: setup.sh PART...
#   build       compilers, libraries, nvcc and nvdisasm
#   package     what makes a Debian package
#   browser     Chromium, for the tests of the HTML report
#   sanitizers  clang, with its sanitizers and libFuzzer
#   lint        the formatters and linters
#   toolchains  CUDA 12, Numba, PyCUDA and cuda-python, which tests run programs from
#   ci          all of those, and ccache
#   peers       the OpenCL runtimes that `make bench` compares with
# What comes from conda-forge goes into .deps/.
set -euo pipefail
cd "$(dirname "$0")/.."

readonly llvm_versions=(19 20 21 22) cuda_version=13 cmake_version=3.24

stop() {
  printf 'setup: %s\n' "$@" >&2
  exit 1
}

has() { command -v "$1" >/dev/null; }
installed() { [[ $(dpkg-query -W -f '${db:Status-Status}' "$1" 2>/dev/null) == installed ]]; }
at_least() { [[ $1 == [0-9]* ]] && printf '%s\n' "$2" "$1" | sort -CV; }

apt_get() {
  local sudo=()
  if ((EUID != 0)); then
    has sudo || stop "this needs root, and there is no sudo. As root, run: apt-get $*"
    sudo=(sudo)
  fi
  "${sudo[@]}" env DEBIAN_FRONTEND=noninteractive apt-get -qq "$@"
}

updated=
update_once() {
  # Failure is left for the installation to report, since it may not matter.
  [[ $updated ]] || (apt_get update) 2>/dev/null || true
  updated=yes
}

# The version that apt would install, or "(none)", or nothing.
candidate() { LC_ALL=C apt-cache policy "$1" | sed -n 's/^ *Candidate: //p'; }

from_apt() {
  has apt-get || stop "this is not Debian or Ubuntu. Install the equivalents of: $*" \
    "then build with: cmake --preset default && cmake --build build"
  local package missing=()
  for package; do installed "$package" || missing+=("$package"); done
  ((${#missing[@]})) || return 0
  echo "setup: installing ${missing[*]}" >&2
  update_once
  apt_get install -y --no-install-recommends "${missing[@]}" >&2
}

# from_conda NAME PACKAGE...: makes the environment .deps/NAME, or says what to install.
from_conda() {
  local home=$PWD/.deps/$1 tool
  shift
  [[ -e $home/complete ]] && return
  tool=$(command -v micromamba mamba conda | head -n 1) || true
  [[ $tool ]] || stop "cannot get $* from conda-forge without micromamba, mamba or conda." \
    "Install one of those and try again.${otherwise:+ $otherwise}"
  echo "setup: installing $* into $home" >&2
  rm -rf "$home"
  "$tool" create -q -y -p "$home" --override-channels -c conda-forge "$@" >&2 ||
    stop "conda-forge did not supply $*.${otherwise:+ $otherwise}"
  touch "$home/complete"
}

llvm() {
  local version
  for version in "${llvm_versions[@]}"; do installed "llvm-$version-dev" && return; done
  update_once
  for version in "${llvm_versions[@]}"; do
    if [[ $(candidate "llvm-$version-dev") == [0-9]* ]]; then
      from_apt "llvm-$version-dev"
      return
    fi
  done
  stop "this release has no LLVM ${llvm_versions[0]} or newer." \
    "Use Debian 12 or Ubuntu 24.04 or later, or install llvm-${llvm_versions[0]}-dev from LLVM's own packages."
}

# CMake looks in the same places, in the same order.
cuda() {
  local nvcc
  nvcc=$(command -v .deps/cuda/bin/nvcc nvcc /usr/local/cuda/bin/nvcc | head -n 1) || true
  [[ $nvcc ]] && at_least "$("$nvcc" --version | sed -n 's/.*, V//p')" $cuda_version && return
  update_once
  if [[ ! $nvcc ]] && at_least "$(candidate nvidia-cuda-toolkit)" $cuda_version; then
    from_apt nvidia-cuda-toolkit
  else
    otherwise="Or install NVIDIA's CUDA toolkit $cuda_version and put its nvcc on PATH; no driver is needed." \
      from_conda cuda "cuda-version=$cuda_version.0" cuda-nvcc-impl cuda-cudart-dev \
      cuda-cudart-static cuda-driver-dev cuda-profiler-api
    echo "setup: to use this nvcc outside make, add $PWD/.deps/cuda/bin to PATH" >&2
  fi
}

# Heddle reads NVIDIA's machine code with it, and looks in the same places.
disassembler() {
  command -v nvdisasm /usr/local/cuda/bin/nvdisasm >/dev/null ||
    (from_conda nvdisasm 'cuda-nvdisasm=13') ||
    echo "setup: going on without nvdisasm; binaries that hold no PTX will not run" >&2
}

build() {
  from_apt g++ binutils cmake ninja-build pkg-config python3 libcli11-dev libfmt-dev \
    libtomlplusplus-dev nlohmann-json3-dev liblz4-dev libxxhash-dev libzstd-dev zlib1g-dev \
    libgtest-dev libgmock-dev librapidcheck-dev ocl-icd-opencl-dev libjs-chart.js
  at_least "$(cmake --version | sed -n 's/^cmake version //p')" $cmake_version ||
    stop "install CMake $cmake_version or newer, and put it first on PATH."
  llvm
  cuda
  disassembler
}

package() { from_apt dpkg-dev file; }

# Ubuntu has Chromium only as a snap.
browser() {
  has chromium || (from_apt chromium-headless-shell fonts-dejavu-core) ||
    echo "setup: going on without Chromium; the tests of the HTML report will fail" >&2
}

sanitizers() { from_apt clang-22 libclang-rt-22-dev llvm-22; }

# From version 22, clang-tidy does not walk the system's headers.
lint() {
  from_apt git clang-format-19 clang-22 clang-tidy-22 shellcheck
  from_conda lint 'ruff=0.16' 'mypy=2.3'
  from_conda biome 'biome=2.4'
}

# Apart, since PyCUDA is built for CUDA 12.
toolchains() {
  from_apt clang-22
  from_conda python python=3.11 numba cuda-bindings cuda-core "cuda-version=$cuda_version.0" \
    cuda-nvvm-tools cuda-cudart-static
  from_conda cuda12 pycuda cuda-version=12.9 cuda-nvcc-impl cuda-cudart-dev cuda-cudart-static \
    libcurand-dev
}

ci() {
  build
  package
  browser
  sanitizers
  lint
  toolchains
  from_apt ccache
}

# Apart, since together they resolve to a very old PoCL.
peers() {
  local otherwise="Or time Heddle alone: make bench ARGS=--heddle-only"
  from_conda intel intel-opencl-rt
  from_conda pocl 'pocl-cpu>=7'
}

(($#)) || set -- build
for part; do
  case $part in
  build | package | browser | sanitizers | lint | toolchains | ci | peers) "$part" ;;
  *) stop "'$part' is not build, package, browser, sanitizers, lint, toolchains, ci or peers." ;;
  esac
done
