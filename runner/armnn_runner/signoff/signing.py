"""Which outputs of a sign-off are evidence, and whether they can be signed."""

from collections.abc import Sequence
from importlib.util import find_spec
from pathlib import Path

from armnn_golden.errors import GoldenError


def is_evidence(output: Path) -> bool:
    return output.suffix.lower() == ".zip"


def check_signing(outputs: Sequence[Path], key: Path | None) -> None:
    """Comes before any run is read. `outputs` are those that are evidence."""
    if (outputs or key) and not find_spec("armnn_runner.evidence"):
        raise GoldenError("signing evidence is not part of a bundle; compare the runs on a workstation")
    if outputs and not key:
        raise GoldenError(f"{outputs[0]}: evidence is signed; add --key with your SSH key's file")
    if key and not outputs:
        raise GoldenError("--key signs evidence, and no output is a .zip; add -o evidence.zip")
    if key and not key.exists():
        raise GoldenError(f"{key}: no such key; give --key an SSH key's file, such as ~/.ssh/id_ed25519")
