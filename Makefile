PYTHON ?= python3
BIN := .venv/bin
# The lock is a list of constraints, not of requirements: pip then takes only what the torch
# build of this platform needs.
INSTALL := $(BIN)/python -m pip install --constraint requirements.lock --editable
PYTEST := $(BIN)/python -m pytest -n 2 --dist worksteal

.PHONY: lab test test-slow quick lint docs pictures bench bench-learning gpu net recording lock

# If Lean cannot be installed, all else still works.
lab: .venv/has-lab
	-$(BIN)/labkit install-lean
	$(BIN)/jupyter lab --notebook-dir=. notebooks/00_tour.ipynb $(ARGS)

test: .venv/has-dev
	-$(BIN)/labkit install-lean
	$(PYTEST) -m "not slow" $(ARGS)

test-slow: .venv/has-dev
	-$(BIN)/labkit install-lean
	$(PYTEST) -m slow $(ARGS)

quick: .venv/has-dev
	$(PYTEST) -m "not slow" tests/core tests/games tests/search $(ARGS)

lint: .venv/has-dev node_modules/.package-lock.json
	$(BIN)/ruff check .
	$(BIN)/ruff format --check .
	$(BIN)/mypy
	$(BIN)/lint-imports
	npm run --silent check

docs: .venv/has-dev $(patsubst %,build/%,$(wildcard notebooks/*.ipynb))
	$(BIN)/python -m mkdocs build $(ARGS)

# `make test-slow` leaves these here too, so that they are not run twice.
build/notebooks/%.ipynb: notebooks/%.ipynb $(shell find labkit -name '*.py') | .venv/has-dev
	$(BIN)/jupyter nbconvert $< --execute --to notebook --output-dir $(@D) \
		--ExecutePreprocessor.store_widget_state=False

pictures: .venv/has-dev
	$(BIN)/python -m website.pictures $(ARGS)

bench: .venv/has-dev
	$(BIN)/python -m benchmarks.search_speed
	$(BIN)/python -m benchmarks.own_games
	$(BIN)/python -m benchmarks.start_up
	$(BIN)/python -m benchmarks.views
	$(BIN)/python -m benchmarks.animation
	$(BIN)/python -m benchmarks.recorder
	$(BIN)/python -m benchmarks.diagnosis
	$(BIN)/python -m benchmarks.selfplay_speed
	$(BIN)/python -m benchmarks.neat_speed
	$(BIN)/python -m benchmarks.neat_python_users
	$(BIN)/python -m benchmarks.neat_quality
	$(BIN)/python -m benchmarks.lean_speed
	$(BIN)/python -m benchmarks.proving --exclude grind
	$(BIN)/python -m benchmarks.proving_files
	$(BIN)/python -m benchmarks.bug_finding
	$(BIN)/python -m benchmarks.model_checking
	$(BIN)/python -m benchmarks.progress_rewards
	$(BIN)/python -m benchmarks.sweeps

bench-learning: .venv/has-dev
	$(BIN)/python -m benchmarks.strength
	$(BIN)/python -m benchmarks.strength 4x4 --minutes 10 30 --ladder
	$(BIN)/python -m benchmarks.strength 5x5 --minutes 5 --seeds 0 --games 200
	$(BIN)/python -m benchmarks.strength othello --minutes 4 --seeds 0 --games 200
	$(BIN)/python -m benchmarks.forgetting

# Needs an NVIDIA GPU, and CUDA builds of torch and JAX: see docs/install.md.
gpu: .venv/has-dev
	@$(BIN)/python -c "import sys, torch; sys.exit(not torch.cuda.is_available() and 'torch sees no CUDA GPU.')"
	$(BIN)/python -m pytest -n 6 -m gpu $(ARGS)
	$(BIN)/python -m benchmarks.selfplay_speed cuda
	$(BIN)/python -m benchmarks.gpu

# The net that `AlphaZero.pretrained()` loads.
net: .venv/has-lab
	$(BIN)/python -c "from labkit.alphazero import AlphaZero; from labkit.games import DotsAndBoxes; \
		AlphaZero(DotsAndBoxes(3, 3), seed=0, opening_temperature=1, random_openings=0.5, revisits=0, past_opponents=0, device='cpu').run(100) \
		.export('labkit/alphazero/dots_and_boxes_3x3.labkit', [0, 1, 2, 3, 4, 8, 16, 32, 48, 64, 80])"

# The search that `RMaxTS.recorded()` loads.
recording: .venv/has-lab
	$(BIN)/python -c "from labkit.prover import *; \
		RMaxTS(THEOREMS['swap'], Lean(), proposer=TacticSampler(['grind']), seed=0).run(128) \
		.save('labkit/prover/recorded.labkit')"

# Keeps the locked versions that still fit pyproject.toml. ARGS=--upgrade takes the newest.
lock: $(BIN)/python
	$(BIN)/python -m pip install --quiet uv
	$(BIN)/uv pip compile pyproject.toml --all-extras --universal --python-version 3.11 \
		--no-python-downloads --no-annotate --custom-compile-command "make lock" --quiet -o requirements.lock $(ARGS)

$(BIN)/python:
	@$(PYTHON) -c "import sys; sys.exit(sys.version_info < (3, 11) and 'labkit needs Python 3.11 or later. Name one: make PYTHON=python3.12')"
	$(PYTHON) -m venv .venv

.venv/has-%: pyproject.toml requirements.lock | $(BIN)/python
	$(INSTALL) ".[$*]"
	touch $@

node_modules/.package-lock.json: package-lock.json
	npm ci --no-audit --no-fund
