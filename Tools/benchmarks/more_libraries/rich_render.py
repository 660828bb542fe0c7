"""Rich: lay out build reports with tables, trees, panels and markup, and render ANSI text."""

import io
import random
import zlib
from typing import NamedTuple

from rich.console import Console
from rich.panel import Panel
from rich.pretty import Pretty
from rich.table import Table
from rich.tree import Tree

REPORT_COUNT = 9
STATUSES = ["[green]passed[/]", "[bold red]failed[/]", "[italic yellow]skipped[/]"]


class Job(NamedTuple):
    stage: str
    name: str
    status: str
    seconds: float
    message: str


def generate_job(rng: random.Random) -> Job:
    words = [f"{rng.choice(['unit', 'link', 'cache', 'ui'])}{rng.randrange(99)}" for _ in range(15)]
    return Job(
        stage=rng.choice(["build", "test", "package", "deploy"]),
        name="-".join(words[:2]),
        status=rng.choice(STATUSES),
        seconds=rng.randrange(9999) / 8,
        message=" ".join(words[rng.randint(2, 12) :]) + f" in '/srv/{words[0]}.log'",
    )


def print_report(console: Console, jobs: list[Job]) -> None:
    table = Table("Job", "Status", "Seconds", "Message", title="Jobs", row_styles=["", "dim"])
    tree = Tree("[b]pipeline")
    stages = {stage: tree.add(stage) for stage in sorted({job.stage for job in jobs})}
    for job in jobs:
        table.add_row(job.name, job.status, f"{job.seconds:.1f}", job.message)
        stages[job.stage].add(f"{job.name} {job.status}")
        console.print(job.status, job.message, job.seconds)
    console.rule("Summary")
    console.print(table)
    console.print(Panel(tree, title="Stages"))
    console.print(Pretty([job._asdict() for job in jobs[:3]]))


def generate_inputs(seed: int) -> list[list[Job]]:
    rng = random.Random(seed)
    return [[generate_job(rng) for _ in range(rng.randint(10, 24))] for _ in range(REPORT_COUNT)]


def run(reports: list[list[Job]]) -> int:
    output = io.StringIO()
    for index, jobs in enumerate(reports):
        # The empty environment keeps TERM and NO_COLOR from changing the output.
        console = Console(
            file=output, width=70 + 5 * index, force_terminal=True, color_system="256", _environ={}
        )
        print_report(console, jobs)
    return zlib.crc32(output.getvalue().encode())
