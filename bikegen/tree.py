"""Compile a design into the text of a source tree."""

import hashlib
import json
from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from pathlib import PurePosixPath
from typing import Any

from .api import coin_functions, path_functions
from .choices import Tuning, tuning_to_json
from .design import Design, caveats, design_entry, inverts, scheme_of
from .emit_x86.cpuid import required_bits
from .ir import Kernel
from .paths import Path, compile_path
from .rendering import Renderer
from .scheme import Scheme
from .targets import CORTEX_M4F, Target
from .tuning import profile
from .version import __version__
from .workspace import workspace_bytes

MANIFEST = "manifest.json"
MANIFEST_FORMAT = 1


@dataclass(frozen=True)
class Tree:
    design: Design
    target: Target
    strategies: Mapping[str, str]
    paths: tuple[Path, ...]
    files: Mapping[str, str]

    @property
    def name(self) -> str:
        return self.design.name

    @property
    def scheme(self) -> Scheme:
        return scheme_of(self.design)

    @property
    def running(self) -> Path:
        """The path that the library takes on this machine."""
        return next(path for path in self.paths if path.target == self.target.running)

    @property
    def kernels(self) -> Mapping[str, Kernel]:
        return self.running.kernels


def compile_tree(
    design: Design,
    target: Target,
    strategies: Mapping[str, str],
    tunings: Mapping[str, Tuning] | None = None,
) -> Tree:
    """`tunings` go by the name of the path. By default they are the shipped ones."""
    nested, render = bool(target.paths), Renderer(design, target)
    tunings = profile.tunings(design, target) if tunings is None else tunings
    paths = tuple(
        compile_path(design, part, strategies, tunings.get(part.name, {}), nested)
        for part in target.paths or [target]
    )
    features = sorted(paths[-1].features)
    files = {name: text for path in paths for name, text in path.files.items()}
    files[f"{design.name}.h"] = render(
        "library.h",
        features=features,
        caveats=caveats(design),
        inverts=inverts(design),
        functions=coin_functions(design) + path_functions(design),
        workspace_bytes=max(workspace_bytes(design, path.kernels.values()) for path in paths),
    )
    if isinstance(design, Scheme):
        files |= _around_the_kem(render, target)
    if nested:
        files |= _dispatcher(render, design, paths)
        contents = {"paths": {path.target.name: _nested_contents(path) for path in paths}}
    else:
        contents = _contents(paths[0])
    names = [PurePosixPath(name) for name in sorted(files)]
    files["Makefile"] = render(
        "Makefile",
        cortex_m4f=CORTEX_M4F,
        headers=[name for name in names if name.suffix == ".h"],
        objects=[name.with_suffix(".o") for name in names if _is_compiled(name)],
    )
    manifest = {
        "format": MANIFEST_FORMAT,
        "bikegen": __version__,
        **design_entry(design),
        **target.settings(),
        "cpu_features": features,
        "strategies": strategies,
        "tuning": {name: tuning_to_json(tuning) for name, tuning in tunings.items()},
        **contents,
        "files": {name: digest(files[name].encode()) for name in sorted(files)},
    }
    files[MANIFEST] = json.dumps(manifest, indent=2) + "\n"
    return Tree(design, target, strategies, paths, files)


def digest(contents: bytes) -> str:
    return hashlib.sha256(contents).hexdigest()


def _around_the_kem(render: Renderer, target: Target) -> dict[str, str]:
    """`options` is not built by default."""
    files = {"api.h": render("api.h"), "src/coins.c": render.runtime("coins.c")}
    if target.is_bare_metal:
        return files | {"options/hash_fips202.c": render.runtime("options/hash_fips202.c")}
    return files | {"src/random.c": render.runtime("random.c")}


def _dispatcher(render: Renderer, design: Design, paths: Sequence[Path]) -> dict[str, str]:
    sources = ("platform.h", "x86/cpu.c", "x86/cpu.h", "x86/dispatch.c")
    files = {PurePosixPath(source).name: render.runtime(source) for source in sources}
    files["params.h"] = render("params.h", prefix=design.name, nested=False, plans=None)
    for name in ("paths.h", "operations.c"):
        files[name] = render(
            name, paths=paths, functions=path_functions(design), required_bits=required_bits
        )
    return {f"src/{name}": text for name, text in files.items()}


def _is_compiled(path: PurePosixPath) -> bool:
    return path.parts[0] == "src" and path.suffix != ".h"


def _contents(path: Path) -> dict[str, Any]:
    kernels = {path.symbol(kernel): _signature(kernel) for kernel in path.kernels.values()}
    return {"plans": path.plans.summary(), "kernels": kernels}


def _nested_contents(path: Path) -> dict[str, Any]:
    place = {"directory": path.directory, "prefix": path.prefix}
    return place | {"cpu_features": sorted(path.features)} | _contents(path)


def _signature(kernel: Kernel) -> list[dict[str, object]]:
    return [{"name": p.name, "bytes": p.size, "access": p.access.value} for p in kernel.parameters]
