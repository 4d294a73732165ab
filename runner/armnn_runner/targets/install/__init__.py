"""Installs real Arm NN releases into the user's cache, and finds those that are there."""

from armnn_runner.targets.install import cache
from armnn_runner.targets.install.releases import RELEASES
from armnn_runner.targets.target import Target

NAMES = tuple(RELEASES)


def install(name: str, *, arch: str | None = None, opencl: bool = False, mirror: str | None = None) -> Target:
    """Install what the target still lacks, with progress on stderr."""
    # Every run imports this package, and must not pay for the download and build machinery.
    from armnn_runner.targets.install.assemble import assemble

    return assemble(name, arch, opencl, mirror)


def installed() -> dict[str, Target]:
    """The targets whose installation is complete, by name."""
    targets = map(cache.read_target, sorted(cache.root().glob("targets/*")))
    return {target.name: target for target in targets if target}
