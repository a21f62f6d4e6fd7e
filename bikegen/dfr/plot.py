"""Draw log2 DFR against r."""

import math
from collections.abc import Mapping
from itertools import groupby
from typing import Any

from ..writing.plot import Plot

_STYLES = {"best_linear_fit": "--", "two_largest_r": ":"}
_OVERHANG = 0.25
"""How far the extrapolations run on, as a share of the sweep."""


def draw(plot: Plot, report: Mapping[str, Any]) -> None:
    figure, scheme = plot.figure(7, 4.4), report["scheme"]
    axes, lengths = figure.subplots(), [point["r"] for point in report["points"]]
    end = max(lengths) + _OVERHANG * (max(lengths) - min(lengths))
    for number, (decoder, group) in enumerate(
        groupby(report["points"], key=lambda p: p["decoder"])
    ):
        points, colour = list(group), f"C{number}"
        seen = [point for point in points if point["failures"]]
        heights = [math.log2(point["dfr"]) for point in seen]
        bars = [[abs(math.log2(p["interval"][i] / p["dfr"])) for p in seen] for i in (0, 1)]
        label = f"{decoder}, {points[0]['steps']} steps"
        axes.errorbar(
            [p["r"] for p in seen], heights, bars, fmt="o-", ms=3, lw=1, c=colour, label=label
        )
        for point in points:
            if not point["failures"]:  # only a bound
                axes.plot(point["r"], math.log2(point["interval"][1]), "v", c=colour)
        for line in report["extrapolations"]:
            if line["decoder"] == decoder:
                ends = [line["through"][-1], end]
                heights = [line["slope"] * r + line["intercept"] for r in ends]
                axes.plot(ends, heights, _STYLES[line["method"]], lw=1, c=colour)
    for method in dict.fromkeys(line["method"] for line in report["extrapolations"]):
        axes.plot([], [], _STYLES[method], lw=1, c="gray", label=method.replace("_", " "))
    rule = "derived at each r" if report["rederive"] else "held"
    title = f"w = {scheme['w']}, t = {scheme['t']}, threshold {rule}"
    classes = "".join(f", {name}" for name in (report["keys"], report["errors"]) if name)
    axes.set_title(f"{title}{classes}, {100 * report['confidence']:g}% intervals", fontsize=11)
    axes.set(xlabel="r", ylabel="log2 DFR")
    axes.grid(alpha=0.25)
    axes.spines[["top", "right"]].set_visible(False)
    axes.legend(frameon=False, fontsize=9)
    plot.save(figure)
