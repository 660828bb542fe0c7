"""Starts a server on a free port of the loopback interface, and reads its workers' memory."""

import contextlib
import json
import os
import signal
import socket
import subprocess
from collections.abc import Iterator
from dataclasses import dataclass
from pathlib import Path

import interpreters
import wrk_load
from interpreters import Interpreter

DIRECTORY = Path(__file__).parent


@dataclass(frozen=True)
class Site:
    script: str
    # The interpreter's arguments, with fields for the socket's descriptor and the worker count.
    arguments: str
    forks_workers: bool


SITES = {
    "django": Site(
        "django_site.py",
        "-m gunicorn --bind=fd://{descriptor} --workers={worker_count} --preload"
        " --no-control-socket --log-level=warning django_site:create_application()",
        forks_workers=True,
    ),
    "asgi": Site(
        "asgi_site.py",
        "-m uvicorn --fd={descriptor} --loop=asyncio --http=h11 --log-level=warning"
        " asgi_site:application",
        forks_workers=False,
    ),
}


@dataclass(frozen=True)
class Server:
    site: Site
    pid: int
    port: int

    def list_workers(self) -> list[int]:
        if not self.site.forks_workers:
            return [self.pid]
        children = Path(f"/proc/{self.pid}/task/{self.pid}/children")
        return sorted(map(int, children.read_text().split()))


def get_private_bytes(pid: int) -> int:
    """Return the size of the pages that the process has written to and shares with no other."""
    with open(f"/proc/{pid}/smaps_rollup") as rollup:
        return next(1024 * int(row.split()[1]) for row in rollup if "Private_Dirty:" in row)


@dataclass(frozen=True)
class Launcher:
    library_directory: Path
    # It has a subdirectory for each interpreter, because forks of one version share a cache tag.
    bytecode_directory: Path
    worker_count: int
    precompile_seconds: float

    def get_environment(self, python: Interpreter) -> dict[str, str]:
        paths = [DIRECTORY / "servers", DIRECTORY / "libraries", self.library_directory]
        return interpreters.ENVIRONMENT | {
            "PYTHONPATH": os.pathsep.join(map(str, paths)),
            "PYTHONPYCACHEPREFIX": str(self.bytecode_directory / python.label),
            "PRECOMPILE_SECONDS": str(self.precompile_seconds),
        }

    def generate_requests(self, python: Interpreter, site: Site, count: int) -> list[bytes]:
        process = subprocess.run(
            [*python.command, DIRECTORY / "servers" / site.script, str(count)],
            env=self.get_environment(python),
            stdout=subprocess.PIPE,
        )
        if process.returncode:
            raise wrk_load.ServerError(f"{site.script} exited with status {process.returncode}")
        return [wrk_load.format_request(*json.loads(row)) for row in process.stdout.splitlines()]

    @contextlib.contextmanager
    def run_server(self, python: Interpreter, site: Site) -> Iterator[Server]:
        """The server inherits a listening socket, so a request waits until it has started."""
        with socket.create_server((wrk_load.HOST, 0)) as listener:
            # uvicorn does not set this on the connections of a socket that it inherits.
            listener.setsockopt(socket.IPPROTO_TCP, socket.TCP_NODELAY, True)
            arguments = site.arguments.format(
                descriptor=listener.fileno(), worker_count=self.worker_count
            )
            process = subprocess.Popen(
                [*python.command, *arguments.split()],
                env=self.get_environment(python),
                pass_fds=[listener.fileno()],
                process_group=0,
            )
            server = Server(site, process.pid, listener.getsockname()[1])
        try:
            yield server
        finally:
            os.killpg(process.pid, signal.SIGKILL)
            process.wait()
