"""Compile a scheme into the text of a source tree."""

import hashlib
import json
from collections.abc import Mapping
from dataclasses import dataclass
from pathlib import PurePosixPath
from typing import Any

from . import presets
from .choices import Tuning, tuning_to_json
from .emit_x86.cpuid import required_bits
from .ir import Kernel
from .paths import Path, compile_path
from .rendering import Renderer
from .scheme import Scheme
from .spec import describe
from .targets import CORTEX_M4F, Target
from .tuning import profile
from .version import __version__

MANIFEST = "manifest.json"
MANIFEST_FORMAT = 1


@dataclass(frozen=True)
class Tree:
    scheme: Scheme
    target: Target
    strategies: Mapping[str, str]
    paths: tuple[Path, ...]
    files: Mapping[str, str]

    @property
    def running(self) -> Path:
        """The path that the library takes on this machine."""
        return next(path for path in self.paths if path.target == self.target.running)

    @property
    def kernels(self) -> Mapping[str, Kernel]:
        return self.running.kernels


def compile_tree(
    scheme: Scheme,
    target: Target,
    strategies: Mapping[str, str],
    tunings: Mapping[str, Tuning] | None = None,
) -> Tree:
    """`tunings` go by the name of the path. By default they are the shipped ones."""
    nested, render = bool(target.paths), Renderer(scheme, target)
    tunings = profile.tunings(scheme, target) if tunings is None else tunings
    paths = tuple(
        compile_path(scheme, part, strategies, tunings.get(part.name, {}), nested)
        for part in target.paths or [target]
    )
    files = {name: text for path in paths for name, text in path.files.items()}
    files |= {name: render.runtime(source) for name, source in _outer_runtime(target).items()}
    if nested:
        files["src/params.h"] = render("params.h", prefix=scheme.name, nested=False, plans=None)
        files["src/paths.h"] = render("paths.h", paths=paths, required_bits=required_bits)
        contents = {"paths": {path.target.name: _nested_contents(path) for path in paths}}
    else:
        contents = _contents(paths[0])
    features = sorted(paths[-1].features)
    header = render("library.h", features=features, caveats=presets.caveats(scheme))
    files |= {f"{scheme.name}.h": header, "api.h": render("api.h")}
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
        "scheme": describe(scheme),
        **target.settings(),
        "cpu_features": features,
        "strategies": strategies,
        "tuning": {name: tuning_to_json(tuning) for name, tuning in tunings.items()},
        **contents,
        "files": {name: digest(files[name].encode()) for name in sorted(files)},
    }
    files[MANIFEST] = json.dumps(manifest, indent=2) + "\n"
    return Tree(scheme, target, strategies, paths, files)


def digest(contents: bytes) -> str:
    return hashlib.sha256(contents).hexdigest()


def _outer_runtime(target: Target) -> dict[str, str]:
    """What surrounds the paths, by its name in the tree. `options` is not built by default."""
    files = {"src/coins.c": "coins.c"}
    if target.is_bare_metal:
        return files | {"options/hash_fips202.c": "options/hash_fips202.c"}
    sources = ["random.c"]
    if target.paths:
        sources += ["platform.h", "x86/cpu.c", "x86/cpu.h", "x86/dispatch.c"]
    return files | {f"src/{PurePosixPath(source).name}": source for source in sources}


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
