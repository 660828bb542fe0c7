"""Compares the Base16, Base32, Base64 and Base85 codecs with the baseline's, on random inputs."""

import argparse
import itertools
import random
import subprocess
import sys
from pathlib import Path

WORKER = Path(__file__).with_name("codec_worker.py")


def compare_codecs(python: str, baseline: str, seed: int, input_count: int) -> str | None:
    """Return a description of the first call whose results differ."""
    arguments = ["-I", str(WORKER), str(seed), str(input_count)]
    with (
        subprocess.Popen([baseline, *arguments], stdout=subprocess.PIPE, text=True) as expected,
        subprocess.Popen([python, *arguments], stdout=subprocess.PIPE, text=True) as actual,
    ):
        assert expected.stdout and actual.stdout
        for lines in itertools.zip_longest(expected.stdout, actual.stdout, fillvalue="no output"):
            if lines[0] != lines[1]:
                expected.kill()
                actual.kill()
                return f"expected {lines[0].strip()}\n but got {lines[1].strip()}"
    if expected.returncode or actual.returncode:
        return f"{baseline} exited with {expected.returncode}, {python} with {actual.returncode}"
    return None


def main() -> int:
    parser = argparse.ArgumentParser(prog="fuzz.codec", description=__doc__)
    add = parser.add_argument
    add("python", help="the build to test")
    add("baseline", help="stock CPython of the same version")
    add("--inputs", type=int, default=20_000, help="each is encoded once and decoded four times")
    add("--seed", type=int, default=random.randrange(10**9), help="determines the inputs")
    options = parser.parse_args()
    print(f"seed {options.seed}", flush=True)
    difference = compare_codecs(options.python, options.baseline, options.seed, options.inputs)
    print(difference or f"{options.inputs} inputs, no difference")
    return 1 if difference else 0


if __name__ == "__main__":
    sys.exit(main())
