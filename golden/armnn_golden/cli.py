"""The command line. A command is imported only when it is called, to keep --help quick."""

import importlib
import os
import sys
from collections.abc import Callable

import click

from armnn_golden import __version__
from armnn_golden.errors import GoldenError

# Each command is the attribute `command` of <package>.commands.<name>.
_COMMANDS = {
    "check": ("armnn_generator", "Say whether one model is right on an Arm NN."),
    "workaround": ("armnn_generator", "Put right a model that Arm NN gets wrong."),
    "run": ("armnn_runner", "Run goldens on an Arm NN and judge the results."),
    "report": ("armnn_runner", "Show a stored run, or judge it under another policy."),
    "compare": ("armnn_runner", "Decide whether a candidate's run is as good as a base's."),
    "rank": ("armnn_runner", "Say which backend and options to ship."),
    "verify": ("armnn_runner", "Check a sign-off's signed evidence, and decide again."),
    "history": ("armnn_runner", "Show when each fault came and went, over many runs."),
    "faults": ("armnn_runner", "List the known faults, and what triggers each."),
    "merge": ("armnn_runner", "Join the shards of a run into one run file."),
    "targets": ("armnn_runner", "Install, list and check Arm NN builds."),
    "bundle": ("armnn_runner", "Pack the runner and goldens for an air-gapped board."),
    "add": ("armnn_generator", "Make goldens of your own model."),
    "explain": ("armnn_generator", "Find the operator that goes wrong, and write a reproducer."),
    "search": ("armnn_generator", "Look for faults and regressions in random graphs."),
    "update-goldens": ("armnn_generator", "Plan and write a new version of the goldens."),
    "store": ("armnn_generator", "Inspect and maintain a store of goldens."),
}


class _Failure(click.ClickException):
    exit_code = 2


class _Commands(click.Group):
    def list_commands(self, ctx: click.Context) -> list[str]:
        return list(_COMMANDS)

    def get_command(self, ctx: click.Context, cmd_name: str) -> click.Command | None:
        if cmd_name not in _COMMANDS:
            return None
        package = _COMMANDS[cmd_name][0]
        try:
            module = importlib.import_module(f"{package}.commands.{cmd_name.replace('-', '_')}")
        except ModuleNotFoundError as error:
            if error.name != package:
                raise
            raise GoldenError(f"'{cmd_name}' is not part of a bundle; run it on a workstation") from None
        command: click.Command = module.command
        return command

    def format_commands(self, ctx: click.Context, formatter: click.HelpFormatter) -> None:
        with formatter.section("Commands"):
            formatter.write_dl([(name, summary) for name, (_, summary) in _COMMANDS.items()])

    def invoke(self, ctx: click.Context) -> object:
        """Exit 1 means that a check failed, so everything that stops a job must exit 2."""
        # Oracles multiply many small matrices, between which the library's threads would only spin.
        os.environ.setdefault("OPENBLAS_NUM_THREADS", "1")
        try:
            return super().invoke(ctx)
        except GoldenError as error:
            raise _Failure(str(error)) from None
        except (KeyboardInterrupt, click.Abort):
            raise _Failure("interrupted") from None
        except MemoryError:
            raise _Failure("out of memory; free some, or give fewer samples or a smaller model") from None
        except BrokenPipeError:
            os.dup2(os.open(os.devnull, os.O_WRONLY), sys.stdout.fileno())
            sys.exit(2)
        except OSError as error:
            where = f"{error.filename}: " if error.filename else ""
            raise _Failure(f"{where}{error.strerror or error}") from None
        except (click.ClickException, click.exceptions.Exit):
            raise
        except Exception:
            sys.excepthook(*sys.exc_info())
            sys.exit(2)


@click.group(
    "armnn-golden",
    cls=_Commands,
    context_settings={"help_option_names": ["-h", "--help"], "max_content_width": 100},
    epilog="\b\nExample:\n  armnn-golden targets install armnn-23.08\n  armnn-golden check model.tflite",
)
@click.version_option(__version__)
@click.pass_obj
def main(loaded: Callable[[], None] | None) -> None:
    """Say whether a model, or an Arm NN release, is safe to ship.

    Exit status: 0 good, 1 the check failed, 2 it could not be carried out.
    """
    if loaded:
        loaded()
