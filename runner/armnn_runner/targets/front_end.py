"""What the controller knows of each front end. Its code is the module of its name in worker/front_ends."""

from collections.abc import Mapping
from dataclasses import dataclass, field

from armnn_golden.backends import XNNPACK as XNNPACK_BACKEND
from armnn_golden.case import BACKENDS


@dataclass(frozen=True)
class FrontEnd:
    name: str
    takes_library: bool
    """Whether a target names a shared library to load."""
    falls_back: bool
    """Whether it runs inside TFLite, which computes what the backend declines."""
    remedies: Mapping[str, str] = field(repr=False, compare=False)
    """What to do about each kind of problem that keeps it from starting."""
    backends: tuple[str, ...] = BACKENDS
    """Those that are tried when none is named."""
    interpreters: tuple[str, ...] = ()
    """The packages to try, in order, if not the usual ones."""
    is_armnn: bool = True


DELEGATE = FrontEnd(
    "delegate",
    takes_library=True,
    falls_back=True,
    remedies={
        "no_interpreter": "install tflite-runtime with 'numpy<2', or ai-edge-litert, in that Python",
        "new_numpy": "run pip install 'numpy<2' there, or use ai-edge-litert instead",
        "not_loaded": "check the path, that it is built for this machine, "
        "and that what it needs is beside it or on LD_LIBRARY_PATH",
        "wrong_library": "name Arm NN's libarmnnDelegate.so or its build's folder "
        "(the opaque delegate is not supported)",
        "broken_build": "copy the whole build again",
        "rival_library": "take it out of LD_PRELOAD, or use a Python that does not load it",
    },
)
PYARMNN = FrontEnd(
    "pyarmnn",
    takes_library=False,
    falls_back=False,
    remedies={"not_loaded": "install PyArmNN in that Python, or use a delegate"},
)
XNNPACK = FrontEnd(
    "xnnpack",
    takes_library=False,
    falls_back=True,
    remedies={**DELEGATE.remedies, "no_interpreter": "install ai-edge-litert in that Python"},
    backends=(XNNPACK_BACKEND,),
    interpreters=("ai_edge_litert", "tflite_runtime", "tensorflow"),
    is_armnn=False,
)
EXTERNAL = FrontEnd(
    "external",
    takes_library=True,
    falls_back=True,
    remedies={**DELEGATE.remedies, "wrong_library": "name a library that TFLite's load_delegate takes"},
    backends=(),
    is_armnn=False,
)
FRONT_ENDS = {each.name: each for each in (DELEGATE, PYARMNN, XNNPACK, EXTERNAL)}


def front_end_named(name: str) -> FrontEnd:
    """For a run file, whose front end a later version of the tool may have added."""
    return FRONT_ENDS.get(name, DELEGATE)
