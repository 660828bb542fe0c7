"""pip, uv, pytest and coverage, as users run them."""

import importlib.metadata
import json
import subprocess
import sys

import pytest

PROGRAM = """\
import coverage

class Point:
    def __init__(self, i):
        self.x = i
        if i == 30_000:
            self.rare = True
        if i < 0:
            self.never = True

def loop(rounds):
    for i in range(rounds):
        Point(i)

loop(20_000)
measurement = coverage.Coverage(data_file=None)
measurement.start()
loop(40_000)
measurement.stop()
measurement.json_report(outfile="report.json")
"""

FAILING_TEST = """
def test_loop():
    for i in range(40_000):
        assert i != 30_000
"""


def run_module(*arguments):
    return subprocess.run([sys.executable, "-m", *arguments], stdout=subprocess.PIPE, text=True)


@pytest.fixture(autouse=True)
def use_empty_directory(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)


def test_pip_chose_a_cp313_wheel():
    assert "Tag: cp313-cp313-manylinux" in importlib.metadata.distribution("numpy").read_text(
        "WHEEL"
    )


def test_uv_makes_an_environment_and_installs_a_wheel():
    wheel = f"greenlet=={importlib.metadata.version('greenlet')}"
    run_module("uv", "venv", "--python", sys._base_executable, "env").check_returncode()
    run_module("uv", "pip", "install", "--python=env", "--no-build", wheel).check_returncode()
    program = "import greenlet, sys; print(greenlet.greenlet(lambda: sys.version).switch())"
    assert (
        subprocess.check_output(["env/bin/python", "-c", program], text=True).strip() == sys.version
    )


@pytest.mark.parametrize("core", ["ctrace", "pytrace", "sysmon"])
def test_coverage_sees_the_lines_of_code_that_is_already_hot(core, tmp_path, monkeypatch):
    monkeypatch.setenv("COVERAGE_CORE", core)
    (tmp_path / "program.py").write_text(PROGRAM)
    run_module("program").check_returncode()
    report = json.loads((tmp_path / "report.json").read_bytes())["files"]["program.py"]
    lines = {name: each["executed_lines"] for name, each in report["functions"].items() if name}
    assert lines == {"Point.__init__": [5, 6, 7, 8], "loop": [12, 13]}


def test_pytest_shows_the_values_of_a_failure_in_a_hot_loop(tmp_path):
    (tmp_path / "test_loop.py").write_text(FAILING_TEST)
    report = run_module("pytest").stdout
    assert "assert 30000 != 30000" in report
    assert "test_loop.py:4: AssertionError" in report
