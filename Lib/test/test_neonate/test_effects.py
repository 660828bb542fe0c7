"""The effects that the cases generator finds, and _opcode.can_raise()."""

import _opcode
import dis
import io
import os
import re
import tempfile
import unittest

from test import test_tools

test_tools.skip_if_missing("cases_generator")
with test_tools.imports_under_tool("cases_generator"):
    import analyzer
    import effects_reader
    import parser
    import uop_id_generator
    import uop_metadata_generator
    from effects import Effects
    from effects_reader import EVERY_EFFECT, NO_EFFECT, Effect
    from generators_common import DEFAULT_INPUT

CAN_RAISE, ESCAPES, RELEASES, ALLOCATES, READS_FRAME, WRITES_LOCALS = Effect


def analyze(definitions):
    with tempfile.TemporaryDirectory() as directory:
        path = os.path.join(directory, "synthetic.c")
        with open(path, "w", encoding="utf-8") as file:
            print(parser.BEGIN_MARKER, definitions, parser.END_MARKER, sep="\n", file=file)
        return analyzer.analyze_files([path])


class SyntheticInstructionTests(unittest.TestCase):
    def assertEffects(self, expected, *bodies):
        for body in bodies:
            with self.subTest(body):
                analysis = analyze(f"inst(OP, (value -- res)) {{\n{body}\n}}")
                self.assertEqual(Effects(analysis).get_uop_effects(analysis.uops["OP"]), expected)

    def test_listed_names_and_plain_c_have_no_effect(self):
        self.assertEffects(
            NO_EFFECT,
            "res = Py_NewRef(value);",
            "if (Py_IsNone(value)) (void)value; else res = Py_True;",
            "size_t size = (size_t)(oparg + 1) * sizeof(PyObject *);",
            "res = (PyObject *)((char *)value + 8);",
            "DEOPT_IF(!PyLong_CheckExact(value));",
            "/* helper(value); goto error; */ res = value;",
            'assert(oparg && "helper(value)");',
            "#if defined(SOME_OPTION)\nres = value;\n#endif",
        )

    def test_unknown_helper_of_any_name(self):
        self.assertEffects(
            EVERY_EFFECT,
            *(
                f"res = {name}(value);"
                for name in (
                    "helper HELPER Py_Helper _Py_helper PyThing_Check PyThing_CheckExact "
                    "Py_IsThing PyThing_Type PyThingObject split op"
                ).split()
            ),
        )

    def test_unknown_helper_in_any_position(self):
        self.assertEffects(
            EVERY_EFFECT,
            "Py_INCREF(helper(value));",
            "assert(helper(value));",
            "DEOPT_IF(helper(value));",
            "helper /* comment */\n(value);",
            "#ifdef SOME_OPTION\nhelper();\n#endif",
        )

    def test_unknown_helper_in_the_stack_effect(self):
        for stack in ("items[helper(oparg)] --", "-- res if (helper(oparg))"):
            with self.subTest(stack):
                effects = Effects(analyze(f"inst(OP, ({stack})) {{ }}"))
                self.assertEqual(effects.get_opcode_effects("OP"), EVERY_EFFECT)

    def test_call_through_a_pointer(self):
        self.assertEffects(
            EVERY_EFFECT,
            "res = (*function)(value);",
            "res = (function)(value);",
            "res = functions[oparg](value);",
            "res = Py_TYPE(value)->tp_iter(value);",
            "res = methods.Py_NewRef(value);",
            "res = ((PyCFunction)pointer)(value, NULL);",
            "res = PyCFunction_GET_FUNCTION(value)(value, NULL);",
            "if (oparg) (*function)(value);",
        )

    def test_jump_to_an_error_label(self):
        self.assertEffects(
            CAN_RAISE,
            "if (oparg) goto error;",
            "goto pop_1_error;",
            "goto exception_unwind;",
            "ERROR_IF(oparg, error);",
            "if (oparg) ERROR_NO_POP();",
        )

    def test_jump_to_an_unknown_label(self):
        self.assertEffects(EVERY_EFFECT, "goto elsewhere;", "goto *target;", "return NULL;")

    def test_jump_within_the_instruction(self):
        self.assertEffects(NO_EFFECT, "if (oparg) goto done; res = value; done: res = NULL;")

    def test_listed_macro_that_hides_a_jump(self):
        self.assertEffects(CAN_RAISE, "GOTO_ERROR(error);")
        self.assertEffects(
            CAN_RAISE | ALLOCATES, "DECREF_INPUTS_AND_REUSE_FLOAT(value, value, 1.0, res);"
        )

    def test_unknown_macro_that_may_hide_a_jump(self):
        self.assertEffects(
            EVERY_EFFECT,
            "FAIL_IF(oparg);",
            "FAIL;",
            "if (oparg) fail;",
            "Py_BEGIN_ALLOW_THREADS res = value;",
            "res = CHECKED_VALUE;",
            "#define Py_INCREF(x) x\nPy_INCREF(value);",
            '#include "more.h"',
        )

    def test_releases(self):
        self.assertEffects(
            RELEASES,
            "Py_DECREF(value);",
            "DECREF_INPUTS();",
            "Py_CLEAR(value);",
            "Py_XSETREF(res, value);",
        )

    def test_specialized_release_is_as_safe_as_its_destructor(self):
        self.assertEffects(
            NO_EFFECT,
            "_Py_DECREF_SPECIALIZED(value, (destructor)PyObject_Free);",
            "_Py_DECREF_SPECIALIZED(value, _PyFloat_ExactDealloc);",
        )
        self.assertEffects(
            EVERY_EFFECT,
            "_Py_DECREF_SPECIALIZED(value, subtype_dealloc);",
            "_Py_DECREF_SPECIALIZED(value, Py_TYPE(value)->tp_dealloc);",
            "_Py_DECREF_SPECIALIZED(value, oparg ? other : PyObject_Free);",
        )

    def test_reads_frame(self):
        self.assertEffects(
            READS_FRAME,
            "res = GETLOCAL(oparg);",
            "res = (PyObject *)GETLOCAL(oparg);",
            "res = GETITEM(FRAME_CO_CONSTS, oparg);",
            "res = GLOBALS();",
            "res = frame->f_funcobj;",
            "res = tstate->current_frame->f_funcobj;",
        )

    def test_writes_locals(self):
        self.assertEffects(
            READS_FRAME | WRITES_LOCALS,
            "GETLOCAL(oparg) = value;",
            "res = GETLOCAL(oparg) = value;",
            "PyObject **slot = &GETLOCAL(oparg);",
            "frame->localsplus[oparg] = value;",
            "frame = frame->previous;",
        )
        self.assertEffects(
            READS_FRAME | WRITES_LOCALS | RELEASES,
            "SETLOCAL(oparg, value);",
            "Py_CLEAR(GETLOCAL(oparg));",
        )

    def test_opcode_has_the_effects_of_its_parts(self):
        effects = Effects(
            analyze("""
                op(_RAISE, (--)) { ERROR_IF(oparg, error); }
                inst(DROP, (value --)) { DECREF_INPUTS(); }
                inst(READ, (-- value)) { value = GETLOCAL(oparg); }
                macro(BOTH) = _RAISE + unused/1 + DROP;
                pseudo(EITHER) = { DROP, READ };
            """)
        )
        self.assertEqual(effects.get_opcode_effects("BOTH"), CAN_RAISE | RELEASES)
        self.assertEqual(effects.get_opcode_effects("EITHER"), RELEASES | READS_FRAME)

    def test_opcode_that_enters_another_frame_has_every_effect(self):
        for body in ("frame = other;", "DISPATCH_INLINED(other);", "goto resume_frame;"):
            with self.subTest(body):
                effects = Effects(analyze(f"inst(OP, (--)) {{ {body} }}"))
                self.assertEqual(effects.get_opcode_effects("OP"), EVERY_EFFECT)

    def test_uop_metadata(self):
        text = io.StringIO()
        analysis = analyze("replicate(2) op(_DROP, (value --)) { DECREF_INPUTS(); }")
        uop_metadata_generator.generate_uop_metadata([], analysis, text)
        for name in ("_DROP", "_DROP_0", "_DROP_1"):
            self.assertIn(f"[{name}] = EFFECT_RELEASES,", text.getvalue())


class TableTests(unittest.TestCase):
    def test_invalid_entries_are_rejected(self):
        for text, message in {
            "helper": "helper needs its effects",
            "helper:": "helper needs its effects",
            "helper: escape": "helper has the unknown effect 'escape'",
            "helper: none\nhelper: escapes": "helper is listed twice",
            "Py*_Check: none": "is not a name",
        }.items():
            with self.subTest(text), self.assertRaisesRegex(ValueError, message):
                effects_reader.parse_section(text)


class InterpreterTests(unittest.TestCase):
    @classmethod
    def setUpClass(cls):
        cls.analysis = analyzer.analyze_files([DEFAULT_INPUT])
        cls.effects = Effects(cls.analysis)

    def test_effects_that_upstream_misses(self):
        for uop, effect in {
            "_BINARY_OP_ADD_FLOAT": CAN_RAISE,
            "_BINARY_OP_MULTIPLY_INT": ESCAPES,
            "_STORE_ATTR_SLOT": RELEASES,
            "_POP_FRAME": RELEASES,
            "CONVERT_VALUE": ESCAPES,
            "CALL_LIST_APPEND": CAN_RAISE,
        }.items():
            with self.subTest(uop):
                self.assertIn(effect, self.effects.get_uop_effects(self.analysis.uops[uop]))

    def test_generic_opcode_covers_its_specializations(self):
        for name, family in self.analysis.families.items():
            for member in family.members:
                with self.subTest(member.name):
                    self.assertIn(
                        self.effects.get_opcode_effects(member.name),
                        self.effects.get_opcode_effects(name),
                    )

    def test_every_uop_id_has_one_entry(self):
        ids, metadata = io.StringIO(), io.StringIO()
        uop_id_generator.generate_uop_ids([], self.analysis, ids, False)
        uop_metadata_generator.generate_uop_metadata([], self.analysis, metadata)
        macros = dict(re.findall(r"#define (\w+) (\w+)", ids.getvalue())) | self.analysis.opmap
        array = metadata.getvalue().partition("_PyUop_Effects[MAX_UOP_ID+1] = {")[2]
        indices = []
        for index in re.findall(r"\[(\w+)\] =", array):
            while index in macros:
                index = macros[index]
            indices.append(int(index))
        self.assertEqual(sorted(indices), list(range(int(macros["MAX_UOP_ID"]) + 1)))

    def test_can_raise_is_the_generated_flag(self):
        for name in self.analysis.opmap:
            with self.subTest(name):
                expected = CAN_RAISE in self.effects.get_opcode_effects(name)
                self.assertIs(_opcode.can_raise(dis._all_opmap[name]), expected)

    def test_can_raise(self):
        never = "NOP LOAD_FAST LOAD_CONST STORE_FAST POP_TOP IS_OP JUMP_FORWARD LOAD_CLOSURE"
        may = "LOAD_FAST_CHECK BINARY_OP BINARY_OP_ADD_FLOAT CALL CALL_PY_EXACT_ARGS RESUME JUMP"
        for name in f"{never} {may}".split():
            with self.subTest(name):
                self.assertIs(_opcode.can_raise(dis._all_opmap[name]), name in may.split())

    def test_invalid_opcode_can_raise(self):
        for number in set(range(-2, 600)) - set(dis._all_opmap.values()):
            self.assertIs(_opcode.can_raise(opcode=number), True, number)
        self.assertRaises(TypeError, _opcode.can_raise, "NOP")
