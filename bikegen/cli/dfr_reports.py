"""The results of `dfr` and `replay`, laid out for a terminal."""

import math
import textwrap
from collections.abc import Mapping
from itertools import groupby

from ..dfr.experiment import ERRORS, KEYS
from .reports import Report, table


def dfr_text(report: Report) -> str:
    scheme, percent = report["scheme"], f"{100 * report['confidence']:g}%"
    rule = "derived at each r" if report["rederive"] else "held"
    lines = [
        f"w = {scheme['w']}, t = {scheme['t']}, seed {report['seed']}; "
        f"{_family(report['keys'], KEYS)}; {_family(report['errors'], ERRORS)}",
        f"The threshold max(floor(a S + b), min) is {rule}.",
    ]
    for decoder, group in groupby(report["points"], key=lambda point: point["decoder"]):
        points = list(group)
        rows = [["r", "a, b, min", "failures", "trials", "DFR", f"{percent} interval", "log2"]]
        rows += map(_row, points)
        lines += ["", f"{decoder}, {points[0]['steps']} steps", *table(rows, least=0)]
        for line in report["extrapolations"]:
            if line["decoder"] == decoder:
                lines += ["", *_extrapolation(line)]
    if report["extrapolations"]:
        lines += ["", *textwrap.wrap(report["assumption"], 100)]
    elif len({point["r"] for point in report["points"]}) > 1:
        lines += [
            "",
            "No extrapolation: it needs failures at two r or more, and a rate that falls.",
        ]
    if report["keys"] or report["errors"]:
        lines += ["", "These rates are conditional: weight each by the density of its class."]
    return "\n".join(lines)


def _family(name: str | None, meanings: Mapping[str, str]) -> str:
    kind, _, size = (name or "any").partition("=")
    return meanings[kind].format(size)


def _row(point: Report) -> list[str]:
    low, high = point["interval"]
    return [
        str(point["r"]),
        ", ".join(map(str, point["threshold"])),
        f"{point['failures']:,}",
        f"{point['trials']:,}",
        f"{point['dfr']:.4g}",
        f"{low:.4g} to {high:.4g}",
        f"{math.log2(point['dfr']):.2f}" if point["failures"] else f"< {math.log2(high):.2f}",
    ]


def _extrapolation(line: Report) -> list[str]:
    first, *_, last = line["through"]
    lines = [f"{line['method'].replace('_', ' ')}, through r = {first} to {last}:"]
    if at := line["at"]:
        low, high = at["interval"]
        lines.append(
            f"  at r = {at['r']}, log2 DFR = {at['log2_dfr']:.1f} ({low:.1f} to {high:.1f})"
        )
    for need in line["needs"]:
        low, high = (end or "no limit" for end in need["interval"])
        valid = f"; the next valid r is {need['valid_r']}" if need["valid_r"] else ""
        lines.append(f"  2^{need['log2_dfr']} at r = {need['r']} ({low} to {high}){valid}")
    return lines


def replay_text(report: Report) -> str:
    lines = []
    for case in report["cases"]:
        outcome = "fails" if case["fails"] else "is decoded"
        lines.append(f"r = {case['r']}, {case['decoder']}, trial {case['trial']} {outcome}")
        for key in ("wrong_positions", "syndrome_weights"):
            lines.append(f"  {key.replace('_', ' '):17}{' '.join(f'{n:5}' for n in case[key])}")
    return "\n".join(lines) or "The file has no cases."
