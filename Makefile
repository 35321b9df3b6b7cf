PYTHON ?= python3
BIN := .venv/bin
INSTALLED := .venv/installed

# For train, evaluate and translate: make translate CONFIG=multi30k TEXT="A dog runs."
CONFIG ?= toy
RUN ?= runs/$(basename $(notdir $(CONFIG)))
TEXT ?= I want a beer.
export TEXT

.PHONY: install demo train evaluate translate test test-browser test-docs test-install \
	test-documents test-pretrained test-gpu lint bench-train bench-quality bench-translate bench-reading \
	bench-cleaning bench-documents bench-serve bench-text bench-pretrained bench-small bench-gpu

install: $(INSTALLED)

$(INSTALLED): pyproject.toml constraints.txt
	$(PYTHON) -m venv .venv
	$(BIN)/pip install --quiet --constraint constraints.txt --editable '.[dev]'
	$(BIN)/python -m compileall -q transformer_cli
	touch $@

demo: install
	$(BIN)/transformer train --config toy --out runs/demo --restart
	$(BIN)/transformer evaluate --model runs/demo
	$(BIN)/transformer translate --model runs/demo "ich mochte ein bier"
	$(BIN)/transformer translate --model runs/demo --engine torch "I want a beer."

train: install
	$(BIN)/transformer train --config "$(CONFIG)" --out "$(RUN)"

evaluate: train
	$(BIN)/transformer evaluate --model "$(RUN)"

translate: train
	$(BIN)/transformer translate --model "$(RUN)" -- "$$TEXT"

# Two workers share the cores, so idle threads must sleep instead of spinning.
test: install
	OMP_WAIT_POLICY=PASSIVE $(BIN)/pytest -q -n 2 --dist loadfile

test-browser: install
	$(BIN)/pytest -q -m browser

test-docs: install
	$(BIN)/pytest -q -m docs

test-install: install
	$(BIN)/pytest -q -m install

test-documents: install
	DOCUMENTS="$(or $(DATA),$(error name the corpora's folder: DATA=DIR))/documents" \
		$(BIN)/pytest -q tests/test_documents_properties.py

test-pretrained: install
	$(BIN)/pytest -q -m pretrained

test-gpu: install
	$(BIN)/pytest -q -m gpu

lint: install
	$(BIN)/ruff check .
	$(BIN)/ruff format --check .
	$(BIN)/mypy --strict
	$(BIN)/lint-imports --no-cache

# DATA holds the corpora that docs/benchmarks.md lists.
bench-train bench-quality bench-translate bench-reading bench-cleaning bench-serve bench-pretrained bench-small: bench-%: install
	$(BIN)/python -m benchmarks.$* "$(or $(DATA),$(error name the corpora's folder: DATA=DIR))" $(ARGS)

bench-documents: install
	$(BIN)/python -m benchmarks.documents "$(or $(DATA),$(error name the corpora's folder: DATA=DIR))" "$(RUN)"

bench-text: install
	$(BIN)/python -m benchmarks.text "$(or $(DATA),$(error name the corpora's folder: DATA=DIR))" "$(RUN)" $(ARGS)

bench-gpu: install
	$(BIN)/python -m benchmarks.gpu $(ARGS)
