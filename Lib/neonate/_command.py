"""The command line."""

import argparse
import contextlib
import json
import os
import shutil
import sys
from typing import NoReturn, TextIO

from . import _explain, _jit, _listing, _profile, _program, _require_jit, _require_jit_build
from ._costs import compute_costs
from ._event_log import Json
from ._report import Report, create_event_log
from ._samples import Samples, create_table, read_table
from ._text import Printer, escape_text
from ._weights import select_top, weigh_report

COMMANDS = {
    "profile": "Run a program, and report where its CPU time goes.",
    "explain": "Run a program, and report its hot constructors and what was not compiled.",
    "trace": "Run a program, and list its traces before and after optimization.",
}
DEFAULT_LIMITS = {"profile": 8, "explain": 5, "trace": 2}


def parse_limit(text: str) -> int:
    if not text.isdecimal() or int(text) == 0:
        raise argparse.ArgumentTypeError(f"{text!r} is not a positive integer")
    return int(text)


def create_parser() -> argparse.ArgumentParser:
    parser = argparse.ArgumentParser("python -m neonate", description="See what the JIT did.")
    commands = parser.add_subparsers(dest="command", required=True)
    for name, summary in COMMANDS.items():
        usage = "%(prog)s [options] (script | -m module) [argument ...]"
        command = commands.add_parser(
            name, help=summary, description=summary, usage=usage, allow_abbrev=False
        )
        command.set_defaults(parser=command, machine_code=False, flame_graph=None)
        command.add_argument("--json", action="store_true", help="print JSON instead of text")
        command.add_argument("-o", "--output", metavar="FILE", help="write the report to FILE")
        add_limit_options(command, DEFAULT_LIMITS[name])
        if name == "trace":
            add_trace_options(command)
        elif name == "profile":
            command.add_argument(
                "--flame-graph", metavar="FILE", help="also write collapsed stacks to FILE"
            )
        command.add_argument(
            "-m", dest="module", nargs=argparse.REMAINDER, help="run a module, as python -m does"
        )
        command.add_argument("script", nargs=argparse.REMAINDER, help="and its arguments")
    return parser


def add_limit_options(command: argparse.ArgumentParser, default: int) -> None:
    command.add_argument(
        "--top",
        dest="limit",
        type=parse_limit,
        default=default,
        metavar="N",
        help="list the N entries that take most time (default: %(default)s)",
    )
    command.add_argument(
        "--all", dest="limit", action="store_const", const=None, help="list every entry"
    )


def add_trace_options(command: argparse.ArgumentParser) -> None:
    command.add_argument(
        "-f", "--function", metavar="NAME", help="only traces that run NAME, such as Point.__init__"
    )
    command.add_argument("--machine-code", action="store_true", help="disassemble each trace")


def get_program_arguments(options: argparse.Namespace) -> list[str]:
    # argparse ends the arguments of -m at a "--", and gives the rest to the script.
    if options.module:
        return ["-m", *options.module, *options.script]
    script = options.script[1:] if options.script[:1] == ["--"] else options.script
    if options.module is not None or not script:
        options.parser.error("name a script, or a module after -m")
    if script[0] != "-":
        script_status = os.stat(script[0])
        for path in options.output, options.flame_graph:
            if os.path.exists(path or "") and os.path.samestat(script_status, os.stat(path)):
                options.parser.error("the report would overwrite the script")
    return ["--", *script]


def open_output(options: argparse.Namespace) -> TextIO:
    if options.output:
        return open(options.output, "w", encoding="utf-8")
    return open(1, "w", encoding=sys.stdout.encoding, errors="backslashreplace", closefd=False)


def open_flame_graph(options: argparse.Namespace) -> TextIO:
    path = options.flame_graph
    if options.output and os.path.realpath(path) == os.path.realpath(options.output):
        options.parser.error("--output and --flame-graph name the same file")
    return open(path, "w", encoding="utf-8")


def write_json(value: Json, file: TextIO) -> None:
    print(json.dumps(value, indent=2), file=file)


def write_profile(options: argparse.Namespace, samples: Samples, file: TextIO) -> None:
    costs = compute_costs(samples, with_reasons=_jit.is_enabled())
    if options.json:
        write_json(_profile.convert_to_json(samples, costs), file)
    else:
        _profile.print_profile(Printer(file), samples, costs, options.limit)


def write_traces(
    options: argparse.Namespace, report: Report, total_seconds: float, file: TextIO
) -> None:
    name = options.function
    traces = [each for each in report.traces if not name or _listing.runs_function(each, name)]
    if options.json:
        write_json(_listing.convert_to_json(traces, options.machine_code), file)
        return
    out = Printer(file)
    listed = select_top(traces, options.limit)
    for trace in listed:
        _listing.print_trace(out, trace, total_seconds, options.machine_code)
    out.print_omissions(len(traces) - len(listed))
    if not traces:
        compiled = sorted(
            {each.place.function for trace in report.traces for each in trace.instructions}
        )
        out.print_line(
            f"No trace runs {name}. " if name else "",
            "The JIT compiled ",
            ", ".join(compiled) or "nothing",
            ".",
        )


def write_report(
    options: argparse.Namespace, report: Report, samples: Samples, file: TextIO
) -> None:
    if options.command == "profile":
        write_profile(options, samples, file)
        return
    coverage = weigh_report(report, samples)
    if options.command == "trace":
        write_traces(options, report, coverage.seconds, file)
    elif options.json:
        write_json(_explain.convert_to_json(report, coverage), file)
    else:
        _explain.print_report(Printer(file), report, coverage, options.limit)


def observe_program(arguments: list[str], with_event_log: bool) -> tuple[int, Report, Samples]:
    """Run the program. Return its status, and what the JIT and the sampler recorded."""
    report = Report()
    with create_table() as table_path:
        x_options = [f"jit_profile={table_path}"]
        if with_event_log:
            with create_event_log() as log_path:
                status = _program.run_program(arguments, [*x_options, f"jit_journal={log_path}"])
                report.read(log_path)
        else:
            status = _program.run_program(arguments, x_options)
        return status, report, read_table(table_path)


def run_command(options: argparse.Namespace) -> int:
    arguments = get_program_arguments(options)
    needs_jit = options.command != "profile"
    (_require_jit if needs_jit else _require_jit_build)()
    if options.machine_code and not options.json and not shutil.which(_listing.DISASSEMBLER):
        raise RuntimeError(f"--machine-code needs {_listing.DISASSEMBLER}, from binutils")
    flame_graph = None if options.flame_graph is None else open_flame_graph(options)
    file = open_output(options)
    status, report, samples = observe_program(arguments, with_event_log=needs_jit)
    # A reader such as head may close the pipe early.
    with contextlib.suppress(BrokenPipeError), file:
        write_report(options, report, samples, file)
    if flame_graph:
        with contextlib.suppress(BrokenPipeError), flame_graph:
            _profile.write_flame_graph(flame_graph, samples)
    return status


def main() -> NoReturn:
    options = create_parser().parse_args()
    try:
        status = run_command(options)
    except (OSError, RuntimeError) as error:
        options.parser.exit(2, f"{options.parser.prog}: error: {escape_text(str(error))}\n")
    _program.exit_with_status(status)
