# Each target installs what is missing and builds what it needs. CMake does the building.
#   make           build/bin/heddle and its libraries
#   make demo      run an example
#   make test      ARGS go to ctest, as in ARGS="-R programs"
#   make bench     ARGS go to bench/bench.py, as in ARGS="--heddle-only gemm"
#   make validate  the timing model against real cards; ARGS name tables or programs, as in ARGS=stream
#   make lint      formatters and linters
#   make install   into PREFIX
PREFIX ?= /usr/local
# Where set-up looks for nvcc.
export PATH := $(CURDIR)/.deps/cuda/bin:$(PATH):/usr/local/cuda/bin
export CMAKE_BUILD_PARALLEL_LEVEL ?= $(shell nproc)

.PHONY: heddle demo test bench validate lint install clean setup
.NOTPARALLEL:

heddle: build/build.ninja
	@cmake --build build --target src/cli/all src/cuda/all

demo: heddle
	build/bin/heddle run examples/heat.cu

test: build/build.ninja
	cmake --build build
	ctest --test-dir build --parallel $(CMAKE_BUILD_PARALLEL_LEVEL) --output-on-failure $(ARGS)

bench: heddle
	@python3 -B bench/bench.py $(ARGS)

validate: heddle
	@python3 -B validation/validate.py $(ARGS)

lint: heddle
	scripts/setup.sh lint
	scripts/lint.sh

install: heddle
	cmake --install build --prefix "$(PREFIX)"

clean:
	rm -rf build

build/build.ninja: | setup
	cmake --preset default

setup:
	@scripts/setup.sh build
