# Real cp313 wheels on this build. docs/testing.rst describes the target.

.PHONY: test-wheels

WHEELS_DIRECTORY = $(CHECKOUT)/Tools/testing/wheels
WHEELS_VENV = $(CURDIR)/scratch/wheels
WHEELS_PYTEST = cd $(WHEELS_VENV) && PYTHON_JIT_STRESS=1 $(RUN) bin/python -m pytest --quiet \
    -p no:cacheprovider $(PYTESTOPTS)

# NumPy overwrites an operand whose reference count is 1: test_multiarray has TestTemporaryElide.
NUMPY_TESTS = test_multiarray test_numeric test_overrides test_scalarmath test_ufunc

$(WHEELS_VENV)/requirements.txt: $(WHEELS_DIRECTORY)/requirements.txt config.status | all
	./python -m venv --clear $(@D)
	$(@D)/bin/pip install --quiet --only-binary=:all: --requirement $<
	cp $< $@

## Run wheels from PyPI, a debugger, a profiler and process pools with the JIT stressed
test-wheels: all $(WHEELS_VENV)/requirements.txt
	$(REGRTEST) $(call our_tests,test_hot_tools)
	$(WHEELS_PYTEST) $(CURDIR)/tree/Tools/testing/wheels/tests
	$(WHEELS_PYTEST) --pyargs greenlet.tests
	$(WHEELS_PYTEST) -m 'not slow' --pyargs $(NUMPY_TESTS:%=numpy._core.tests.%)
