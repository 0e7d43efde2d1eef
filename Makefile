PYTHON ?= python3
BIN := .venv/bin
READY := .venv/.ready

.PHONY: demo test lint bench bundle screenshots pins clean

demo: $(READY)
	$(BIN)/etcdtui --demo

# Many tests wait on a real program, so there are more workers than a small host has cores.
test: $(READY)
	$(BIN)/python -m compileall -q src
	$(BIN)/pytest -q -n 6 --dist worksteal

lint: $(READY)
	$(BIN)/ruff check .
	$(BIN)/ruff format --check .
	$(BIN)/mypy

# LOGS=folder measures your own logs instead of generated ones.
bench: $(READY)
	$(BIN)/python -m compileall -q src
	$(BIN)/python -m bench $(LOGS)

bundle:
	$(PYTHON) scripts/bundle.py

screenshots: $(READY)
	$(BIN)/python scripts/screenshots.py

pins: $(READY)
	$(BIN)/pip freeze --exclude-editable > constraints.txt

clean:
	rm -rf .venv build dist

$(READY): pyproject.toml constraints.txt
	$(PYTHON) -m venv .venv
	$(BIN)/pip install --quiet --disable-pip-version-check -c constraints.txt -e '.[dev]'
	$(BIN)/python -m compileall -q src
	touch $@
