"""Loads a server on the loopback interface with wrk, and checks every response."""

import http.client
import socket
import subprocess
from dataclasses import dataclass
from pathlib import Path

HOST = "127.0.0.1"
SCRIPT = Path(__file__).parent / "servers" / "load.lua"
TIMEOUT_SECONDS = 120


class ServerError(Exception):
    """A server did not respond as expected."""


@dataclass(frozen=True)
class Exchange:
    request: bytes
    status: int
    body: bytes


@dataclass(frozen=True)
class Load:
    requests_per_second: float
    p99_seconds: float


def format_request(method: str, target: str, headers: dict[str, str], body: str) -> bytes:
    content = body.encode()
    fields = {**headers, "Content-Length": len(content)}
    lines = [f"{method} {target} HTTP/1.1", *(f"{name}: {fields[name]}" for name in fields)]
    return "\r\n".join([*lines, "", ""]).encode() + content


def send_request(port: int, request: bytes) -> Exchange:
    try:
        with socket.create_connection((HOST, port), TIMEOUT_SECONDS) as connection:
            connection.sendall(request)
            with http.client.HTTPResponse(connection) as response:
                response.begin()
                exchange = Exchange(request, response.status, response.read())
    except (OSError, http.client.HTTPException) as error:
        raise ServerError(f"no response: {error}") from error
    if exchange.status >= 500:
        raise ServerError(f"status {exchange.status} for {request.splitlines()[0].decode()}")
    return exchange


def write_exchanges(exchanges: list[Exchange], path: Path) -> None:
    path.write_bytes(
        b"".join(
            b"%d %d %d\n%b%b"
            % (len(each.request), each.status, len(each.body), each.request, each.body)
            for each in exchanges
        )
    )


def run_wrk(port: int, exchange_path: Path, seconds: int, connection_count: int, seed: int) -> Load:
    """Send the requests that write_exchanges() wrote, as fast as the server responds."""
    output = subprocess.check_output(
        [
            "wrk",
            f"--threads={connection_count}",
            f"--connections={connection_count}",
            f"--duration={seconds}",
            f"--timeout={TIMEOUT_SECONDS}",
            f"--script={SCRIPT}",
            f"http://{HOST}:{port}",
            exchange_path,
            str(seed),
        ],
        timeout=seconds + TIMEOUT_SECONDS,
    )
    response_count, microseconds, p99_microseconds, wrong_count, error_count = map(
        float, output.splitlines()[-1].split()
    )
    if wrong_count or error_count:
        raise ServerError(
            f"{wrong_count:.0f} of {response_count:.0f} responses differ from the reference's,"
            f" and there were {error_count:.0f} socket errors"
        )
    return Load(1e6 * response_count / microseconds, p99_microseconds / 1e6)
