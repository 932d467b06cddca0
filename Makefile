PYTHON ?= python3
VENV ?= .venv
BIN := $(VENV)/bin
# An editable install holds the compiled kernels and a copy of the models, so it depends on both.
BUILT_FROM := pyproject.toml CMakeLists.txt $(shell find csrc models -type f)
INSTALL := $(BIN)/pip install --quiet --disable-pip-version-check
# Each of these takes minutes or needs system packages, and has a target of its own.
SUITES := browser manual streams training

.PHONY: bench bench-arm demo lint test test-sanitised $(SUITES:%=test-%)

demo: $(VENV)/.runtime
	$(BIN)/edge demo --out out/demo

test: $(VENV)/.dev
	$(BIN)/pytest -q $(SUITES:%=--ignore tests/%)

$(SUITES:%=test-%): test-%: $(VENV)/.dev
	$(BIN)/pytest -q tests/$*

lint: $(VENV)/.dev
	$(BIN)/ruff check .
	$(BIN)/ruff format --check deploy edge export tests
	$(BIN)/mypy
	$(BIN)/lint-imports
	find csrc -name '*.h' -o -name '*.cpp' | xargs $(BIN)/clang-format --dry-run --Werror

# SANITISERS=thread checks for races instead.
SANITISERS ?= address,undefined
test-sanitised: $(VENV)/.dev
	PATH=$(abspath $(BIN)):$$PATH python tests/sanitised.py $(SANITISERS)

# Without their dependencies, which only send telemetry or serve their own examples.
bench: $(VENV)/.dev
	$(INSTALL) --no-deps ncnn openvino pnnx
	$(BIN)/python tests/bench/engine_speed.py

bench-arm: $(VENV)/.dev dist/edgegauge-pios.tar
	$(BIN)/python tests/bench/arm_estimates.py

$(BIN)/pip:
	$(PYTHON) -m venv $(VENV)
	$(INSTALL) --upgrade pip

$(VENV)/.runtime: $(BUILT_FROM) | $(BIN)/pip
	$(INSTALL) --editable .
	touch $@

$(VENV)/.dev: $(BUILT_FROM) | $(BIN)/pip
	$(INSTALL) --editable '.[train,dev]' $(if $(CI),--config-settings cmake.define.EDGE_WERROR=ON)
	touch $@ $(VENV)/.runtime

include deploy/deploy.mk
