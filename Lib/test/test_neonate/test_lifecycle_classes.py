"""A new class finds the special methods of every class in its MRO."""

import operator
import unittest


class SlotTests(unittest.TestCase):
    def test_each_operator_is_inherited_from_a_distant_base(self):
        names = ["add", "and", "contains", "floordiv", "getitem", "lshift", "lt", "matmul", "xor"]
        for name in names:
            with self.subTest(name):
                base = type("Base", (), {f"__{name}__": lambda self, other: True})
                mixins = [type("Mixin", (), {f"_{i}": i for i in range(9)}) for _ in range(5)]
                instance = type("Derived", (*mixins, base), {})()
                for other_name in names:
                    function = getattr(operator, f"__{other_name}__")
                    if other_name == name:
                        self.assertIs(function(instance, 0), True)
                    elif (name, other_name) != ("getitem", "contains"):
                        self.assertRaises(TypeError, function, instance, 0)

    def test_key_that_is_not_an_exact_str(self):
        class Name(str):
            pass

        base = type("Base", (), {Name("__len__"): lambda self: 3})
        self.assertEqual(len(type("Derived", (base,), {})()), 3)
