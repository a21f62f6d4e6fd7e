"""Compile a scheme into the text of a source tree."""

import hashlib
import json
import logging
from collections.abc import Mapping, Sequence
from dataclasses import dataclass, replace
from pathlib import Path, PurePosixPath
from typing import Any

import jinja2

from . import kernels, presets
from .emitted import Listing, Unit, prototype
from .ir import Kernel
from .ir.nodes import callees_first
from .plans import Plans, make_plans
from .scheme import Scheme
from .targets import CORTEX_M4F, Target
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
        listing = emit_unit(scheme, target, unit, exported)
        files[f"src/kernels/{unit.name}{target.suffix}"] = listing.text
        frames |= listing.frames
        features |= listing.features
    for name, path in _runtime(target).items():
        files[name] = render("runtime", text=path.read_text().rstrip())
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
        cortex_m4f=CORTEX_M4F,
        headers=[path for path in paths if path.suffix == ".h"],
        objects=[path.with_suffix(".o") for path in paths if _is_compiled(path)],
    )
    manifest = {
        "format": MANIFEST_FORMAT,
        "bikegen": __version__,
        "scheme": describe(scheme),
        **target.settings(),
        "cpu_features": sorted(features),
        "strategies": strategies,
        "plans": plans.summary(),
        "kernels": {symbol(kernel): _signature(kernel) for kernel in exported},
        "files": {name: digest(files[name].encode()) for name in sorted(files)},
    }
    files[MANIFEST] = json.dumps(manifest, indent=2) + "\n"
    return Tree(scheme, target, strategies, plans, {k.name: k for k in exported}, files)


def emit_unit(scheme: Scheme, target: Target, unit: Unit, exported: Sequence[Kernel]) -> Listing:
    """One whole source file. What other units export is left to them."""
    contents = callees_first(unit.exports, skip=set(exported) - set(unit.exports))
    listing = target.emit(contents, unit.exports, lambda kernel: kernel_symbol(scheme, kernel))
    template = _templates(scheme, target).get_template(f"kernel{target.suffix}.j2")
    return replace(listing, text=template.render(title=unit.title, text=listing.text))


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
        "basis": {"tower": list(scheme.basis.tower.constants), "top": scheme.basis.top},
        "preset": presets.is_preset(scheme),
    }


def _templates(scheme: Scheme, target: Target) -> jinja2.Environment:
    """A template in a folder with the target's name takes the place of the common one."""
    common = data_directory("templates")
    templates = jinja2.Environment(
        loader=jinja2.FileSystemLoader([common / target.name, common]),
        undefined=jinja2.StrictUndefined,
        trim_blocks=True,
        keep_trailing_newline=True,
    )
    templates.globals.update(scheme=scheme, target=target, version=__version__)
    return templates


def _runtime(target: Target) -> dict[str, Path]:
    """By their names in the tree. `options` has replacements, which are not built by default."""
    runtime = data_directory("runtime")
    files = {f"src/{path.name}": path for path in sorted(runtime.glob("*.[ch]"))}
    if target.is_bare_metal:
        del files["src/random.c"]
        files |= {f"options/{path.name}": path for path in sorted(runtime.glob("options/*.c"))}
    return files


def _is_compiled(path: PurePosixPath) -> bool:
    return path.parts[0] == "src" and path.suffix != ".h"


def _deepest_stack(roots: list[Kernel], frames: Mapping[Kernel, int]) -> int:
    depth: dict[Kernel, int] = {}
    for kernel in callees_first(roots):
        depth[kernel] = frames[kernel] + max((depth[c] for c in kernel.callees), default=0)
    return max(depth.values())


def _signature(kernel: Kernel) -> list[dict[str, object]]:
    return [{"name": p.name, "bytes": p.size, "access": p.access.value} for p in kernel.parameters]
