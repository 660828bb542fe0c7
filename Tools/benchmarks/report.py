"""Formats results as tables of ratios."""

import statistics
from collections.abc import Iterator

import results
from results import Metric, Results

MEAN_LABEL = "= {}, geometric mean"


def format_table(measured: Results, title: str, metric: Metric, is_time: bool) -> Iterator[str]:
    """The reference's column holds its own value, and the others hold ratios to it."""
    reference, *others = measured
    width = max(14, *(len(label) + 2 for label in measured))
    sets = results.group_by_set(measured)
    name_width = max(map(len, [*measured[reference], *map(MEAN_LABEL.format, sets)]))
    scale, unit = (1e3, "ms") if is_time else (1 / 2**20, "MiB")

    def format_row(row_label: str, cells: list[str]) -> str:
        return f"{row_label:{name_width}}" + "".join(cell.rjust(width) for cell in cells)

    def format_ratios(names: list[str]) -> Iterator[str]:
        for label in others:
            supported = [name for name in names if name in measured[label]]
            if not supported:
                yield "cannot run"
                continue
            pair = (reference, label) if is_time else (label, reference)
            ratio = results.compute_ratio(measured, metric, supported, *pair)
            prefix = "" if supported == names else "*"
            yield f"{prefix}{ratio.median:.2f} ±{ratio.deviation / ratio.median:3.0%}"

    yield f"{title} relative to {reference} ({'higher' if is_time else 'lower'} is better)"
    yield format_row("", list(measured))
    for set_name, names in sets.items():
        for name in names:
            value = statistics.median(map(metric, measured[reference][name]))
            yield format_row(name, [f"{value * scale:.4g} {unit}", *format_ratios([name])])
        yield format_row(MEAN_LABEL.format(set_name), ["", *format_ratios(names)])
    if any(len(measured[label]) < len(measured[reference]) for label in others):
        yield "* The mean omits the benchmarks that the interpreter cannot run."
    yield ""


def format_tables(measured: Results) -> Iterator[str]:
    for title, metric, is_time in (
        ("First-run speed", results.get_first_time, True),
        ("Peak memory", results.get_peak_memory, False),
        ("Warm speed", results.get_warm_time, True),
    ):
        for part in results.split_by_reference(measured):
            yield from format_table(part, title, metric, is_time)
