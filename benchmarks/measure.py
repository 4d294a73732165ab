"""Measures `run` beside a bare loop and a plain pytest suite, on the real 23.08 delegate."""

import json
import shlex
import shutil
import statistics
import sys
import tempfile
from collections.abc import Sequence
from pathlib import Path

import beside_release
import click
import shapes
import workloads
from timing import TOOL, Command, medians, peak_megabytes, seconds

from armnn_golden.case import Case
from armnn_golden.storage.store import Store, builtin_store
from armnn_runner.runs.runfile import read_run, write_run
from armnn_runner.targets import install
from armnn_runner.targets.target import Target
from armnn_runner.verdicts.gate import decide
from armnn_runner.verdicts.judge import WRONG

HERE = Path(__file__).parent
LARGE_MB = 200
HISTORY_RUNS = 50
SEARCHED_GRAPHS = 2000


def pytest_seconds(target: Target, arguments: Command, folder: Path) -> float:
    """With pytest-regressions' files already written."""
    pip = [sys.executable, "-m", "pip", "install", "--python-version=3.11", "--only-binary=:all:"]
    seconds([*pip, "--target", folder, "--constraint", HERE.parent / "constraints.txt", "pytest-regressions"])
    for name in ("bare_loop.py", "plain_pytest.py"):
        shutil.copy(HERE / name, folder)
    start = f"import sys; sys.path.insert(0, {str(folder)!r}); import pytest; sys.exit(pytest.main())"
    command = [*target.python, "-c", start, "-q", f"--rootdir={folder}", folder / "plain_pytest.py"]
    env = {"BENCH_ARGUMENTS": "\n".join(map(str, arguments))}
    seconds([*command, "--regen-all"], env)
    return seconds(command, env)


def _delegate(target: Target) -> Command:
    return [target.library, target.options["dynamic-backends-path"]]


def loop_command(target: Target, file: Path, cases: Sequence[Case]) -> Command:
    return [*target.python, HERE / "bare_loop.py", workloads.write_plain(file, cases), *_delegate(target)]


def halves_command(target: Target, folder: Path, cases: Sequence[Case]) -> Command:
    """Two bare loops at once, each of half the cases. Two cores of a virtual machine may be less than two."""
    loops = (loop_command(target, folder / f"half-{start}", cases[start::2]) for start in range(2))
    first, second = (shlex.join(map(str, loop)) for loop in loops)
    return ["sh", "-c", f"{first} & {second} && wait $!"]


def checked_run_command(target: Target, store: Path, output: Path) -> Command:
    return [*TOOL, "run", "--target", target.name, "-j2", "--store", store, "-o", output]


def run_command(target: Target, store: Path, output: Path) -> Command:
    """Without the memory check, which a bare loop has no match for, and which has ratios of its own."""
    return [*checked_run_command(target, store, output), "--no-check-memory"]


def measure_model(
    target: Target, folder: Path, model: Path | None, count: int, rounds: int
) -> dict[str, float]:
    """A trained model on photos, added as a user would: with its stepwise check and its scorecard."""
    shapes.write_product(folder, count)
    store, photos = folder / "store", ["--inputs", folder / "photos", "--normalize", "0,255"]
    adding = seconds([*TOOL, "add", model or folder / "shapes.tflite", *photos, "--store", store])
    samples = [case for case in workloads.stored_cases(Store(store)) if case.sample]
    commands = {
        "loop": loop_command(target, folder / "plain", samples),
        "run": run_command(target, store, folder / "run.h5"),
        "checked": checked_run_command(target, store, folder / "checked.h5"),
    }
    times = medians(commands, rounds)
    return {
        "model_samples": len(samples),
        "model_ratio": times["run"] / times["loop"],
        "model_check_ratio": times["checked"] / times["run"],
        **{f"model_{name}_seconds": value for name, value in {"add": adding, **times}.items()},
    }


def measure_builtin(target: Target, folder: Path, rounds: int) -> dict[str, float]:
    """The whole built-in store. No bare loop can stand beside it, since some of its cases would kill that."""
    output = folder / "builtin.h5"
    command = run_command(target, builtin_store().root, output)
    expected = statistics.median(seconds(command) for _ in range(rounds))
    unexpected = statistics.median(
        seconds([*command, "--no-expectations"], statuses=[1]) for _ in range(rounds)
    )
    verdict = decide(read_run(output))
    plain: Command = [*TOOL, "run", "--target", target.name, "--store", builtin_store().root]
    commands: dict[str, Command] = {
        "plain": plain,
        "unchecked": [*plain, "--no-check-memory"],
        "two jobs": checked_run_command(target, builtin_store().root, output),
    }
    times = medians(commands, rounds)
    return {
        "builtin_cases": len(verdict.results),
        "builtin_failures": sum(result.status in WRONG for result in verdict.results),
        "builtin_seconds": expected,
        "builtin_check_ratio": times["plain"] / times["unchecked"],
        "builtin_check_ratio_two_jobs": times["two jobs"] / expected,
        "builtin_unexpected_seconds": unexpected,
    }


def measure_history(folder: Path, rounds: int) -> dict[str, float]:
    """Runs of the built-in store on three targets in turn, so that every step has hundreds of changes."""
    folder.mkdir()
    real = []
    for name in ("pyarmnn-20.08", "pyarmnn-23.08", "armnn-23.08"):
        seconds(run_command(install.install(name), builtin_store().root, folder / "real.h5"))
        real.append(read_run(folder / "real.h5"))
    files = [folder / f"{number}.h5" for number in range(HISTORY_RUNS)]
    for number, file in enumerate(files):
        release, board = divmod(number, 2)
        write_run(file, workloads.relabelled(real[release % 3], f"release {release}", f"board {board}"))
    command = [*TOOL, "history", *files, "-o", folder / "history.html"]
    return {
        "history_seconds": medians({"history": command}, rounds)["history"],
        "history_mb": peak_megabytes(command)[0],
    }


def measure_search(target: Target, folder: Path, rounds: int) -> dict[str, float]:
    """From a cold start, so it includes shrinking one example of each known fault that it meets."""
    command: Command = [*TOOL, "search", "--target", target.name, "--count", SEARCHED_GRAPHS, "-o", folder]
    commands: dict[str, Command] = {
        "search": command,
        "against": [*command, "--against", target.name],
        "run": [*TOOL, "run", "--target", target.name, "--no-check-memory"],
    }
    times = medians(commands, rounds)
    cases = len(workloads.stored_cases(builtin_store()))
    return {
        "search_ratio": (times["search"] / SEARCHED_GRAPHS) / (times["run"] / cases),
        "search_graphs_per_second": SEARCHED_GRAPHS / times["search"],
        "against_graphs_per_second": SEARCHED_GRAPHS / times["against"],
    }


def measure(target: Target, folder: Path, count: int, rounds: int) -> dict[str, float]:
    """Many small cases that pass, and one large one."""
    cases = workloads.multiplied(workloads.passing_cases(target), count)
    sample = workloads.write_plain(folder / "sample", cases[::10])

    def run(name: str, some: Sequence[Case]) -> Command:
        return run_command(target, workloads.write_store(folder / name, some), folder / f"{name}.h5")

    commands: dict[str, Command] = {
        "loop": loop_command(target, folder / "plain", cases),
        "halves": halves_command(target, folder, cases),
        "run": run("all", cases),
        "tenth": run("tenth", cases[::10]),
        "compare": [*TOOL, "compare", folder / "all.h5", folder / "all.h5", "--allow-same-build"],
        "help": [*TOOL, "--help"],
    }
    times = medians(commands, rounds)
    pytest_tenth = pytest_seconds(target, [sample, *_delegate(target)], folder / "pytest")
    large = run("large", [workloads.large_case(LARGE_MB)])
    idle = peak_megabytes(run("one", cases[:1]))[0]
    return {
        "cases": count,
        "overhead_ratio": times["run"] / times["loop"],
        "halves_ratio": times["halves"] / times["loop"],
        "scaling_ratio": times["run"] / times["tenth"],
        "pytest_ratio": 10 * pytest_tenth / times["loop"],
        **{f"{name}_seconds": value for name, value in times.items()},
        "largest_process_mb": peak_megabytes(commands["run"])[1],
        "large_model_copies": (peak_megabytes(large)[0] - idle) / LARGE_MB,
    }


@click.command()
@click.option("--json", "as_json", is_flag=True)
@click.option("--cases", type=click.IntRange(10), default=20_000, show_default=True)
@click.option("--rounds", type=click.IntRange(1), default=3, show_default=True)
@click.option(
    "--samples", type=click.IntRange(1), default=1000, show_default=True, help="Of the trained model."
)
@click.option(
    "--model",
    type=click.Path(exists=True, dir_okay=False, path_type=Path),
    help="A trained model that takes an image, in place of the project's own.",
)
@click.option("--beside", metavar="COMMIT", help="Measure only whole models and search, beside that release.")
@click.option("--width", default=0.25, show_default=True, help="Of the MobileNet that --beside runs.")
def main(
    as_json: bool, cases: int, rounds: int, samples: int, model: Path | None, beside: str | None, width: float
) -> None:
    """Measure speed and memory; docs/measurements.md says what each figure means."""
    target = install.install("armnn-23.08")
    with tempfile.TemporaryDirectory() as folder:
        found = (
            beside_release.measure(target, Path(folder), beside, width, rounds)
            if beside
            else {
                **measure(target, Path(folder), cases, rounds),
                **measure_model(target, Path(folder, "model"), model, samples, rounds),
                **measure_builtin(target, Path(folder), rounds),
                **measure_history(Path(folder, "history"), rounds),
                **measure_search(target, Path(folder, "found"), rounds),
            }
        )
    figures = {name: round(value, 3) for name, value in found.items()}
    click.echo(json.dumps(figures) if as_json else "\n".join(f"{k:28} {v}" for k, v in figures.items()))


if __name__ == "__main__":
    main()
