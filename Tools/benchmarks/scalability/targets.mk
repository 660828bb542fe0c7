# docs/settings.rst describes this target.

.PHONY: bench-limits

## Time programs that stress the JIT, with it on and off (BENCHMARKS="churn mutate receivers")
bench-limits: require-jit all
	@$(RUN) ./python tree/Tools/benchmarks/scalability/limits.py $(BENCHOPTS) $(BENCHMARKS)
