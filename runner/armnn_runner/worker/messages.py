"""All that the controller and the worker say to each other. Each message is one frame of `wire`.

    controller                        worker
    Setup, with the worker's source   Hello, or Problem and then nothing more
    Batch, with its tasks' data       Busy every few seconds; then BatchEnd, whose data are Answer frames
    HashFiles                         Hashes

Both ends come from one copy of this file, so no message needs a version.
"""

from __future__ import annotations

from collections.abc import Iterator, Mapping, Sequence
from types import SimpleNamespace
from typing import TYPE_CHECKING, Any, NamedTuple

from armnn_runner.worker import wire
from armnn_runner.worker.wire import Array

if TYPE_CHECKING:
    from typing import Literal

    Stage = Literal["target", "reference", "host"]
    Phase = Literal["setup", "load", "invoke", "unload", "exit"]
    _OfInterpreter = Literal["no_interpreter", "new_numpy", "bad_interpreter"]
    _OfBuild = Literal["not_loaded", "wrong_library", "broken_build", "rival_library"]
    ProblemKind = Literal[_OfInterpreter, _OfBuild, "bad_option", "no_backend", "memory"]
else:
    # Python 3.7 has no Literal.
    Stage = Phase = ProblemKind = str

STAGES: tuple[Stage, ...] = ("target", "reference", "host")
"""Who runs a task: the front end under test, TFLite's reference kernels, or TFLite's usual ones."""
PHASES: tuple[Phase, ...] = ("setup", "load", "invoke", "unload", "exit")


class Setup(NamedTuple):
    front_end: str
    """The name of its module."""
    needs_interpreter: bool
    interpreters: Sequence[str]
    """The packages to try, in order."""
    library: str | None
    plug_ins: str | None
    """The folder of Arm NN's dynamic backends."""
    preload: bool
    """Whether to load Arm NN's libraries once, for all children."""
    plug_ins_are_default: bool = False
    """Whether `plug_ins` are those of another build than `library`'s, whose own then come first."""
    build_libraries: Sequence[str] = ()
    """The worker fills these in, from its `BuildFiles`."""


class BuildFiles(NamedTuple):
    """What the worker makes of the `library` and `plug_ins` that it was given."""

    delegate: str | None
    plug_ins: str | None
    libraries: Sequence[str]
    """Those that came with the delegate, in the order in which they are loaded."""
    has_plug_ins: bool = False
    """Whether `plug_ins` came with the delegate too."""


class Hello(NamedTuple):
    machine: Mapping[str, str]
    emulated: bool
    interpreter: str
    armnn_version: str
    """Empty if the front end does not tell."""
    threaded: bool
    """Preloading started threads, for which a forked child would wait for ever."""
    files: BuildFiles
    cores: int
    free_bytes: int


class Problem(NamedTuple):
    """Why a front end or a backend cannot be used at all."""

    kind: ProblemKind
    text: str


class Check(NamedTuple):
    """Asks for the stepwise check of a task, whose goldens are then what the model gave as it is shipped."""

    apart: bool
    """Whether each operator runs as a model of its own, in place of the exposed twin."""
    delegated: Sequence[int]
    nested: int
    """Both as the model ran."""
    wanted: Sequence[int] = ()
    """The tensors to send back after the outputs."""


class Task(NamedTuple):
    """One model to run. Tensors have a leading axis of steps, but for those of `state`."""

    model: bytes
    inputs: Mapping[int, Array]
    state: Mapping[int, Array]
    seconds: float
    """How long a load, or one step, may take."""
    goldens: Sequence[Array] = ()
    limits: Sequence[float] = ()
    """For each golden, the error beyond which the child is not trusted with another task."""
    operator_count: int = 0
    calls_subgraphs: bool = False
    """Whether the model has a branch, a loop or a composite, inside which the backend may run operators."""
    check: Check | None = None
    poisons: Sequence[Array] = ()
    """For each golden, what its output holds before a step. The child fills these in."""

    @property
    def steps(self) -> int:
        for tensor in self.inputs.values() or self.goldens:
            return len(tensor)
        return 1


class Batch(NamedTuple):
    """Asks for a fresh child, which runs each task through each stage."""

    stages: Sequence[Stage]
    backend: str = ""
    options: Mapping[str, str] = {}
    timed: bool = False
    check_exit: bool = False
    """Whether the child leaves as a program would, which is when a damaged heap tends to show."""
    lifetime: float = 2.0
    """The seconds after which the child starts no further task."""
    list_libraries: bool = False
    setup_seconds: float = 0.0
    """How long the child may take to get to its first task."""
    tasks: Sequence[Any] = ()
    """From `pack_tasks`."""
    costed: bool = False
    """Whether to measure each task's `Cost`. Its times then depend on `timed`."""
    unmapped: bool = False
    """Whether the child unmaps freed memory, which it proves before and after each task."""


class Cost(NamedTuple):
    """What a model takes of the target. None stands for what could not be measured."""

    load: float | None
    inference: float | None
    """Both in seconds."""
    memory: int | None
    """The most bytes that it added to the process, through a load and an inference."""
    fastest: float | None = None
    gauge: float | None = None
    """The least seconds that an inference took, and that a fixed piece of work took between them."""
    usual_gauge: float | None = None
    """The median seconds of that work, as `inference` is the median of the inferences."""


class OperatorError(NamedTuple):
    """How far one output of an operator is from the reference's, on the inputs that it got."""

    path: tuple[int, ...]
    """Its index, after that of each control-flow operator and subgraph around it."""
    operator: str
    tolerance: str
    dtype: str
    quantized: bool
    delegated: bool
    worst: tuple[tuple[float, float, int], ...] = ()
    """The error, size and step of each element that was the worst so far under some limit. A quantized error
    is in steps. A float's relative limit refers to its size."""
    scale: float = 0.0
    """The largest size of any element."""
    bias: float = 0.0
    elements: int = 0
    """The mean signed error of a quantized output, and how many elements that is of."""

    @property
    def place(self) -> str:
        return f"{'.'.join(map(str, self.path))} {self.operator}"


class Stepwise(NamedTuple):
    """What the stepwise check measured."""

    errors: tuple[OperatorError, ...]
    """In the order in which the operators ran."""
    operators: int
    """How many there are in the main subgraph, without those that TFLite ran and that cannot run alone."""
    problem: str = ""
    """Why the check could not be made."""

    @classmethod
    def from_json(cls, values: Sequence[Any]) -> Stepwise:
        rows, operators, problem = values
        errors = []
        for each in (OperatorError(*row) for row in rows):
            worst = tuple((float(error), float(size), int(step)) for error, size, step in each.worst)
            errors.append(each._replace(path=tuple(each.path), worst=worst))
        return cls(tuple(errors), int(operators), str(problem))


class StageAnswer(SimpleNamespace):
    """The child fills it in as it goes, and only what it has set travels."""

    outcome: Literal["ran", "refused", "error"] = "ran"
    phase: Phase = "setup"
    """The last one that it entered."""
    message: str = ""
    delegated: Sequence[int] | None = None
    unwritten: Sequence[int] = ()
    outputs: Sequence[Any] = ()
    """Each one's place in the frame's data, or None if it is the golden bit for bit."""
    seconds: tuple[float, float] | None = None
    """Of a load and of an inference, if the batch is timed."""
    problem: Problem | None = None
    nested: int = 0
    """How many operators the backend ran in other subgraphs than the main one."""
    cost: Cost | None = None
    stepwise: Stepwise | None = None


class Answer(NamedTuple):
    """How far a task has got. A later answer for the same task replaces it."""

    task: int
    stages: Mapping[Stage, StageAnswer]
    libraries: Sequence[str] = ()
    heap_failed: bool = False
    """Freed memory was to be unmapped, and was not."""


class Death(NamedTuple):
    task: int
    stage: Stage
    phase: Phase
    outcome: Literal["crash", "timeout"]
    message: str


class Busy(NamedTuple):
    """A heartbeat: silence means a lost connection, and never a fault of Arm NN's."""


class BatchEnd(NamedTuple):
    death: Death | None
    short_of_mappings: bool = False
    """The child neared the kernel's limit while checking memory, so what became of it proves nothing."""
    killed: bool = False
    """By a SIGKILL that was not the supervisor's, as when the kernel runs out of memory."""


class HashFiles(NamedTuple):
    paths: Sequence[str]


class Hashes(NamedTuple):
    sha256: Mapping[str, str]
    """By path."""


_TYPES = {kind.__name__: kind for kind in (Hello, Problem, Batch, Answer, Busy, BatchEnd, HashFiles, Hashes)}


def encode(message: tuple[Any, ...], data: Sequence[bytes] = ()) -> list[bytes]:
    return wire.frame([type(message).__name__, message], data)


def decode(header: Any) -> Any:
    """The message whose frame has this header."""
    name, fields = header
    message = _TYPES[name](*fields)
    if isinstance(message, Hello):
        return message._replace(files=BuildFiles(*message.files))
    if isinstance(message, BatchEnd) and message.death:
        return message._replace(death=Death(*message.death))
    if isinstance(message, Answer):
        for stage, found in message.stages.items():
            fields[1][stage] = _stage_answer(found)
    return message


def _stage_answer(fields: Any) -> StageAnswer:
    answer = StageAnswer(**fields)
    if answer.stepwise:
        answer.stepwise = Stepwise.from_json(answer.stepwise)
    if answer.cost:
        answer.cost = Cost(*answer.cost)
    if answer.problem:
        answer.problem = Problem(*answer.problem)
    return answer


def pack_tasks(tasks: Sequence[Task], blob: wire.Blob) -> list[Any]:
    """The tasks as JSON, with their data in `blob`. Neighbours with one model share it."""
    rows = []
    last, model_place = None, [0, 0]
    for model, inputs, state, seconds, goldens, *others, _ in tasks:
        if model is not last:
            last, model_place = model, blob.add(model)
        fed = [[(key, blob.add_array(array)) for key, array in each.items()] for each in (inputs, state)]
        rows.append([model_place, *fed, seconds, list(map(blob.add_array, goldens)), *others])
    return rows


def unpack_tasks(rows: Sequence[Any], blob: bytes) -> Iterator[Task]:
    """One at a time, since a child may stop early."""
    last, model = None, b""
    for model_place, inputs, state, seconds, goldens, limits, operator_count, calls_subgraphs, check in rows:
        if model_place != last:
            last, model = model_place, blob[slice(*model_place)]
        inputs, state = [{key: wire.array_at(blob, place) for key, place in each} for each in (inputs, state)]
        goldens = [wire.array_at(blob, place) for place in goldens]
        check = check and Check(*check)
        yield Task(model, inputs, state, seconds, goldens, limits, operator_count, calls_subgraphs, check)
