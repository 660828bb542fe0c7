"""Draws each set's warm speed from a directory of results."""

import argparse
import math
from pathlib import Path
from typing import Any

import results
lazy import matplotlib  # type: ignore[import-not-found]
lazy from matplotlib.figure import Figure  # type: ignore[import-not-found]

COLUMN_COUNT = 4


def draw_panel(panel: Any, measured: results.Results, labels: list[str], names: list[str]) -> None:
    """Draw a bar for each of `labels`, with its mean over the benchmarks in `names`."""
    reference = results.get_reference_label(measured)
    ratios, captions = [], []
    for label in labels:
        if supported := [name for name in names if name in measured[label]]:
            ratio = results.compute_ratio(
                measured, results.get_warm_time, supported, reference, label
            )
            suffix = "" if supported == names else f" ({len(supported)} of {len(names)})"
            ratios.append(ratio)
            captions.append(f"{ratio.median:.2f}{suffix}")
        else:
            ratios.append(results.Ratio(0, 0))
            captions.append("cannot run")
    bars = panel.barh(
        labels,
        [ratio.median for ratio in ratios],
        xerr=[ratio.deviation for ratio in ratios],
        color=["#1f77b4" if label.startswith("neonate") else "#b0b7bf" for label in labels],
    )
    panel.bar_label(bars, captions, padding=3, fontsize="small")
    panel.set_xlabel(f"relative to {reference}", fontsize="small", loc="left")
    panel.set_xticks([])
    panel.set_xlim(0, 1.8 * max(ratio.median + ratio.deviation for ratio in ratios))
    panel.spines[["top", "right", "bottom"]].set_visible(False)


def draw_chart(measured: results.Results, path: Path) -> None:
    sets = [
        (set_name, names, part)
        for part in results.split_by_reference(measured)
        for set_name, names in results.group_by_set(part).items()
    ]
    column_count, row_count = min(len(sets), COLUMN_COUNT), math.ceil(len(sets) / COLUMN_COUNT)
    size = (max(5, 1.5 + 2.3 * column_count), 0.3 + row_count * (0.8 + 0.25 * len(measured)))
    figure = Figure(figsize=size, layout="constrained")
    panels = figure.subplots(row_count, column_count, sharey=True, squeeze=False).flatten()
    for panel, (set_name, names, part) in zip(panels, sets, strict=False):
        draw_panel(panel, part, list(measured), names)
        panel.set_title(set_name, fontsize="medium", loc="left")
    for panel in panels[len(sets) :]:
        panel.set_visible(False)
    panels[0].invert_yaxis()
    figure.supxlabel("Warm speed. Longer is faster; each set has its own scale.", fontsize="small")
    # The same results give the same file.
    with matplotlib.rc_context({"svg.fonttype": "none", "svg.hashsalt": "neonate"}):
        figure.savefig(path, metadata={"Date": None})


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("results", type=Path, help="the directory that bench.py wrote")
    parser.add_argument("chart", type=Path, help="the SVG or PNG file to write")
    arguments = parser.parse_args()
    measured = results.load_results(arguments.results)
    if not measured:
        parser.error(f"{arguments.results} contains no results; run `make bench` first")
    draw_chart(measured, arguments.chart)


if __name__ == "__main__":
    main()
