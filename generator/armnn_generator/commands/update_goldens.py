"""armnn-golden update-goldens"""

import sys
from pathlib import Path
from typing import Any

import click

from armnn_generator.authoring.declaration import Declaration
from armnn_generator.commands.model_flags import talking
from armnn_generator.updating import review
from armnn_generator.updating.update import Update, load_declarations
from armnn_generator.user_models.adding import declare, declared_models, declared_suites
from armnn_golden.files.atomic import write_atomically
from armnn_golden.files.project import FILE_NAME, find_project
from armnn_golden.messages import say
from armnn_golden.patterns import Selection
from armnn_golden.policy import load_policy
from armnn_golden.storage.store import find_store
from armnn_golden.storage.writer import check_writable, commit
from armnn_runner.commands import flags
from armnn_runner.execution.reference import Reference
from armnn_runner.execution.request import protect


@click.command(
    "update-goldens",
    epilog="\b\nExamples:\n  armnn-golden update-goldens --store goldens -m 'Move to LiteRT 2.4'\n"
    "  armnn-golden update-goldens --check --format markdown -o plan.md",
)
@flags.store
@flags.select
@click.option("--check", is_flag=True, help="Write no goldens, and exit 1 if they are stale.")
@click.option("--yes", is_flag=True, help="Accept the plan without being asked.")
@click.option("-m", "--message", default="", help="Why the goldens change; kept in the history.")
@click.option("--take-moved", is_flag=True, help="Also replace outputs that moved within tolerance.")
@click.option("--builtin", is_flag=True, help="Add the built-in cases to a store that has only yours.")
@click.option("--cases", multiple=True, type=flags.FILE, metavar="FILE.py", help="Your own declared SUITES.")
@click.option("--remove", multiple=True, metavar="SUITE", help="Take a suite of yours out of the store.")
@flags.policy
@flags.plan_format
@click.option("-o", "--output", type=flags.FILE, metavar="FILE", help="Write the plan here too.")
def command(store: Path | None, output: Path | None, **given: Any) -> None:
    """Show how the goldens would change, and write a new version if you accept.

    A new store is filled with the built-in cases. In an existing one, each suite is made again from
    what it was made from.
    """
    protect(output, given["policy"], *given["cases"])
    found = find_store(store)
    base = found.newest()
    say(f"Goldens: {found}, {base or 'no version yet'}")
    if not given["check"]:
        check_writable(found)
    declarations: dict[str, list[Declaration]] = {}
    for path in given["cases"]:
        declarations.setdefault(path.name, []).extend(load_declarations(path))
    with Reference() as reference, talking() as listener:
        update = Update(
            found,
            base,
            Selection(given["patterns"]),
            declarations,
            removed=given["remove"],
            add_builtin=given["builtin"],
            take_moved=given["take_moved"],
            policy=load_policy(given["policy"]),
            models=declared_suites(found, base, listener),
        )
        plans = update.plan(reference)
    for warning in update.policy.warnings():
        say(f"Warning: {warning}")
    shown = review.FORMATS[given["form"]](plans)
    if output:
        write_atomically(output, shown.encode())
    click.echo(review.plan_text(plans) if output else shown, nl=False)
    stale = sum(bool(plan.changes) for plan in plans)
    chosen = [] if given["check"] else review.accepted(plans, given["yes"])
    if chosen:
        message = given["message"] or review.tally([change for plan in chosen for change in plan.changes])
        changes = {plan.name: plan.suite for plan in chosen}
        say(f"Wrote {commit(found, base, changes, message, builtin_patterns=update.builtin_patterns)}")
        for name in declared_models(found.root).keys() & {plan.name for plan in chosen if not plan.suite}:
            if (project := find_project()) and declare(project, name, None):
                say(f"Removed {name} from {FILE_NAME}")
    elif stale:
        say("The goldens are stale; nothing was written.")
        sys.exit(1)
