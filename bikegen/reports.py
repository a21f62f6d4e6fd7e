"""The results of `params` and `bench`, laid out for a terminal."""

import textwrap
from collections.abc import Mapping, Sequence
from typing import Any

from .benchmark import OPERATIONS
from .threshold import Threshold

Report = Mapping[str, Any]
_WIDTH = 100


def params_text(report: Report) -> str:
    scheme = report["scheme"]
    decoder = scheme["decoder"]
    steps = ", ".join(decoder["steps"])
    sections = {
        "threshold": [str(Threshold(*scheme["threshold"]))],
        "decoder": [f"{decoder['name']}: {steps}; gray margin {decoder['gray_margin']}"],
        "strategies": [", ".join(f"{k}={name}" for k, name in report["strategies"].items())],
        **{
            "fixed point" if name == "threshold" else name.replace("_", " "): lines
            for name, lines in report["plans"].items()
        },
        "warning": report["warnings"],
    }
    lines = [*_heading(report), ""]
    for title, entries in sections.items():
        for number, entry in enumerate(entries):
            label = f"{title if number == 0 else '':16}"
            lines += textwrap.wrap(entry, _WIDTH, initial_indent=label, subsequent_indent=" " * 18)
    return "\n".join(lines)


def bench_text(report: Report) -> str:
    operations = [["", "median us", "best us", "stack bytes"]]
    if "against" in report["operations"]["dec"]:
        operations[0] += ["peer us", "peer stack", "speed-up (quartiles)"]
    for name, result in report["operations"].items():
        row = [OPERATIONS[name], *_times(result), str(result["stack_bytes"])]
        if peer := result.get("against"):
            median, (low, high) = result["speedup"]["median"], result["speedup"]["quartiles"]
            row += [_times(peer)[0], str(peer["stack_bytes"])]
            row.append(f"{median:.2f}x ({low:.2f} to {high:.2f})")
        operations.append(row)
    kernels = [["kernel", "median us", "best us"]]
    kernels += [[name, *_times(result)] for name, result in report["kernels"].items()]
    method = f"{report['cpu']}, {report['rounds']} rounds"
    return "\n".join([*_heading(report), method, "", *_table(operations), "", *_table(kernels)])


def _heading(report: Report) -> list[str]:
    scheme = report["scheme"]
    sizes = ", ".join(f"{name.replace('_', ' ')} {size}" for name, size in report["sizes"].items())
    return [
        f"{scheme['name']}: r = {scheme['r']}, w = {scheme['w']}, t = {scheme['t']}, "
        f"profile {scheme['profile']}, target {report['target']}",
        f"bytes: {sizes}",
    ]


def _times(result: Report) -> list[str]:
    return [f"{result[key] / 1000:.2f}" for key in ("median_ns", "min_ns")]


def _table(rows: Sequence[Sequence[str]]) -> list[str]:
    widths = [max(map(len, column)) for column in zip(*rows, strict=True)]
    return ["  ".join([row[0].ljust(16), *map(str.rjust, row[1:], widths[1:])]) for row in rows]
