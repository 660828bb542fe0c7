"""Service endpoints under stacked decorators that forward *args and **kwargs."""

from __future__ import annotations

import functools
from collections.abc import Callable
from typing import Any

CALL_COUNT = 100_000
Handler = Callable[..., Any]
CALL_COUNTS: dict[str, int] = {}


def count_calls(function: Handler) -> Handler:
    @functools.wraps(function)
    def wrapper(*args: Any, **kwargs: Any) -> Any:
        CALL_COUNTS[function.__name__] = CALL_COUNTS.get(function.__name__, 0) + 1
        return function(*args, **kwargs)

    return wrapper


def require_role(*roles: str) -> Callable[[Handler], Handler]:
    def decorate(method: Handler) -> Handler:
        @functools.wraps(method)
        def wrapper(self: Any, role: str, *args: Any, **kwargs: Any) -> Any:
            if role not in roles:
                return -1
            return method(self, *args, **kwargs)

        return wrapper

    return decorate


def apply_defaults(**defaults: Any) -> Callable[[Handler], Handler]:
    def decorate(function: Handler) -> Handler:
        @functools.wraps(function)
        def wrapper(*args: Any, **kwargs: Any) -> Any:
            return function(*args, **{**defaults, **kwargs})

        return wrapper

    return decorate


class InventoryService:
    def __init__(self) -> None:
        self.stock = [50] * 64

    @count_calls
    @require_role("clerk", "manager")
    def get_stock(self, item_id: int) -> int:
        return self.stock[item_id]

    @count_calls
    @require_role("manager")
    @apply_defaults(amount=5, limit=400)
    def add_stock(self, item_id: int, *, amount: int, limit: int) -> int:
        self.stock[item_id] = min(self.stock[item_id] + amount, limit)
        return self.stock[item_id]

    @count_calls
    def remove_stock(self, item_id: int, amount: int = 1) -> int:
        self.stock[item_id] = max(self.stock[item_id] - amount, 0)
        return self.stock[item_id]


def run() -> int:
    CALL_COUNTS.clear()
    service = InventoryService()
    roles = ("manager", "clerk", "manager", "guest", "manager")
    checksum = 0
    for index in range(CALL_COUNT):
        role, item_id = roles[index % 5], index * 13 % 64
        checksum += service.get_stock(role, item_id)
        checksum += service.add_stock(role, item_id, amount=index % 9)
        checksum += (
            service.remove_stock(item_id, amount=2) if index % 2 else service.remove_stock(item_id)
        )
    return checksum + sum(CALL_COUNTS.values())
