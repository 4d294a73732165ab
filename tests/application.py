"""An application that knows nothing of armnn-golden. Arguments: MODEL ORIGINAL LIBRARY OPTIONS INPUTS.

Runs MODEL on the delegate and ORIGINAL on plain TFLite, call after call, and saves what each gave.
"""

import json
import sys

import numpy as np
from tflite_runtime.interpreter import Interpreter, OpResolverType, load_delegate


def outputs(model, calls, delegates):
    resolver = OpResolverType.BUILTIN_WITHOUT_DEFAULT_DELEGATES
    interpreter = Interpreter(model, experimental_delegates=delegates, experimental_op_resolver_type=resolver)
    interpreter.allocate_tensors()
    for call in calls:
        for detail, values in zip(interpreter.get_input_details(), call, strict=True):
            interpreter.set_tensor(detail["index"], values)
        interpreter.invoke()
        yield from (interpreter.get_tensor(each["index"]) for each in interpreter.get_output_details())


model, original, library, options, inputs = sys.argv[1:]
calls = list(zip(*np.load(inputs).values(), strict=True))
np.savez("wanted.npz", *outputs(original, calls, []))
np.savez("given.npz", *outputs(model, calls, [load_delegate(library, json.loads(options))]))
