# Bundles for boards, and the tests that need servers, an emulator or a board. The Makefile includes this.
ARM := build/arm
BOARD ?= pios
TARGET ?= qemu:cortex-a72
BUNDLED := $(BUILT_FROM) $(shell find edge export/edge_export deploy -type f -not -name '*.pyc' -not -name '*.so')
HIL_BUNDLE := dist/edgegauge-$(BOARD).tar

.PHONY: bundle hil hil-loopback vm-test test-service test-service-long

bundle: dist/edgegauge-pios.tar dist/edgegauge-jetpack6.tar

dist/edgegauge-%.tar: $(BUNDLED)
	deploy/bundle $* $(ARM)/$* $@

# Several targets, separated by spaces, run side by side.
hil: $(VENV)/.dev $(HIL_BUNDLE)
	printf '%s\n' $(TARGET) | xargs -P 0 -I {} sh -c 'EDGE_TARGET={} EDGE_BUNDLE=$(HIL_BUNDLE) \
		$(BIN)/pytest -q -p no:cacheprovider tests/hil/on_board.py --junitxml=out/hil-$$(echo {} | tr -s :/@ -).xml'

hil-loopback: $(VENV)/.dev $(HIL_BUNDLE)
	EDGE_TARGET=loopback EDGE_BUNDLE=$(HIL_BUNDLE) $(BIN)/pytest -q tests/hil/on_board.py --junitxml=out/hil-loopback.xml

vm-test: $(VENV)/.dev dist/edgegauge-pios.tar
	$(BIN)/pytest -q -s tests/hil/in_vm.py --junitxml=out/vm.xml

test-service: $(VENV)/.dev
	$(BIN)/pytest -q tests/service/faults

test-service-long: $(VENV)/.dev
	EDGE_LONG=1 $(BIN)/pytest -q -s tests/service/faults
