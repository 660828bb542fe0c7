# The slow checks: CPython's whole suite, and Neonate's tests in builds that are made for one check.

.PHONY: test-all test-all-default test-all-stressed test-leaks test-sanitized test-stats

# The whole suite

WHOLE_SUITE = $(CHECKOUT)/Tools/testing/offline.sh $(REGRTEST) $(TESTS)

## Run CPython's whole suite offline, with the JIT at its defaults and then stressed
test-all: require-baseline
	$(MAKE) --jobs=1 --keep-going test-all-default test-all-stressed

test-all-default: require-baseline
	env -u PYTHON_JIT_STRESS $(WHOLE_SUITE)

test-all-stressed: require-baseline
	PYTHON_JIT_STRESS=1 $(WHOLE_SUITE)

# Variants: nested builds with this build's options and a few more

variants/leaks/Makefile: OPTIONS = --with-pydebug
variants/sanitized/Makefile: OPTIONS = --with-pydebug \
    --with-address-sanitizer --with-undefined-behavior-sanitizer
variants/stats/Makefile: OPTIONS = --enable-pystats

variants/%/Makefile: config.status
	@$(CONFIGURE_WITH_SAME_OPTIONS) --disable-optimizations --without-lto $(OPTIONS)

# A variant uses this build's baseline, which is faster than one with the variant's options.
TEST_VARIANT = test-neonate NEONATE_BASELINE=$(BASELINE_PYTHON)

# -R counts references in the test runner's process alone, and these tests only start children.
SUBPROCESS_TESTS = $(call our_tests,test_cases test_workloads test_hot_tools test_jit_* \
    test_opt_settings)

## Run Neonate's tests under -R 3:3, in a debug build
test-leaks: require-baseline variants/leaks/Makefile
	$(MAKE) -C variants/leaks $(TEST_VARIANT) TESTOPTS="-R 3:3 $(TESTOPTS)" \
	    TESTS="$(or $(TESTS),$(filter-out $(SUBPROCESS_TESTS),$(OUR_TESTS)))"

## Run the codec fuzzer and Neonate's tests under ASan and UBSan
test-sanitized: require-baseline variants/sanitized/Makefile
	@# CPython leaves memory to the operating system at exit, and tests provoke MemoryError.
	ASAN_OPTIONS=detect_leaks=0:allocator_may_return_null=1 \
	UBSAN_OPTIONS=halt_on_error=1:print_stacktrace=1 \
	    $(MAKE) -C variants/sanitized fuzz-codecs $(TEST_VARIANT) SEED=$(or $(SEED),1) \
	    TESTOPTS="--timeout=3600 $(TESTOPTS)"

## Run the tests that read the interpreter's statistics, in a build that keeps them
test-stats: require-baseline variants/stats/Makefile
	$(MAKE) -C variants/stats $(TEST_VARIANT) TESTS="$(call our_tests,test_*_stats)"
