"""Compile a scheme into the text of a source tree."""

import hashlib
import json
import logging
from collections.abc import Mapping
from dataclasses import dataclass
from pathlib import Path, PurePosixPath
from typing import Any

import jinja2

from . import kernels, presets
from .emitted import Unit, prototype
from .ir import Kernel
from .ir.nodes import callees_first
from .plans import Plans, make_plans
from .scheme import Scheme
from .targets import Target
from .version import __version__

log = logging.getLogger("bikegen")

MANIFEST = "manifest.json"
MANIFEST_FORMAT = 1
RUNTIME_STACK_BYTES = 1024
"""An allowance for the frames of the C runtime between an operation and a kernel."""


@dataclass(frozen=True)
class Tree:
    scheme: Scheme
    target: Target
    strategies: Mapping[str, str]
    plans: Plans
    kernels: Mapping[str, Kernel]
    """Those that are exported, by name."""
    files: Mapping[str, str]


def data_directory(name: str) -> Path:
    """`templates` or `runtime`: inside an installed package, beside it in a checkout."""
    here = Path(__file__).resolve().parent
    return here / name if (here / name).is_dir() else here.parent / name


def kernel_symbol(scheme: Scheme, kernel: Kernel) -> str:
    return f"{scheme.name}_kernel_{kernel.name}"


def compile_tree(scheme: Scheme, target: Target, strategies: Mapping[str, str]) -> Tree:
    log.info("planning %s for %s", scheme.name, target.name)
    plans = make_plans(scheme, target.machine, strategies)
    units = kernels.units(scheme, target.machine, plans)
    exported = [kernel for unit in units for kernel in unit.exports]
    templates = _templates(scheme, target)

    def render(template: str, **values: object) -> str:
        return templates.get_template(f"{template}.j2").render(values)

    def symbol(kernel: Kernel) -> str:
        return kernel_symbol(scheme, kernel)

    files: dict[str, str] = {}
    frames: dict[Kernel, int] = {}
    features: set[str] = set()
    log.info("emitting the kernels")
    for unit in units:
        listing = target.emit(_contents(unit, exported), unit.exports, symbol)
        text = render(f"kernel{target.suffix}", title=unit.title, text=listing.text)
        files[f"src/kernels/{unit.name}{target.suffix}"] = text
        frames |= listing.frames
        features |= listing.features
    for path in sorted(data_directory("runtime").glob("*.[ch]")):
        files[f"src/{path.name}"] = render("runtime", text=path.read_text().rstrip())
    files["src/kernels.h"] = render(
        "kernels.h", kernels=exported, symbol=symbol, prototype=prototype
    )
    files["src/params.h"] = render(
        "params.h",
        element_bytes=target.machine.words(scheme.r) * target.machine.word_bytes,
        plans=plans,
        spill_stack_bytes=RUNTIME_STACK_BYTES + _deepest_stack(exported, frames),
    )
    header = render("library.h", features=sorted(features), caveats=presets.caveats(scheme))
    files |= {f"{scheme.name}.h": header, "api.h": render("api.h")}
    paths = [PurePosixPath(name) for name in sorted(files)]
    files["Makefile"] = render(
        "Makefile",
        headers=[path for path in paths if path.suffix == ".h"],
        objects=[path.with_suffix(".o") for path in paths if path.suffix != ".h"],
    )
    manifest = {
        "format": MANIFEST_FORMAT,
        "bikegen": __version__,
        "scheme": describe(scheme),
        "target": target.name,
        "cpu_features": sorted(features),
        "strategies": strategies,
        "plans": plans.summary(),
        "kernels": {symbol(kernel): _signature(kernel) for kernel in exported},
        "files": {name: digest(files[name].encode()) for name in sorted(files)},
    }
    files[MANIFEST] = json.dumps(manifest, indent=2) + "\n"
    return Tree(scheme, target, strategies, plans, {k.name: k for k in exported}, files)


def digest(contents: bytes) -> str:
    return hashlib.sha256(contents).hexdigest()


def describe(scheme: Scheme) -> dict[str, Any]:
    """A scheme as JSON. Decimals are strings, so that they stay exact."""
    rule, decoder = scheme.threshold, scheme.decoder
    return {
        "name": scheme.name,
        "r": scheme.r,
        "w": scheme.w,
        "t": scheme.t,
        "threshold": [f"{rule.a:f}", f"{rule.b:f}", rule.minimum],
        "decoder": {
            "name": decoder.name,
            "steps": [step.value for step in decoder.steps],
            "gray_margin": decoder.gray_margin,
        },
        "profile": scheme.profile.value,
        "preset": presets.is_preset(scheme),
    }


def _templates(scheme: Scheme, target: Target) -> jinja2.Environment:
    templates = jinja2.Environment(
        loader=jinja2.FileSystemLoader(data_directory("templates")),
        undefined=jinja2.StrictUndefined,
        trim_blocks=True,
        keep_trailing_newline=True,
    )
    templates.globals.update(scheme=scheme, target=target.name, version=__version__)
    return templates


def _contents(unit: Unit, exported: list[Kernel]) -> list[Kernel]:
    return callees_first(unit.exports, skip=set(exported) - set(unit.exports))


def _deepest_stack(roots: list[Kernel], frames: Mapping[Kernel, int]) -> int:
    depth: dict[Kernel, int] = {}
    for kernel in callees_first(roots):
        depth[kernel] = frames[kernel] + max((depth[c] for c in kernel.callees), default=0)
    return max(depth.values())


def _signature(kernel: Kernel) -> list[dict[str, object]]:
    return [{"name": p.name, "bytes": p.size, "access": p.access.value} for p in kernel.parameters]
