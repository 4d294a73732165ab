"""Runs cases on emulated CpuAcc, and finds which of the Compute Library's hand-tuned kernels they execute.

Without --store, it runs the built-in `networks` suite on every core, and records that for the coverage page.
"""

import argparse
import json
import os
import subprocess
import sys
import tempfile
from collections import defaultdict
from collections.abc import Sequence
from dataclasses import asdict
from itertools import product
from pathlib import Path

from emulated_cores import NAMED, PLAIN, TARGET, Core
from kernel_trace import Tracer, tracer

from armnn_generator.coverage.kernels import Reach, TracedRun, recorded_reach
from armnn_golden.storage.store import builtin_store
from armnn_runner.targets.install import installed

_SUITE = "networks"
_RECORD = Path(__file__).parents[1] / "generator/armnn_generator/coverage/kernels.json"
_THREADS = (1, 4)


def _run(
    trace: Tracer, core: Core, words: Sequence[str]
) -> tuple[set[str], subprocess.CompletedProcess[str]]:
    """The kernels that `armnn-golden run` executes, and how it ended."""
    command = [sys.executable, "-m", "armnn_golden", "run", f"--target={TARGET}", "--backend=CpuAcc", *words]
    with tempfile.TemporaryDirectory() as folder:
        scratch = Path(folder)
        environment = {**os.environ, **core.environment(scratch), **trace.environment(scratch)}
        done = subprocess.run(command, env=environment, capture_output=True, text=True)
        return trace.executed(scratch), done


def _passing_run(trace: Tracer, core: Core, fast_math: bool, threads: int) -> set[str]:
    """A kernel counts only if Arm NN ran every case, and got it right."""
    options = [f"--option=enable-fast-math={fast_math}", f"--option=number-of-threads={threads}"]
    words = [f"-k{_SUITE}/*", "-j1", "--no-expectations", "--require-delegation", *options]
    executed, done = _run(trace, core, words)
    if done.returncode:
        sys.exit(f"{done.stderr}{done.stdout}The cases do not pass on {core.name} with {' '.join(options)}")
    print(f"{core.name}, {' '.join(options)}: {len(executed)} kernels", file=sys.stderr)
    return executed


def measure_reach(trace: Tracer) -> Reach:
    runs, cores = [], defaultdict(set)
    for core, fast_math, threads in product((*PLAIN, *NAMED), (False, True), _THREADS):
        executed = _passing_run(trace, core, fast_math, threads)
        runs.append(TracedRun(core.name, bool(core.midr), fast_math, threads, len(executed)))
        for kernel in executed:
            cores[kernel].add(core.name)
    kernels = {kernel: sorted(cores[kernel]) for kernel in sorted(trace.kernels.values())}
    return Reach(builtin_store().version().suites[_SUITE], runs, kernels)


def list_kernels(trace: Tracer, core: Core, store: str) -> None:
    executed, done = _run(trace, core, [f"--store={store}", "-j1"])
    if done.returncode not in (0, 1):
        sys.exit(done.stderr)
    reach = recorded_reach()
    for kernel in sorted(executed):
        print(kernel if core.name in reach.kernels[kernel] else f"{kernel}  (not in {_SUITE}/ on this core)")


def main() -> None:
    cores = {core.name: core for core in (*PLAIN, *NAMED)}
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawTextHelpFormatter)
    parser.add_argument("--store", help="list the kernels that this store's cases execute")
    parser.add_argument("--core", choices=cores, default="cortex-a76", help="the processor for --store")
    parser.add_argument("-o", "--output", type=Path, default=_RECORD, help="where to record the figures")
    arguments = parser.parse_args()
    target = installed().get(TARGET)
    if not target or not target.emulated:
        sys.exit(f"This needs {TARGET} under qemu: armnn-golden targets install armnn-23.08 --arch arm64")
    if arguments.store:
        list_kernels(tracer(target), cores[arguments.core], arguments.store)
    else:
        arguments.output.write_text(json.dumps(asdict(measure_reach(tracer(target))), indent=1) + "\n")


if __name__ == "__main__":
    main()
