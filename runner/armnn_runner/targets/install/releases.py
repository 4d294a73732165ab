"""The Arm NN releases that can be installed, and the Debian packages that hold them."""

from dataclasses import dataclass

from armnn_runner.targets.front_end import DELEGATE, PYARMNN, FrontEnd

PYTHON = "3.11"
"""The newest Python that tflite-runtime 2.14 has a wheel for. It hosts every release."""
PYTHON_SUITE = "bookworm"
NEWEST_SUITE = "trixie"


@dataclass(frozen=True)
class Release:
    front_end: FrontEnd
    suite: str
    abi: int
    packages: tuple[str, ...]
    compiled: bool
    """Debian does not package this front end."""


_PARSER_AND_HEADERS = ("libarmnntfliteparser24t64", "libflatbuffers-dev")

RELEASES = {
    "armnn-23.08": Release(DELEGATE, "trixie", 33, _PARSER_AND_HEADERS, compiled=True),
    "pyarmnn-23.08": Release(PYARMNN, "trixie", 33, _PARSER_AND_HEADERS, compiled=True),
    "pyarmnn-20.08": Release(PYARMNN, "bookworm", 22, ("python3-pyarmnn",), compiled=False),
}
