"""The results of a simulation: as a report, and as CSV."""

import csv
import io
from collections.abc import Mapping, Sequence
from itertools import groupby
from typing import TYPE_CHECKING, Any

from ..ring import next_valid
from ..threshold import threshold_to_json
from .experiment import Experiment
from .tally import Tally

if TYPE_CHECKING:
    from .statistics import Line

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

    points: list[dict[str, Any]] = [
        {
            "r": experiment.scheme.r,
            "decoder": str(experiment.scheme.decoder),
            "steps": len(experiment.scheme.decoder.steps),
            "threshold": threshold_to_json(experiment.scheme.threshold),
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
        extrapolations += [
            {"decoder": decoder, "method": method, **_extrapolation(line, confidence, r)}
            for method, line in statistics.lines(counts).items()
        ]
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


def _extrapolation(line: "Line", confidence: float, r: int) -> dict[str, Any]:
    estimate = None
    if r >= line.points[-1].r:
        centre, *ends = line.at(r, confidence)
        estimate = {"r": r, "log2_dfr": centre, "interval": ends}
    needs = []
    for level in LEVELS:
        length, *limits = line.reaches(level, confidence)
        needs.append(
            {"log2_dfr": level, "r": length, "interval": limits, "valid_r": next_valid(length)}
        )
    return {
        "through": [point.r for point in line.points],
        "slope": line.slope,
        "intercept": line.intercept,
        "at": estimate,
        "needs": needs,
    }


def csv_text(report: Report) -> str:
    scheme, out = report["scheme"], io.StringIO()
    writer = csv.DictWriter(out, CSV_HEADER.split(","), extrasaction="ignore", lineterminator="\n")
    writer.writeheader()
    for point in report["points"]:
        rule = zip(("a", "b", "minimum"), point["threshold"], strict=True)
        ends = zip(("low", "high"), point["interval"], strict=True)
        writer.writerow({**scheme, **report, **point, **dict(rule), **dict(ends)})
    return out.getvalue()
