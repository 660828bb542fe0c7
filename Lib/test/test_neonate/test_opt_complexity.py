"""Hot code has the asymptotic time, memory use and interrupt latency of stock CPython."""

from .traces import ITERATIONS, TraceTestCase, define_module, requires_default_thresholds

APPEND = "_APPEND_TO_LOCAL_STRING"


class StrSubclass(str):
    pass


def concatenate(parts):
    total = parts[0]
    for part in parts:
        total += part
    return total


class AppendTests(TraceTestCase):
    extra_functions = (concatenate,)

    def count_appending_traces(self, *first_parts):
        def program():
            return [concatenate([part] * 2 * ITERATIONS) for part in first_parts]

        self.run_differential(program)
        return sum(APPEND in trace.uops for trace in self.traces)

    def test_str_is_appended_in_place_after_other_types(self):
        others = [b"a", StrSubclass("a"), 1j, 1, 1.5, (1,), True, 2**100]
        for types in [*([other] for other in others), others]:
            with self.subTest(types):
                self.assertGreater(self.count_appending_traces(*types, "a"), 0)

    def test_other_types_are_not_appended_in_place(self):
        self.assertEqual(self.count_appending_traces(b"a", StrSubclass("a")), 0)


class RemainderTests(TraceTestCase):
    def count_shared_results(self, dividends, divisors):
        def program():
            count = 0
            for divisor in divisors:
                for dividend in dividends:
                    count += dividend % divisor is dividend
            return count

        return self.run_differential(program)

    def test_remainder_is_the_dividend(self):
        small, large = list(range(1000, 1000 + ITERATIONS)), list(range(2**40, 2**40 + ITERATIONS))
        self.assertEqual(self.count_shared_results(small, [2**31 - 1]), ITERATIONS)
        self.assertEqual(self.count_shared_results(large + small, [2**31 - 1]), ITERATIONS)
        self.assertEqual(self.count_shared_results(small, [997, 2**31 - 1]), ITERATIONS)

    @requires_default_thresholds
    def test_temporary_dividend_needs_no_guard(self):
        def program():
            state = 1
            for _ in range(ITERATIONS):
                state = (state + 1_300_000_000) % (2**31 - 1)
            return state

        trace, _ = self.run_hot(program)
        self.assertNoneIn(trace.instructions, "IF_REMAINDER_IS_DIVIDEND")
        self.assertEqual(self.side_traces, [])


class PollTests(TraceTestCase):
    def count_polls(self, statement):
        """Return how often an iteration that runs `statement` four times polls the eval breaker."""
        module = define_module(
            f"""
            def double(value):
                return value + value

            def program(text, mapping):
                for number in range({ITERATIONS}):
                    {"; ".join([statement] * 4)}
            """
        )
        trace, _ = self.run_hot(module.program, "a b", {1: 2})
        return trace.loop.count("IF_INTERRUPTED")

    def test_operations_of_unbounded_duration(self):
        self.assertEqual(self.count_polls("text.replace('a', 'b')"), 5)
        self.assertEqual(self.count_polls("double(text)"), 4)

    def test_operations_of_bounded_duration(self):
        for statement in "double(number)", "mapping.get(number)", "len(text)":
            with self.subTest(statement):
                self.assertEqual(self.count_polls(statement), 1)
