"""The interpreters to compare, as the command line names them."""

import argparse
import os
import re
import shlex
import subprocess
from dataclasses import dataclass
from pathlib import Path

HELP = (
    "[LABEL:]COMMAND, such as ./python or 'off:PYTHON_JIT=0 ./python'."
    " The first is the reference, to which the others are compared"
)

PROBE = """\
import os, sys
print(sys.executable, " ".join(sys.version.split()), sep="\\n")
print(*(f"{k}={v}" for k, v in os.environ.items() if k.startswith("PYTHON")), sep="\\n")
"""

# Only its own command configures an interpreter.
ENVIRONMENT = {name: value for name, value in os.environ.items() if not name.startswith("PYTHON")}


@dataclass(frozen=True)
class Interpreter:
    label: str
    command: list[str]
    executable: str
    version: str
    variables: dict[str, str]


def parse_interpreter(text: str) -> Interpreter:
    """Start the interpreter once, so that a wrong command fails before any measuring."""
    labelled = re.fullmatch(r"([\w.+-]+):(.*)", text, re.DOTALL)
    words = shlex.split(labelled[2] if labelled else text)
    if not words:
        raise argparse.ArgumentTypeError(f"{text!r} has no command")
    command = ["env", *words]
    probe = subprocess.run(
        [*command, "-c", PROBE],
        env=ENVIRONMENT,
        stdin=subprocess.DEVNULL,
        capture_output=True,
        text=True,
    )
    lines = probe.stdout.splitlines()
    if probe.returncode or len(lines) < 3:
        raise argparse.ArgumentTypeError(f"{text!r} does not start a Python. {probe.stderr}")
    variables = dict(line.split("=", 1) for line in lines[2:] if line)
    label = labelled[1] if labelled else Path(words[-1]).name
    return Interpreter(label, command, lines[0], lines[1], variables)


def parse_arguments(parser: argparse.ArgumentParser) -> argparse.Namespace:
    """Parse a command line that also holds the list of interpreters."""
    parser.add_argument("pythons", nargs="+", type=parse_interpreter, metavar="PYTHON", help=HELP)
    arguments = parser.parse_intermixed_args()
    labels = [python.label for python in arguments.pythons]
    for label in labels:
        if labels.count(label) > 1:
            parser.error(f"two interpreters are called {label!r}; write them as LABEL:COMMAND")
    return arguments
