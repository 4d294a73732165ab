"""The element types that a case can be built in."""

from dataclasses import dataclass


@dataclass(frozen=True)
class DType:
    name: str
    """NumPy's name, which also ends the ids of cases."""
    quantized: bool = False


f16, f32 = DType("float16"), DType("float32")
i8, u8, i16 = DType("int8", True), DType("uint8", True), DType("int16", True)
i32, i64 = DType("int32"), DType("int64")
boolean = DType("bool")

QUANTIZED = (i8, u8, i16)
REAL = (f32, *QUANTIZED)
NUMERIC = (*REAL, i32)
EVERY = (*NUMERIC, boolean)
COMMON = (f32, i8)
"""What most models use: enough for a case about shapes or options rather than types."""
