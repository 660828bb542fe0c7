"""A debug build aborts when a uop does what its effects rule out."""

import signal
import textwrap
import unittest

from test import support
from test.support import import_helper, script_helper

CAN_RAISE, ESCAPES, RELEASES, ALLOCATES, READS_FRAME, WRITES_LOCALS = (1 << n for n in range(6))

# Between the two stores to `masked_effects`, the checker takes every uop to lack those effects.
PROGRAM = """
    import ctypes, gc
    from test import support

    class Plain:
        pass

    class Escaping:
        def __del__(self):
            pass

        def __neg__(self):
            pass

    def main(masked_effects, plain, escaping, number=0):
        masked_effects.value = {effects}
        {statement}
        masked_effects.value = 0

    gc.disable()
    with support.SuppressCrashReport():
        try:
            mask = ctypes.c_uint8.in_dll(ctypes.pythonapi, "_PyEffects_Withheld")
            main(mask, Plain(), Escaping())
        except (ZeroDivisionError, UnboundLocalError):
            pass
"""


@unittest.skipUnless(support.Py_DEBUG, "only a debug build checks effects")
class AbortTests(unittest.TestCase):
    def assertAborts(self, statement, effects, message):
        import_helper.import_module("ctypes")
        program = textwrap.dedent(PROGRAM)
        script_helper.assert_python_ok("-c", program.format(statement=statement, effects=0))
        result = script_helper.assert_python_failure(
            "-c", program.format(statement=statement, effects=effects)
        )
        self.assertEqual(result.rc, -signal.SIGABRT)
        self.assertIn(f"Fatal Python error: _PyEffects_End: {message}", result.err.decode())

    def test_raising_after_popping(self):
        self.assertAborts("1 / number", CAN_RAISE, "_BINARY_OP raised without CAN_RAISE")

    def test_raising_without_popping(self):
        self.assertAborts(
            "del number; number", CAN_RAISE, "_LOAD_FAST_CHECK raised without CAN_RAISE"
        )

    def test_calling_python_code(self):
        self.assertAborts("-escaping", ESCAPES | RELEASES, "_UNARY_NEGATIVE ran arbitrary code")

    def test_running_a_finalizer(self):
        self.assertAborts("escaping = None", RELEASES, "_STORE_FAST ran arbitrary code")

    def test_freeing_an_object(self):
        self.assertAborts("plain = None", RELEASES, "_STORE_FAST freed an object")

    def test_allocating(self):
        # No free list keeps a tuple as long as this.
        self.assertAborts("number, " * 25, ALLOCATES | RELEASES, "_BUILD_TUPLE made an object")

    def test_writing_a_local(self):
        self.assertAborts("number = 1", WRITES_LOCALS | RELEASES, "_STORE_FAST changed a local")
