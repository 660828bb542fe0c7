"""The traces of a large program share code, and use inline caches."""

import ast
import unittest

from .traces import requires_default_thresholds, run_child

PRELUDE = """
from test.test_neonate import hot, traces

def define_classes(count, base, **namespace):
    return [type(f"Derived{index}", (base,), dict(namespace)) for index in range(count)]

def list_traces(function):
    return list(traces.iter_traces(function))
"""


def evaluate(source, is_large=True, **variables):
    """Return the value that `source` prints, in a process that counts as a large program or not."""
    program = PRELUDE + "if True:" + source
    switch = "duplication" if is_large else ""
    return ast.literal_eval(run_child(program, PYTHON_JIT_DISABLE=switch, **variables))


@requires_default_thresholds
class InlineCacheTests(unittest.TestCase):
    ACCESSES = """
        class Base:
            constant = 5
            def __init__(self): self.field = 1
            def get_two(self): return 2
            @property
            def three(self): return 3
            @classmethod
            def get_four(cls): return 4

        def program(receivers):
            total = 0
            for each in receivers:
                each.field = 1
                cls = each.__class__
                total += each.field + each.get_two() + each.three + cls.get_four() + cls.constant
                total += isinstance(each, Base)
            return total

        receivers = [cls() for cls in define_classes({}, Base)] * 3000
        before = traces.get_statistics()["rule_inline_cache"]
        total = program(receivers)
        uses_cache = traces.get_statistics()["rule_inline_cache"] > before
        uops = {{uop for trace in list_traces(program) for uop in trace.uops}}
        print((total // len(receivers), len(list_traces(program)), "_LOAD_ATTR" in uops,
               uses_cache))
    """

    def test_many_types_share_a_few_traces(self):
        total, trace_count, has_generic_load, uses_cache = evaluate(self.ACCESSES.format(100))
        self.assertEqual((total, has_generic_load, uses_cache), (16, False, True))
        self.assertLess(trace_count, 12)

    def test_one_type_is_guarded(self):
        total, _, has_generic_load, uses_cache = evaluate(self.ACCESSES.format(1))
        self.assertEqual((total, has_generic_load, uses_cache), (16, False, False))

    def test_distinct_getters_are_called_directly(self):
        source = """
            classes = [type("Derived", (), {"value": property(eval(f"lambda self: {index}"))})
                       for index in range(50)]
            def program(receivers):
                return sum([each.value for each in receivers])
            total = program([cls() for cls in classes] * 1000)
            print((total, any("_PUSH_ANY_GETTER" in trace.uops for trace in list_traces(program))))
        """
        self.assertEqual(evaluate(source), (1000 * sum(range(50)), True))

    def test_short_lived_classes_stop_invalidating_a_function(self):
        source = """
            import gc
            class Base:
                value = 1
            def get_value(receiver): return receiver.value + 1
            counts = []
            for _ in range(10):
                before = traces.get_statistics()["invalidated"]
                sum(map(get_value, [define_classes(1, Base)[0]()] * 100_000))
                gc.collect()
                counts.append(traces.get_statistics()["invalidated"] - before)
            print((counts[0] > 0, counts[-4:], hot.is_compiled(get_value)))
        """
        self.assertEqual(evaluate(source, is_large=False), (True, [0] * 4, True))

    def test_class_is_not_guarded_while_its_name_is_discarded_often(self):
        source = """
            import gc
            def create_class(name): return type(name, (), {{"value": 1}})
            def program(receiver): return sum([receiver.value for _ in range(2000)])
            for _ in range(500):
                create_class("Record")
            gc.collect()
            total = program(create_class({!r})())
            print((total, traces.get_statistics()["rule_short_lived_class"] > 0))
        """
        for name, expected in ("Record", True), ("Other", False):
            result = evaluate(source.format(name), is_large=False, PYTHONHASHSEED="1")
            self.assertEqual(result, (2000, expected))

    def test_changes_are_seen(self):
        source = """
            class Base:
                value = 1
                def get_value(self): return 10
                @property
                def computed(self): return 100
            class Other: pass
            classes = define_classes(20, Base)
            receivers = [cls() for cls in classes]

            def program():
                total = 0
                for each in receivers * 500:
                    total += each.value + each.get_value() + each.computed
                    total += 1000 * isinstance(each, Other)
                return total // 500

            results = [program()]
            for statement in (
                "receivers[3].value = 2",
                "receivers[4].get_value = lambda: 20",
                "classes[5].value = property(lambda self: 2)",
                "vars(receivers[6])['value'] = 2",
                "classes[7].__bases__ = (Base, Other)",
                "Base.computed.__init__(lambda self: 101)",
                "classes[8].__getattribute__ = lambda self, name: bool",
            ):
                exec(statement)
                try:
                    results.append(program() - results[0])
                except TypeError:
                    results.append(None)
            print(results)
        """
        self.assertEqual(evaluate(source), [20 * 111, 1, 11, 12, 13, 1013, 1033, None])


@requires_default_thresholds
class SharingTests(unittest.TestCase):
    def test_only_small_callees_are_inlined(self):
        source = """
            exec("def large(n): return " + " + ".join(["n"] * 50))
            def small(n): return n + 1
            def program():
                for n in range(50_000):
                    traces.opaque(abs, n)
                    small(n), large(n)
            program()
            print(max(trace.uops.count("_INT_OPERATION") for trace in list_traces(program)))
        """
        self.assertEqual(evaluate(source), 1)
        self.assertEqual(evaluate(source, is_large=False), 50)

    def test_loop_without_an_escape_inlines_every_callee(self):
        source = """
            exec("def large(n): return " + " + ".join(["n"] * 50))
            def program():
                for n in range(50_000):
                    large(n)
            program()
            print(traces.get_loop_traces(program)[0].is_peeled)
        """
        self.assertTrue(evaluate(source))

    def test_side_traces_merge(self):
        source = """
            exec("def branch(n):" + "".join(f"\\n  if n & {1 << bit}: m = n" for bit in range(8)))
            before = traces.get_statistics()["compiled_bytecodes"]
            for _ in range(20):
                list(map(branch, range(20_000)))
            print(traces.get_statistics()["compiled_bytecodes"] - before)
        """
        self.assertLess(1.3 * evaluate(source), evaluate(source, is_large=False))

    def test_shared_variants_make_code_smaller(self):
        source = """
            def callee(n): return traces.opaque(abs, n)
            def caller(n): return callee(n), callee(n)
            list(map(caller, range(50_000)))
            executor = next(traces.iter_executors(caller.__code__))
            print(dict(executor.traces()[0]["steps"])["PUSH_FRAME"])
        """
        self.assertLess(3 * evaluate(source), evaluate(source, is_large=False))


class ListingTests(unittest.TestCase):
    def test_only_a_large_program_drops_its_listings(self):
        program = """
            import _opcode, contextlib
            def program():
                for index in range(20_000):
                    total = index + 1
            program()
            for offset in range(0, len(program.__code__.co_code), 2):
                with contextlib.suppress(ValueError):
                    print(len(_opcode.get_executor(program.__code__, offset)) > 0)
        """
        for switch, expected in ("", "True"), ("duplication", "False"):
            output = run_child(program, PYTHON_JIT_DISABLE=switch, PYTHON_JIT_STRESS="0")
            self.assertEqual(output, expected)


@requires_default_thresholds
class BudgetTests(unittest.TestCase):
    SOURCE = """
        import time
        function = eval("lambda n: n + 1")
        for _ in range(4):
            # The budget grows with the elapsed time.
            time.sleep(0.25)
            sum(map(function, range(256)))
        print(hot.is_compiled(function))
    """

    def test_large_program_compiles_warm_code(self):
        self.assertTrue(evaluate(self.SOURCE))

    def test_small_program_compiles_only_hot_code(self):
        self.assertFalse(evaluate(self.SOURCE, is_large=False))


@requires_default_thresholds
class WarmUpTests(unittest.TestCase):
    def test_successors_of_a_new_trace_are_compiled_soon(self):
        source = """
            import time
            exec("def large(n): return " + " + ".join(["n"] * 50))
            exec("def chain(n):" + "\\n  large(n)" * 20 + "\\n  if n < 0: large(n), large(n)")
            while not hot.is_compiled(chain):
                list(map(chain, range(100)))
            # Each of the 20 return sites would otherwise need 500 calls or more in turn.
            for _ in range(30):
                time.sleep(0.05)
                list(map(chain, range(50)))
            print(len(dict.fromkeys(traces.iter_executors(chain.__code__))))
        """
        self.assertEqual(evaluate(source), 21)

    def test_interpreter_returns_to_machine_code(self):
        source = """
            import sys
            exec("def large(n): return " + " + ".join(["n"] * 50))
            def excluded(n): return n
            sys._jit._exclude(excluded.__code__)
            def caller(callee): return callee(1) and sys._jit.is_active()
            list(map(caller, [large] * 20_000))
            print((caller(excluded), eval("lambda: excluded(1) and sys._jit.is_active()")()))
        """
        self.assertEqual(evaluate(source), (True, False))

    def test_trivial_callback_is_not_compiled(self):
        source = """
            def trivial(n): return n.real
            def longer(n): return n.real + n.imag
            for callback in trivial, longer:
                list(map(callback, range(20_000)))
            print((hot.is_compiled(trivial), hot.is_compiled(longer)))
        """
        self.assertEqual(evaluate(source, is_large=False), (False, True))


@requires_default_thresholds
class HugePageTests(unittest.TestCase):
    SOURCE = """
        import os
        heap = [str(n) for n in range(300_000)]
        if {forks} and os.fork() == 0:
            os._exit(0)
        functions = []
        while traces.get_statistics()["code_bytes"] < {code_bytes}:
            functions.append(eval("lambda n: [" + "repr(n), " * 25 + "]"))
            all(map(functions[-1], [True] * 1600))
        print((traces.get_statistics()["huge_page_passes"], heap[-1]))
    """

    def count_passes(self, code_bytes, forks=False):
        source = self.SOURCE.format(code_bytes=code_bytes, forks=forks)
        pass_count, last_item = evaluate(source, is_large=False)
        self.assertEqual(last_item, "299999")
        return pass_count

    def test_large_program_moves_its_heap(self):
        self.assertEqual(self.count_passes(800_000), 1)

    def test_small_program_does_not(self):
        self.assertEqual(self.count_passes(100_000), 0)

    def test_forked_program_does_not(self):
        self.assertEqual(self.count_passes(800_000, forks=True), 0)
