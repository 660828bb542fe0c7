"""A class is called with no argument tuple or dict, and as type.__call__ would call it."""

import abc
import functools
import gc
import itertools
import operator
import sys
import unittest
import weakref

from test.support import import_helper

from .isolation import isolated

SIGNATURES = [
    "",
    "a",
    "a, b",
    "a, /, b",
    "a, b=2",
    "a, *, b",
    "*a",
    "a, **b",
    ", ".join(f"p{i}" for i in range(20)),
]
CALLS = [
    "",
    "1",
    "1, 2",
    "1, b=2",
    "1, a=2",
    "a=1, b=2",
    "b=1, a=2",
    "1, c=3",
    "self=1",
    ", ".join(map(str, range(20))),
    ", ".join(f"p{i}={i}" for i in range(20)),
]


class Marker:
    pass


def get_container_types(marker):
    return {type(each) for each in gc.get_referrers(marker)} & {tuple, dict}


class ContainerRecorder:
    __slots__ = ("containers",)

    def __init__(self, first, second=None):
        self.containers = get_container_types(first) | get_container_types(second or first)


def get_attributes_or_error(source, cls):
    try:
        return vars(eval(source, {"cls": cls}))
    except TypeError as error:
        return str(error)


class PackingTests(unittest.TestCase):
    def test_nothing_is_packed(self):
        self.assertEqual(ContainerRecorder(Marker(), Marker()).containers, set())
        self.assertEqual(ContainerRecorder(Marker(), second=Marker()).containers, set())
        self.assertEqual(ContainerRecorder(second=Marker(), first=Marker()).containers, set())

    def test_nothing_is_packed_for_a_caller_in_c(self):
        self.assertEqual(next(map(ContainerRecorder, [Marker()])).containers, set())

    def test_nothing_is_packed_for_new_or_an_abc(self):
        class WithNew(ContainerRecorder, abc.ABC):
            def __new__(cls, first, second):
                return super().__new__(cls)

        self.assertEqual(WithNew(Marker(), second=Marker()).containers, set())

    def test_metaclass_call_is_not_skipped(self):
        class Meta(type):
            pass

        class WithMetaclass(ContainerRecorder, metaclass=Meta):
            pass

        self.assertEqual(WithMetaclass(Marker()).containers, set())
        Meta.__call__ = lambda cls, first: "intercepted"
        self.assertEqual(WithMetaclass(Marker()), "intercepted")

    def test_abstract_class_is_rejected(self):
        class Abstract(ContainerRecorder, abc.ABC):
            method = abc.abstractmethod(lambda self: None)

        with self.assertRaisesRegex(TypeError, "abstract class"):
            Abstract(Marker())


class FunctionTests(unittest.TestCase):
    """C code calls a function with no binding, if the arguments are its parameters."""

    def test_binding_is_skipped_only_if_the_arguments_match_the_parameters(self):
        ctypes = import_helper.import_module("ctypes")
        prototype = ctypes.PYFUNCTYPE(ctypes.c_int, ctypes.py_object, ctypes.c_ssize_t)
        skips_binding = prototype(("_PyInstance_SkipsBinding", ctypes.pythonapi))
        skipping = [each for each in SIGNATURES if skips_binding(eval(f"lambda {each}: 0"), 2)]
        self.assertEqual(skipping, ["a, b", "a, /, b", "a, b=2"])

    def test_call_from_c_matches_a_call_from_python(self):
        def get_result_or_error(source, function):
            try:
                return eval(source, {"function": function})
            except TypeError as error:
                return str(error)

        for signature, call in itertools.product(SIGNATURES, CALLS):
            with self.subTest(signature=signature, call=call):
                function, source = eval(f"lambda {signature}: locals()"), f"function({call})"
                through_c = functools.partial(operator.call, function)
                self.assertEqual(
                    get_result_or_error(source, through_c), get_result_or_error(source, function)
                )


class EquivalenceTests(unittest.TestCase):
    def assertCallsAgree(self, cls):
        for call in CALLS:
            with self.subTest(call=call):
                expected = get_attributes_or_error(f"type.__call__(cls, {call})", cls)
                self.assertEqual(get_attributes_or_error(f"cls({call})", cls), expected)

    def test_arguments_bind_as_in_type_call(self):
        init = "def __init__(self, {}): self.arguments = dict(locals(), self=None)\n"
        new = "def __new__(cls, {}): return object.__new__(cls)\n"
        for signature, methods in itertools.product(SIGNATURES, [init, new, init + new]):
            with self.subTest(signature=signature, methods=methods):
                exec(methods.replace("{}", signature), {}, namespace := {})
                self.assertCallsAgree(type("Temporary", (), namespace))

    def test_unusual_initializers(self):
        def generator(self, a):
            yield

        def closure(self, a, b):
            self.arguments = (lambda: (a, b))()

        for init in [
            generator,
            closure,
            lambda self, a: a,
            staticmethod(lambda a: None),
            classmethod(lambda cls, a, b: None),
            functools.partialmethod(closure, b=5),
            None,
        ]:
            with self.subTest(init=init):
                self.assertCallsAgree(type("Temporary", (), {"__init__": init}))

    def test_result_of_new_selects_the_initializer(self):
        class Base:
            def __new__(cls, kind):
                return object.__new__(kind)

            def __init__(self, kind):
                self.initializer = Base

        class Derived(Base):
            def __init__(self, kind):
                self.initializer = Derived

        self.assertEqual(vars(Base(Derived)), {"initializer": Derived})
        self.assertEqual(vars(Derived(Base)), {})

    @isolated(PYTHON_JIT="0")
    def test_subclass_of_a_container(self):
        # The __new__ of a tuple reads its arguments. Only compiled code does without them.
        for base, expected in (dict, set()), (list, set()), (tuple, {tuple}):
            with self.subTest(base):

                class Container(base):
                    def __init__(self, items):
                        self.containers = get_container_types(items)

                container = Container([])
                self.assertEqual((container, container.containers), (base(), expected))

    def test_initializer_in_c_follows_new(self):
        class DictSubclass(dict):
            def __new__(cls, *args, **kwargs):
                return super().__new__(cls)

        self.assertEqual(DictSubclass([("a", 1)], b=2), {"a": 1, "b": 2})

    def test_infinite_recursion_raises(self):
        class Recursive:
            __slots__ = ()

            def __init__(self):
                Recursive()

        self.assertRaises(RecursionError, Recursive)


class ReferenceTests(unittest.TestCase):
    def test_failure_releases_everything(self):
        class Failing:
            def __new__(cls, first, second):
                return super().__new__(cls)

            def __init__(self, first, second):
                self.first = first
                raise KeyError

        marker = Marker()
        before = sys.getrefcount(marker), sys.getrefcount(Failing)
        with self.assertRaises(KeyError):
            Failing(marker, second=marker)
        self.assertEqual((sys.getrefcount(marker), sys.getrefcount(Failing)), before)

    def test_borrowed_argument_lives_until_init(self):
        ctypes = import_helper.import_module("ctypes")
        prototype = ctypes.PYFUNCTYPE(ctypes.py_object, ctypes.py_object, ctypes.c_void_p)
        call_one_arg = prototype(("PyObject_CallOneArg", ctypes.pythonapi))
        owner = [Marker()]
        reference = weakref.ref(owner[0])

        class Releasing:
            def __new__(cls, marker):
                owner.clear()
                return super().__new__(cls)

            def __init__(self, marker):
                self.was_alive = reference() is marker

        self.assertTrue(call_one_arg(Releasing, id(owner[0])).was_alive)
        self.assertIsNone(reference())
