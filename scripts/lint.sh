#!/usr/bin/env bash
# Usage: lint.sh [style] [tidy]. `style` takes seconds; `tidy` takes minutes, and needs a build.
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
  files '*.py' | xargs -0 mypy
}

tidy() {
  files '*.cpp' | xargs -0 -n 1 -P "$(nproc)" clang-tidy-19 -p build --quiet \
    --extra-arg=-w --extra-arg=-fno-caret-diagnostics
}

(($#)) || set -- style tidy
for part; do "$part"; done
