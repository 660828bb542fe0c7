"""The differential fuzzer. docs/fuzzing.rst describes it."""
