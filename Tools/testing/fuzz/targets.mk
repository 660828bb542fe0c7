# The differential fuzzers. docs/fuzzing.rst describes these targets and their variables.

.PHONY: fuzz fuzz-codecs test-fuzz test-breakages

FUZZ = $(RUN) $(TOOL) fuzz $(CURDIR)/python --output=$(CURDIR)/scratch/finds \
    --baseline=$(BASELINE_PYTHON)
FUZZ_CODECS = $(RUN) $(TOOL) fuzz.codec $(CURDIR)/python $(BASELINE_PYTHON)

## Compare generated programs with the JIT on, off and on the baseline (PROGRAMS=20000 SEED=7)
fuzz: require-jit require-baseline
	$(FUZZ) $(PROGRAMS:%=--programs=%) $(SEED:%=--seed=%) $(FUZZOPTS)

## Compare base64 and binascii with the baseline's on random inputs (INPUTS=20000 SEED=7)
fuzz-codecs: require-baseline
	$(FUZZ_CODECS) $(INPUTS:%=--inputs=%) $(SEED:%=--seed=%)

## Run the fuzzers' own tests, and then both fuzzers with a fixed seed
test-fuzz: require-jit require-baseline
	$(RUN) NEONATE_PYTHON=$(CURDIR)/python $(TOOL) unittest discover \
	    -s $(CHECKOUT)/Tools/testing/fuzz/tests -t $(CHECKOUT)/Tools/testing
	$(FUZZ_CODECS) --inputs=5000 --seed=1
	$(FUZZ) --programs=$(or $(PROGRAMS),1000) --seed=1 $(FUZZOPTS)

variants/broken/Makefile: OPTIONS = --with-pydebug

## Apply each mutant to the JIT in turn, and expect the fuzzer or the cases to detect it
test-breakages: require-jit variants/broken/Makefile
	$(MAKE) -C variants/broken
	$(RUN) $(TOOL) fuzz.mutants $(CURDIR)/variants/broken $(BREAKAGES)
