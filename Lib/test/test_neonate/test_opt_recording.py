"""What a trace can inline, and the behavior when a trace exceeds a limit."""

import _opcode
import dis

from .traces import (
    ITERATIONS,
    LAST_INDEX,
    VALUE_NULL,
    TraceTestCase,
    define_module,
    get_loop_executor,
    use_jit,
)


def define_call_chain(depth):
    """Return a function that calls a constructor through `depth` nested calls."""
    definitions = [f"def f{n}(i): return f{n - 1}(i)" for n in range(1, depth + 1)]
    module = define_module(
        "\n".join(["class f0:\n def __init__(self, i): self.a = i", *definitions])
    )
    return getattr(module, f"f{depth}")


def define_loop(*statements, result="total"):
    lines = ["def program():", " total = 0", f" for i in range({ITERATIONS}):"]
    lines += [f"  {statement}" for statement in statements] + [f" return {result}"]
    return define_module("\n".join(lines)).program


class InliningTests(TraceTestCase):
    def test_calls_nested_twelve_deep_and_more(self):
        for depth in (12, 30):
            with self.subTest(depth):
                trace, last = self.run_constructor(define_call_chain(depth))
                self.assertAttributes(last, a=LAST_INDEX)
                self.assertEqual(trace.uops.count("_PUSH_CALL"), depth + 1)
                self.assertStores(trace, [VALUE_NULL])
                self.assertNeverEscapes(trace)

    def test_function_without_a_loop(self):
        function = define_call_chain(1)
        with use_jit(True):
            instances = list(map(function, range(3 * ITERATIONS)))
            uops = [uop[0] for uop in _opcode.get_executor(function.__code__, 0)]
        self.assertEqual([each.a for each in instances], list(range(3 * ITERATIONS)))
        self.assertIn(VALUE_NULL, uops)

    def test_executor_lists_uops_with_their_instructions(self):
        program = define_loop("total += i")
        offsets = {each.opname: each.offset for each in dis.get_instructions(program)}
        with use_jit(True):
            program()
            executor = get_loop_executor(program)
            self.assertTrue(executor.is_valid())
            with self.assertRaises(ValueError):
                _opcode.get_executor(program.__code__, offsets["GET_ITER"])
        listed = {name: (oparg, 2 * target) for name, oparg, target, _ in executor}
        self.assertEqual(listed["_INT_OPERATION"], (2, offsets["BINARY_OP"]))
        self.assertFalse(executor.is_valid())


class LimitTests(TraceTestCase):
    """Each result is compared with the interpreter's."""

    def assertTruncatedOrAborted(self, program):
        self.run_differential(program)
        self.assertEqual(self.loop_traces, [])
        self.assertGreater(self.counter_deltas["roots"] + self.counter_deltas["aborted"], 0)

    def test_too_many_uops(self):
        self.assertTruncatedOrAborted(define_loop(*["total += i & 3"] * 400))
        self.assertGreater(self.counter_deltas["roots"], 0)

    def test_too_many_frames(self):
        function = define_call_chain(60)
        self.assertTruncatedOrAborted(lambda: [function(i) for i in range(ITERATIONS)])

    def test_too_many_locals(self):
        self.assertTruncatedOrAborted(
            define_loop(*(f"v{n} = i" for n in range(600)), result="v0, v599")
        )

    def test_too_many_numbers_at_once(self):
        names = [f"v{n}" for n in range(250)]
        statements = [f"{name} = i + {n}" for n, name in enumerate(names)]
        self.run_differential(define_loop(*statements, result=", ".join(names)))
        self.assertGreater(self.counter_deltas["aborted"], 0)

    def test_too_many_virtual_fields(self):
        items = ", ".join(["i"] * 30)
        self.run_differential(
            define_loop(*(f"v{n} = {items}" for n in range(21)), result="v0, v20")
        )
        self.assertGreater(self.counter_deltas["aborted"], 0)

    def test_too_many_arguments(self):
        for count in (38, 39, 40, 41, 92, 93, 94, 130):
            with self.subTest(count):
                items = ", ".join(["i"] * count)
                module = define_module(f"""
                    def pack_arguments(*items):
                        return items
                    def program():
                        for i in range({ITERATIONS}):
                            last = pack_arguments({items}), pack_arguments(*[{items}])
                        return last
                """)
                self.assertEqual(
                    self.run_differential(module.program), ((LAST_INDEX,) * count,) * 2
                )
