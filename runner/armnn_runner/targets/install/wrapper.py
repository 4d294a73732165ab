"""Writes the script that starts a target's Python from its sysroots."""

import shlex
from collections.abc import Sequence
from importlib import resources
from pathlib import Path
from string import Template

from armnn_runner.targets.install import cache, host, opencl
from armnn_runner.targets.install.releases import PYTHON
from armnn_runner.targets.install.sysroot import Sysroot


def write(
    folder: Path, python: Sysroot, armnn: Sysroot, packages: Sequence[Path], adapter: Path | None = None
) -> Path:
    """Write `python` into a folder of `targets/`. It can import the standard library and `packages`."""
    folder.mkdir(parents=True, exist_ok=True)
    standard = python.path / f"usr/lib/python{PYTHON}"
    # Python takes its whole path from this file, and then ignores PYTHONHOME, PYTHONPATH and the user's site.
    imports = [f"../../{cache.relative(path)}\n" for path in (standard, standard / "lib-dynload", *packages)]
    cache.write_file(folder / "python._pth", "".join(imports))

    emulator = ""
    if armnn.arch.foreign:
        # qemu's default CPU has SVE and pointer authentication: rare on boards, and slow to emulate.
        emulator = f'{shlex.quote(host.QEMU.path())} -cpu "${{QEMU_CPU:-cortex-a76}}" -L {_word(armnn.path)} '
    environment = opencl.environment(armnn, adapter) if adapter else {}
    template = Template(resources.files(__package__).joinpath("python.sh.in").read_text(encoding="utf-8"))
    script = template.substitute(
        system=_word(*dict.fromkeys(armnn.libraries + python.libraries)),
        armnn=_word(armnn.armnn, *([adapter] if adapter else [])),
        exports="".join(f"export {name}={_word(path)}\n" for name, path in environment.items()),
        loader=emulator + _word(armnn.loader),
        python=_word(python.path / f"usr/bin/python{PYTHON}"),
    )
    cache.write_file(folder / "python", script, 0o755)
    return folder / "python"


def _word(*paths: Path) -> str:
    return '"' + ":".join(f"$cache/{cache.relative(path)}" for path in paths) + '"'
