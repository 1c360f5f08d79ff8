PYTHON ?= python3
# Linux gets a CUDA build of torch from PyPI. CPU=1 takes the much smaller CPU build instead.
CPU ?=
TORCH_CPU ?= torch --index-url https://download.pytorch.org/whl/cpu

export PATH := $(CURDIR)/.venv/bin:$(PATH)
EXPORT := .venv/bin/uv export --quiet --frozen --extra dvc --no-hashes

.PHONY: repro install test lint

repro: install
	.venv/bin/dvc repro

install: .venv/installed

test: install
	.venv/bin/pytest

lint: install
	.venv/bin/ruff check .
	.venv/bin/ruff format --check .
	.venv/bin/mypy

.venv/bin/uv:
	$(PYTHON) -m venv .venv
	.venv/bin/python -m pip install --quiet uv

# `uv sync` would replace a torch that is already there, so the lock file is exported instead.
.venv/installed: pyproject.toml uv.lock | .venv/bin/uv
	$(if $(CPU),.venv/bin/python -m pip install --quiet $(TORCH_CPU))
	$(EXPORT) --output-file .venv/requirements.txt \
		$$(.venv/bin/python -m pip show --quiet torch 2>/dev/null && echo --prune torch)
	.venv/bin/uv pip install --python .venv/bin/python --compile-bytecode -r .venv/requirements.txt
	touch $@
