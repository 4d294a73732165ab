"""armnn-golden merge"""

from collections.abc import Sequence
from pathlib import Path

import click

from armnn_golden.messages import printable, say
from armnn_runner.commands import flags
from armnn_runner.execution.request import protect
from armnn_runner.runs.merge import merge
from armnn_runner.runs.runfile import check_unused, read_run, replace_run


@click.command("merge", epilog="\b\nExample:\n  armnn-golden merge shard-*.h5 -o run.h5")
@click.argument("runs", nargs=-1, required=True, type=flags.FILE, metavar="RUN.h5...")
@click.option("-o", "--output", "outputs", required=True, multiple=True, type=flags.FILE, metavar="RUN.h5")
def command(runs: Sequence[Path], outputs: Sequence[Path]) -> None:
    """Join the shards of a run into one run file.

    What no shard ran is marked missing, which fails 'report' and 'compare'.
    """
    for output in outputs:
        # The whole holds all that its parts do, so it may take the place of one.
        protect(output)
        check_unused(output)
    run = merge({str(path): read_run(path) for path in runs})
    for warning in run.environment.warnings:
        say(f"Warning: {printable(warning)}")
    for output in outputs:
        replace_run(output, run)
    missing = len(run.cases) * len(run.environment.backends) - len(run.records)
    say(f"Goldens: version {run.environment.goldens['version']} ({run.environment.goldens['hash'][:12]})")
    say(f"Wrote {', '.join(map(str, outputs))}: {len(run.records)} results, {missing} missing")
