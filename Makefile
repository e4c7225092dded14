PYTHON ?= python3
VENV ?= .venv
BIN := $(VENV)/bin

.PHONY: quickstart test test-slow lint docs peers gpu-compiler bench bench-gpu

quickstart: $(VENV)/.installed
	$(BIN)/python train.py --config quickstart

test: $(VENV)/.installed-dev
	$(BIN)/python -m pytest -n auto --dist loadfile

test-slow: $(VENV)/.installed-dev
	$(BIN)/python -m pytest -m slow

lint: $(VENV)/.installed-dev
	$(BIN)/ruff check .
	$(BIN)/ruff format --check .
	$(BIN)/pyrefly check --python-interpreter-path $(BIN)/python

docs: $(VENV)/.installed-dev
	$(BIN)/python docs/generate.py
	$(BIN)/zensical build --strict

peers: $(VENV)/.installed-peers $(VENV)/peers

gpu-compiler: $(VENV)/gpu-compiler

bench: peers
	$(BIN)/python benchmarks/run.py

bench-gpu: peers $(VENV)/.installed-cuda
	$(BIN)/python benchmarks/gpu.py

$(BIN)/python:
	$(PYTHON) -m venv $(VENV)

# transformers needs an older tokenizers than fdd-jax does, so it gets a folder of its own.
$(VENV)/peers: | $(BIN)/python
	$(BIN)/python -m pip install --target $@ "transformers>=5.27"
	$(BIN)/python -m pip install --target $@ --no-deps "sentence-transformers>=6.4"

# Apart, so that JAX does not look for a GPU on every start.
$(VENV)/gpu-compiler: $(VENV)/.installed-dev
	$(BIN)/python -m pip install --target $@ --upgrade --no-deps $$($(BIN)/python .ci/gpu_compiler.py)

$(VENV)/.installed: pyproject.toml | $(BIN)/python
	$(BIN)/python -m pip install --editable .
	touch $@

$(VENV)/.installed-%: pyproject.toml | $(BIN)/python
	$(BIN)/python -m pip install --editable ".[$*]"
	touch $@ $(VENV)/.installed
