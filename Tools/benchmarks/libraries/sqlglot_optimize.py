"""SQLGlot: parse generated queries, optimize them against a schema, and generate three dialects."""

import random
import zlib

import sqlglot
from sqlglot.optimizer import optimize
from sqlglot.schema import MappingSchema

QUERY_COUNT = 10
TABLES = ["orders", "customers", "shipments", "returns"]
NUMERIC_COLUMNS = ["id", "parent_id", "amount", "quantity"]
COLUMN_TYPES = dict.fromkeys(NUMERIC_COLUMNS, "INT") | {"label": "VARCHAR", "created": "DATE"}
SCHEMA = MappingSchema({table: dict(COLUMN_TYPES) for table in TABLES})


def generate_value(rng: random.Random, aliases: list[str], depth: int) -> str:
    column = f"{rng.choice(aliases)}.{rng.choice(NUMERIC_COLUMNS)}"
    match rng.randrange(5) if depth else 0:
        case 1:
            return f"({column} {rng.choice('+-*')} {generate_value(rng, aliases, depth - 1)})"
        case 2:
            return f"COALESCE({column}, {rng.randrange(9)} + 1)"
        case 3:
            return f"CASE WHEN {generate_predicate(rng, aliases, 0)} THEN {column} ELSE 0 END"
    return column


def generate_predicate(rng: random.Random, aliases: list[str], depth: int) -> str:
    if depth:
        left, right = (generate_predicate(rng, aliases, rng.randrange(depth)) for _ in range(2))
        return f"({left} {rng.choice(['AND', 'AND', 'OR'])} {right})"
    alias = rng.choice(aliases)
    return rng.choice(
        [
            f"{alias}.amount {rng.choice(['<', '>=', '<>'])} {rng.randrange(500)}",
            f"{alias}.label LIKE 'x{rng.randrange(99)}%'",
            f"{alias}.quantity BETWEEN {rng.randrange(5)} AND {rng.randint(5, 50)}",
            f"{alias}.id IN ({rng.randrange(9)}, {rng.randint(10, 99)})",
            f"{alias}.created > CAST('2024-0{rng.randint(1, 9)}-01' AS DATE)",
            f"NOT {alias}.parent_id IS NULL",
        ]
    )


def generate_query(rng: random.Random) -> str:
    aliases = [f"t{index}" for index in range(rng.randint(1, 3))]
    prefix = f"WITH recent AS (SELECT * FROM {rng.choice(TABLES)} s WHERE {generate_predicate(rng, ['s'], 1)}) "
    use_cte = rng.random() < 0.4
    source = f"{'recent' if use_cte else rng.choice(TABLES)} t0" + "".join(
        f" {rng.choice(['JOIN', 'LEFT JOIN'])} {rng.choice(TABLES)} {alias} ON {alias}.parent_id = t0.id"
        for alias in aliases[1:]
    )
    predicate = generate_predicate(rng, aliases, 2)
    if rng.random() < 0.3:
        predicate += (
            f" AND t0.id IN (SELECT u.parent_id FROM {rng.choice(TABLES)} u WHERE u.amount > 5)"
        )
    values = [generate_value(rng, aliases, 2) for _ in range(rng.randint(1, 4))]
    suffix = f"ORDER BY 1 LIMIT {rng.randint(5, 99)}"
    if rng.random() < 0.5:
        values = [f"{rng.choice(['SUM', 'MAX', 'AVG'])}({value})" for value in values]
        suffix = "GROUP BY t0.label HAVING COUNT(*) > 1 " + suffix
    columns = ", ".join(f"{value} AS c{index}" for index, value in enumerate(values))
    return f"{prefix if use_cte else ''}SELECT t0.label, {columns} FROM {source} WHERE {predicate} {suffix}"


def generate_inputs(seed: int) -> list[str]:
    rng = random.Random(seed)
    return [generate_query(rng) for _ in range(QUERY_COUNT)]


def run(queries: list[str]) -> int:
    checksum = 0
    for query in queries:
        optimized = optimize(sqlglot.parse_one(query), schema=SCHEMA)
        for dialect in ("postgres", "duckdb", "bigquery"):
            checksum = zlib.crc32(optimized.sql(dialect=dialect, pretty=True).encode(), checksum)
    return checksum
