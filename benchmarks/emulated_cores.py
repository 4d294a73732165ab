"""The processors that qemu can stand in for, as the Compute Library sees them."""

import shutil
from dataclasses import dataclass
from pathlib import Path

from armnn_runner.targets.install import cache

TARGET = "armnn-23.08-arm64"
_SYSROOT = "trixie-arm64"
_CPUS = "sys/devices/system/cpu"


@dataclass(frozen=True)
class Core:
    name: str
    qemu_cpu: str
    """Decides which instructions there are."""
    midr: int = 0
    """The register that names the core. Linux shows it in /sys, and qemu does not."""

    def environment(self, scratch: Path) -> dict[str, str]:
        """Runs the installed target on this core."""
        named = {"ARMNN_GOLDEN_CACHE": str(self._cache_with_midr(scratch / "cache"))} if self.midr else {}
        return {"QEMU_CPU": self.qemu_cpu, **named}

    def _cache_with_midr(self, view: Path) -> Path:
        """Links to the cache, with a /sys in the sysroot, where qemu looks for each file first."""
        parts = cache.root() / "parts"
        shutil.copytree(cache.root() / "targets" / TARGET, view / "targets" / TARGET)
        for cpu in Path("/", _CPUS).glob("cpu[0-9]*"):
            register = view / "parts" / _SYSROOT / _CPUS / cpu.name / "regs/identification/midr_el1"
            register.parent.mkdir(parents=True)
            register.write_text(f"{self.midr:#018x}\n")
        for entry in (*parts.iterdir(), *(parts / _SYSROOT).iterdir()):
            link = view / "parts" / entry.relative_to(parts)
            if not link.exists():
                link.symlink_to(entry)
        return view


PLAIN = tuple(Core(name, name) for name in ("cortex-a53", "cortex-a76", "max"))
NAMED = (
    Core("Cortex-A53", "cortex-a53", 0x410FD034),
    Core("Cortex-A55 r0", "cortex-a76", 0x410FD050),
    Core("Cortex-A55 r1", "cortex-a76", 0x411FD050),
    Core("Cortex-X1", "cortex-a76", 0x411FD440),
    Core("Cortex-A510", "max", 0x410FD460),
)
