"""`data += chunk` on str, at a site that first joined bytes. A copy each time is quadratic."""

import io
from typing import IO, AnyStr


def read_all(stream: IO[AnyStr]) -> AnyStr:
    data = stream.read(0)
    while chunk := stream.read(10):
        data += chunk
    return data


read_all(io.BytesIO(b"0123456789" * 1000))
DOCUMENT = "0123456789" * 10_000


def run() -> int:
    return sum(len(read_all(io.StringIO(DOCUMENT))) for _ in range(100))
