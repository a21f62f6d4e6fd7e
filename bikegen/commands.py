"""What each command does, as a Python call. Progress and warnings go to the `bikegen` logger.

All take a Scheme or whatever `load_scheme` takes. `target` defaults to the fastest that this
machine runs, and `strategies` maps kernels to strategy names.
"""

import logging
import os
from collections.abc import Mapping
from pathlib import Path
from typing import Any

from . import benchmark, known_answers, presets, toolchain
from .errors import require_integer
from .library import Library
from .output import Destination
from .plans import make_plans
from .scheme import Scheme
from .self_test import TRIALS, self_test
from .spec import Spec, load_scheme
from .strategies import resolve
from .targets import find_target
from .tree import Tree, compile_tree, describe

log = logging.getLogger("bikegen")

Strategies = Mapping[str, str] | None
PathLike = str | os.PathLike[str]

DEFAULT_RECORDS = 100
DEFAULT_ROUNDS = 200


def generate(
    spec: Spec, out: PathLike, *, target: str | None = None, strategies: Strategies = None
) -> Path:
    """Write a source tree that make and a C compiler can build. Returns its directory."""
    Destination(Path(out), _compile(spec, target, strategies, to_run=False)).publish()
    log.info("wrote %s", out)
    return Path(out)


def build(
    spec: Spec, out: PathLike, *, target: str | None = None, strategies: Strategies = None
) -> Path:
    """Generate, compile and compare with the model; only then write to `out`, and return it."""
    tree = _compile(spec, target, strategies)
    names = tuple(f"lib{tree.scheme.name}.{suffix}" for suffix in ("a", "so"))
    destination = Destination(Path(out), tree, names)
    with toolchain.compiled(tree) as directory:
        log.info("comparing with the model")
        if failures := self_test(Library(tree.scheme, directory)):
            _warn_of_failures(failures, TRIALS)
        destination.publish({name: (directory / name).read_bytes() for name in names})
    log.info(
        "built %s", ", ".join(str(Path(out, name)) for name in (f"{tree.scheme.name}.h", *names))
    )
    return Path(out)


def kat(
    spec: Spec,
    *,
    count: int = DEFAULT_RECORDS,
    target: str | None = None,
    strategies: Strategies = None,
) -> str:
    """The text of NIST's .rsp file, computed by the emitted library."""
    require_integer("count", count, 1, 10_000)
    tree = _compile(spec, target, strategies)
    with toolchain.compiled(tree) as directory:
        library = Library(tree.scheme, directory)
        log.info("computing %d records", count)
        records = list(known_answers.records(count, library.keypair, library.encaps))
        if failures := sum(library.decaps(r["sk"], r["ct"]) != r["ss"] for r in records):
            _warn_of_failures(failures, count)
    return known_answers.text(records)


def bench(
    spec: Spec,
    *,
    against: PathLike | None = None,
    rounds: int = DEFAULT_ROUNDS,
    target: str | None = None,
    strategies: Strategies = None,
) -> dict[str, Any]:
    """Time the operations and kernels, beside the shared library `against` if one is given."""
    require_integer("rounds", rounds, 1, 1_000_000)
    peer = None if against is None else benchmark.find_peer(Path(against))
    tree = _compile(spec, target, strategies)
    with toolchain.compiled(tree, expose_internals=True) as directory:
        figures = benchmark.measure(tree, directory, peer, rounds)
    return _report(tree.scheme, tree.target.name, tree.strategies) | figures


def params(
    spec: Spec, *, target: str | None = None, strategies: Strategies = None
) -> dict[str, Any]:
    """Sizes, the threshold, the plans and any warnings. Nothing is compiled."""
    scheme, found, chosen = load_scheme(spec), find_target(target), resolve(strategies)
    report = _report(scheme, found.name, chosen)
    if problem := scheme.ring.why_no_inversion():
        report["warnings"].insert(0, f"No library can be generated: {problem}.")
    return report | {"plans": make_plans(scheme, found.machine, chosen).summary()}


def _compile(spec: Spec, target: str | None, strategies: Strategies, to_run: bool = True) -> Tree:
    """Everything that can be refused is refused before the work starts."""
    scheme, found, chosen = load_scheme(spec), find_target(target), resolve(strategies)
    scheme.ring.require_inversion()
    if to_run:
        found.require_host()
        toolchain.require_tools()
    for caveat in presets.caveats(scheme):
        log.warning(caveat)
    return compile_tree(scheme, found, chosen)


def _report(scheme: Scheme, target: str, strategies: Mapping[str, str]) -> dict[str, Any]:
    return {
        "scheme": describe(scheme),
        "target": target,
        "strategies": dict(strategies),
        "sizes": {
            "public_key": scheme.public_key_bytes,
            "secret_key": scheme.secret_key_bytes,
            "ciphertext": scheme.ciphertext_bytes,
            "shared_secret": scheme.shared_secret_bytes,
        },
        "warnings": presets.caveats(scheme),
    }


def _warn_of_failures(failures: int, trials: int) -> None:
    log.warning(
        "%d of %d honest ciphertexts did not decode, so the two sides will often disagree. "
        "Raise r, lower t, or change the threshold.",
        *(failures, trials),
    )
