"""One call site runs 2,000 functions, each with its own code object."""

RULES = [
    eval(f"lambda row: row[{index % 4}] % {index + 2} == {index % 3}") for index in range(2000)
]


def run() -> int:
    match_count = 0
    for index in range(1000):
        row = (index, index * 3, index + 7, index // 2)
        for rule in RULES:
            if rule(row):
                match_count += 1
    return match_count
