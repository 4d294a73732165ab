"""Folders laid out as a user's own Arm NN build, from the files of an installed one."""

import shutil
from pathlib import Path

CORE, PLUG_IN = "libarmnn.so.33", "Arm_CpuRef_backend.so"


def copy_build(target, folder, *, delegate_in="", plug_ins_in=""):
    plug_ins = Path(target.options["dynamic-backends-path"])
    for source, place in (
        (target.library, delegate_in),
        (plug_ins.parent / CORE, ""),
        (plug_ins / PLUG_IN, plug_ins_in),
    ):
        (folder / place).mkdir(parents=True, exist_ok=True)
        shutil.copy(source, folder / place)
    return folder


def replace_bytes(path, old, new):
    content = path.read_bytes()
    assert old in content and len(old) == len(new)
    path.write_bytes(content.replace(old, new))
