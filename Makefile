PYTHON ?= python3
VENV ?= .venv
BIN = $(VENV)/bin
# Extra requirements, such as "-r tests/oldest.txt".
PINS ?=

.PHONY: demo test lint fuzz bench docs

demo: $(VENV)/.demo
	@$(BIN)/python -m examples.demo

test: $(VENV)/.test
	$(BIN)/python -m pytest $(PYTEST_ARGS)

lint: $(VENV)/.test $(VENV)/.lint
	$(BIN)/ruff check .
	$(BIN)/ruff format --check .
	$(BIN)/mypy

fuzz: $(VENV)/.test
	$(BIN)/python -m pytest -m hypothesis --hypothesis-profile fuzz

bench: $(VENV)/.test
	$(BIN)/python -m benchmarks

docs: $(VENV)/.test
	$(BIN)/python -m docs.rule_reference > docs/rules.md

# A stamp for each dependency group of pyproject.toml. Groups need pip 25.1.
$(VENV)/.demo $(VENV)/.test $(VENV)/.lint: $(VENV)/.%: pyproject.toml
	test -x $(BIN)/python || $(PYTHON) -m venv $(VENV)
	$(BIN)/python -m pip install --quiet "pip>=25.1"
	$(BIN)/python -m pip install --quiet --editable . --group $* $(PINS)
	touch $@
