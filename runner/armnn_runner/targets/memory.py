"""Tells when a task ended for want of memory, which is the machine's lack and no fault of Arm NN's."""

import re

from armnn_golden.errors import GoldenError
from armnn_runner.worker.messages import Answer, BatchEnd

# The words of C++, the C library, OpenCL and Python. They come inside other errors, or only in the log.
_NO_MEMORY = re.compile(r"MemoryError|std::bad_alloc|Cannot allocate memory|CL_OUT_OF_HOST_MEMORY")


class OutOfMemory(GoldenError):
    """A task could not get the memory that it needs. That says nothing about its case."""


def shortage(answer: Answer, end: BatchEnd) -> str:
    """What shows that the task ran out of memory, if it did."""
    messages = []
    for stage in answer.stages.values():
        if stage.problem and stage.problem.kind == "memory":
            return stage.problem.text.partition("\n")[0]
        messages.append(stage.message)
    if end.death and end.death.task == answer.task:
        if end.killed:
            return "its process got SIGKILL, which the kernel sends when memory is short"
        messages.append(end.death.message)
    found = _NO_MEMORY.search("\n".join(messages))
    return found[0] if found else ""
