"""Compiled code depends on single names, and is recompiled once invalidations stop."""

import importlib
import sys

from test.support import gc_collect, import_helper, os_helper

from .traces import (
    ITERATIONS,
    TraceTestCase,
    define_module,
    get_loop_executor,
    get_loop_traces,
    get_statistics,
    requires_default_thresholds,
    run_child,
    use_jit,
)

SOURCE = """
    class Base:
        label = ""
        scale = 1

        def get_x(self):
            return self.x * self.scale

    class Point(Base):
        def __init__(self, x):
            self.x = x

    def sum_points(count):
        total = 0
        for index in range(count):
            total += Point(index).get_x()
        return total
"""
TOTAL = sum(range(ITERATIONS))
# More iterations than the longest backoff and two retry intervals take.
RECOVERY_ITERATIONS = 400_000


class NameTests(TraceTestCase):
    def compile_points(self):
        module = define_module(SOURCE)
        self.assertEqual(module.sum_points(ITERATIONS), TOTAL)
        return module, get_loop_executor(module.sum_points)

    def test_unrelated_attributes_keep_the_trace(self):
        with use_jit(True):
            module, executor = self.compile_points()
            for index in range(20):
                module.Base.label = module.Point.label = str(index)
                module.Point.describe = lambda self: None
                del module.Point.describe
            self.assertTrue(executor.is_valid())

    def test_related_attributes_invalidate_the_trace(self):
        changes = {
            "Base.scale = 2": 2 * TOTAL,
            "Point.scale = 3": 3 * TOTAL,
            "Base.scale = property(lambda self: 4)": 4 * TOTAL,
            "Point.get_x = lambda self: 1": ITERATIONS,
            "Base.get_x = lambda self: 2": 2 * ITERATIONS,
            "Base.x = property(lambda self: 3, lambda self, value: None)": 3 * ITERATIONS,
            "Base.__getattribute__ = lambda self, name: lambda: 4": 4 * ITERATIONS,
        }
        for change, expected in changes.items():
            with self.subTest(change), use_jit(True):
                module, executor = self.compile_points()
                # This store resets the class's version tag, which must not hide `change`.
                module.Base.label = "changed"
                exec(change, vars(module))
                self.assertFalse(executor.is_valid())
                self.assertEqual(module.sum_points(ITERATIONS), expected)

    def test_frequently_changed_number_is_loaded_at_run_time(self):
        with use_jit(True):
            module = define_module(SOURCE)
            for scale in range(12):
                module.Base.scale = scale
                self.assertEqual(
                    module.sum_points(5 * ITERATIONS), scale * sum(range(5 * ITERATIONS))
                )
            trace = get_loop_traces(module.sum_points)[0]
        self.assertNeverEscapes(trace)
        self.assertIn("_LOAD_VARIABLE", trace.uops)


class RecoveryTests(TraceTestCase):
    def assertRecovers(self, module):
        self.assertEqual(module.sum_points(RECOVERY_ITERATIONS), sum(range(RECOVERY_ITERATIONS)))
        self.assertNeverEscapes(get_loop_traces(module.sum_points)[0])

    def test_rejected_dependency_is_retried(self):
        changes = [
            "Base.get_x = lambda self: self.x",
            "Point.__doc__ = str(id(object()))",
            "Point.__init__.__defaults__ = ()",
        ]
        for change in changes:
            with self.subTest(change):
                # Stress makes the counts independent of the clock.
                program = f"""
                    from test.test_neonate import test_opt_recovery as tests
                    from test.test_neonate.traces import iter_traces
                    module, case = tests.define_module(tests.SOURCE), tests.RecoveryTests()
                    for _ in range(10):
                        while not any("_NEW_OBJECT" in trace.uops
                                      for trace in iter_traces(module.sum_points)):
                            module.sum_points(5)
                        exec({change!r}, vars(module))
                    case.assertRecovers(module)
                    print(tests.get_statistics()["retried"] > 0)
                """
                self.assertEqual(run_child(program, PYTHON_JIT_STRESS="1"), "True")

    def test_generic_operator_is_specialized_for_a_later_type(self):
        def program():
            total = 0
            for value in [1j] * ITERATIONS + [0.5] * ITERATIONS:
                total = value * value
            return total

        root, _ = self.run_hot(program)
        self.assertIn("_BINARY_OP", root.uops)
        self.assertIn("_FLOAT_OPERATION", self.side_traces[0].uops)

    @requires_default_thresholds
    def test_dependency_that_keeps_changing_is_not_retried(self):
        def program():
            class Container:
                method = None

            before = get_statistics()["retried"]
            for _ in range(RECOVERY_ITERATIONS):
                Container.method = lambda: 1
                Container.method()
            return get_statistics()["retried"] - before

        trace, retry_count = self.run_hot(program)
        self.assertIn("COUNT_DOWN", trace.instructions)
        self.assertEqual(retry_count, 0)

    def test_loop_is_compiled_again_after_many_invalidations(self):
        with use_jit(True):
            module = define_module(SOURCE)
            for _ in range(40):
                for _ in range(200):
                    if get_loop_executor(module.sum_points):
                        break
                    module.sum_points(500)
                self.assertIsNotNone(get_loop_executor(module.sum_points))
                sys.setprofile(lambda *arguments: None)
                sys.setprofile(None)

    def test_module_reloads(self):
        with os_helper.temp_dir() as directory, use_jit(True):
            with open(f"{directory}/reloaded.py", "w", encoding="utf-8") as file:
                file.write("class Point:\n    def __init__(self, x):\n        self.x = x\n")
            sys.path.insert(0, directory)
            self.addCleanup(sys.path.remove, directory)
            self.addCleanup(sys.modules.pop, "reloaded")
            reloaded = importlib.import_module("reloaded")
            module = define_module(
                "def sum_points(count):\n"
                "    total = 0\n"
                "    for index in range(count):\n"
                "        total += reloaded.Point(index).x\n"
                "    return total",
                reloaded=reloaded,
            )
            for _ in range(20):
                module.sum_points(5 * ITERATIONS)
                importlib.reload(reloaded)
                gc_collect()
            self.assertRecovers(module)


class LeakTests(TraceTestCase):
    def count_remaining_bytes(self, source):
        """Return by how much malloc's heap grows while `source` runs for 2,000 new names."""
        program = f"""
            import ctypes, gc

            class Usage(ctypes.Structure):
                _fields_ = [("fields", ctypes.c_size_t * 10)]

            mallinfo = ctypes.CDLL(None).mallinfo2
            mallinfo.restype = Usage
            namespace, Container, samples = {{}}, type("Container", (), {{}}), []
            namespace["Container"] = Container
            for index in range(3000):
                exec({source!r}.format(f"name_{{index}}"), namespace)
                if index in (999, 2999):
                    gc.collect()
                    samples.append(mallinfo().fields[7])
            print(samples[1] - samples[0])
        """
        import_helper.import_module("ctypes")
        return int(run_child(program, PYTHON_JIT_STRESS="1"))

    def test_deleted_globals(self):
        source = "{0} = 1\ndef f():\n for _ in range(9): {0}\nf()\ndel {0}"
        self.assertLess(self.count_remaining_bytes(source), 40 * 2000)

    def test_deleted_class_attributes(self):
        source = "Container.{0} = 1\nfor _ in range(9): Container.{0}\ndel Container.{0}"
        self.assertLess(self.count_remaining_bytes(source), 40 * 2000)
