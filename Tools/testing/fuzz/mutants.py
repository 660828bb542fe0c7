"""Applies each mutant of mutants.toml to a build's JIT, and expects a check to fail."""

import argparse
import contextlib
import os
import re
import subprocess
import sys
import tomllib
from collections.abc import Iterator
from pathlib import Path

MUTANTS = tomllib.loads(Path(__file__).with_suffix(".toml").read_text())


def mutate_source(source: str, original: str, replacement: str) -> str:
    pattern = r"\s*".join(map(re.escape, re.findall(r"\w+|\S", original)))
    mutated, count = re.subn(pattern, lambda _: replacement, source)
    if count != 1:
        raise SystemExit(f"error: `{original}` occurs {count} times. Update mutants.toml.")
    return mutated


def link_python(build: Path) -> None:
    # CPython's own Makefile, since ours would undo the edit or refuse it.
    subprocess.run(["make", "--silent", "-C", build / "obj", "python"], check=True)


@contextlib.contextmanager
def apply_mutant(build: Path, file: str, original: str, replacement: str) -> Iterator[None]:
    path = build / "tree" / file
    source = path.read_text()
    mutated = mutate_source(source, original, replacement)
    # The file may be a link into the checkout, so it is renamed and never written to.
    saved = path.rename(path.with_suffix(".original"))
    try:
        path.write_text(mutated)
        link_python(build)
        yield
    finally:
        saved.replace(path)
        (build / "obj" / file).with_suffix(".o").unlink(missing_ok=True)


def find_failing_check(build: Path, program_count: int) -> str | None:
    python = str(build / "obj" / "python")
    fuzzer = subprocess.run(
        [sys.executable, "-B", "-m", "fuzz", python, "--no-shrink", "--seed=1"]
        + ["--jobs=1", f"--programs={program_count}", f"--output={build / 'scratch' / 'finds'}"],
        stdout=subprocess.PIPE,
        text=True,
    )
    if match := re.search(r"(\d+) programs, \d+ skipped, 1 failures", fuzzer.stdout):
        return f"the fuzzer, at program {match[1]}"
    fuzzer.check_returncode()
    cases = subprocess.run(
        [python, "-m", "unittest", "--failfast", "-k", "JitOn", "-k", "JitStressed"]
        + ["test.test_neonate.test_cases"],
        env=os.environ | {"PYTHON_JIT": "0"},
        capture_output=True,
        text=True,
    )
    if match := re.search(r"(?m)^(?:FAIL|ERROR): test_(\w+)", cases.stderr):
        return f"the case {match[1]}"
    cases.check_returncode()
    return None


def main() -> int:
    parser = argparse.ArgumentParser(prog="fuzz.mutants", description=__doc__)
    parser.add_argument("build", type=Path, help="a finished debug build that may be changed")
    parser.add_argument("names", nargs="*", help="the mutants to try (default: all)")
    parser.add_argument("--programs", type=int, default=1000, help="the fuzzer's limit for each")
    options = parser.parse_args()
    build, names = options.build.resolve(), options.names or list(MUTANTS)
    if unknown := set(names) - set(MUTANTS):
        parser.error(f"no such mutant: {', '.join(sorted(unknown))}")
    link_python(build)
    if check := find_failing_check(build, options.programs):
        raise SystemExit(f"error: the build fails {check}, with no mutant applied")
    survivor_count = 0
    for name in names:
        with apply_mutant(build, **MUTANTS[name]):
            check = find_failing_check(build, options.programs)
        print(f"{name:40}{f'detected by {check}' if check else 'SURVIVED'}", flush=True)
        survivor_count += check is None
    link_python(build)
    return 1 if survivor_count else 0


if __name__ == "__main__":
    sys.exit(main())
