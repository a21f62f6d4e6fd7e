"""The results of a simulation: as a report, as text and as CSV."""

import csv
import io
import math
import textwrap
from collections.abc import Mapping, Sequence
from itertools import groupby
from typing import Any

from ..reports import table
from ..ring import next_valid
from ..spec import describe
from .experiment import ERRORS, KEYS, Experiment
from .tally import Tally

Report = Mapping[str, Any]

CSV_HEADER = "decoder,r,w,t,a,b,minimum,keys,errors,seed,trials,failures,dfr,confidence,low,high"
LEVELS = (-64, -128, -192, -256)
ASSUMPTION = (
    "An extrapolation assumes that log2 DFR is concave in r, so that the line lies above it. It "
    "ignores the error floor, where that is false. Its interval covers the sampling error only."
)


def build(
    experiments: Sequence[Experiment], tallies: Sequence[Tally], confidence: float, r: int
) -> dict[str, Any]:
    """`r` is where to extrapolate to."""
    from . import statistics  # SciPy takes a while to load, and no other command needs it

    points = [
        {
            "r": experiment.scheme.r,
            "decoder": str(experiment.scheme.decoder),
            "steps": len(experiment.scheme.decoder.steps),
            "threshold": describe(experiment.scheme)["threshold"],
            "trials": tally.trials,
            "failures": tally.failures,
            "dfr": tally.failures / tally.trials,
            "interval": list(statistics.interval(tally.failures, tally.trials, confidence)),
            "failing_trials": list(tally.failing),
        }
        for experiment, tally in zip(experiments, tallies, strict=True)
    ]
    extrapolations = []
    for decoder, curve in groupby(points, key=lambda point: point["decoder"]):
        counts = [statistics.Point(p["r"], p["failures"], p["trials"]) for p in curve]
        for method, line in statistics.lines(counts).items():
            estimate = None
            if r >= line.points[-1].r:
                centre, *ends = line.at(r, confidence)
                estimate = {"r": r, "log2_dfr": centre, "interval": ends}
            needed = [
                {"log2_dfr": level, "r": length, "interval": ends, "valid_r": next_valid(length)}
                for level in LEVELS
                for length, *ends in [line.reaches(level, confidence)]
            ]
            extrapolations.append(
                {"decoder": decoder, "method": method, "through": [p.r for p in line.points]}
                | {
                    "slope": line.slope,
                    "intercept": line.intercept,
                    "at": estimate,
                    "needs": needed,
                }
            )
    first = experiments[0]
    return {
        "seed": first.seed,
        "keys": first.keys.to_json(),
        "errors": first.errors.to_json(),
        "confidence": confidence,
        "trials": sum(tally.trials for tally in tallies),
        "failures": sum(tally.failures for tally in tallies),
        "points": points,
        "extrapolations": extrapolations,
        "assumption": ASSUMPTION,
    }


def text(report: Report) -> str:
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


def csv_text(report: Report) -> str:
    scheme, out = report["scheme"], io.StringIO()
    writer = csv.DictWriter(out, CSV_HEADER.split(","), extrasaction="ignore", lineterminator="\n")
    writer.writeheader()
    for point in report["points"]:
        rule = zip(("a", "b", "minimum"), point["threshold"], strict=True)
        ends = zip(("low", "high"), point["interval"], strict=True)
        writer.writerow({**scheme, **report, **point, **dict(rule), **dict(ends)})
    return out.getvalue()


def replay_text(report: Report) -> str:
    lines = []
    for case in report["cases"]:
        outcome = "fails" if case["fails"] else "is decoded"
        lines.append(f"r = {case['r']}, {case['decoder']}, trial {case['trial']} {outcome}")
        for key in ("wrong_positions", "syndrome_weights"):
            lines.append(f"  {key.replace('_', ' '):17}{' '.join(f'{n:5}' for n in case[key])}")
    return "\n".join(lines) or "The file has no cases."
