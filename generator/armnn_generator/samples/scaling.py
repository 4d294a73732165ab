"""What the numbers in a file stand for: --normalize."""

from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np

from armnn_generator.networks.network import Port
from armnn_golden.case import Array
from armnn_golden.errors import GoldenError
from armnn_golden.messages import Warn

Normalize = str | Sequence[float] | Sequence[Sequence[float] | Array]
"""MEAN,STD as text or as a pair. For colour images, each may be three numbers."""

_CLIPPED_SHARE = 0.25
_FEWEST_STEPS = 16


@dataclass(frozen=True)
class Scaling:
    """A number p stands for the real value (p - mean) / std. Each is one number, or one for each channel."""

    mean: Array
    std: Array

    @classmethod
    def parse(cls, given: Normalize) -> "Scaling":
        problem = GoldenError(
            f"--normalize {given!r} is not MEAN,STD with STD above 0, such as 127.5,127.5; "
            "for each colour its own, give three means and then three STDs"
        )
        try:
            numbers = np.array(given.split(",") if isinstance(given, str) else given, np.float64).ravel()
        except (TypeError, ValueError):
            raise problem from None
        if len(numbers) not in (2, 6) or not np.isfinite(numbers).all():
            raise problem
        mean, std = numbers.reshape(2, -1)
        if (std <= 0).any():
            raise problem
        return cls(mean, std)

    @classmethod
    def of_metadata(cls, mean: Sequence[float], std: Sequence[float], port: Port) -> "Scaling":
        """Where it only undoes the input's quantization, the input takes the pixels as they are."""
        try:
            scaling = cls.parse(np.broadcast_arrays(mean, std))
        except (GoldenError, ValueError):
            raise GoldenError("its metadata has no valid normalization; give --ignore-metadata") from None
        if (quantization := port.tensor.quantization) and port.tensor.dtype.itemsize == 1:
            lowest = np.iinfo(port.tensor.dtype).min
            pixels = np.arange(256)[:, None].repeat(len(scaling.mean), 1)
            if np.abs(scaling.stored(pixels, port) - (pixels + lowest)).max() <= 1:
                return cls.parse((quantization.zero_points[0] - lowest, 1 / quantization.scales[0]))
        return scaling

    def is_like(self, other: "Scaling") -> bool:
        """To within the rounding of someone who types it."""
        pairs = ((self.mean, other.mean), (self.std, other.std))
        return all(np.allclose(*pair, rtol=0, atol=1e-3 * other.std.min()) for pair in pairs)

    def __str__(self) -> str:
        return ",".join(f"{number:.6g}" for number in (*self.mean, *self.std))

    def stored(self, values: Array, port: Port) -> Array:
        """As the input holds them. Channels are the last axis."""
        if values.dtype.kind not in "biuf":
            raise GoldenError(f"--normalize needs numbers, not {values.dtype.name} values")
        if len(self.mean) > 1 and values.shape[-1:] != self.mean.shape:
            raise GoldenError(f"--normalize has three channels, but {port} does not; give MEAN,STD")
        real = ((values - self.mean) / self.std).reshape(values.shape)
        is_plain_integer = port.tensor.dtype.kind != "f" and not port.tensor.quantization
        return port.tensor.encode(np.rint(real) if is_plain_integer else real)

    def check_pixels(self, port: Port, warn: Warn) -> None:
        """Means on a scale of 0 to 1, as PyTorch has them, would leave a quantized input black and white."""
        if port.tensor.dtype.kind not in "iu":
            if (self.std < 1).all():
                warn("--normalize is for pixels of 0 to 255; multiply a MEAN and STD for 0 to 1 by 255")
            return
        levels = self.stored(np.arange(256)[:, None].repeat(len(self.mean), axis=1), port)
        limits = np.iinfo(levels.dtype)
        clipped = np.isin(levels, (limits.min, limits.max)).mean()
        if clipped > _CLIPPED_SHARE or len(np.unique(levels)) < _FEWEST_STEPS:
            low, high = real_range(port)
            warn(f"--normalize loses most of each image, since {port} spans {low:.3g} to {high:.3g}")


def real_range(port: Port) -> tuple[float, float]:
    """Of an integer input."""
    limits = np.iinfo(port.tensor.dtype)
    low, high = port.tensor.decode(np.array([limits.min, limits.max])).tolist()
    return low, high


def spans(port: Port, low: float, high: float) -> bool:
    """Whether an integer input's range is this one, but for the placing of its zero point."""
    return bool(np.allclose(real_range(port), (low, high), rtol=0, atol=0.01 * (high - low)))
