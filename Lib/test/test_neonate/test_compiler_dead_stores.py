"""The bytecode compiler's removal of dead stores to locals."""

import dis
import itertools
import marshal
import sys
import textwrap
import unittest

from test.test_neonate import baseline

EXAMPLE = "def f(a): x = 0; y = a; x = 1; return x, y"


def define_function(source, **names):
    exec(textwrap.dedent(source), names)
    return names["f"]


def count_stores(function, name):
    count = 0
    for instruction in dis.get_instructions(function):
        names = (
            instruction.argval if isinstance(instruction.argval, tuple) else [instruction.argval]
        )
        count += list(names[: instruction.opname.count("STORE_FAST")]).count(name)
    return count


class LocalsLogger:
    """Records the locals of the frame that calls it or releases it."""

    def __init__(self, log):
        self.log = log

    def __call__(self):
        self.log.append(sys._getframe(1).f_locals.get("x", "unbound"))

    __del__ = __call__


class RemovedTests(unittest.TestCase):
    def assertOneStore(self, source, result):
        f = define_function(source)
        self.assertEqual(f("a"), result)
        self.assertEqual(count_stores(f, "x"), 1)
        return f

    def test_constant(self):
        f = self.assertOneStore(EXAMPLE, (1, "a"))
        expected_function = define_function("def f(a): y = a; x = 1; return x, y")
        self.assertEqual(len(f.__code__.co_code), len(expected_function.__code__.co_code))

    def test_argument(self):
        self.assertOneStore("def f(a): x = a; y = 2; x = 1; return x, y", (1, 2))

    def test_copied_value(self):
        self.assertOneStore("def f(a): x = y = a; x = 1; return x, y", (1, "a"))

    def test_several_stores(self):
        self.assertOneStore("def f(a): x = 0; y = 0; x = 1; y = a; x = 2; return x, y", (2, "a"))

    def test_line_events_are_kept(self):
        source = """\
            def f(a):
                y = 0
                x = 0; y = a; x = 1
                return x, y
        """
        f = self.assertOneStore(source, (1, "a"))
        events = []

        def trace(frame, event, arg):
            if event == "line":
                events.append((frame.f_lineno, dict(frame.f_locals)))
            return trace

        self.addCleanup(sys.settrace, sys.gettrace())
        sys.settrace(trace)
        f(5)
        sys.settrace(None)
        self.assertEqual(
            events, [(2, {"a": 5}), (3, {"a": 5, "y": 0}), (4, {"a": 5, "x": 1, "y": 5})]
        )


class KeptTests(unittest.TestCase):
    def assertBothStores(self, source, **names):
        f = define_function(source, **names)
        self.assertEqual(count_stores(f, "x"), 2)
        return f

    def test_call_in_between(self):
        log = []
        f = self.assertBothStores(
            "def f(a): x = 0; y = g(); x = 1; return x, y", g=LocalsLogger(log)
        )
        self.assertEqual((f(0), log), ((1, None), [0]))

    def test_read_in_between(self):
        f = self.assertBothStores("def f(): x = 0; y = x; x = 1; return x, y")
        self.assertEqual(f(), (1, 0))

    def test_error_in_between(self):
        f = self.assertBothStores("def f(): x = 0; y = z; x = 1; z = 2")
        try:
            f()
        except UnboundLocalError as error:
            self.assertEqual(error.__traceback__.tb_next.tb_frame.f_locals, {"x": 0})
        else:
            self.fail("z was bound")

    def test_line_in_between(self):
        self.assertBothStores("def f(a):\n x = 0; y = a\n x = 1")

    def test_branch_in_between(self):
        self.assertBothStores("def f(a): x = 0; y = 1 if a else 2; x = 1")

    def test_finalizer_observes_the_store(self):
        for source in (
            "def f(a): x = 0; a = None; x = 1",
            "def f(x): x = 0; y = 2; x = 1",
            "def f(a): y = a; a = None; x = 0; y = None; x = 1",
            "def f(*a): x = 0; a = None; x = 1",
        ):
            with self.subTest(source):
                log = []
                self.assertBothStores(source)(LocalsLogger(log))
                self.assertEqual(log, [0])

    def test_stored_value_has_a_finalizer(self):
        log = []
        self.assertBothStores("def f(): x = g(); y = 2; x = 1", g=lambda: LocalsLogger(log))()
        self.assertEqual(log, [1])

    def test_earlier_call_binds_a_local(self):
        log = []

        def bind():
            sys._getframe(1).f_locals["y"] = LocalsLogger(log)

        self.assertBothStores("def f(): g(); x = 0; y = 2; x = 1", g=bind)()
        self.assertEqual(log, [0])

    def test_generator_whose_local_is_bound_before_it_starts(self):
        log = []
        generator = self.assertBothStores("def f(): x = 0; y = 2; x = 1; yield")()
        generator.gi_frame.f_locals["y"] = LocalsLogger(log)
        next(generator)
        self.assertEqual(log, [0])

    def test_loop(self):
        log = []
        source = "def f():\n while len(log) < 1: x = 0; y = 2; x = 1; y = g()"
        self.assertBothStores(source, g=lambda: LocalsLogger(log), log=log)()
        self.assertEqual(log[0], 0)


class StockTests(unittest.TestCase):
    def test_stock_runs_the_output_as_it_runs_the_source(self):
        statements = ["x = 0", "x = a", "x = y", "y = x", "x = y = 1", "x, y = y, a", "a = x"]
        functions = [
            f"def f(a): y = 9; x = 8; {'; '.join(body)}; return a, x, y"
            for body in itertools.product(statements, repeat=3)
        ]
        source = "\n".join(f"{function}\nprint(f('a'))" for function in [EXAMPLE, *functions])
        code = marshal.dumps(compile(source, "<test>", "exec"))
        load = "import marshal, sys; exec(marshal.load(sys.stdin.buffer))"
        expected = baseline.run("-", input=source.encode())
        self.assertEqual(expected.count("\n"), len(functions) + 1)
        self.assertEqual(baseline.run("-c", load, input=code), expected)
