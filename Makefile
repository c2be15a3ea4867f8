# CMake does the building; this file only strings the steps together.
BUILD ?= build
JOBS ?= $(shell nproc)
CMAKE_FLAGS ?=
WITH_DEPS := . .deps/env.sh &&
MAKEFLAGS += --no-print-directory

.PHONY: all run test clean

# A new build folder starts without the tests, which would need GoogleTest.
all:
	@python3 scripts/dependencies.py build $(filter run,$(MAKECMDGOALS))
	@$(WITH_DEPS) cmake -S . -B $(BUILD) --log-level=WARNING \
	  $(if $(wildcard $(BUILD)/CMakeCache.txt),,-DLANEWISE_TESTS=OFF) $(CMAKE_FLAGS)
	@$(WITH_DEPS) cmake --build $(BUILD) --parallel $(JOBS) --target lanewise

run: all
	@$(WITH_DEPS) $(BUILD)/lanewise run --out results

test:
	@python3 scripts/dependencies.py build run test
	@$(WITH_DEPS) cmake -S . -B $(BUILD) --log-level=WARNING -DLANEWISE_TESTS=ON $(CMAKE_FLAGS)
	@$(WITH_DEPS) cmake --build $(BUILD) --parallel $(JOBS)
	@$(WITH_DEPS) ctest --test-dir $(BUILD) --parallel $(JOBS) --output-on-failure --no-tests=error
	@$(WITH_DEPS) LANEWISE=$(BUILD)/lanewise "$$LANEWISE_PYTHON" -m pytest --numprocesses $(JOBS) --dist loadfile

clean:
	rm -rf $(BUILD)
