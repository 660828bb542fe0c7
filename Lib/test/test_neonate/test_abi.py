"""Extensions and .pyc files made for stock 3.13 see what they expect."""

import ast
import os
import re
import shlex
import shutil
import subprocess
import sys
import sysconfig
import tempfile
import unittest

from test.test_neonate import baseline

PUBLIC_HEADERS = ["Python.h", "datetime.h", "frameobject.h", "marshal.h", "structmember.h"]
INTERNAL_HEADERS = ["pycore_frame.h", "pycore_interp.h", "pycore_code.h", "pycore_dict.h"]
INTERNAL_STRUCTS = ["_PyInterpreterFrame", "_frame", "_dictkeysobject", "_dictvalues"]
DWARF_ENTRY = re.compile(
    r"^ <(\d+)><(\w+)>: Abbrev Number: \d+ \(DW_TAG_(\w+)\)\n((?:    .*\n)*)", re.M
)
DWARF_ATTRIBUTE = re.compile(r"DW_AT_(\w+) *: (?:.*: )?(.*)")
# The attributes that give a member's offset or an enumerator's value.
LAYOUT_ATTRIBUTES = ("data_member_location", "data_bit_offset", "bit_size", "const_value")


def get_output(*command):
    if not shutil.which(command[0]):
        raise unittest.SkipTest(f"needs {command[0]}")
    return subprocess.check_output(command, encoding="utf-8", env=os.environ | {"LC_ALL": "C"})


def evaluate_in_baseline(modules, expression):
    return ast.literal_eval(baseline.run("-c", f"import {modules}; print(ascii({expression}))"))


def get_stock_config(name):
    return evaluate_in_baseline("sysconfig", f"[sysconfig.get_config_var({name!r})]")[0]


def parse_layouts(dwarf):
    """Map each struct, union and enum to its size and the offsets of its members."""
    layouts, by_offset, parents, typedefs = {}, {}, {}, {}
    for depth, offset, tag, text in DWARF_ENTRY.findall(dwarf):
        attributes = dict(DWARF_ATTRIBUTE.findall(text))
        name = attributes.get("name")
        if tag in ("structure_type", "union_type", "enumeration_type"):
            layout = {"sizeof": attributes.get("byte_size")}
            parents[int(depth)] = by_offset[f"<0x{offset}>"] = layout
            if name and layout["sizeof"]:
                layouts[name] = layout
        elif tag in ("member", "enumerator"):
            layout = parents[int(depth) - 1]
            layout[name or len(layout)] = [attributes.get(key) for key in LAYOUT_ATTRIBUTES]
        elif tag == "typedef":
            typedefs[name] = attributes.get("type")
    for name, target in typedefs.items():
        if target in by_offset and by_offset[target]["sizeof"]:
            layouts[name] = by_offset[target]
    return layouts


def compile_layouts(source_directory, headers, defines):
    """Ask the compiler for the layouts, with this build's pyconfig.h for either set of headers."""
    include = os.path.join(source_directory, "Include")
    directories = [sysconfig.get_config_var("abs_builddir"), include, f"{include}/internal"]
    with tempfile.TemporaryDirectory() as output_directory:
        probe = os.path.join(output_directory, "probe.o")
        get_output(
            *shlex.split(sysconfig.get_config_var("CC")),
            *("-g", "-fno-eliminate-unused-debug-types", "-c", "-o", probe, *defines),
            *(f"-I{directory}" for directory in [*directories, f"{include}/internal/mimalloc"]),
            *(f"-include{header}" for header in headers),
            *("-xc", os.devnull),
        )
        return parse_layouts(get_output("readelf", "--debug-dump=info", probe))


@unittest.skipUnless(sysconfig.is_python_build(), "needs the headers in the build directory")
class LayoutTests(unittest.TestCase):
    def get_layouts(self, headers, *defines):
        stock = compile_layouts(get_stock_config("srcdir"), headers, defines)
        flags = sysconfig.get_config_var("PY_CORE_CFLAGS").split()
        jit = [flag for flag in flags if flag.startswith(("-D_Py_JIT", "-D_Py_TIER2"))]
        return stock, compile_layouts(sysconfig.get_config_var("srcdir"), headers, [*defines, *jit])

    def test_public_structs(self):
        stock, ours = self.get_layouts(PUBLIC_HEADERS)
        # Python's own sizes show that the debug information was read correctly.
        self.assertEqual(int(ours["PyHeapTypeObject"]["sizeof"]), type.__basicsize__)
        self.assertEqual(int(ours["PyTypeObject"]["tp_dict"][0]), type.__dictoffset__)
        self.assertIn("current_frame", stock["PyThreadState"])
        for name, layout in stock.items():
            with self.subTest(name):
                self.assertEqual(ours.get(name), layout)

    def test_internal_structs_that_extensions_read(self):
        stock, ours = self.get_layouts(["Python.h", *INTERNAL_HEADERS], "-DPy_BUILD_CORE")
        for name in INTERNAL_STRUCTS:
            with self.subTest(name):
                self.assertEqual(ours[name], stock[name])
        # No extension allocates an interpreter, so it may grow at its end.
        del stock["PyInterpreterState"]["sizeof"]
        for member, offset in stock["PyInterpreterState"].items():
            with self.subTest(f"PyInterpreterState.{member}"):
                self.assertEqual(ours["PyInterpreterState"].get(member), offset)


class BytecodeTests(unittest.TestCase):
    def assertAsInStock(self, module, expression):
        ours = eval(expression, {module.partition(".")[0]: __import__(module)})
        self.assertTrue(ours)
        self.assertEqual(ours, evaluate_in_baseline(module, expression))

    def test_numbers_of_unspecialized_opcodes(self):
        self.assertAsInStock("opcode", "opcode.opmap")

    def test_which_opcodes_take_an_argument(self):
        self.assertAsInStock("opcode", "(opcode.HAVE_ARGUMENT, opcode.hasarg)")

    def test_cache_sizes(self):
        # The compiler lays out the caches, whatever the opcode module says of them.
        self.assertAsInStock("opcode", "opcode._inline_cache_entries")
        self.assertAsInStock(
            "inspect",
            "[function.__code__.co_code for function in vars(inspect).values()"
            " if inspect.isfunction(function)]",
        )

    def test_magic_number_and_cache_tag(self):
        self.assertAsInStock("importlib.util", "importlib.util.MAGIC_NUMBER")
        self.assertAsInStock("sys", "sys.implementation.cache_tag")


def get_exported_symbols(executable, config):
    if config("Py_ENABLE_SHARED"):
        executable = os.path.join(config("abs_builddir"), config("INSTSONAME"))
    rows = map(str.split, get_output("readelf", "--dyn-syms", "--wide", executable).splitlines())
    # Names without "Py" belong to the C library and the linker.
    return {row[-1] for row in rows if row and "Py" in row[-1] and row[-2] != "UND"}


class SymbolTests(unittest.TestCase):
    def test_every_stock_symbol_is_exported(self):
        for option in ("Py_DEBUG", "Py_STATS", "Py_TRACE_REFS"):
            if get_stock_config(option) and not sysconfig.get_config_var(option):
                self.skipTest(f"the baseline has {option} and this build does not")
        stock = get_exported_symbols(baseline.get_executable(), get_stock_config)
        self.assertIn("PyObject_Call", stock)
        if not sysconfig.get_config_var("WITH_PYMALLOC"):
            # Upstream defines it only with pymalloc, which a sanitized build disables.
            stock.discard("_PyObject_DebugMallocStats")
        self.assertEqual(
            stock - get_exported_symbols(sys.executable, sysconfig.get_config_var), set()
        )
