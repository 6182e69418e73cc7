# Each target installs what is missing and builds what it needs. CMake does the building.
#   make           build/bin/heddle and its libraries
#   make demo      run an example
#   make test      ARGS go to ctest, as in ARGS="-R programs"
#   make bench     ARGS go to bench/bench.py, as in ARGS="--heddle-only gemm"
#   make validate  the timing model against real cards; ARGS name tables or programs, as in ARGS=stream
#   make card      a board file for this machine's GPU; ARGS name it, as in ARGS=mine.toml
#   make lint      formatters and linters
#   make asan      the unit tests under AddressSanitizer and UBSan; ARGS go to ctest
#   make tsan      the tests of streams and workers under ThreadSanitizer
#   make fuzz      the parsers under libFuzzer; ARGS go to tests/fuzz/fuzz.py, as in ARGS=ptx
#   make install   into PREFIX
#   make package   a Debian package, in build/
PREFIX ?= /usr/local
# Where set-up looks for nvcc.
export PATH := $(CURDIR)/.deps/cuda/bin:$(PATH):/usr/local/cuda/bin
export CMAKE_BUILD_PARALLEL_LEVEL ?= $(shell nproc)
CTEST := ctest --parallel $(CMAKE_BUILD_PARALLEL_LEVEL) --output-on-failure --no-tests=error

.PHONY: heddle demo test bench validate card lint asan tsan fuzz install package clean setup
.NOTPARALLEL:

heddle: build/build.ninja
	@cmake --build build --target src/cli/all src/cuda/all manual

demo: heddle
	build/bin/heddle run examples/heat.cu

test: build/build.ninja
	@scripts/setup.sh package browser
	cmake --build build
	$(CTEST) --test-dir build $(ARGS)

bench: heddle
	@python3 -B bench/bench.py $(ARGS)

validate: heddle
	@python3 -B validation/validate.py $(ARGS)

card: heddle
	@python3 -B validation/card.py $(ARGS)

lint: setup
	scripts/setup.sh lint
	scripts/lint.sh

asan: build-asan/build.ninja
	cmake --build build-asan --target unit_tests
	$(CTEST) --test-dir build-asan --label-regex unit $(ARGS)

# GCC's ThreadSanitizer cannot start where addresses are randomised over 32 bits.
tsan: build/build.ninja
	cmake --build build --target threads_test
	HEDDLE_THREADS=4 setarch --addr-no-randomize build/bin/threads_test --gtest_brief=1

fuzz: heddle build-fuzz/build.ninja
	cmake --build build-fuzz --target fuzzer
	python3 -B tests/fuzz/fuzz.py $(ARGS)

install: heddle
	cmake --install build --prefix "$(PREFIX)"

package: heddle
	scripts/setup.sh package
	cd build && cpack

clean:
	rm -rf build build-asan build-fuzz

build/build.ninja: | setup
	cmake --preset default

build-%/build.ninja: | setup
	scripts/setup.sh sanitizers
	cmake --preset $*

setup:
	@scripts/setup.sh build
