#!/usr/bin/env bash
# Usage: lint.sh [style] [tidy]. `style` takes seconds; `tidy` takes minutes.
set -euo pipefail
cd "$(dirname "$0")/.."
PATH=$PWD/.deps/lint/bin:$PWD/.deps/biome/bin:$PATH

files() { git ls-files -z --cached --others --exclude-standard -- "$@"; }

# The table in docs/architecture.md has each folder of src/, and none includes from a later one.
layers() {
  local folder later order
  mapfile -t order < <(sed -n 's,^| .\([a-z]*\)/. |.*,\1,p' docs/architecture.md)
  diff <(printf 'src/%s/\n' "${order[@]}" | sort) <(printf '%s\n' src/*/ | sort)
  later=$(printf '%s|' "${order[@]}")llvm
  for folder in "${order[@]}"; do
    later=${later#*|}
    if grep -rnE --exclude-dir=llvm "^#include [<\"]($later)/" "src/$folder"; then
      echo "lint: src/$folder may not include those; see docs/architecture.md" >&2
      return 1
    fi
  done
}

# The page's scripts share one scope, so they are linted as the page has them.
page() {
  biome format --colors=off src/report/page >/dev/null
  mkdir -p build
  cat src/report/page/{common.js,views/*.js,main.js} >build/page.cjs
  biome lint --colors=off --error-on-warnings build/page.cjs >/dev/null
}

style() {
  layers
  page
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
