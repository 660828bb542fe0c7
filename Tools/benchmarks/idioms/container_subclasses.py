"""Serve HTTP-like requests with a case-insensitive dict, a multi-value dict and an LRU cache."""

from __future__ import annotations

from collections import OrderedDict
from collections.abc import Iterable

REQUEST_COUNT = 52_000


class Headers(dict):
    def __init__(self, pairs: Iterable[tuple[str, str]] = ()) -> None:
        super().__init__()
        for name, value in pairs:
            self[name] = value

    def __setitem__(self, name: str, value: str) -> None:
        super().__setitem__(name.lower(), value)

    def __getitem__(self, name: str) -> str:
        return super().__getitem__(name.lower())

    def __contains__(self, name: str) -> bool:
        return super().__contains__(name.lower())


class QueryParameters(dict):
    def add_value(self, name: str, value: int) -> None:
        self.setdefault(name, []).append(value)

    def get_last(self, name: str, default: int) -> int:
        return self[name][-1] if name in self else default


class ResponseCache(OrderedDict):
    def __init__(self, capacity: int) -> None:
        super().__init__()
        self.capacity = capacity

    def get_response(self, key: tuple[str, int]) -> Headers | None:
        if key not in self:
            return None
        self.move_to_end(key)
        return self[key]

    def __setitem__(self, key: tuple[str, int], response: Headers) -> None:
        super().__setitem__(key, response)
        if len(self) > self.capacity:
            del self[next(iter(self))]


HOSTS = [f"shard{index}.example" for index in range(5)]


def run() -> int:
    cache = ResponseCache(120)
    checksum = 0
    for index in range(REQUEST_COUNT):
        headers = Headers(
            [("Host", HOSTS[index % 5]), ("Accept", "text/html"), ("User-Agent", "client")]
        )
        if index % 7 == 0:
            headers["Cache-Control"] = "no-cache"
        query = QueryParameters()
        query.add_value("limit", 20)
        if index % 3:
            query.add_value("page", index * index % 83)
        key = headers["HOST"], query.get_last("page", 1)
        response = None if "cache-control" in headers else cache.get_response(key)
        if response is None:
            response = cache[key] = Headers([("Content-Length", str(index)), ("Vary", "Accept")])
        checksum += len(response["content-length"]) + len(headers) + len(query)
    return checksum
