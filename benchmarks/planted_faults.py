"""Plants one-line faults in the real 23.08 delegate, and counts those that `search --against` finds."""

import os
import random
import re
import shutil
import signal
import subprocess
import sys
import tempfile
import time
from pathlib import Path

import click

from armnn_runner.targets import install
from armnn_runner.targets.install.compile import compile_delegate
from armnn_runner.targets.install.sources import ARMNN

TOOL = [sys.executable, "-m", "armnn_golden"]
TARGET = "armnn-23.08"
# By the exit status of a run of the built-in store.
MISSED = ("seen by neither", "seen only by the built-in store", "refused as a build that runs no model")

# All faults are compiled into one library, and this variable switches one on.
SWITCH = "PLANTED_FAULT"
PRELUDE = f"""#include <cstdlib>
#define PLANTED(n) (std::getenv("{SWITCH}") && std::atoi(std::getenv("{SWITCH}")) == n)
"""
TERM = r"[^()]*(?:\(\)[^()]*)*"
# A line, and its faulty form: an assignment is left out, a comparison is negated, a loop ends early.
CHANGES = {
    r"(\s+\w+\.m_\w+\s*=[^=].*;\s*)": r"if (!PLANTED({n})) {{ \1 }}",
    rf"(\s+if \()({TERM}(?:==|!=| < | > ){TERM})(\)\s*)": r"\1PLANTED({n}) != (\2)\3",
    r"(\s+for \(.*; *\w+ < )([^;]+)(;.*)": r"\1(\2) - (PLANTED({n}) && (\2) > 0)\3",
}


def plant(source: Path) -> list[str]:
    """Copies the delegate's source with every fault in it. Returns where each is."""
    shutil.copytree(ARMNN.path / "delegate", source / "delegate")
    for entry in ARMNN.path.iterdir():
        if entry.name != "delegate":
            (source / entry.name).symlink_to(entry)
    places: list[str] = []
    for file in sorted(source.glob("delegate/c*/src/*.hpp")):
        lines = file.read_text().split("\n")
        for number, line in enumerate(lines):
            for pattern, faulty in CHANGES.items():
                # Negating a check for success only makes every model fail.
                if (found := re.fullmatch(pattern, line)) and not re.search("kTfLiteOk|nullptr", line):
                    lines[number] = found.expand(faulty.format(n=len(places)))
                    places.append(f"{file.name}:{number + 1}")
        file.write_text(PRELUDE + "\n".join(lines))
    return places


def seconds_to_find(command: list[str], env: dict[str, str]) -> float | None:
    start = time.perf_counter()
    with subprocess.Popen(command, env=env, stdout=subprocess.DEVNULL, stderr=subprocess.PIPE) as process:
        assert process.stderr
        if not any(line.startswith(b"Found ") for line in process.stderr):
            return None
        found = time.perf_counter() - start
        process.send_signal(signal.SIGTERM)
    return found


@click.command()
@click.option("--faults", type=click.IntRange(1), default=60, show_default=True, help="How many to try.")
@click.option("--seconds", type=click.IntRange(1), default=30, show_default=True, help="For each.")
@click.option("--seed", default=0, show_default=True, help="Picks the faults.")
def main(faults: int, seconds: int, seed: int) -> None:
    """A fault that neither the search nor the built-in store sees is counted apart: most change nothing."""
    install.install(TARGET)
    counts = dict.fromkeys(("found", *MISSED), 0)
    with tempfile.TemporaryDirectory() as name:
        folder = Path(name)
        places = plant(folder / "armnn")
        compile_delegate(folder / "armnn", folder / "planted.so")
        target = ["--target", TARGET, "--backend", "CpuRef", "--delegate", str(folder / "planted.so")]
        search = [
            *TOOL,
            "search",
            *target,
            "--against",
            TARGET,
            f"--seconds={seconds}",
            "-o",
            f"{folder}/found",
        ]
        for number in random.Random(seed).sample(range(len(places)), min(faults, len(places))):
            env = {**os.environ, SWITCH: str(number)}
            took = seconds_to_find(search, env)
            outcome = "found"
            if took is None:
                outcome = MISSED[
                    subprocess.run([*TOOL, "run", *target], env=env, capture_output=True).returncode
                ]
            counts[outcome] += 1
            click.echo(f"{places[number]}: {outcome}{f' in {took:.0f} s' if took else ''}")
    click.echo(f"Of {len(places)} faults, " + ", ".join(f"{count} {what}" for what, count in counts.items()))


if __name__ == "__main__":
    main()
