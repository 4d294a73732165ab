"""Runs one model under the options that are usually worth trying, and says which to ship."""

import json
from collections.abc import Iterator, Mapping
from contextlib import closing
from dataclasses import replace

from armnn_generator.checking.subject import ModelUnderCheck
from armnn_golden.errors import GoldenError
from armnn_runner.execution.request import RunRequest
from armnn_runner.ranking.content import RankedModel, Ranking, rank
from armnn_runner.runs.run import Run
from armnn_runner.targets.front_end import DELEGATE, PYARMNN, XNNPACK, front_end_named
from armnn_runner.targets.options import plug_in_option
from armnn_runner.worker.options import FP16

_THREADS, _FAST_MATH = "number-of-threads", "enable-fast-math"
_MOST_THREADS = 64


def _usual_options(backend: str, cores: int, has_floats: bool) -> Iterator[dict[str, str]]:
    threads = {_THREADS: str(min(cores, _MOST_THREADS))} if cores > 1 and backend == "CpuAcc" else {}
    if threads:
        yield {_THREADS: "1"}
        yield threads
    if has_floats and backend in ("CpuAcc", "GpuAcc"):
        yield {**threads, _FAST_MATH: "true"}
    if has_floats and backend in ("CpuRef", "CpuAcc", "GpuAcc"):
        yield {**threads, FP16: "true"}


def _variants(request: RunRequest, plain: Run) -> Iterator[RunRequest]:
    with closing(request.settings.start_worker()) as worker:
        cores = worker.hello.cores
    profiles = (each for model in plain.models.values() for each in model.all_profiles())
    has_floats = any("output: float32" in each.traits and each.operator != "DEQUANTIZE" for each in profiles)
    backends = plain.environment.backends
    # CpuRef is a reference, which nobody tunes if there is another backend.
    for backend in [each for each in backends if each != "CpuRef"] or backends:
        for options in _usual_options(backend, cores, has_floats):
            yield replace(request, backends=[backend], options={**request.options, **options})
    is_plain_tflite = plain.environment.front_end == XNNPACK.name
    for threads in dict.fromkeys([1, min(cores, _MOST_THREADS)]):
        if threads > 1 or not is_plain_tflite:
            yield replace(request, plain_tflite=True, backends=(), options={_THREADS: str(threads)})


def tune(model: ModelUnderCheck, request: RunRequest) -> Ranking:
    runs = {"as given": model.run(request)}
    for variant in _variants(request, runs["as given"]):
        try:
            runs[f"try {len(runs)}"] = model.run(variant)
        except GoldenError as error:
            model.listener.warn(f"left out {_pairs(variant.options)}: {error}")
    return rank(runs)


def _pairs(options: Mapping[str, str]) -> str:
    return " ".join(f"{name}={value}" for name, value in options.items())


def to_paste(model: RankedModel) -> str:
    """The line that loads the fastest delegate that is right."""
    right = [each for each in model.configurations if not each.reason]
    delegates = [each for each in right if each.environment.front_end != XNNPACK.name]
    if not delegates:
        return ""
    best = replace(model, configurations=delegates).best[0]
    front_end = front_end_named(best.environment.front_end)
    options = {"backends": best.backend, **best.options} if front_end in (DELEGATE, PYARMNN) else best.options
    options |= plug_in_option(best.environment.armnn["libraries"])
    lead = "To paste" if best in model.best else "To paste, if you keep the delegate all the same"
    if front_end is PYARMNN:
        return f"Arm NN's options: {_pairs(options)}"
    return f"{lead}:\n  load_delegate({json.dumps(best.environment.library)}, {json.dumps(options)})"
