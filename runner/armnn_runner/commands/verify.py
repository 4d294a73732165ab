"""armnn-golden verify"""

import gc
import sys
from pathlib import Path

import click

from armnn_runner.commands import flags
from armnn_runner.evidence.verify import render, verify


@click.command("verify", epilog="\b\nExample:\n  armnn-golden verify evidence.zip --signers allowed_signers")
@click.argument("evidence", type=flags.FILE, metavar="EVIDENCE.zip")
@click.option(
    "--signers",
    required=True,
    type=flags.FILE,
    metavar="F",
    help="Who may sign: a line 'NAME KEY-TYPE KEY' for each, as ssh-keygen reads them.",
)
def command(evidence: Path, signers: Path) -> None:
    """Check the signer and every hash of a sign-off's evidence, and make its decision again as of its date.

    Exits 0 if it is sound and approves, 1 if it is sound and either the signed decision or the new one is
    to reject, and 2 if it is not sound.
    """
    gc.disable()
    verification = verify(evidence, signers)
    click.echo(render(verification).encode(), nl=False)
    sys.exit(0 if verification.approved else 1)
