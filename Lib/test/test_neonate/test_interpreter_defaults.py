"""The interpreter specializes the store of an attribute that has a value in its class."""

import dis
import types
import unittest

from test import support


@support.requires_specialization
class ClassDefaultTests(unittest.TestCase):
    def create_warmed_up_class(self, default):
        source = "def __init__(self, size): self.size = size"
        exec(source, {}, namespace := {"size": default})
        cls = type("Temporary", (), namespace)
        for size in range(10):
            self.assertEqual(vars(cls(size)), {"size": size})
        return cls

    def get_store_opnames(self, cls):
        names = (each.opname for each in dis.get_instructions(cls.__init__, adaptive=True))
        return [name for name in names if name.startswith("STORE_ATTR")]

    @support.without_optimizer
    def test_plain_default_is_specialized(self):
        cls = self.create_warmed_up_class(12)
        self.assertEqual(self.get_store_opnames(cls), ["STORE_ATTR_OVER_DEFAULT"])
        self.assertEqual(cls.size, 12)
        cls.size = property(None, lambda instance, value: None)
        self.assertEqual(vars(cls(1)), {})

    def test_default_that_can_become_a_descriptor_is_not_specialized(self):
        for base in (types.ModuleType, type("Mutable", (), {"__init__": lambda *_: None})):
            default = base("default")
            cls = self.create_warmed_up_class(default)
            self.assertEqual(self.get_store_opnames(cls), ["STORE_ATTR"])
            default.__class__ = type("Setter", (base,), {"__set__": lambda *_: None})
            self.assertEqual(vars(cls(1)), {})
