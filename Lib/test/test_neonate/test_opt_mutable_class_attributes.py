"""A class attribute that changes often is loaded at run time. The others stay constants."""

from .traces import (
    ITERATIONS,
    VALUE_NULL,
    TraceTestCase,
    define_module,
    get_loop_executor,
    get_loop_traces,
    use_jit,
)

SOURCE = """
    class Root:
        def get_kind(self):
            return "root"

    class Other:
        def get_kind(self):
            return "other"

    class Base(Root):
        created = 0

    class Item(Base):
        def __init__(self):
            self.number = Base.created
            Base.created += 1

    def program(iterations):
        ring = [None] * 4
        for i in range(iterations):
            item = ring[i & 3] = Item()
            observed = item.number, item.created, Item.created, item.get_kind()
        return observed
"""

# Exceeds the number of version tags that one class can use.
STORE_COUNT = 5 * ITERATIONS


class MutableAttributeTests(TraceTestCase):
    def test_class_with_an_instance_counter_is_constructed_inline(self):
        module = define_module(SOURCE)
        with use_jit(True):
            self.assertEqual(
                module.program(STORE_COUNT), (STORE_COUNT - 1, STORE_COUNT, STORE_COUNT, "root")
            )
            trace = get_loop_traces(module.program)[0]
        self.assertNeverEscapes(trace)
        self.assertStores(trace, [VALUE_NULL])
        self.assertIn("_STORE_VARIABLE", trace.uops)

    def test_storing_another_number_keeps_the_trace_valid(self):
        module = define_module(SOURCE)
        with use_jit(True):
            module.program(STORE_COUNT)
            executor = get_loop_executor(module.program)
            for start in 7, 0.5, 2**70, False:
                module.Base.created = start
                self.assertEqual(module.program(20)[:2], (start + 19, start + 20))
                self.assertTrue(executor.is_valid())

    def test_any_other_change_invalidates_the_trace(self):
        changes = {
            "Item.created = 3": (19, 3, 3, "root"),
            "Item.created = property(lambda self: 4); Item.created = 5": (19, 5, 5, "root"),
            "Base.created = staticmethod(0); Base.created = False": (19, 20, 20, "root"),
            "Base.get_kind = lambda self: 6": (19, 20, 20, 6),
            "Root.get_kind = lambda self: 7": (19, 20, 20, 7),
            "Base.__abstractmethods__ = ()": (19, 20, 20, "root"),
            "Base.__bases__ = (Other,)": (19, 20, 20, "other"),
            "Item.number = property(lambda self: 8, lambda self, value: 0)": (8, 20, 20, "root"),
        }
        for change, expected in changes.items():
            module = define_module(SOURCE)
            with self.subTest(change), use_jit(True):
                module.program(STORE_COUNT)
                executor = get_loop_executor(module.program)
                exec(f"Base.created = 0; {change}", vars(module))
                self.assertFalse(executor.is_valid())
                self.assertEqual(module.program(20), expected)

    def test_deleted_attribute(self):
        module = define_module(SOURCE)
        with use_jit(True):
            module.program(STORE_COUNT)
            del module.Base.created
            with self.assertRaisesRegex(AttributeError, "'Base' has no attribute 'created'"):
                module.program(STORE_COUNT)

    def test_super_skips_the_attribute_of_its_own_class(self):
        class Base:
            created = 0

        class Item(Base):
            created = -1

            def get_inherited(self):
                return super().created

        def program(item):
            Base.created = total = 0
            for _ in range(STORE_COUNT):
                Base.created += 1
                total += item.get_inherited()
            return total

        self.assertEqual(
            self.run_differential(program, Item()), STORE_COUNT * (STORE_COUNT + 1) // 2
        )

    def test_non_number_is_stored_by_the_interpreter(self):
        def program():
            class Container:
                value = 0

            for i in range(STORE_COUNT):
                Container.value = i if i < STORE_COUNT - 50 else staticmethod(i)
                last = Container.value
            return last

        self.assertEqual(self.run_differential(program), STORE_COUNT - 1)

    def test_metaclass_descriptor_receives_each_store(self):
        class LoggingMeta(type):
            created = property(lambda cls: len(cls.log), lambda cls, value: cls.log.append(value))

        def program():
            cls = LoggingMeta("Item", (), {"created": 0, "other": 0, "log": []})
            for _ in range(STORE_COUNT):
                cls.other += 1
                cls.created += 1
            return cls.log[-1], vars(cls)["created"]

        self.assertEqual(self.run_differential(program), (STORE_COUNT, 0))
