"""The speed limit: runs each model on the reference and on the delegate in one process, and checks nothing.

It runs in the target's Python, with the cases' file, the delegate and its backends' folder as arguments.
"""

import json
import sys
from collections.abc import Iterator
from typing import Any

import numpy as np
from tflite_runtime.interpreter import Interpreter, OpResolverType, load_delegate

Inputs = list[tuple[int, Any]]


def cases(path: str) -> Iterator[tuple[bytes, Inputs]]:
    with open(path, "rb") as file:
        index, data = json.loads(file.readline()), file.read()
    for (start, end), inputs in index:
        yield data[start:end], [(t, np.ndarray(shape, code, data, at)) for t, (code, shape, at) in inputs]


def open_delegate(library: str, backends: str) -> Any:
    return load_delegate(library, {"backends": "CpuRef", "dynamic-backends-path": backends})


def outputs(model: bytes, inputs: Inputs, delegate: Any = None) -> list[Any]:
    resolver = OpResolverType.BUILTIN_WITHOUT_DEFAULT_DELEGATES if delegate else OpResolverType.BUILTIN_REF
    interpreter = Interpreter(
        model_content=model,
        experimental_delegates=[delegate] if delegate else None,
        experimental_op_resolver_type=resolver,
    )
    interpreter.allocate_tensors()
    for tensor, values in inputs:
        interpreter.set_tensor(tensor, values)
    interpreter.invoke()
    return [interpreter.get_tensor(output["index"]) for output in interpreter.get_output_details()]


if __name__ == "__main__":
    armnn = open_delegate(*sys.argv[2:])
    for case in cases(sys.argv[1]):
        outputs(*case)
        outputs(*case, armnn)
