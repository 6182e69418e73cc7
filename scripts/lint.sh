#!/usr/bin/env bash
# Usage: lint.sh [style] [tidy]. `style` takes seconds; `tidy` takes minutes.
set -euo pipefail
cd "$(dirname "$0")/.."
PATH=$PWD/.deps/lint/bin:$PATH

files() { git ls-files -z --cached --others --exclude-standard -- "$@"; }

style() {
  # The recorded programs stay as they were when the hardware ran them.
  files '*.h' '*.c' '*.cpp' '*.cu' ':!tests/programs' | xargs -0 clang-format-19 --dry-run --Werror
  files '*.sh' .ci/run | xargs -0 shellcheck
  ruff format --check --quiet
  ruff check --quiet
  # A folder at a time, since scripts in different ones may share a name.
  files '*.py' | xargs -0 dirname | sort -u | while read -r folder; do
    mypy --no-error-summary "$folder"/*.py
  done
}

tidy() {
  # That build has precompiled headers, which clang-tidy can use too.
  make -s build-asan/build.ninja
  cmake --build build-asan --target standard_headers testing_headers src/cuda/api.h
  files '*.cpp' | xargs -0 -n 1 -P "$(nproc)" clang-tidy-22 -p build-asan --quiet \
    --extra-arg=-fno-caret-diagnostics
}

(($#)) || set -- style tidy
for part; do "$part"; done
