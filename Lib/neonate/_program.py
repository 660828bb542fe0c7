"""Runs a program in a subprocess, which does not import this package."""

import os
import resource
import signal
import subprocess
import sys
from typing import NoReturn

# A terminal sends these to the program too.
TERMINAL_SIGNALS = (signal.SIGINT, signal.SIGQUIT)
FORWARDED_SIGNALS = (signal.SIGTERM, signal.SIGHUP, signal.SIGUSR1, signal.SIGUSR2)


def get_interpreter_options() -> list[str]:
    """Return the options before -m on this process's command line."""
    *options, last = sys.orig_argv[1 : len(sys.orig_argv) - len(sys.argv) + 1]
    if not last.startswith("-"):
        last = options.pop()
    # The -m can end a group, as in -Im.
    group = last.partition("m")[0]
    return options if group == "-" else [*options, group]


def run_program(arguments: list[str], x_options: list[str]) -> int:
    """Return the program's status, as subprocess gives it."""
    command = [
        sys.executable,
        *(f"-X{option}" for option in x_options),
        *get_interpreter_options(),
        *arguments,
    ]
    with subprocess.Popen(command, close_fds=False) as program:
        old_handlers = {
            number: signal.signal(number, signal.SIG_IGN) for number in TERMINAL_SIGNALS
        }
        for number in FORWARDED_SIGNALS:
            old_handlers[number] = signal.signal(
                number, lambda caught, _: program.send_signal(caught)
            )
    for number, handler in old_handlers.items():
        signal.signal(number, handler)
    return program.returncode


def exit_with_status(status: int) -> NoReturn:
    """End this process as the program ended, which may be by a signal."""
    if status < 0:
        resource.setrlimit(resource.RLIMIT_CORE, (0, 0))
        if -status != signal.SIGKILL:
            signal.signal(-status, signal.SIG_DFL)
        os.kill(os.getpid(), -status)
    sys.exit(status)
