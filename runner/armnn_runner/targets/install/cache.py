"""The cache's layout: `parts/` holds what targets share, and `targets/` a few small files for each."""

import json
import os
from collections.abc import Iterable
from pathlib import Path

from armnn_runner.targets.front_end import FRONT_ENDS, FrontEnd
from armnn_runner.targets.target import Target

_RECORD = "target.json"


def root() -> Path:
    if chosen := os.environ.get("ARMNN_GOLDEN_CACHE"):
        return Path(chosen).expanduser().absolute()
    import platformdirs

    return platformdirs.user_cache_path("armnn-golden")


def relative(path: Path) -> str:
    """Nothing in the cache names the cache, so that it can be moved or restored elsewhere."""
    return str(path.relative_to(root()))


def write_file(path: Path, text: str, mode: int = 0o644) -> None:
    """Replace a file in one step, since a run may be using it."""
    aside = path.with_name(f".{path.name}.{os.getpid()}")
    aside.write_text(text, encoding="utf-8")
    aside.chmod(mode)
    aside.replace(path)


def write_target(
    folder: Path,
    front_end: FrontEnd,
    library: Path | None,
    backends: Path,
    emulated: bool,
    needs: Iterable[Path],
) -> None:
    """Declare a target complete for as long as all that it needs exists."""
    record = {
        "front_end": front_end.name,
        "library": library and relative(library),
        "backends": relative(backends),
        "emulated": emulated,
        "needs": sorted({relative(path) for path in needs}),
    }
    write_file(folder / _RECORD, json.dumps(record, indent=2) + "\n")


def read_target(folder: Path) -> Target | None:
    """The target in this folder, or None if its installation is unfinished or has lost a part."""
    cache = root()
    try:
        record = json.loads((folder / _RECORD).read_bytes())
        if not all((cache / path).exists() for path in record["needs"]):
            return None
        return Target(
            name=folder.name,
            front_end=FRONT_ENDS[record["front_end"]],
            library=record["library"] and str(cache / record["library"]),
            python=(str(folder / "python"),),
            options={"dynamic-backends-path": str(cache / record["backends"])},
            emulated=record["emulated"],
        )
    except (OSError, ValueError, KeyError, TypeError):
        return None
