# The front door. CMake does the building, and scripts/ the rest. CONTRIBUTING.md has the targets.

PREFIX ?= /usr/local
FUZZ_SECONDS ?= 300
# SETUP=true installs no packages.
SETUP ?= scripts/setup

# $(call build,FOLDER,CMAKE_OPTIONS)
build = cmake -S . -B $(1) -G Ninja --log-level=WARNING $(CMAKE_FLAGS) $(2) && cmake --build $(1)

.PHONY: all demo test test-guest stress bench fuzz lint format install package clean
.NOTPARALLEL:

all:
	@$(SETUP) build
	$(call build,build)

demo: all
	@$(SETUP) demo
	scripts/demo build

test:
	@$(SETUP) build test
	$(call build,build,-DPERFTAP_TESTS=ON)
	scripts/run-tests build

test-guest:
	@$(SETUP) build test guest
	scripts/test-guest $(ARCH)

stress:
	@$(SETUP) build test
	$(call build,build,-DPERFTAP_TESTS=ON)
	scripts/run-tests build --build-config stress --label-regex stress --verbose

bench:
	@$(SETUP) build bench
	$(call build,build,-DPERFTAP_BENCH=ON)
	scripts/run-benchmarks build $(BENCH)

fuzz:
	@$(SETUP) build test fuzz
	$(call build,build/fuzzing,-DCMAKE_C_COMPILER=clang -DPERFTAP_FUZZ=ON) --target fuzzers
	scripts/run-fuzzers build/fuzzing -max_total_time=$(FUZZ_SECONDS) -- $(FUZZ)

lint:
	@$(SETUP) build test guest bench lint
	scripts/lint

format:
	@$(SETUP) lint
	scripts/sources c | xargs clang-format -i

install: all
	cmake --install build --prefix $(PREFIX)

package: all
	@$(SETUP) package
	cd build && cpack

clean:
	rm -rf build
