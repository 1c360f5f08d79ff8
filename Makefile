PYTHON ?= python3
# On Linux, PyPI's torch is a CUDA build. CPU=1 takes the much smaller CPU build instead.
TORCH_CPU ?= torch --index-url https://download.pytorch.org/whl/cpu

export PATH := $(CURDIR)/.venv/bin:$(PATH)

.PHONY: repro install test lint

repro: install
	.venv/bin/dvc repro

install: .venv/installed-dev

test: .venv/installed-test
	.venv/bin/pytest

lint: install
	.venv/bin/ruff check .
	.venv/bin/ruff format --check .
	.venv/bin/mypy

.venv/bin/uv:
	$(PYTHON) -m venv .venv
	.venv/bin/python -m pip install --quiet uv

# `uv sync` would replace a torch that is already there, so the lock file is exported instead.
.venv/installed-%: pyproject.toml uv.lock | .venv/bin/uv
	$(if $(CPU),.venv/bin/python -m pip install --quiet $(TORCH_CPU))
	.venv/bin/uv export --quiet --frozen --no-hashes --extra dvc --group $* \
		$$(.venv/bin/python -m pip show --quiet torch 2>/dev/null && echo --prune torch) \
		--output-file .venv/requirements.txt
	.venv/bin/uv pip install --quiet --python .venv/bin/python --compile-bytecode -r .venv/requirements.txt
	touch $@
