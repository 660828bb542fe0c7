# The benchmark targets. docs/performance.rst describes them and their variables.

.PHONY: peers install-bench-libraries bench bench-quick bench-null-stores bench-heap chart
.PHONY: bench-gains bench-servers install-wrk pyperformance test-pyperformance test-bench

PEERS ?= $(or $(XDG_CACHE_HOME),$(HOME)/.cache)/neonate/peers
RESULTS = obj/results

BENCH_DIRECTORY = $(CHECKOUT)/Tools/benchmarks
BENCH_TOOLS = $(PEERS)/tools/requirements.txt
BENCH_LIBRARIES = $(PEERS)/libraries/requirements.txt
BENCH_RUN = LD_LIBRARY_PATH=$(CURDIR)/obj$${LD_LIBRARY_PATH:+:$$LD_LIBRARY_PATH} \
    $(PEERS)/tools/bin/python -B $(BENCH_DIRECTORY)
BENCH_ARGUMENTS = --benchmarks='$(BENCHMARKS)' $(BENCHOPTS) --output=$(RESULTS)/$@

NEONATE_ON = 'neonate:PYTHON_JIT=1 obj/python'
NEONATE_OFF = $(if $(filter-out no,$(JIT)),'neonate-off:PYTHON_JIT=0 obj/python')
REFERENCE = $(PEERS)/bin/3.15-jit
# On large libraries, 3.15 is faster with its JIT off.
BOTH_REFERENCES = --library-reference=3.15 $(REFERENCE) $(PEERS)/bin/3.15
OTHER_INTERPRETERS = $(wildcard $(addprefix $(PEERS)/bin/,3.13 pypy cinderx))

# Without PYTHONS, a target compares this build with the reference interpreters.
BENCH_INPUTS = $(BENCH_TOOLS) $(if $(PYTHONS),,$(REFERENCE) all)

$(BENCH_TOOLS): $(BENCH_DIRECTORY)/requirements.txt $(CHECKOUT)/.python-version
	$(TOOL_PYTHON) -m venv --clear $(@D)
	$(@D)/bin/pip install --quiet --requirement $<
	cp $< $@

# Without their extension modules, the libraries run the same code on every interpreter.
$(BENCH_LIBRARIES): $(BENCH_DIRECTORY)/library-requirements.txt | $(BENCH_TOOLS)
	rm -rf $(@D)
	$(PEERS)/tools/bin/pip install --quiet --no-deps --no-compile --target $(@D) --requirement $<
	find $(@D) -name '*.so' -delete
	cp $< $@

$(REFERENCE):
	$(error $(PEERS) contains no reference interpreters. Run `make peers`, or name interpreters in PYTHONS)

## Install CPython 3.15 and 3.13, PyPy and CinderX, to compare with
peers: $(BENCH_TOOLS) $(BENCH_LIBRARIES)
	$(BENCH_DIRECTORY)/install-peers.sh $(PEERS)

## Install the libraries that the benchmarks import
install-bench-libraries: $(BENCH_LIBRARIES)

## Compare this build with the reference interpreters, or PYTHONS (BENCHMARKS="construct orm")
bench: $(BENCH_INPUTS) $(BENCH_LIBRARIES)
	@$(BENCH_RUN)/bench.py $(BENCH_ARGUMENTS) \
	    $(or $(PYTHONS),$(BOTH_REFERENCES) $(NEONATE_ON) $(NEONATE_OFF) $(OTHER_INTERPRETERS))
	$(PEERS)/tools/bin/python -B $(BENCH_DIRECTORY)/chart.py $(RESULTS)/$@ $(RESULTS)/$@/speed.svg

## Compare this build with CPython 3.15 on three sets, in about five minutes
bench-quick: BENCHMARKS ?= libraries construct apps
bench-quick: $(BENCH_INPUTS) $(BENCH_LIBRARIES)
	@$(BENCH_RUN)/bench.py $(BENCH_ARGUMENTS) --quick \
	    $(or $(PYTHONS),$(BOTH_REFERENCES) $(NEONATE_ON))

## Measure what NULL stores gain, by switching them off
bench-null-stores: require-jit $(BENCH_TOOLS) $(BENCH_LIBRARIES) all
	@$(BENCH_RUN)/bench.py $(BENCH_ARGUMENTS) \
	    'no-null-stores:PYTHON_JIT=1 PYTHON_JIT_DISABLE=null_stores obj/python' $(NEONATE_ON)

## Measure what NULL stores and super() gain, in instructions and CPU time (needs valgrind)
bench-gains: require-jit $(BENCH_TOOLS) all
	@$(BENCH_RUN)/gains.py --benchmarks='$(BENCHMARKS)' $(BENCHOPTS) obj/python

## Compare a large heap's cost for each instance with stock 3.13's
bench-heap: $(BENCH_INPUTS)
	@$(BENCH_RUN)/heap.py $(or $(PYTHONS),$(PEERS)/bin/3.13 $(NEONATE_ON) $(NEONATE_OFF))

install-wrk:
	@$(CHECKOUT)/Tools/build/install-packages.sh bench

## Compare this build with CPython 3.15 under gunicorn and uvicorn (BENCHMARKS="django asgi")
bench-servers: $(BENCH_INPUTS) $(BENCH_LIBRARIES) install-wrk
	@$(BENCH_RUN)/bench_servers.py --benchmarks='$(BENCHMARKS)' $(BENCHOPTS) -- \
	    $(or $(PYTHONS),$(PEERS)/bin/3.15 $(NEONATE_ON))

## Redraw the README's chart from the last `make bench`
chart: $(BENCH_TOOLS)
	@$(BENCH_RUN)/chart.py $(RESULTS)/bench $(CHECKOUT)/docs/speed.svg

## Compare this build with CPython 3.15's JIT on pyperformance (BENCHMARKS=core)
pyperformance: $(BENCH_INPUTS)
	@$(BENCH_RUN)/run_pyperformance.py $(BENCH_ARGUMENTS) $(or $(PYTHONS),$(REFERENCE) $(NEONATE_ON))

## Run pyperformance's own commands on this build and the baseline, as the docs show them
test-pyperformance: require-baseline $(BENCH_TOOLS)
	rm -rf scratch/pyperformance && mkdir -p scratch/pyperformance
	cd scratch/pyperformance && export PATH=$(PEERS)/tools/bin:$$PATH && \
	    pyperformance run --python=$(realpath $(BASELINE_PYTHON)) -b raytrace -o stock.json && \
	    pyperformance run --python=$(CURDIR)/obj/python -b raytrace -o neonate.json && \
	    pyperformance compare stock.json neonate.json >comparison.txt
	grep -A1 '### raytrace' scratch/pyperformance/comparison.txt | grep 'Mean +- std dev'

## Run the tests of the measuring tools
test-bench: $(BENCH_TOOLS) $(BENCH_LIBRARIES) install-wrk
	$(PEERS)/tools/bin/python -B -m unittest discover -s $(BENCH_DIRECTORY)/tests
