"""The benchmark runner, on mock interpreters that report fixed measurements."""

import json
import subprocess
import sys
import tempfile
import unittest
from pathlib import Path

import pyperf

TOOLS = Path(__file__).parent.parent

MOCK_INTERPRETER = """\
import json, os, pathlib, sys
factor, fault, log, *arguments = sys.argv[1:]
if arguments[0] == "-c":
    sys.exit(exec(arguments[1]))
worker, options = pathlib.Path(arguments[0]), json.loads(arguments[1])
program = pathlib.Path(options["program"])
options["cores"] = sorted(os.sched_getaffinity(0))
with open(log, "a") as file:
    print(json.dumps(options | {"call": f"{factor} {program.stem}"}), file=file)
if fault == "crash":
    sys.exit(3)
if fault == "no_django" and program.stem == "django_request":
    sys.exit(print(json.dumps({"unsupported": "SyntaxError: too new"})))
checksums = json.loads(worker.with_name("checksums.json").read_text())
checksums = [[1, checksums[f"{program.parent.name}/{program.stem}"]]]
if fault == "wrong_checksum":
    checksums.append([1, "0"])
values = [float(factor) ** (3 if program.stem == "slots" else 1)] * options["value_count"]
if options["new_inputs"]:
    checksums.append([2, "0" if fault == "wrong_new_checksum" else "7"])
    values[0] = 6.0
output = {"first_seconds": 1.0, "values": values, "checksums": checksums, "peak": int(factor) << 20}
print(json.dumps(output))
"""


class BenchTests(unittest.TestCase):
    def setUp(self):
        self.directory = Path(self.enterContext(tempfile.TemporaryDirectory()))
        (self.directory / "mock.py").write_text(MOCK_INTERPRETER)

    def get_mock_command(self, factor, fault="none"):
        return f"x{factor}:{sys.executable} mock.py {factor} {fault} log"

    def run_tool(self, script, *arguments):
        defaults = ["--libraries=."] if script == "bench.py" else []
        command = [sys.executable, "-B", TOOLS / script, *defaults, *arguments]
        return subprocess.run(command, cwd=self.directory, capture_output=True, text=True)

    def read_log(self):
        return [json.loads(line) for line in (self.directory / "log").read_text().splitlines()]

    def get_warm_tables(self, *arguments):
        """Return the output of bench.py from its first table of warm speed, with single spaces."""
        result = self.run_tool("bench.py", "--quick", "--rounds=1", "-o=out", *arguments)
        self.assertEqual(result.returncode, 0, result.stderr)
        return " ".join(result.stdout[result.stdout.index("Warm speed") :].split())

    def draw_chart(self):
        result = self.run_tool("chart.py", "out", "speed.svg")
        self.assertEqual(result.returncode, 0, result.stderr)
        return (self.directory / "speed.svg").read_text()

    def assertFailsWith(self, message, script, *arguments):
        result = self.run_tool(script, *arguments)
        self.assertNotEqual(result.returncode, 0)
        self.assertIn(message, result.stderr)
        self.assertNotIn("Traceback", result.stderr)

    def test_cpu_clock_counts_children(self):
        program = """if True:
            import pyperf, subprocess, sys, time
            child = "import time\\nwhile time.process_time() < 0.2: pass"
            start = pyperf.perf_counter()
            subprocess.run([sys.executable, "-c", child], check=True)
            print(pyperf.perf_counter() - start >= 0.19, pyperf.perf_counter.__name__)
        """
        environment = {"PYTHONPATH": str(TOOLS / "cpu_clock")}
        printed = subprocess.check_output([sys.executable, "-Bc", program], env=environment)
        self.assertEqual(printed.split(), [b"True", b"get_cpu_time"])

    def test_ratios_order_files_and_chart(self):
        pythons = [self.get_mock_command(2), self.get_mock_command(1)]
        result = self.run_tool(
            "bench.py", "--quick", "-b", "plain,construct/slots", "-o=out", *pythons
        )
        self.assertEqual(result.returncode, 0, result.stderr)
        means = [line.split()[4] for line in result.stdout.splitlines() if line.startswith("=")]
        self.assertEqual(means, ["1.00", "0.50", "4.00"])
        self.assertEqual(
            " ".join(entry["call"] for entry in self.read_log() if entry["warmup_seconds"]),
            "2 plain 1 plain 2 slots 1 slots 1 plain 2 plain 1 slots 2 slots",
        )
        suite = pyperf.BenchmarkSuite.load(str(self.directory / "out" / "00-x2.json"))
        self.assertEqual(suite.get_benchmark("construct/slots").get_values(), (8.0,) * 4)
        self.assertIn(">4.00<", self.draw_chart())

    def test_interpreters_share_one_core_in_cpu_time(self):
        pythons = [self.get_mock_command(2), self.get_mock_command(1)]
        self.assertIn("2.00", self.get_warm_tables("--share-cores", "-b", "plain", *pythons))
        first, second = (entry for entry in self.read_log() if entry["warmup_seconds"])
        self.assertEqual(len(first["cores"]), 1)
        self.assertEqual((second["cores"], second["clock"]), (first["cores"], "process_time"))

    def test_each_interpreter_caches_its_own_bytecode_first(self):
        pythons = [self.get_mock_command(2), self.get_mock_command(1)]
        self.get_warm_tables("-b=libraries_new_inputs/sympy_algebra", "--warmup=0.5", *pythons)
        log = self.read_log()
        self.assertEqual([entry["warmup_seconds"] for entry in log], [0, 0, 0.5, 0.5])
        self.assertEqual([entry["value_count"] for entry in log], [2] * 4)
        directories = [entry["bytecode_directory"] for entry in log]
        self.assertEqual(directories[:2], directories[2:])
        self.assertNotEqual(*directories[:2])

    def test_library_sets_have_their_own_reference(self):
        pythons = [self.get_mock_command(2), self.get_mock_command(1)]
        tables = self.get_warm_tables("-b=plain,sympy_algebra", "--library-reference=x1", *pythons)
        self.assertRegex(
            tables,
            "relative to x1 .* libraries/sympy_algebra 1000 ms 0.50 "
            # With new inputs, the time is the mean of the calls and not the minimum.
            ".* libraries_new_inputs/sympy_algebra 3500 ms 0.88 "
            ".* relative to x2 .* construct/plain 2000 ms 2.00 ",
        )
        chart = self.draw_chart()
        self.assertLess(chart.index(">libraries<"), chart.index(">construct<"))
        self.assertIn(">relative to x1<", chart)

    def test_unsupported_library_does_not_stop_the_run(self):
        pythons = [self.get_mock_command(2), self.get_mock_command(1, "no_django")]
        tables = self.get_warm_tables("-b=django_request,libraries/sympy_algebra", *pythons)
        self.assertIn("libraries/django_request 2000 ms cannot run", tables)
        self.assertIn("= libraries, geometric mean *2.00", tables)
        self.assertIn("x1 cannot run libraries/django_request: SyntaxError: too new", tables)
        chart = self.draw_chart()
        self.assertIn(">2.00 (1 of 2)<", chart)
        self.assertIn(">cannot run<", chart)

    def test_reference_that_cannot_run_a_library(self):
        pythons = [self.get_mock_command(2, "no_django"), self.get_mock_command(1)]
        tables = self.get_warm_tables("-b=django_request,plain", *pythons)
        self.assertIn("libraries/django_request is omitted", tables)
        self.assertFailsWith("no benchmark was measured", "bench.py", "-b=django_request", *pythons)

    def test_real_interpreter_and_a_set(self):
        result = self.run_tool(
            "bench.py", "--quick", "--rounds=1", "--warmup=0", "-b=temporaries", sys.executable
        )
        self.assertEqual(result.returncode, 0, result.stderr)
        self.assertRegex(result.stdout, r"temporaries/vector_maths +[\d.]+ MiB")
        self.assertNotIn("construct", result.stdout)

    def test_wrong_result_stops_the_run(self):
        self.assertFailsWith("gave 0 on x1", "bench.py", self.get_mock_command(1, "wrong_checksum"))
        self.assertFailsWith("status 3 on x1", "bench.py", self.get_mock_command(1, "crash"))
        pythons = [self.get_mock_command(2), self.get_mock_command(1, "wrong_new_checksum")]
        self.assertFailsWith(
            "gave 0 on x1, not 7 as on x2 with seed 2", "bench.py", "-b=sympy_algebra", *pythons
        )

    def test_bad_arguments(self):
        python = self.get_mock_command(1)
        self.assertFailsWith("'plane' is neither a set", "bench.py", "-b", "plane", python)
        self.assertFailsWith("does not start a Python", "bench.py", "./missing")
        self.assertFailsWith("does not start a Python", "bench.py", "true")
        self.assertFailsWith("two interpreters are called 'x1'", "bench.py", python, python)
        self.assertFailsWith("at least 1", "bench.py", "--rounds=0", python)
        self.assertFailsWith("at least 0", "bench.py", "--warmup=nan", python)
        self.assertFailsWith("no interpreter is 'x9'", "bench.py", "--library-reference=x9", python)
        self.assertFailsWith("install-bench-libraries", "bench.py", "--libraries=missing", python)
        self.assertFailsWith("contains no results", "chart.py", "out", "speed.svg")
        self.assertFailsWith("'plane'", "run_pyperformance.py", "-o=out", "-b", "go,plane", python)
        self.assertFailsWith("needs two", "run_pyperformance.py", "-o=out", python)
        self.assertFalse((self.directory / "log").exists())
