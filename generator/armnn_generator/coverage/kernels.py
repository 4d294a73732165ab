"""Which of the Compute Library's hand-tuned kernels the cases execute, as `scripts/kernels` recorded it."""

import json
from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from fnmatch import filter as matching
from importlib import resources

OUT_OF_REACH = {
    "*u8s8*": "They take uint8 values with int8 weights, a pairing that TFLite's kernels do not have.",
    "*bf16*": "Debian builds the library without bfloat16, so that not even fast math selects them.",
    "depthwise/a64_?8q_packed_*": "The generic 8-bit kernel is preferred at every depth multiplier.",
    "pooling/a64_?8q_*": "They rescale their result, and a pool in TFLite keeps its input's quantization.",
    "depthwise/a64_s8q_nhwc_3x3_s1_*_dot_*": "It needs int8 weights with a zero point; TFLite has none.",
    "gemm/a64_sgemm_asimd_8x6": "It is for the Cortex-A35, which the library takes for a Cortex-A53.",
    "gemm/a64_sgemv_pretransposed": "Nothing in the library calls it.",
}
"""Patterns of the kernels that no valid model executes, each with the reason."""


@dataclass(frozen=True)
class TracedRun:
    core: str
    named: bool
    """Whether the library was told the core's model, and not only its instructions."""
    fast_math: bool
    threads: int
    kernels: int


@dataclass(frozen=True)
class Reach:
    suite: str
    """The hash of the golden file that was run."""
    runs: Sequence[TracedRun]
    kernels: Mapping[str, Sequence[str]]
    """Every kernel of the library, with the cores on which it ran."""

    def executed(self, *, named: bool) -> set[str]:
        """On all cores, or only on those that qemu emulates by itself."""
        cores = {run.core for run in self.runs if named or not run.named}
        return {kernel for kernel, found in self.kernels.items() if cores.intersection(found)}

    def out_of_reach(self) -> dict[str, list[str]]:
        return {pattern: matching(self.kernels, pattern) for pattern in OUT_OF_REACH}


def recorded_reach() -> Reach:
    found = json.loads(resources.files(__package__).joinpath("kernels.json").read_text("utf-8"))
    return Reach(found["suite"], [TracedRun(**run) for run in found["runs"]], found["kernels"])
