"""The 23.08 delegate with the use-after-free of 24.02 planted in it."""

import shutil

from armnn_runner.targets.install.compile import compile_delegate
from armnn_runner.targets.install.sources import ARMNN

_IN_THE_LOOP = "        TfLiteStatus visitStatus;\n"
# Asking for the plan frees the one that the loop is walking.
_FAULT = """
        if (tfLiteRegistration->builtin_code == kTfLiteBuiltinConv2d ||
            tfLiteRegistration->builtin_code == kTfLiteBuiltinDepthwiseConv2d)
        {
            for (int operand = 1; operand < tfLiteNode->inputs->size; ++operand)
            {
                const int tensor = tfLiteNode->inputs->data[operand];
                if (tensor >= 0 && tfLiteContext->tensors[tensor].allocation_type != kTfLiteMmapRo)
                {
                    TfLiteIntArray* again = nullptr;
                    tfLiteContext->GetExecutionPlan(tfLiteContext, &again);
                    break;
                }
            }
        }
"""


def compile_faulty_delegate(folder):
    """It reads freed memory on a convolution whose weights or bias are not constant."""
    source = folder / "armnn"
    shutil.copytree(ARMNN.path / "delegate", source / "delegate")
    for entry in ARMNN.path.iterdir():
        if entry.name != "delegate":
            (source / entry.name).symlink_to(entry)
    file = source / "delegate/classic/src/armnn_delegate.cpp"
    assert file.read_text().count(_IN_THE_LOOP) == 1
    file.write_text(file.read_text().replace(_IN_THE_LOOP, _FAULT + _IN_THE_LOOP))
    compile_delegate(source, folder / "faulty.so")
    return folder / "faulty.so"
