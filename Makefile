# The front door. CMake does the building, and scripts/ the rest. CONTRIBUTING.md has the targets.

PREFIX ?= /usr/local
FUZZ_SECONDS ?= 300
# SETUP=true installs no packages.
SETUP ?= scripts/setup

# $(call build,FOLDER,CMAKE_OPTIONS)
build = cmake -S . -B $(1) -G Ninja --log-level=WARNING $(CMAKE_FLAGS) $(2) && cmake --build $(1)

.PHONY: all static demo test test-slow test-guest stress bench fuzz lint format install package clean
.PHONY: amalgamation api-reference exports abi-baseline
.NOTPARALLEL:

all:
	@$(SETUP) build
	$(call build,build)

static:
	@SETUP=$(SETUP) scripts/build-static $(or $(ARCH),amd64) $(CMAKE_FLAGS)

demo: all
	@$(SETUP) demo
	scripts/demo build

test:
	@$(SETUP) build install python test
	$(call build,build,-DPERFTAP_TESTS=ON)
	scripts/run-tests build --label-exclude slow

test-slow:
	@$(SETUP) build python test
	$(call build,build,-DPERFTAP_TESTS=ON)
	scripts/run-tests build --label-regex slow

test-guest:
	@$(SETUP) build test guest arm64 armhf mips64el
	$(call build,build,-DPERFTAP_TESTS=ON)
	scripts/test-guest $(ARCH)

stress:
	@$(SETUP) build test
	$(call build,build,-DPERFTAP_TESTS=ON)
	scripts/run-tests build --build-config stress --label-regex stress --verbose

bench:
	@$(SETUP) build python bench browser
	$(call build,build,-DPERFTAP_BENCH=ON)
	scripts/run-benchmarks build $(BENCH)

fuzz:
	@$(SETUP) build test fuzz
	$(call build,build/fuzzing,-DCMAKE_C_COMPILER=clang -DPERFTAP_FUZZ=ON) --target fuzzers
	scripts/run-fuzzers build/fuzzing -max_total_time=$(FUZZ_SECONDS) -- $(FUZZ)

lint: all
	@$(SETUP) test guest arm64 bench lint
	scripts/lint
	scripts/interface check build

format:
	@$(SETUP) lint
	scripts/sources c | xargs clang-format -i
	scripts/sources javascript | xargs node_modules/.bin/prettier --log-level warn --write viewer/styles

install: all
	@$(SETUP) install
	cmake --install build --prefix $(PREFIX)

package:
	@$(SETUP) build install package
	$(call build,build/package,-DCMAKE_INSTALL_PREFIX=/usr -DCMAKE_SKIP_INSTALL_RPATH=ON)
	cd build/package && cpack && mv *.deb ..

amalgamation:
	scripts/amalgamate build/amalgamation

api-reference:
	scripts/api-reference >docs/api.md

exports: all
	scripts/interface exports build

abi-baseline: all
	@$(SETUP) lint
	scripts/interface baseline build

clean:
	rm -rf build
