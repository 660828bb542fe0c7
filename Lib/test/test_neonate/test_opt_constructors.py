"""Each kind of constructor gets NULL stores. Each has a negative test that must not get them."""

import abc
import dataclasses
import typing

from .traces import (
    GENERIC_CALLS,
    LAST_INDEX,
    SLOT,
    SLOT_NULL,
    VALUE,
    VALUE_NULL,
    TraceTestCase,
    define_module,
    opaque,
)


class ConstructorTestCase(TraceTestCase):
    def assertConstructsWithEscapes(self, make, stores, **attributes):
        """Like assertConstructs(), but the trace may escape."""
        trace, last = self.run_constructor(make)
        self.assertAttributes(last, **attributes)
        self.assertStores(trace, stores)

    def assertCalledGenerically(self, make, **attributes):
        trace, last = self.run_constructor(make)
        self.assertAttributes(last, **attributes)
        self.assertTrue(GENERIC_CALLS.intersection(trace.uops), trace.uops)
        self.assertNoneIn(trace.uops, "_NEW_OBJECT", VALUE_NULL, SLOT_NULL)


def define_pair(*bases, **keywords):
    class Pair(*bases, **keywords):
        def __init__(self, a, b=2):
            self.a = a
            self.b = b

        # A store's uop depends on how the interpreter has specialized it, so tests share no code.
        __init__.__code__ = __init__.__code__.replace()

    return Pair


class ArgumentTests(ConstructorTestCase):
    def test_keywords(self):
        Pair = define_pair()
        self.assertConstructs(lambda i: Pair(b=i, a=1), [VALUE_NULL] * 2, a=1, b=LAST_INDEX)

    def test_keywords_whose_names_are_made_at_run_time(self):
        Pair = define_pair()

        class Name(str):
            pass

        keywords = {Name("b"): 5}
        self.assertCalledGenerically(lambda i: Pair(i, **keywords), a=LAST_INDEX, b=5)

    def test_default(self):
        self.assertConstructs(define_pair(), [VALUE_NULL] * 2, a=LAST_INDEX, b=2)

    def test_default_that_keeps_changing(self):
        Pair = define_pair()

        def program():
            for i in range(5000):
                Pair.__init__.__defaults__ = (-i,)
                last = Pair(i)
            return last

        self.assertAttributes(self.run_differential(program), a=4999, b=-4999)
        self.assertNoneIn([uop for trace in self.traces for uop in trace.uops], VALUE_NULL)

    class Options:
        def __init__(self, *, a, b=2):
            self.a = a
            self.b = b

    def test_keyword_only(self):
        Options = self.Options
        self.assertConstructs(lambda i: Options(a=i), [VALUE_NULL] * 2, a=LAST_INDEX, b=2)

    def test_keyword_only_default_that_keeps_changing(self):
        Options = self.Options
        defaults = Options.__init__.__kwdefaults__
        self.addCleanup(defaults.update, b=2)

        def program():
            for i in range(5000):
                defaults["b"] = -i
                last = Options(a=i)
            return last

        self.assertAttributes(self.run_differential(program), a=4999, b=-4999)
        self.assertNoneIn([uop for trace in self.traces for uop in trace.uops], VALUE_NULL)

    def test_star_arguments_passed_on_to_a_base(self):
        class Child(define_pair()):
            def __init__(self, c, *args, **kwargs):
                super().__init__(*args, **kwargs)
                self.c = c

        self.assertConstructs(lambda i: Child(3, i, b=5), [VALUE_NULL] * 3, a=LAST_INDEX, b=5, c=3)

    def test_star_arguments_passed_on_to_a_base_in_c(self):
        class Child(dict):
            def __init__(self, c, *args, **kwargs):
                super().__init__(*args, **kwargs)
                self.c = c

        self.assertCalledGenerically(lambda i: Child(i, b=5), c=LAST_INDEX)


class DataclassTests(ConstructorTestCase):
    def define_dataclass(self, *bases, namespace=(), default=2, **options):
        fields = [("a", int), ("b", object, default)]
        return dataclasses.make_dataclass(
            "Line", fields, bases=bases, namespace=dict(namespace), **options
        )

    class Preinitialized:
        """A base whose instances have a value in `b` before __init__ runs."""

        __slots__ = ()

        def __new__(cls, a):
            self = object.__new__(cls)
            opaque(object.__setattr__, self, "b", [])
            return self

    def test_defaults(self):
        self.assertConstructs(self.define_dataclass(), [VALUE_NULL] * 2, a=LAST_INDEX, b=2)
        self.assertConstructsWithEscapes(
            self.define_dataclass(self.Preinitialized), [VALUE_NULL, VALUE], b=2, a=LAST_INDEX
        )

    def test_default_factory(self):
        field = dataclasses.field
        Line = self.define_dataclass(default=field(default_factory=list))
        self.assertConstructs(Line, [VALUE_NULL] * 2, a=LAST_INDEX, b=[])
        Negative = self.define_dataclass(self.Preinitialized, default=field(default_factory=list))
        self.assertConstructsWithEscapes(Negative, [VALUE_NULL, VALUE], b=[], a=LAST_INDEX)

    def test_slots(self):
        self.assertConstructs(self.define_dataclass(slots=True), [SLOT_NULL] * 2, a=LAST_INDEX, b=2)
        self.assertConstructsWithEscapes(
            self.define_dataclass(self.Preinitialized, slots=True),
            [SLOT_NULL, SLOT],
            a=LAST_INDEX,
            b=2,
        )

    def test_frozen(self):
        self.assertConstructs(
            self.define_dataclass(frozen=True), [VALUE_NULL] * 2, a=LAST_INDEX, b=2
        )
        self.assertConstructsWithEscapes(
            self.define_dataclass(self.Preinitialized, frozen=True),
            [VALUE_NULL, VALUE],
            b=2,
            a=LAST_INDEX,
        )

    def test_frozen_with_slots(self):
        Line = self.define_dataclass(frozen=True, slots=True)
        trace, last = self.run_constructor(Line)
        self.assertEqual(last, Line(LAST_INDEX, 2))
        self.assertStores(trace, [SLOT_NULL] * 2)
        self.assertNeverEscapes(trace)

    def test_post_init(self):
        def add_field(self):
            self.c = self.a + self.b

        def overwrite_field(self):
            self.a = self.a + self.b

        Line = self.define_dataclass(namespace={"__post_init__": add_field})
        self.assertConstructs(Line, [VALUE_NULL] * 3, a=LAST_INDEX, b=2, c=LAST_INDEX + 2)
        Negative = self.define_dataclass(namespace={"__post_init__": overwrite_field})
        self.assertConstructsWithEscapes(
            Negative, [VALUE_NULL, VALUE_NULL, VALUE], a=LAST_INDEX + 2, b=2
        )

    def test_bound_setattr_as_in_frozen_attrs_classes(self):
        bind = object.__setattr__.__get__

        class Frozen:
            __slots__ = ("a", "b")
            __setattr__ = None

            def __init__(self, a):
                store = bind(self)
                store("a", a)
                store("b", 2)

        class Negative(self.Preinitialized, Frozen):
            __slots__ = ()

        self.assertConstructs(Frozen, [SLOT_NULL] * 2, a=LAST_INDEX, b=2)
        self.assertConstructsWithEscapes(Negative, [SLOT_NULL, SLOT], a=LAST_INDEX, b=2)


class ClassTests(ConstructorTestCase):
    def test_store_that_shadows_a_class_attribute(self):
        Pair = define_pair()
        Pair.b = "shared"
        self.assertConstructs(Pair, [VALUE_NULL] * 2, a=LAST_INDEX, b=2)

    def test_store_to_a_data_descriptor(self):
        Pair = define_pair()
        Pair.b = property(fset=lambda self, value: None)
        self.assertConstructsWithEscapes(Pair, [VALUE_NULL], a=LAST_INDEX)

    def test_abstract_base(self):
        class Shape(abc.ABC):
            @abc.abstractmethod
            def __init__(self): ...

        self.assertConstructs(define_pair(Shape), [VALUE_NULL] * 2, a=LAST_INDEX, b=2)

    def test_class_that_becomes_abstract(self):
        Pair = define_pair(abc.ABC)

        def program():
            total, Pair.__abstractmethods__ = 0, frozenset()
            for i in range(1000):
                if i == 900:
                    Pair.__abstractmethods__ = frozenset({"area"})
                try:
                    total += Pair(1).a
                except TypeError:
                    break
            return total

        self.assertEqual(self.run_differential(program), 900)

    def test_metaclass_that_inherits_call(self):
        class Meta(type):
            pass

        self.assertConstructs(define_pair(metaclass=Meta), [VALUE_NULL] * 2, a=LAST_INDEX, b=2)

    def test_metaclass_with_its_own_call(self):
        class Meta(type):
            def __call__(cls, a):
                return type.__call__(cls, -a)

        self.assertConstructs(define_pair(metaclass=Meta), [VALUE_NULL] * 2, a=-LAST_INDEX, b=2)

    def test_metaclass_that_calls_a_method_of_super(self):
        class Meta(type):
            def __call__(cls, a):
                return super().__call__(-a)

        self.assertCalledGenerically(define_pair(metaclass=Meta), a=-LAST_INDEX, b=2)

    def test_generic(self):
        Pair = define_pair(typing.Generic[typing.AnyStr])
        self.assertConstructs(Pair, [VALUE_NULL] * 2, a=LAST_INDEX, b=2)

    def test_generic_with_a_base_in_c(self):
        Pair = define_pair(OSError, typing.Generic[typing.AnyStr])
        self.assertCalledGenerically(Pair, a=LAST_INDEX, b=2)

    def test_slots_and_a_dict(self):
        class Slotted:
            __slots__ = ("a", "c")

        class Both(define_pair(Slotted)):
            def __init__(self, i):
                super().__init__(i)
                self.c = 3

        # In 3.13 a class with slots has no inline values, so `b` is an item of a dict.
        self.assertConstructs(Both, [SLOT_NULL] * 2, a=LAST_INDEX, c=3, b=2)

    def test_two_names_for_one_slot(self):
        class Slotted:
            __slots__ = ("a",)

        Pair = define_pair(Slotted)
        Pair.b = Slotted.a
        self.assertConstructsWithEscapes(lambda i: Pair([i]), [SLOT_NULL, SLOT], a=2)

    def define_wide_class(self, count):
        names = [f"s{number:03}" for number in range(count)]
        stores = "; ".join(f"self.{name} = i" for name in names)
        Wide = define_module(f"""
            class Wide:
                __slots__ = {names}
                def __init__(self, i): {stores}
        """).Wide
        return Wide, dict.fromkeys(names, LAST_INDEX)

    def test_72_slots(self):
        Wide, attributes = self.define_wide_class(72)
        self.assertConstructs(Wide, [SLOT_NULL] * 72, **attributes)

    def test_slots_past_the_limit(self):
        Wide, attributes = self.define_wide_class(120)
        self.assertConstructsWithEscapes(Wide, [SLOT_NULL] * 94 + [SLOT] * 26, **attributes)


class FactoryTests(ConstructorTestCase):
    def test_no_init(self):
        class Empty:
            pass

        def make(i, instance=None):
            instance = instance or Empty()
            instance.a = i
            instance.b = 2
            return instance

        self.assertConstructs(make, [VALUE_NULL] * 2, a=LAST_INDEX, b=2)
        old = Empty()
        self.assertConstructsWithEscapes(lambda i: make(i, old), [VALUE] * 2, a=LAST_INDEX, b=2)

    def test_python_new(self):
        class Base:
            def __new__(cls, a):
                self = super().__new__(cls)
                self.c = 3
                return self

        self.assertConstructs(define_pair(Base), [VALUE_NULL] * 3, c=3, a=LAST_INDEX, b=2)

    def test_python_new_that_returns_an_old_object(self):
        class Base:
            def __new__(cls, a):
                return singleton

        Pair = define_pair(Base)
        singleton = object.__new__(Pair)
        self.assertConstructsWithEscapes(Pair, [VALUE] * 2, a=LAST_INDEX, b=2)

    def test_object_new_in_a_factory(self):
        def factory(cls, new):
            def make(i):
                self = new(cls)
                self.a = i
                return self

            return make

        self.assertConstructs(factory(define_pair(), object.__new__), [VALUE_NULL], a=LAST_INDEX)
        self.assertCalledGenerically(
            factory(define_pair(Exception), Exception.__new__), a=LAST_INDEX
        )

    class Factory:
        @classmethod
        def create(cls, a):
            return cls(a)

        def create_same_type(self, a):
            return type(self)(a)

    def test_cls_in_a_classmethod(self):
        Pair, Negative = define_pair(self.Factory), define_pair(self.Factory, OSError)
        self.assertConstructs(lambda i: Pair.create(i), [VALUE_NULL] * 2, a=LAST_INDEX, b=2)
        self.assertCalledGenerically(lambda i: Negative.create(i), a=LAST_INDEX, b=2)

    def test_type_of_self(self):
        pair, negative = define_pair(self.Factory)(0), define_pair(self.Factory, OSError)(0)
        self.assertConstructs(
            lambda i: pair.create_same_type(i), [VALUE_NULL] * 2, a=LAST_INDEX, b=2
        )
        self.assertCalledGenerically(lambda i: negative.create_same_type(i), a=LAST_INDEX, b=2)


class BodyTests(ConstructorTestCase):
    """What __init__ does between its stores does not escape. The negative test also sets `b`."""

    def assertDoesNotEscape(self, statement, b):
        module = define_module(
            f"""
            class Inner:
                def __init__(self, n):
                    self.n = n

            class C:
                def __init__(self, i):
                    self.a = i
                    {statement}
                    self.b = b

                def get_double(self):
                    return self.a * 2

                @property
                def half(self):
                    return self.a // 2

            class Negative(C):
                def __init__(self, i):
                    self.a = i
                    {statement}
                    opaque(setattr, self, "b", None)
                    self.b = b
            """,
            opaque=opaque,
        )
        inner = [VALUE_NULL] * statement.count("Inner")
        self.assertConstructs(module.C, [VALUE_NULL, *inner, VALUE_NULL], a=LAST_INDEX, b=b)
        self.assertConstructsWithEscapes(
            module.Negative, [VALUE_NULL, *inner, VALUE], a=LAST_INDEX, b=b
        )

    def test_branch(self):
        self.assertDoesNotEscape("b = 1 if i >= 0 else 2", 1)

    def test_validation(self):
        self.assertDoesNotEscape("if not (b := 0 <= i < 5000): raise ValueError(i)", True)

    def test_list(self):
        self.assertDoesNotEscape("b = [i, []]", [LAST_INDEX, []])

    def test_dict(self):
        self.assertDoesNotEscape("b = {'key': i, 'rest': {}}", {"key": LAST_INDEX, "rest": {}})

    def test_other_object(self):
        self.assertDoesNotEscape("b = Inner(i).n", LAST_INDEX)

    def test_method(self):
        self.assertDoesNotEscape("b = self.get_double()", 2 * LAST_INDEX)

    def test_property(self):
        self.assertDoesNotEscape("b = self.half", LAST_INDEX // 2)

    def test_pure_builtins(self):
        self.assertDoesNotEscape(
            "b = len('xy') + isinstance(i, int) + abs(-i) + min(i, -1)", LAST_INDEX + 2
        )
