"""Draw the report of `bench`."""

from collections.abc import Mapping
from importlib import import_module
from io import BytesIO
from pathlib import Path
from typing import Any

from .benchmark import OPERATIONS
from .errors import InputError, ToolError
from .output import replace_file, require_writable

_MAKER = "bikegen bench"
_METADATA = {".svg": {"Creator": _MAKER, "Date": None}, ".png": {"Software": _MAKER}}
_OURS, _THEIRS, _BOUND = "#1f6fb2", "#b0b7bf", "#0d2d49"
_SHORTEST_NS = 180
"""Below this, the call and the latencies weigh more than any unit."""


class Plot:
    """A file that has been checked to be safe to draw into."""

    def __init__(self, path: Path) -> None:
        self._path, self._suffix = path, path.suffix.lower()
        if self._suffix not in _METADATA:
            raise InputError(f"{path}: the name of a plot must end in {' or '.join(_METADATA)}")
        require_writable(path, "--plot")
        if path.exists() and _MAKER.encode() not in path.read_bytes():
            raise InputError(
                f"{path} was not drawn by bikegen, so it will not be overwritten: "
                "move it away, or choose another --plot"
            )
        try:
            self._figures = import_module("matplotlib.figure")
        except ImportError:
            raise ToolError('a plot needs matplotlib: run `pip install ".[all]"`') from None

    def draw(self, report: Mapping[str, Any], peer: str) -> None:
        bounded = _bounded_kernels(report["kernels"])
        figure = self._figures.Figure(figsize=(5 + 5 * bool(bounded), 3.4), layout="constrained")
        panels = figure.subplots(1, 1 + bool(bounded), squeeze=False)[0]
        where = report.get("cpu", "modelled Cortex-M4")
        figure.suptitle(f"{report['scheme']['name']} for {report['target']}: {where}", fontsize=11)
        _draw_operations(panels[0], report["operations"], peer)
        if bounded:
            _draw_kernels(panels[1], bounded)
        for axes in panels:
            axes.invert_yaxis()
            axes.margins(x=0.25)
            axes.tick_params(left=False)
            axes.spines[["top", "right"]].set_visible(False)
        image, settings = BytesIO(), {"svg.fonttype": "none", "svg.hashsalt": _MAKER}
        with import_module("matplotlib").rc_context(settings):
            metadata = _METADATA[self._suffix]
            figure.savefig(image, format=self._suffix[1:], dpi=150, metadata=metadata)
        replace_file(self._path, image.getvalue())


def _draw_operations(axes: Any, operations: Mapping[str, Any], peer: str) -> None:
    results = list(operations.values())
    key, scale, unit = "median_ns", 1e3, "microseconds"
    if key not in results[0]:
        key, scale, unit = "modelled_cycles", 1e6, "millions of modelled cycles"
    rows, compared = range(len(results)), "against" in results[0]
    ours = [result[key] / scale for result in results]
    bars = axes.barh([i - 0.2 * compared for i in rows], ours, 0.4, color=_OURS)
    labels = [f"{time:,.1f}" for time in ours]
    if compared:
        theirs = [result["against"][key] / scale for result in results]
        others = axes.barh([i + 0.2 for i in rows], theirs, 0.4, color=_THEIRS)
        axes.bar_label(others, fmt="{:,.1f}", padding=3)
        gains = (r.get("modelled_speedup") or r["speedup"]["median"] for r in results)
        labels = [f"{text} ({gain:.1f}x)" for text, gain in zip(labels, gains, strict=True)]
        axes.legend([bars, others], ["bikegen", peer.replace("$", r"\$")], frameon=False)
    axes.bar_label(bars, labels, padding=3)
    axes.set_yticks(rows, [OPERATIONS[name] for name in operations])
    axes.set_xlabel(unit)


def _bounded_kernels(kernels: Mapping[str, Any]) -> dict[str, Any]:
    """Of the many k-squarings, the inversion stands for all."""
    return {
        name: result
        for name, result in kernels.items()
        if "bound_ns" in result and result["min_ns"] > _SHORTEST_NS and not name[-1].isdigit()
    }


def _draw_kernels(axes: Any, kernels: Mapping[str, Any]) -> None:
    ratios = [result["min_ns"] / result["bound_ns"] for result in kernels.values()]
    bars = axes.barh(list(kernels), ratios, 0.7, color=_OURS)
    bounds = axes.barh(list(kernels), 1, 0.7, color=_BOUND)
    axes.legend([bounds], ["bound"], frameon=False)
    axes.bar_label(
        bars, [f"{r['min_ns'] / 1e3:.2f} \N{MICRO SIGN}s" for r in kernels.values()], padding=3
    )
    axes.set_xlabel("time over the bound of its busiest unit")
