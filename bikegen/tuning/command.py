"""Tune each path that this machine runs, check the results, and add them to a profile."""

import json
import logging
import os
from dataclasses import replace
from pathlib import Path
from typing import Any

from ..choices import Tuning
from ..design import Design, require_library
from ..errors import InputError
from ..libraries import toolchain
from ..libraries.library import Library
from ..libraries.self_test import self_test
from ..strategies import resolve
from ..targets import Target
from ..timing import benchmark
from ..timing.stopwatch import Stopwatch
from ..trees.tree import compile_tree
from ..writing.output import replace_file, require_writable
from . import profile
from .search import LEAST_GAIN, search

log = logging.getLogger("bikegen")

_ROUNDS = 60


def tune(design: Design, target: Target, out: Path, seconds: float) -> dict[str, Any]:
    if target.is_bare_metal:
        raise InputError(
            f"tuning times code on this machine, which cannot be done for {target.name}: "
            "compare its strategies with `bikegen bench --strategy`"
        )
    require_library(design)
    target.require_host()
    toolchain.require_tools(target)
    stored, cpu = _to_extend(design, out), benchmark.cpu_name()
    paths = [path for path in target.paths or [target] if not path.missing_features()]
    results = {}
    for path in paths:
        tuning, trials = search(design, path, seconds / len(paths))
        gains = _checked_gain(design, path, tuning)
        if tuning and max(gains.values()) < 1 + LEAST_GAIN:
            log.info("no whole operation gains from these choices, so they are dropped")
            tuning = {}
        results[path.name] = {"trials": trials, "speedup": gains}
        stored = replace(
            stored, targets={**stored.targets, path.name: profile.Measured(cpu, tuning)}
        )
        replace_file(out, (json.dumps(stored.to_json(), indent=2) + "\n").encode())
    log.info("wrote %s", out)
    return {"cpu": cpu, "profile": stored.to_json(), "tuned": results}


def _to_extend(design: Design, path: Path) -> profile.Profile:
    """What `path` holds already, which must be a profile of this set or nothing."""
    require_writable(path, "--out")
    if not os.path.lexists(path):
        return profile.Profile(profile.sizes_of(design))
    try:
        return profile.read_for(design, path)
    except InputError as error:
        raise InputError(f"{error}. It will not be overwritten: choose another --out") from None


def _checked_gain(design: Design, target: Target, tuning: Tuning) -> dict[str, float]:
    """Compare the tuned library with the model, and time it beside the cost model's."""
    tuned = compile_tree(design, target, resolve(None), {target.name: tuning})
    plain = compile_tree(design, target, resolve(None), {})
    with toolchain.compiled(tuned) as here, toolchain.compiled(plain) as there:
        new, old = Library(design, here), Library(design, there)
        log.info("comparing with the model")
        self_test(new, tuned.workspace_bytes)
        return benchmark.speedups(Stopwatch(here), new, old, _ROUNDS)
