"""The calls `dfr` and `replay`."""

import logging
from collections.abc import Iterable, Sequence
from pathlib import Path
from typing import Any

from ..design import scheme_of
from ..design_json import describe
from ..errors import InputError, require_integer
from ..libraries import toolchain
from ..spec import PathLike, Spec, load_scheme
from ..targets import find_target
from ..trees.manifest import manifest_path
from ..trees.recipe import read_recipe
from ..writing.output import replace_file, require_ours
from ..writing.plot import Plot
from . import failures as failure_file
from . import pools, report
from .checkpoint import Checkpoint
from .experiment import ERRORS, KEYS, Experiment, Family
from .plot import draw
from .runner import run_all
from .sweep import sets
from .tally import MAX_TRIALS, Limits

log = logging.getLogger("bikegen")

DEFAULT_CONFIDENCE = 0.95
_MOST_WORKERS = 4096


def dfr(
    spec: Spec,
    *,
    trials: int | None = None,
    failures: int | None = None,
    seed: int = 0,
    sweep: Iterable[int] | None = None,
    rederive: bool = False,
    compare: Sequence[str] | None = None,
    keys: str | None = None,
    errors: str | None = None,
    confidence: float = DEFAULT_CONFIDENCE,
    workers: int | None = None,
    scheduler: str | None = None,
    target: str | None = None,
    checkpoint: PathLike | None = None,
    save_failures: PathLike | None = None,
    csv: PathLike | None = None,
    plot: PathLike | None = None,
) -> dict[str, Any]:
    """Count decoding failures, at each point until `trials` or `failures` is reached.

    docs/dfr.md describes the options, which are those of the command.
    """
    manifest = manifest_path(spec)
    scheme = scheme_of(read_recipe(manifest).design) if manifest else load_scheme(spec)
    limits = _limits(trials, failures)
    families = Family.parse(keys, KEYS), Family.parse(errors, ERRORS)
    experiments = [Experiment(s, seed, *families) for s in sets(scheme, sweep, rederive, compare)]
    if not isinstance(confidence, float) or not 0.5 <= confidence <= 0.9999:
        raise InputError(f"confidence = {confidence!r} must be a number from 0.5 to 0.9999")
    _require_workers(workers, scheduler, target)
    files = [Path(file).resolve() for file in (checkpoint, save_failures, csv, plot) if file]
    if len(set(files)) < len(files):
        raise InputError("two of the results would go into one file: give each its own")
    if save_failures:
        require_ours(Path(save_failures), failure_file.KIND, "--save-failures")
    if csv:
        require_ours(Path(csv), report.CSV_HEADER, "--csv")
    picture = Plot(Path(plot)) if plot else None
    record = Checkpoint(experiments, limits, Path(checkpoint) if checkpoint else None)
    if any(t.trials > limits.trials or t.failures > limits.failures for t in record.tallies):
        log.warning("the checkpoint is beyond these limits already, and is reported whole")

    with pools.cluster(scheduler) if scheduler else pools.local(workers) as pool:
        try:
            run_all(experiments, limits, record, pool, target)
        except KeyboardInterrupt:
            log.warning("the same command resumes from %s", record.path)
            raise
        if save_failures:
            work = zip(experiments, record.tallies, strict=True)
            drawn = [pool.executor.submit(failure_file.cases_of, *pair, target) for pair in work]
            replace_file(Path(save_failures), failure_file.to_bytes(f.result() for f in drawn))
    result = {"scheme": describe(scheme), "rederive": bool(rederive)}
    result |= report.build(experiments, record.tallies, confidence, scheme.r)
    if csv:
        replace_file(Path(csv), report.csv_text(result).encode())
    if picture:
        draw(picture, result)
    record.finish()
    return result


def replay(path: PathLike) -> dict[str, Any]:
    """Decode the cases that `dfr` saved once more, step by step, in the reference model."""
    return failure_file.replay(Path(path))


def _limits(trials: int | None, failures: int | None) -> Limits:
    given = {name: n for name, n in (("trials", trials), ("failures", failures)) if n is not None}
    if not given:
        raise InputError("say when to stop: give --trials, --failures or both")
    for name, count in given.items():
        require_integer(name, count, 1, MAX_TRIALS)
    return Limits(**given)


def _require_workers(workers: int | None, scheduler: str | None, target: str | None) -> None:
    found = find_target(target)
    if found.is_bare_metal:
        raise InputError(f"every target decodes alike, so simulate without --target {found.name}")
    if workers is not None:
        require_integer("workers", workers, 1, _MOST_WORKERS)
        if scheduler:
            raise InputError("a cluster has its own workers: leave out --workers or --scheduler")
    if not scheduler:
        found.require_host()
        toolchain.compiler()
