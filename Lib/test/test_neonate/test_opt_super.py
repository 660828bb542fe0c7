"""super() is resolved when a trace is compiled, for the type of self on that path."""

from .traces import ITERATIONS, LAST_INDEX, SUPER_LOOKUPS, VALUE_NULL, TraceTestCase, define_module

SOURCE = """
    class Base:
        label = "base"

        def __new__(cls, *args):
            return object.__new__(cls)

        def method(self, *args):
            return args

        @property
        def size(self):
            return 7

        @classmethod
        def owner(cls):
            return cls

        @staticmethod
        def negate(i):
            return -i

    class Child(Base):
        label = method = size = owner = negate = None

        def by_instance(self, i):
            return {expression}

        @classmethod
        def by_class(self, i):
            return {expression}
"""


class ExpressionTests(TraceTestCase):
    """Each expression runs with zero and two arguments, and with `super` shadowed."""

    def run_expression(self, expression, method):
        child = define_module(SOURCE.format(expression=expression)).Child()
        return self.run_constructor(getattr(child, method))

    def assertResolved(self, template, expected, method="by_instance"):
        for call in ("super()", "super(Child, self)"):
            with self.subTest(call):
                trace, last = self.run_expression(template.format(call), method)
                self.assertEqual(last, expected)
                self.assertNeverEscapes(trace)

        def shadow(*arguments):
            calls.append(None)
            return super(*arguments)

        calls = []
        shadowed = define_module(
            SOURCE.format(expression=template.format(call)), super=shadow
        ).Child()
        self.assertEqual(self.call_repeatedly(getattr(shadowed, method)), expected)
        self.assertEqual(len(calls), 2 * ITERATIONS)

    def call_repeatedly(self, function):
        return self.run_differential(lambda: [function(i) for i in range(ITERATIONS)])[-1]

    def test_method(self):
        self.assertResolved("{}.method(i)", (LAST_INDEX,))

    def test_method_with_star_arguments(self):
        self.assertResolved("{}.method(*(i, 1))", (LAST_INDEX, 1))

    def test_class_attribute(self):
        self.assertResolved("{}.label", "base")

    def test_property(self):
        self.assertResolved("{}.size", 7)

    def test_classmethod(self):
        self.assertResolved("{}.owner() is Child", True)
        self.assertResolved("{}.owner() is Child", True, "by_class")

    def test_staticmethod(self):
        self.assertResolved("{}.negate(i)", -LAST_INDEX)

    def test_new(self):
        self.assertResolved("type({}.__new__(self, i)) is Child", True, "by_class")

    def test_proxy_receiver(self):
        module = define_module(SOURCE.format(expression="super().label"))

        class Proxy:
            __class__ = module.Child

        proxy = Proxy()
        self.assertEqual(self.call_repeatedly(lambda i: module.Child.by_instance(proxy, i)), "base")
        self.assertEqual(self.counter_deltas["rule_super_resolved"], 0)


class PathTests(TraceTestCase):
    def test_shared_base_gets_null_stores_for_each_subclass(self):
        class Base:
            def __init__(self, i):
                self.a = i

        class Middle(Base):
            def __init__(self, i):
                super().__init__(i)
                self.b = i

        class Mixin(Base):
            def __init__(self, i):
                self.c = i
                super().__init__(i)

        class Plain(Middle):
            pass

        class Mixed(Middle, Mixin):
            pass

        classes = (Plain, Mixed)
        root, _ = self.run_constructor(lambda i: classes[i & 1](i))
        traces = (root, *self.side_traces)
        stores = {tuple(trace.stores) for trace in traces if trace.stores}
        self.assertEqual(stores, {(VALUE_NULL,) * 2, (VALUE_NULL,) * 3})
        for trace in traces:
            self.assertNoneIn(trace.uops, *SUPER_LOOKUPS)

    def test_unknown_receiver_is_guarded(self):
        module = define_module(SOURCE.format(expression="super().label"))

        class Other(module.Base):
            label = "other"

        class Mixed(module.Child, Other):
            pass

        receivers = [module.Child(), Mixed()]
        method = module.Child.by_instance
        root, _ = self.run_constructor(lambda i: method(receivers[i & 1], i))
        self.assertGreaterEqual(self.counter_deltas["rule_super_resolved"], 2)
        for trace in (root, *self.side_traces):
            self.assertNoneIn(trace.uops, *SUPER_LOOKUPS)

    def test_class_as_the_receiver_of_a_method_is_not_bound(self):
        module = define_module(SOURCE.format(expression="super().method('receiver', i)"))
        _, last = self.run_constructor(module.Child.by_class)
        self.assertEqual(last, (LAST_INDEX,))

    def test_receiver_with_its_own_getattribute(self):
        module = define_module(SOURCE.format(expression="super().method(i)"))

        class RaisingGetattribute(module.Child):
            def __getattribute__(self, name):
                raise AttributeError(name)

        receiver, method = RaisingGetattribute(), module.Child.by_instance
        self.assertEqual(self.run_constructor(lambda i: method(receiver, i))[1], (LAST_INDEX,))
