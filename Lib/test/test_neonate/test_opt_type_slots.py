"""An extension may replace a type's slot. Hot code then calls the slot, and not the method."""

import unittest

from test import support
from test.support import import_helper

from . import hot
from .traces import run_child

import_helper.import_module("ctypes")

PRELUDE = """
import ctypes
from test.test_neonate import traces

# Offsets in PyTypeObject, and in its tables of numbers, sequences and mappings.
NUMBER, SEQUENCE, MAPPING = 96, 104, 112
references = []

def replace_slot(cls, offsets, result, result_type=ctypes.py_object):
    address = id(cls) + offsets[0]
    if len(offsets) > 1:
        address = ctypes.c_void_p.from_address(address).value + offsets[1]
    references.append(ctypes.PYFUNCTYPE(result_type)(lambda: references.append(0) or result))
    ctypes.c_void_p.from_address(address).value = ctypes.cast(references[-1], ctypes.c_void_p).value
    ctypes.pythonapi.PyType_Modified(ctypes.py_object(cls))

class Methods:
    __call__ = __add__ = __radd__ = __neg__ = __getitem__ = lambda *arguments: 1
    __next__ = __get__ = __len__ = lambda *arguments: 1
    __setattr__ = __setitem__ = __set__ = lambda *arguments: None
    __bool__ = __lt__ = __contains__ = lambda *arguments: True
    __iter__ = lambda self: iter(())

class Plain: pass
class ListSubclass(list): pass
class DictSubclass(dict): pass
methods = Methods()
class Owner:
    field = methods
owner, plain, sequence, mapping = Owner(), Plain(), ListSubclass([1]), DictSubclass({0: 1})
"""

PROGRAM = """
def run_loop():
    for _ in range(2000):
        {statement}
run_loop()
assert traces.get_loop_executor(run_loop)
replace_slot({replacement})
run_loop()
print(len(references) - 1)
"""

STATUS = "0, ctypes.c_ssize_t"
REPLACEMENTS = {
    "methods()": "Methods, [128], 0",
    "methods + 1": "Methods, [NUMBER, 0], 0",
    "1 + methods": "Methods, [NUMBER, 0], 0",
    "-methods": "Methods, [NUMBER, 48], 0",
    "not methods": f"Methods, [NUMBER, 72], {STATUS}",
    "methods < 1": "Methods, [200], 0",
    "methods[0]": "Methods, [MAPPING, 8], 0",
    "methods[0:_]": "Methods, [MAPPING, 8], 0",
    "methods[0] = 1": f"Methods, [MAPPING, 16], {STATUS}",
    "len(methods)": f"Methods, [SEQUENCE, 0], {STATUS}",
    "1 in methods": f"Methods, [SEQUENCE, 56], {STATUS}",
    "iter(methods)": "Methods, [216], iter(())",
    "next(methods)": "Methods, [224], 0",
    "methods.field = 1": f"Methods, [152], {STATUS}",
    "owner.field": "Methods, [272], 0",
    "owner.field = 1": f"Methods, [280], {STATUS}",
    "not plain": f"Plain, [MAPPING, 0], {STATUS}",
    "sequence[0]": "ListSubclass, [MAPPING, 8], 0",
    "sequence[0] = 1": f"ListSubclass, [MAPPING, 16], {STATUS}",
    "len(sequence)": f"ListSubclass, [SEQUENCE, 0], {STATUS}",
    "for item in sequence: break": "ListSubclass, [216], iter(())",
    "mapping[0]": "DictSubclass, [MAPPING, 8], 0",
    "0 in mapping": f"DictSubclass, [SEQUENCE, 56], {STATUS}",
}


class SlotTests(unittest.TestCase):
    def count_slot_calls(self, statement, replacement):
        return run_child(PRELUDE + PROGRAM.format(statement=statement, replacement=replacement))

    def test_slots_of_classes(self):
        for statement, replacement in REPLACEMENTS.items():
            with self.subTest(statement):
                self.assertEqual(self.count_slot_calls(statement, replacement), "2000")

    @unittest.skipIf(support.Py_DEBUG, "a debug build does not allow modifying a built-in type")
    def test_slot_of_a_builtin_type(self):
        self.assertEqual(self.count_slot_calls("-(_ + 0.5)", "float, [NUMBER, 48], 0"), "2000")

    def test_perf_trampoline_invalidates_traces(self):
        program = """
            import os, sys
            from test.test_neonate import hot
            hot.run_worker()
            try:
                sys.activate_stack_trampoline("perf")
            except ValueError:
                sys.exit(print("unsupported"))
            os.remove(f"/tmp/perf-{os.getpid()}.map")
            print(hot.is_compiled(hot.sum_points), *hot.run_worker())
        """
        output = run_child(program)
        if output == "unsupported":
            self.skipTest("this build has no perf trampoline")
        self.assertEqual(output, f"False {hot.TOTAL} True")
