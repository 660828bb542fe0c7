"""Count the stores to locals that this interpreter's compiler leaves in a directory's code.

The baseline's count less Neonate's is the number of dead stores that Neonate removes.
"""

import argparse
import dis
import warnings
from pathlib import Path
from types import CodeType

# A superinstruction names each of its stores.
STORES = [name.count("STORE_FAST") for name in dis.opname]


def count_stores(code: CodeType) -> int:
    nested = (constant for constant in code.co_consts if isinstance(constant, CodeType))
    return sum(STORES[opcode] for opcode in code.co_code[::2]) + sum(map(count_stores, nested))


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("directory", type=Path)
    directory = parser.parse_args().directory
    if not directory.is_dir():
        parser.error(f"{directory} is not a directory")
    warnings.simplefilter("ignore")
    counts: dict[str, list[int]] = {"library": [], "tests": []}
    for path in directory.rglob("*.py"):
        try:
            code = compile(path.read_bytes(), path, "exec")
        except SyntaxError:
            continue  # Some test data is invalid on purpose.
        part = "tests" if path.is_relative_to(directory / "test") else "library"
        counts[part].append(count_stores(code))
    for part, stores in counts.items():
        print(f"{part}: {sum(stores)} stores in {len(stores)} files")


if __name__ == "__main__":
    main()
