"""Pairs of operators that are each right alone, but can disagree about the tensor between them."""

from armnn_generator.authoring.builder import Builder, Operand
from armnn_generator.authoring.declaration import Cases, Operator, Recipe, only
from armnn_generator.authoring.dtypes import boolean, f32, i8, i16, u8
from armnn_generator.operators.binary import EQUAL, LESS, MUL
from armnn_generator.operators.conversion import DEQUANTIZE
from armnn_generator.operators.indexing import GATHER_ND
from armnn_generator.operators.joining import CONCATENATION, SPLIT, SPLIT_V
from armnn_generator.operators.links import IMAGE, Link, conv_of, depthwise_of, transposed
from armnn_generator.operators.matrix import BATCH_MATMUL
from armnn_generator.operators.padding import PAD, PADV2
from armnn_generator.operators.pooling import MAX_POOL_2D, pool_options
from armnn_generator.operators.recurrent import UNIDIRECTIONAL_SEQUENCE_LSTM, Cell
from armnn_generator.operators.shape import EXPAND_DIMS
from armnn_generator.operators.unary import HARD_SWISH, LEAKY_RELU, RELU


def _constant_as_data(t: Builder) -> tuple[Operand, Operand]:
    constant = t.input(*IMAGE, constant=True)
    return t.apply(MUL, t.input(*IMAGE), constant), conv_of(t, constant)


def _constant_dequantized_and_padded(t: Builder) -> tuple[Operand, Operand]:
    constant = t.input(3, 5, constant=True)
    product = t.apply(MUL, t.input(3, 5, dtype=f32), t.apply(DEQUANTIZE, constant, dtype=f32), dtype=f32)
    return product, t.apply(PAD, constant, t.indices([[1, 0], [0, 2]]))


def _sequence_read_again(t: Builder) -> tuple[Operand, Operand]:
    *operands, keywords = Cell(leading=(2, 3))(t)
    return t.apply(UNIDIRECTIONAL_SEQUENCE_LSTM, *operands, **keywords), t.apply(RELU, operands[0])


def _window_of_padding(t: Builder) -> Operand:
    """Padding with the lowest value is folded into the pool, whose first windows then hold nothing else."""
    x = t.input(*IMAGE)
    lowest = t.tensor(-1e4, like=x, constant=True)
    padded = t.apply(PADV2, x, t.indices([[0, 0], [2, 0], [0, 2], [0, 0]]), lowest)
    return t.apply(MAX_POOL_2D, padded, **pool_options((2, 2), "VALID"))


def _expanded_scalar(t: Builder) -> Operand:
    return t.apply(RELU, t.apply(EXPAND_DIMS, t.input(span=(1, 4)), t.indices(0)))


def _compared_comparison(t: Builder) -> Operand:
    less = t.apply(LESS, t.input(4, 9), t.input(4, 9))
    return t.apply(EQUAL, less, t.tensor(t.random(4, 9) < 0.5, boolean))


def _fusable(layer: Link, activation: Operator, **options: float) -> Recipe:
    """Arm NN fuses a quantized activation only if it keeps its input's quantization."""

    def build(t: Builder) -> Operand:
        x = layer(t, t.input(*IMAGE))
        return t.apply(activation, x, like=x, **options)

    return Recipe(build, (f32, i8))


def _parts(t: Builder, batch: int) -> tuple[Operand, ...]:
    """Along an outer axis, where a backend may hand on views of the input in place of copies."""
    x = t.input(batch, 5, 3, 4)
    return t.apply_many(SPLIT_V, x, t.indices([2, 3]), t.indices(1), num_splits=2)


def _view_activated(t: Builder) -> tuple[Operand, Operand]:
    first, second = _parts(t, batch=2)
    return first, t.apply(RELU, second)


def _view_multiplied(t: Builder) -> tuple[Operand, Operand]:
    first, second = _parts(t, batch=1)
    return first, t.apply(BATCH_MATMUL, second, t.input(1, 3, 4, 2))


def _half_activated(t: Builder) -> tuple[Operand, Operand]:
    first, second = t.apply_many(SPLIT, t.indices(1), t.input(2, 4, 3, 4), num_splits=2)
    return first, t.apply(RELU, second)


def _unequal_views_joined(t: Builder) -> Operand:
    return t.apply(CONCATENATION, *reversed(_parts(t, batch=1)), axis=1)


def _views_joined(t: Builder) -> tuple[Operand, ...]:
    first, second, third = t.apply_many(SPLIT, t.indices(0), t.input(6, 5), num_splits=3)
    return first, t.apply(CONCATENATION, third, second, axis=0)


def _gathered_and_split(t: Builder) -> tuple[Operand, ...]:
    x = t.input(1, 6)
    elements = t.apply(GATHER_ND, x, t.indices([[0, 4], [0, 1]]))
    return elements, *t.apply_many(SPLIT_V, x, t.indices([1]), t.indices(0), num_splits=1)


def _second_half(t: Builder) -> Operand:
    _, second = t.apply_many(SPLIT, t.indices(1), t.input(3, 8), num_splits=2)
    return second


NEIGHBOURS: Cases = {
    **only((f32,), {
        "shared_constant_as_data": _constant_as_data,
        "sequence_lstm_input_read_again": _sequence_read_again,
        "expand_scalar+relu": _expanded_scalar,
        "less+equal": _compared_comparison,
        "split_v_view+relu": _view_activated,
        "split_v_view+batch_matmul": _view_multiplied,
        "split_view+relu": _half_activated,
        "split_v_views+concatenation": _unequal_views_joined,
        "split_views+concatenation": _views_joined,
        "gather_nd_input_split": _gathered_and_split,
        "split_first_unused": _second_half,
    }),
    "shared_constant_dequantized": Recipe(_constant_dequantized_and_padded, (i8,)),
    "broadcast_mul+transpose": Recipe(
        lambda t: transposed(t, t.apply(MUL, t.input(3, 4), t.input(4)), 1, 0), (i16,)
    ),
    "padv2_lowest+max_pool": Recipe(_window_of_padding, (i8, u8)),
    "conv+leaky_relu": _fusable(conv_of, LEAKY_RELU, alpha=0.1),
    "depthwise+leaky_relu": _fusable(depthwise_of, LEAKY_RELU, alpha=0.1),
    "depthwise+hard_swish": _fusable(depthwise_of, HARD_SWISH),
}  # fmt: skip
