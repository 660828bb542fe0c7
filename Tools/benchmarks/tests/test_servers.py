"""The server benchmark, on the real servers and on a mock HTTP server of this process."""

import http.server
import subprocess
import sys
import tempfile
import threading
import unittest
from pathlib import Path

TOOLS = Path(__file__).parent.parent
sys.path.insert(0, str(TOOLS))

import bench_servers  # noqa: E402
import wrk_load  # noqa: E402

PYTHON = f"first:{sys.executable}"


def run_tool(*arguments):
    command = [sys.executable, "-B", TOOLS / "bench_servers.py", "--requests=40", *arguments]
    return subprocess.run(command, capture_output=True, text=True, timeout=300)


class CommandTests(unittest.TestCase):
    def test_both_sites_report_every_metric(self):
        result = run_tool("--rounds=1", "--warmup=1", "--duration=1", PYTHON)
        self.assertEqual(result.returncode, 0, result.stderr)
        titles = (*bench_servers.TITLES, bench_servers.MEMORY_TITLE)
        table = " +first\n" + "".join(rf"{title} +(?!0\.0)\d+\.\d\n" for title in titles)
        self.assertRegex(result.stdout, f"^django{table}\nasgi{table}\n$")

    def test_soak_prints_each_sample_and_a_verdict(self):
        result = run_tool("--benchmarks=asgi", "--soak=3", PYTHON)
        verdict = "does not level off" if result.returncode else "levels off"
        self.assertRegex(result.stdout, rf"( +[123] +\d+ +\d+\.\d\d\n){{3}}Memory {verdict}: ")

    def test_server_that_does_not_start(self):
        with tempfile.TemporaryDirectory() as directory:
            libraries = Path(directory)
            for library in (Path(sys.prefix).parent / "libraries").iterdir():
                if library.name != "uvicorn":
                    (libraries / library.name).symlink_to(library)
            result = run_tool("--benchmarks=asgi", f"--libraries={libraries}", PYTHON)
        self.assertEqual(result.returncode, 1)
        self.assertIn("error: asgi on first: no response", result.stderr)

    def test_invalid_arguments(self):
        for argument, message in (
            ("--benchmarks=flask", "'flask' is not one of: django, asgi"),
            ("--duration=0", "must be at least 1"),
            ("--soak=2", "--soak must be at least 3"),
            ("--libraries=missing", "missing has no gunicorn"),
        ):
            result = run_tool(argument, PYTHON)
            self.assertEqual(result.returncode, 2)
            self.assertIn(message, result.stderr)


class EchoHandler(http.server.BaseHTTPRequestHandler):
    protocol_version = "HTTP/1.1"

    def do_GET(self):
        response = f"HTTP/1.1 {self.path[1:]} OK\r\nContent-Length: 4\r\n\r\n{self.path}"
        self.wfile.write(response.encode())


class QuietServer(http.server.ThreadingHTTPServer):
    def handle_error(self, request, client_address):
        """wrk resets its connections when it ends."""


class LoadTests(unittest.TestCase):
    def setUp(self):
        server = self.enterContext(QuietServer((wrk_load.HOST, 0), EchoHandler))
        threading.Thread(target=server.serve_forever).start()
        self.addCleanup(server.shutdown)
        self.port = server.server_port

    def run_wrk(self, *expected):
        path = Path(self.enterContext(tempfile.TemporaryDirectory()), "exchanges")
        exchanges = [
            wrk_load.Exchange(wrk_load.format_request("GET", target, {}, ""), status, body)
            for target, status, body in expected
        ]
        wrk_load.write_exchanges(exchanges, path)
        return wrk_load.run_wrk(self.port, path, seconds=1, connection_count=2, seed=0)

    def test_each_response_is_compared_with_that_of_its_request(self):
        load = self.run_wrk(("/200", 200, b"/200"), ("/404", 404, b"/404"))
        self.assertGreater(load.requests_per_second, 0)
        self.assertGreater(load.p99_seconds, 0)

    def test_wrong_status_or_body_is_an_error(self):
        for expected in ("/404", 200, b"/404"), ("/404", 404, b"/200"):
            with self.assertRaisesRegex(wrk_load.ServerError, r"^(\d+) of \1 responses differ"):
                self.run_wrk(expected)

    def test_internal_error_is_never_the_expected_response(self):
        with self.assertRaisesRegex(wrk_load.ServerError, "status 500 for GET /500"):
            wrk_load.send_request(self.port, wrk_load.format_request("GET", "/500", {}, ""))


class StatisticsTests(unittest.TestCase):
    def test_slow_seconds(self):
        self.assertEqual(bench_servers.count_slow_seconds([50, 89, 90, 80], 100), 2)
        self.assertEqual(bench_servers.count_slow_seconds([50, 60], 100), 2)
        self.assertEqual(bench_servers.count_slow_seconds([95], 100), 0)

    def test_growth_is_that_of_the_last_third(self):
        self.assertEqual(bench_servers.get_final_growth([1, 2, 3, 4, 5, 6]), 0.5)

    def test_table_has_medians_and_ratios_of_rounds(self):
        def create_runs(*values):
            return [bench_servers.Measurement(*[value] * 5) for value in values]

        table = bench_servers.format_table(
            "site", {"old": create_runs(10, 20, 40), "new": create_runs(20, 44, 60)}
        )
        self.assertEqual(" ".join([*table][1].split()), "Requests a second 20.0 44.0 (2.00 ±10%)")
