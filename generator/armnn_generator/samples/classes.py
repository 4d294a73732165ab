"""The names of a model's classes, and what a label means."""

import re
from collections import defaultdict
from collections.abc import Sequence

from armnn_generator.samples.files import composed
from armnn_golden.errors import GoldenError
from armnn_golden.spelling import nearest

# Spreadsheets, pandas and NumPy write 7 as 7.0 or 7.0e+00. In 7.000 the point could separate thousands.
_NUMBER = re.compile(r"\+?[0-9]{1,9}(?![.,][0-9]{3}$)([.,][0-9]+)?(e\+?0?[0-8])?", re.IGNORECASE)
_NUMBERED_NAME = re.compile(r"([0-9]{1,5})[\s:,;]+(.+)")


def class_index(label: str) -> int | None:
    if not _NUMBER.fullmatch(label):
        return None
    number = float(label.replace(",", "."))
    return int(number) if number.is_integer() else None


def _key(name: str) -> str:
    """A folder's name tends to have underscores for spaces."""
    return " ".join(composed(name).casefold().replace("_", " ").split())


class Classes:
    def __init__(self, names: Sequence[str] = ()) -> None:
        self.names = list(names)
        self._indices: dict[str, list[int]] = defaultdict(list)
        for index, name in enumerate(names):
            # ImageNet's classes list their other names after a comma.
            for key in dict.fromkeys(map(_key, (name, name.partition(",")[0]))):
                self._indices[key] += [index] if key else []

    @classmethod
    def parse(cls, text: str) -> "Classes":
        """A name on each line, in the order of the model's output. Each may follow its index."""
        lines = [line.strip().strip('"') for line in text.rstrip().splitlines()]
        numbered = [_NUMBERED_NAME.fullmatch(line) for line in lines if line]
        names = {int(found[1]): found[2].strip('"') for found in numbered if found}
        if names and len(names) == len(numbered) and min(names) <= 1:
            return cls([names.get(index, "") for index in range(max(names) + 1)])
        return cls(lines)

    def __contains__(self, name: str) -> bool:
        return bool(self._indices.get(_key(name)))

    def of_name(self, name: str) -> int:
        index, *others = self._indices[_key(name)]
        if others:
            raise GoldenError(f"{name!r} names the classes {index} and {others[0]}; give the index")
        return index

    def of_label(self, label: str) -> int:
        """A number is an index, and anything else a name."""
        if (index := class_index(label)) is not None:
            return index
        if label in self:
            return self.of_name(label)
        if not self.names:
            raise GoldenError(
                f"{label[:40]!r} is no class index, and no metadata or labels.txt names the classes"
            )
        meant = nearest(label, self.names)
        raise GoldenError(
            f"{label[:40]!r} is no class of the model" + (f"; did you mean {meant!r}?" if meant else "")
        )
