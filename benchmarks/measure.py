"""Measures `run` beside a bare loop and a plain pytest suite, on the real 23.08 delegate."""

import contextlib
import json
import os
import shutil
import statistics
import subprocess
import sys
import tempfile
import time
from collections.abc import Mapping, Sequence
from pathlib import Path

import click
import workloads

from armnn_golden.case import Case
from armnn_runner.targets import install
from armnn_runner.targets.target import Target

HERE = Path(__file__).parent
TOOL = [sys.executable, "-m", "armnn_golden"]
LARGE_MB = 200

Command = Sequence[object]


def seconds(command: Command, env: Mapping[str, str] = {}) -> float:
    start = time.perf_counter()
    done = subprocess.run([*map(str, command)], capture_output=True, text=True, env={**os.environ, **env})
    if done.returncode:
        raise click.ClickException(f"{command} failed:\n{done.stdout[-2000:]}{done.stderr[-2000:]}")
    return time.perf_counter() - start


def medians(commands: Mapping[str, Command], rounds: int) -> dict[str, float]:
    """The commands take turns, so that a change in the machine's speed reaches them all."""
    times = [{name: seconds(command) for name, command in commands.items()} for _ in range(rounds)]
    return {name: statistics.median(each[name] for each in times) for name in commands}


def _family(pid: int) -> list[int]:
    children = " ".join(path.read_text() for path in Path(f"/proc/{pid}/task").glob("*/children"))
    return [pid, *(each for child in children.split() for each in _family(int(child)))]


def peak_megabytes(command: Command) -> tuple[float, float]:
    """The high-water marks of the command's own process, and of the largest in its family."""
    process = subprocess.Popen([*map(str, command)], stdout=subprocess.DEVNULL, stderr=subprocess.DEVNULL)
    peaks: dict[int, float] = {}
    while process.poll() is None:
        # A process can end between being listed and being read.
        with contextlib.suppress(OSError, IndexError):
            for pid in _family(process.pid):
                peaks[pid] = int(Path(f"/proc/{pid}/status").read_text().split("VmHWM:")[1].split()[0]) / 1000
        time.sleep(0.005)
    if process.returncode:
        raise click.ClickException(f"{command} failed")
    return peaks[process.pid], max(peaks.values())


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


def measure(folder: Path, count: int, rounds: int) -> dict[str, float]:
    target = install.install("armnn-23.08")
    cases = workloads.multiplied(workloads.passing_cases(target), count)
    delegate = [target.library, target.options["dynamic-backends-path"]]
    sample = workloads.write_plain(folder / "sample", cases[::10])

    def run(name: str, some: Sequence[Case]) -> Command:
        store = workloads.write_store(folder / name, some)
        return [*TOOL, "run", "--target", target.name, "-j2", "--store", store, "-o", folder / f"{name}.h5"]

    commands: dict[str, Command] = {
        "loop": [
            *target.python,
            HERE / "bare_loop.py",
            workloads.write_plain(folder / "plain", cases),
            *delegate,
        ],
        "run": run("all", cases),
        "tenth": run("tenth", cases[::10]),
        "compare": [*TOOL, "compare", folder / "all.h5", folder / "all.h5"],
        "help": [*TOOL, "--help"],
    }
    times = medians(commands, rounds)
    pytest_tenth = pytest_seconds(target, [sample, *delegate], folder / "pytest")
    large = run("large", [workloads.large_case(LARGE_MB)])
    idle = peak_megabytes(run("one", cases[:1]))[0]
    return {
        "cases": count,
        "overhead_ratio": times["run"] / times["loop"],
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
def main(as_json: bool, cases: int, rounds: int) -> None:
    """Measure speed and memory; docs/measurements.md says what each figure means."""
    with tempfile.TemporaryDirectory() as folder:
        figures = {name: round(value, 3) for name, value in measure(Path(folder), cases, rounds).items()}
    click.echo(json.dumps(figures) if as_json else "\n".join(f"{k:20} {v}" for k, v in figures.items()))


if __name__ == "__main__":
    main()
