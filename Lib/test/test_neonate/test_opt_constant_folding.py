"""Names are folded to constants under watchpoints. Redundant guards and loads are removed."""

from .traces import ITERATIONS, TraceTestCase, define_module, get_loop_executor, opaque, use_jit

SOURCE = """
    SCALE = 3
    UNUSED = 0

    class Unrelated:
        pass

    class Shape:
        sides = 4

        def __init__(self):
            self.size = 2

        def area(self):
            return 5

        @property
        def width(self):
            return 6

    shape = Shape()

    def program(shape=shape, iterations={iterations}):
        total = 0
        for _ in range(iterations):
            total += {expression}
        return total
"""


def define_program(expression):
    return define_module(SOURCE.format(expression=expression, iterations=ITERATIONS), opaque=opaque)


class ConstantTests(TraceTestCase):
    def assertFolded(self, expression, before, change, after):
        """`expression` is folded to `before`, and only `change` invalidates the trace."""
        module = define_program(expression)
        trace, total = self.run_hot(module.program)
        self.assertEqual(total, before * ITERATIONS)
        self.assertNeverEscapes(trace)
        self.assertNoneIn(trace.instructions, "FIND_VARIABLE", "CALL", "LOAD_FIELD")
        with use_jit(True):
            module.program()
            executor = get_loop_executor(module.program)
            exec("UNUSED = 1; ADDED = 2; Unrelated.sides = 3", vars(module))
            self.assertTrue(executor.is_valid())
            exec(change, vars(module))
            self.assertFalse(executor.is_valid())
            self.assertEqual(module.program(), after * ITERATIONS)

    def test_global(self):
        self.assertFolded("SCALE", 3, "SCALE = 7", 7)

    def test_builtin(self):
        self.assertFolded("abs(-2)", 2, "abs = int", -2)

    def test_method(self):
        self.assertFolded("shape.area()", 5, "Shape.area = lambda self: 7", 7)

    def test_code_of_a_method(self):
        self.assertFolded("shape.area()", 5, "Shape.area.__code__ = (lambda self: 7).__code__", 7)

    def test_method_that_an_instance_shadows(self):
        self.assertFolded("shape.area()", 5, "shape.area = lambda: 7", 7)

    def test_property(self):
        self.assertFolded("shape.width", 6, "Shape.width = 7", 7)

    def test_class_attribute(self):
        self.assertFolded("shape.sides + Shape.sides", 8, "Shape.sides = 7", 14)

    def test_mutable_global_is_loaded(self):
        module = define_program("SCALE")
        with use_jit(True):
            for module.SCALE in range(6):
                self.assertEqual(
                    module.program(iterations=8 * ITERATIONS), module.SCALE * 8 * ITERATIONS
                )
            self.assertIn("_LOAD_VARIABLE", [uop[0] for uop in get_loop_executor(module.program)])


class RedundancyTests(TraceTestCase):
    def test_redundant_guard_and_load_are_removed(self):
        trace, _ = self.run_hot(define_program("shape.size + shape.size").program)
        self.assertEqual(trace.uops.count("_GUARD_VALUES_VALID"), 1)
        self.assertEqual(trace.uops.count("_LOAD_ATTR_INSTANCE_VALUE"), 1)

    def test_guard_and_load_are_repeated_after_an_escape(self):
        trace, _ = self.run_hot(define_program("shape.size + opaque(int) + shape.size").program)
        self.assertEqual(trace.uops.count("_GUARD_VALUES_VALID"), 2)
        self.assertEqual(trace.uops.count("_LOAD_ATTR_INSTANCE_VALUE"), 2)

    def test_calls_share_one_stack_check(self):
        trace, _ = self.run_hot(define_program("shape.area() + shape.width").program)
        self.assertEqual(trace.uops.count("_CHECK_STACK_LIMIT"), 1)
