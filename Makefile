# CMake does the building; this file only strings the steps together.
BUILD ?= build
JOBS ?= $(shell nproc)
CMAKE_FLAGS ?=
PREFIX ?= /usr/local
WITH_DEPS := . .deps/env.sh &&
MAKEFLAGS += --no-print-directory

.PHONY: all run test test-packages install package clean

# A new build folder starts without the tests, which would need GoogleTest.
all:
	@python3 scripts/dependencies.py build $(filter run,$(MAKECMDGOALS))
	@$(WITH_DEPS) cmake -S . -B $(BUILD) --log-level=WARNING \
	  $(if $(wildcard $(BUILD)/CMakeCache.txt),,-DLANEWISE_TESTS=OFF) $(CMAKE_FLAGS)
	@$(WITH_DEPS) cmake --build $(BUILD) --parallel $(JOBS) --target lanewise lanewise_c

run: all
	@$(WITH_DEPS) $(BUILD)/lanewise run --out results

test:
	@python3 scripts/dependencies.py build run test
	@$(WITH_DEPS) cmake -S . -B $(BUILD) --log-level=WARNING -DLANEWISE_TESTS=ON \
	  -DLANEWISE_PYTHON_MODULE=ON -DPython_EXECUTABLE="$$(command -v "$$LANEWISE_PYTHON")" $(CMAKE_FLAGS)
	@$(WITH_DEPS) cmake --build $(BUILD) --parallel $(JOBS)
	@$(WITH_DEPS) ctest --test-dir $(BUILD) --parallel $(JOBS) --output-on-failure --no-tests=error
	@$(WITH_DEPS) LANEWISE=$(BUILD)/lanewise "$$LANEWISE_PYTHON" -m pytest --numprocesses $(JOBS) --dist loadfile

test-packages:
	@python3 scripts/dependencies.py build run test
	@$(WITH_DEPS) LANEWISE_TEST_PACKAGES=1 "$$LANEWISE_PYTHON" -m pytest --verbose tests/project/test_packages.py

install: all
	@$(WITH_DEPS) cmake --install $(BUILD) --prefix "$(PREFIX)" --strip

package: all
	@$(WITH_DEPS) cpack --config $(BUILD)/CPackConfig.cmake -B $(BUILD)

clean:
	rm -rf $(BUILD)
