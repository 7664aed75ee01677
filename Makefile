PYTHON ?= python3
BIN := .venv/bin
INSTALLED := .venv/.installed

.PHONY: bench demo fleet test lint constraints

# `run` exits as the failing tests do, so the last line is what checks the demo.
demo: $(INSTALLED)
	@rm -rf .cache/demo
	@$(BIN)/python examples/make_shop.py .cache/demo/shop --branch
	@$(BIN)/python examples/make_venv.py .cache/demo/shop/.venv
	@. $(BIN)/activate && PATH="$(CURDIR)/.cache/demo/shop/.venv/bin:$$PATH" && cd .cache/demo/shop && \
		export TAILPLANE_HOME="$(CURDIR)/.cache/demo/home" TAILPLANE_MODEL=none PYTEST_DISABLE_PLUGIN_AUTOLOAD=1 && \
		{ tailplane run --prove --base main -- pytest -q || true; } && \
		tailplane show 1 --json | grep -q '"confirmed": true'

fleet: $(INSTALLED)
	@exec $(BIN)/python examples/local_fleet.py $(if $(PORT),--port $(PORT))

# Many tests start the command, which would otherwise compile its source each time.
test: $(INSTALLED)
	PYTHONDONTWRITEBYTECODE= $(BIN)/pytest -n auto --dist worksteal

lint: $(INSTALLED)
	$(BIN)/ruff check .
	$(BIN)/ruff format --check .
	$(BIN)/mypy
	$(BIN)/lint-imports --no-logo

# The proofs' cases call programs by name: those of the `bench` extra, and those that the scripts in .ci fetch.
bench: export PATH := $(PATH):$(CURDIR)/$(BIN):$(CURDIR)/.cache/bubblewrap/bin:$(CURDIR)/.cache/toolchains/bin
bench: $(INSTALLED)
	$(if $(DATA),,$(error Name the folder of public data, as docs/reference/benchmarks.md describes: make bench DATA=DIR))
	$(BIN)/pip install --quiet --disable-pip-version-check --constraint constraints.txt --editable '.[dev,bench]'
	PYTHONDONTWRITEBYTECODE= $(BIN)/python -m benchmarks "$(DATA)" $(ONLY)

# Pins what is installed now, except on the platforms that cannot take that version.
constraints:
	$(BIN)/pip freeze --exclude-editable | sed -E \
		-e '/^(bracex|wcmatch)==/s/$$/; python_full_version >= "3.11.5"/' \
		-e '/^cryptography==/s/$$/; sys_platform != "darwin" or platform_machine != "x86_64"/' \
		-e '/^google-re2==/s/$$/; sys_platform != "darwin"/' > constraints.txt

$(INSTALLED): pyproject.toml constraints.txt
	$(PYTHON) -m venv .venv
	$(BIN)/pip install --quiet --disable-pip-version-check --constraint constraints.txt --editable '.[dev]'
	@touch $@
