"""Render a fixed-width account statement with format specifications, padding and joins."""

from __future__ import annotations

import zlib
from typing import NamedTuple

ROUNDS = 60
PAYEES = [
    "Corner grocery",
    "City transport authority",
    "Rent",
    "Electricity and water utility",
    "Bookshop",
]


class Transaction(NamedTuple):
    number: int
    day: int
    payee: str
    cents: int


TRANSACTIONS = [
    Transaction(index * 7919, index % 336, PAYEES[index * 3 % 5], index * 3571 % 250_000 - 90_000)
    for index in range(1200)
]


def format_date(day: int) -> str:
    return f"2026-{day // 28 + 1:02d}-{day % 28 + 1:02d}"


def format_amount(cents: int) -> str:
    text = f"{abs(cents) / 100:,.2f}"
    return f"({text})" if cents < 0 else text + " "


def truncate_text(text: str, width: int) -> str:
    return text if len(text) <= width else text[: width - 3] + "..."


def render_statement(transactions: list[Transaction], width: int) -> str:
    lines = ["Statement".center(width + 50, "=")]
    balance = 0
    for row_index, row in enumerate(transactions, 1):
        balance += row.cents
        payee = truncate_text(row.payee, width)
        line = f"{row_index:>5} {format_date(row.day)} {row.number:#010x} {payee:<{width}}"
        line += format_amount(row.cents).rjust(12)
        lines.append(line)
        if row_index % 10 == 0:
            lines.append("%-20s %14s" % ("Subtotal", format_amount(balance)))
            lines.append(
                "{} of {} rows ({:.1%})".format(row_index, len(transactions), row_index / 1200)
            )
    return "\n".join(lines)


def run() -> int:
    checksum = 0
    for round_index in range(ROUNDS):
        checksum = zlib.crc32(
            render_statement(TRANSACTIONS, 16 + round_index % 8).encode(), checksum
        )
    return checksum
