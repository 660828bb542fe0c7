"""Invoice reports written with short generator expressions that built-in functions consume."""

from __future__ import annotations

import zlib
from dataclasses import dataclass

ROUNDS = 32


@dataclass
class LineItem:
    sku: str
    quantity: int
    unit_cents: int
    taxable: bool


@dataclass
class Invoice:
    number: int
    items: list[LineItem]

    def compute_total(self) -> int:
        return sum(item.quantity * item.unit_cents for item in self.items)

    def has_bulk_item(self) -> bool:
        return any(item.quantity > 16 for item in self.items)

    def is_fully_taxable(self) -> bool:
        return all(item.taxable for item in self.items)

    def format_skus(self) -> str:
        return ",".join(item.sku.upper() for item in self.items if item.quantity > 2)


def make_invoice(number: int) -> Invoice:
    seeds = range(number * 5, number * 5 + 2 + number % 9)
    items = [
        LineItem(f"sku{seed * 17 % 211}", seed * 7 % 19, seed * 53 % 4999, seed % 8 != 0)
        for seed in seeds
    ]
    return Invoice(number, items)


INVOICES = [make_invoice(number) for number in range(1000)]


def run() -> int:
    checksum = 0
    for _ in range(ROUNDS):
        for invoice in INVOICES:
            checksum += (
                invoice.compute_total() + invoice.has_bulk_item() + 2 * invoice.is_fully_taxable()
            )
            checksum += max(item.unit_cents for item in invoice.items)
            checksum += sorted(item.quantity for item in invoice.items)[0]
            checksum += len(tuple(item.sku for item in invoice.items if not item.taxable))
            checksum += next((item.quantity for item in invoice.items if item.unit_cents < 900), -1)
            checksum = zlib.crc32(invoice.format_skus().encode(), checksum & 0xFFFFFFFF)
        checksum += sum(1 for invoice in INVOICES if invoice.compute_total() > 100_000)
    return checksum
