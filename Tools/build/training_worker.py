"""The application-like part of the PGO training. Usage: training_worker.py SECONDS

The test suite runs most functions only a few times, so it hardly reaches compiled code or what
that calls. This repeats the large programs of CPython's own tree in one process. None is a
benchmark, and none writes a file.
"""

import argparse
import ast
import collections
import configparser
import contextlib
import dataclasses
import difflib
import enum
import functools
import importlib
import inspect
import io
import itertools
import plistlib
import pydoc
import sys
import time
import tokenize
import unittest
from collections.abc import Callable, Iterator
from pathlib import Path
from typing import Any
from unittest import mock

SOURCE_DIRECTORY = Path(__file__).resolve().parents[2]
MODULE_NAMES = ["argparse", "calendar", "ipaddress", "mailbox", "optparse", "tarfile", "zipfile"]


def import_tool(directory: Path, name: str) -> Any:
    if str(directory) not in sys.path:
        sys.path.append(str(directory))
    return importlib.import_module(name)


def read_source(path: str) -> str:
    return (SOURCE_DIRECTORY / path).read_text("utf-8")


def run_argument_clinic(module_name: str) -> None:
    libclinic = import_tool(SOURCE_DIRECTORY / "Tools/clinic", "libclinic.app")
    language = importlib.import_module("libclinic.clanguage").CLanguage
    for path in ("Modules/mathmodule.c", "Objects/bytesobject.c"):
        clinic = libclinic.Clinic(
            language(path), filename=path, limited_capi=False, writer=mock.Mock()
        )
        clinic.parse(read_source(path))


def generate_parser(module_name: str) -> None:
    pegen = import_tool(SOURCE_DIRECTORY / "Tools/peg_generator", "pegen.build")
    grammar, _, _ = pegen.build_parser(str(SOURCE_DIRECTORY / "Grammar/python.gram"))
    tokens = pegen.generate_token_definitions(io.StringIO(read_source("Grammar/Tokens")))
    pegen.CParserGenerator(grammar, *tokens, io.StringIO()).generate("python.gram")


def analyze_instructions(module_name: str) -> None:
    analyzer = import_tool(SOURCE_DIRECTORY / "Tools/cases_generator", "analyzer")
    analyzer.analyze_files([str(SOURCE_DIRECTORY / "Python/bytecodes.c")])


def resolve_requirements(module_name: str) -> None:
    (wheel,) = (SOURCE_DIRECTORY / "Lib/ensurepip/_bundled").glob("pip-*.whl")
    requirements = import_tool(wheel, "pip._vendor.packaging.requirements")
    version_class = importlib.import_module("pip._vendor.packaging.version").Version
    versions = [version_class(f"{n % 7}.{n % 11}.{n % 3}" + "rc1" * (n % 2)) for n in range(60)]
    for major in range(60):
        requirement = requirements.Requirement(
            f"{module_name}[extra]>={major % 5},!=3.*,<{major + 6}; python_version > '3.{major}'"
        )
        if requirement.marker.evaluate():
            sorted(set(requirement.specifier.filter(versions)))


def document_module(module_name: str) -> None:
    module = importlib.import_module(module_name)
    pydoc.render_doc(module)
    pydoc.HTMLDoc().document(module)


def reformat_module(module_name: str) -> None:
    source = inspect.getsource(importlib.import_module(module_name))
    tree = ast.NodeTransformer().visit(ast.parse(source))
    collections.Counter(type(node).__name__ for node in ast.walk(tree))
    formatted = ast.unparse(tree)
    tokenize.untokenize(tokenize.generate_tokens(io.StringIO(formatted).readline))
    difflib.HtmlDiff().make_table(source.splitlines()[:100], formatted.splitlines()[:50])


def convert_configuration(module_name: str) -> None:
    sections = {
        f"section {index}": {"name": f"{module_name}{index}", "path": "/srv/%(name)s"}
        for index in range(200)
    }
    parser = configparser.ConfigParser()
    parser.read_dict(plistlib.loads(plistlib.dumps(sections)))
    parser.write(text := io.StringIO())
    parser.read_string(text.getvalue())
    for section in parser.values():
        dict(section)


def run_unit_tests(module_name: str) -> None:
    class Level(enum.Enum):
        DEBUG, INFO, ERROR = range(3)

    record_class = dataclasses.make_dataclass("Record", ["name", "level"], frozen=True)

    @contextlib.contextmanager
    def open_service(**attributes: object) -> Iterator[mock.Mock]:
        yield mock.Mock(**attributes)

    def check_service(case: unittest.TestCase, index: int) -> None:
        record = record_class(module_name, Level(index % 3))
        with open_service(side_effect=[record, KeyError]) as service:
            case.assertEqual(service(index, retry=True), dataclasses.replace(record))
            case.assertRaises(KeyError, service)

    checks = (
        functools.wraps(check_service)(functools.partial(check_service, unittest.TestCase(), index))
        for index in range(200)
    )
    suite = unittest.TestSuite(map(unittest.FunctionTestCase, checks))
    if not suite.run(unittest.TestResult()).wasSuccessful():
        raise AssertionError("the unit tests of the training failed")


APPLICATIONS: list[Callable[[str], None]] = [
    run_argument_clinic,
    generate_parser,
    analyze_instructions,
    resolve_requirements,
    document_module,
    reformat_module,
    convert_configuration,
    run_unit_tests,
]


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("seconds", type=float, help="the CPU time of all applications together")
    share = parser.parse_args().seconds / len(APPLICATIONS)
    for application in APPLICATIONS:
        deadline = time.process_time() + share
        for module_name in itertools.cycle(MODULE_NAMES):
            application(module_name)
            if time.process_time() >= deadline:
                break


if __name__ == "__main__":
    main()
