PYTHON ?= python3
BIN := .venv/bin
KUBERNETES := .tools/kubernetes-1.34.3/bin/kube-apiserver
OLD_KUBERNETES := .tools/kubernetes-1.20.3/bin/kube-apiserver
MINIMUMS := .tools/minimums
SEEDS ?= 20000
WORKERS ?= 2
# Each worker takes a run of neighbouring tests, and starts its own control plane if they need one.
IN_PARALLEL := --numprocesses=$(WORKERS) --dist=worksteal

# The tests start hundreds of Python processes, and each would compile jobcore anew.
unexport PYTHONDONTWRITEBYTECODE

# Where the tools and benchmarks find the programs of a control plane.
export KUBEBUILDER_ASSETS := $(CURDIR)/$(dir $(KUBERNETES))

.PHONY: record-validation demo docs test test-cluster test-minimums lint simulation exhaustive bench
.PHONY: record-parity test-operator bench-operators

demo: $(BIN)/jobcore
	$(BIN)/jobcore simulate examples/jobs/retry.yaml --exit-codes 1,1,0

test: .venv/installed
	$(BIN)/pytest $(IN_PARALLEL) -m "not cluster"

test-cluster: .venv/installed kubernetes
	JOBCORE_REQUIRE_CLUSTER=1 $(BIN)/pytest $(IN_PARALLEL) -m cluster

# One after the other, since they share micromamba's cache.
.PHONY: kubernetes
kubernetes: $(KUBERNETES)
	@$(MAKE) --silent $(OLD_KUBERNETES)

.PHONY: test-tools demo-slow-store
test-tools: .venv/installed $(KUBERNETES) $(patsubst %,.tools/helm-%/bin/helm,3.19 4.2)
	$(BIN)/pytest tests/tools/test_helm.py tests/tools/test_go_controller.py \
		tests/tools/test_kubectl_kinds.py

demo-slow-store: .venv/installed $(KUBERNETES)
	$(BIN)/python -m tools.slow_store $(dir $(KUBERNETES))kube-controller-manager

.tools/helm-%/bin/helm:
	micromamba create --yes --quiet --channel conda-forge --prefix $(CURDIR)/.tools/helm-$* \
		kubernetes-helm=$*

.PHONY: test-orchestrators
ORCHESTRATORS := tests/tools/orchestrators
test-orchestrators: .venv/installed $(patsubst %,.tools/%/installed,airflow dagster luigi prefect)
	$(BIN)/pytest $(ORCHESTRATORS)/test_recipes.py

# Each has its own environment, to keep its many dependencies out of .venv.
.tools/%/installed: $(ORCHESTRATORS)/requirements/%.txt
	$(PYTHON) -m venv $(@D)
	$(@D)/bin/pip install --quiet --disable-pip-version-check --requirement $<
	touch $@

# The tests that lean on a dependency, with each at the lowest version that we declare.
test-minimums: $(MINIMUMS)/installed
	$(MINIMUMS)/bin/python -m pytest --quiet -m "not cluster" --ignore tests/k8s/test_commands.py \
		--ignore tests/k8s/test_preflight.py tests/k8s tests/waiting/test_command.py \
		tests/controller/test_embedding.py tests/fake/server/test_mount.py \
		tests/fake/server/test_server.py tests/runtime/test_typed.py -k "not mypy"

lint: .venv/installed
	$(BIN)/ruff check .
	$(BIN)/ruff format --check .
	$(BIN)/mypy
	$(BIN)/lint-imports

docs: .venv/installed
	$(BIN)/python -m tools.reference

.PHONY: schema
schema: .venv/installed $(KUBERNETES)
	$(BIN)/python -m tools.derive_schema

record-parity: .venv/installed $(KUBERNETES)
	$(BIN)/python -m tests.parity.record

record-validation: .venv/installed $(KUBERNETES)
	JOBCORE_RECORD=1 $(BIN)/pytest -m cluster tests/validation

.PHONY: record-workloads differential
record-workloads: .venv/installed $(KUBERNETES)
	JOBCORE_RECORD=1 $(BIN)/pytest -m cluster tests/fake/workloads

differential: .venv/installed $(KUBERNETES)
	$(BIN)/python -m tests.fake.differential.machine $(DIFFERENTIAL)

simulation: .venv/installed
	$(BIN)/python -m tests.simulation --seeds $(SEEDS) --jobs 2

.PHONY: mutation
mutation: .tools/mutmut/installed
	.tools/mutmut/bin/python -m tools.mutation $(MUTATION)

.tools/mutmut/installed: pyproject.toml
	$(PYTHON) -m venv $(@D)
	$(@D)/bin/pip install --quiet --disable-pip-version-check attrs orjson pyyaml pytest \
		pytest-asyncio "mutmut~=3.10"
	touch $@

exhaustive: .venv/installed
	$(BIN)/python -m tests.exhaustive

bench: .venv/installed $(KUBERNETES)
	$(BIN)/python -m benchmarks $(BENCH)

.PHONY: bench-in-memory bench-growth chart
bench-in-memory: .venv/installed
	$(BIN)/python -m benchmarks.in_memory $(BENCH)

.PHONY: bench-crowded
bench-crowded: .venv/installed $(KUBERNETES)
	$(BIN)/python -m benchmarks.crowded $(BENCH)

bench-growth: .venv/installed
	$(BIN)/python -m benchmarks.growth

.PHONY: bench-idle bench-serve bench-scaling
bench-idle: .venv/installed
	$(BIN)/python -m benchmarks.idle $(BENCH)

bench-serve: .venv/installed $(KUBERNETES)
	$(BIN)/python -m benchmarks.serve

bench-scaling: .venv/installed $(KUBERNETES)
	$(BIN)/python -m benchmarks.scaling $(BENCH)

chart: .venv/installed
	$(BIN)/pip install --quiet --editable ".[bench]"
	$(BIN)/python -m benchmarks.chart

# The pipeline example through SIGKILLs and many more faults, and a restore of a real etcd.
test-operator: .venv/installed $(KUBERNETES)
	SLOW_TESTS=1 PIPELINE_SEEDS=20 $(BIN)/pytest tests/runtime/test_pipeline_example.py \
		tests/runtime/test_real_server.py

bench-operators: .venv/installed $(KUBERNETES)
	$(BIN)/python benchmarks/operators.py
	$(BIN)/python -m benchmarks.secrets_nearby

# The library and its three dependencies, which is all that the demo needs.
$(BIN)/jobcore:
	$(PYTHON) -m venv .venv
	$(BIN)/pip install --quiet --disable-pip-version-check --editable .

.venv/installed: pyproject.toml
	$(PYTHON) -m venv .venv
	$(BIN)/pip install --quiet --disable-pip-version-check --editable ".[dev]"
	touch $@

$(MINIMUMS)/installed: pyproject.toml
	$(PYTHON) -m venv $(MINIMUMS)
	$(PYTHON) tools/minimums.py > $(MINIMUMS)/pins.txt
	$(MINIMUMS)/bin/pip install --quiet --disable-pip-version-check --no-compile --editable . \
		--requirement $(MINIMUMS)/pins.txt pytest pytest-asyncio httpx2 kr8s kubernetes
	touch $@

.tools/kubernetes-%/bin/kube-apiserver:
	@command -v micromamba >/dev/null || \
		{ echo "micromamba is needed to install Kubernetes $*: see mamba.readthedocs.io" >&2; exit 1; }
	micromamba create --yes --quiet --channel conda-forge --prefix $(CURDIR)/.tools/kubernetes-$* \
		kubernetes-server=$* kubernetes-client=$* etcd
