"""Compile only the kernels that one choice affects, ready to be timed."""

import ctypes
import json
from collections.abc import Mapping
from dataclasses import dataclass
from pathlib import Path
from tempfile import mkdtemp

from .. import kernels, toolchain
from ..choices import Tuning
from ..emitted import Unit, prototype
from ..output import write_files
from ..paths import emit_unit, kernel_symbol
from ..plans import Plans, make_plans
from ..rendering import Renderer
from ..scheme import Scheme
from ..stopwatch import NativeCall, kernel_call
from ..strategies import resolve
from ..targets import Target


@dataclass(frozen=True)
class Contender:
    calls: list[NativeCall]
    counts: list[int]
    """How often each call is made."""


class Workshop:
    def __init__(self, scheme: Scheme, target: Target, directory: Path) -> None:
        self.scheme, self.target, self._directory = scheme, target, directory
        self._built: dict[str, Contender] = {}

    def contender(self, kernel: str, tuning: Tuning) -> Contender:
        """Choices that lead to the same code give the same object."""
        scheme, target = self.scheme, self.target
        plans = make_plans(scheme, target.machine, resolve(None), tuning)
        workload = _workload(kernel, scheme, plans)
        exported = {
            k.name: k for u in kernels.units(scheme, target.machine, plans) for k in u.exports
        }
        unit = Unit("timed", "Kernels to time", tuple(exported[name] for name in workload))
        text = emit_unit(scheme, target, unit, unit.exports).text
        key = json.dumps([text, workload])
        if key not in self._built:
            library = self._compile(unit, text)
            calls = [kernel_call(library, kernel_symbol(scheme.name, k), k) for k in unit.exports]
            self._built[key] = Contender(calls, list(workload.values()))
        return self._built[key]

    def _compile(self, unit: Unit, text: str) -> ctypes.CDLL:
        directory, render = Path(mkdtemp(dir=self._directory)), Renderer(self.scheme, self.target)
        source = f"kernels/timed{self.target.suffix}"
        declarations = (prototype(k, kernel_symbol(self.scheme.name, k)) for k in unit.exports)
        files = {name: render.runtime(name) for name in ("platform.h", "words.h")}
        files["kernels.h"] = "#include <stdint.h>\n" + "".join(f"{d};\n" for d in declarations)
        write_files(directory, files | {source: text})
        flags = ["-O3", "-shared", "-fPIC", "-DBIKEGEN_EXPOSE_INTERNALS"]
        toolchain.run([*toolchain.compiler(), *flags, "-o", "timed.so", source], directory)
        return ctypes.CDLL(str(directory / "timed.so"))


def _workload(kernel: str, scheme: Scheme, plans: Plans) -> Mapping[str, int]:
    """The calls that stand for the kernel, in the proportions of the operations."""
    steps = len(scheme.decoder.steps)
    if kernel == "rotate":
        return {"schedule": 1, "count": steps}
    if kernel == "mul":
        return {"multiply": 1}
    if kernel != "sparse":
        return {"invert": 1}
    calls: dict[str, int] = {}
    for secret, walk, schedules, products in (
        ("key", plans.key_product, 2, 2 * steps - 1),
        ("error", plans.error_product, 2, 2),
    ):
        if walk:
            calls |= {f"schedule_{secret}": schedules, f"multiply_{secret}": products}
        else:
            calls["multiply"] = calls.get("multiply", 0) + products
    return calls
