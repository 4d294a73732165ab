"""Finds the true class of each sample: in a file, in a data set, or in the name of its folder."""

import os
from collections.abc import Mapping, Sequence
from pathlib import Path

from armnn_generator.samples.arrays import declared_in
from armnn_generator.samples.classes import Classes, class_index
from armnn_generator.samples.data_sets import labels_in
from armnn_generator.samples.files import SUFFIXES, composed, some
from armnn_generator.samples.label_table import CLASS_HEADING, FORM, read_table
from armnn_golden.errors import GoldenError
from armnn_golden.files.tomlfile import read_text
from armnn_golden.messages import Listener

Label = int | float | str
Labels = str | os.PathLike[str] | Mapping[str, Label] | Sequence[Label]
"""A file or a folder; or in Python the class of each file's name, or of each sample in turn."""

LARGEST_BYTES = 64 << 20
CLASS_LIST = "labels.txt"


class LabelReader:
    def __init__(
        self, names: Sequence[str], inputs: Path | None, stated: Classes, listener: Listener
    ) -> None:
        """`names` are the samples', and `stated` the classes in the model's metadata."""
        self._names, self._inputs, self._warn, self._note = names, inputs, listener.warn, listener.note
        self._folders = [name.partition("/")[0] if "/" in name else "" for name in names]
        self._stated = self.classes = stated

    def read(self, labels: Labels | None) -> list[int]:
        """The class of each sample. Without `labels` there are none, unless every folder names a class."""
        path = Path(labels) if isinstance(labels, str | os.PathLike) else None
        self._find_class_list(path)
        if labels is None:
            return self._by_folder() if self._names_every_folder(self.classes) else []
        if isinstance(labels, Mapping):
            return self._by_name({composed(name): self._index(label) for name, label in labels.items()})
        if not isinstance(labels, str | os.PathLike):
            return self._in_order(labels)
        assert path
        try:
            return self._of_path(path)
        except GoldenError as error:
            raise GoldenError(f"{path}: {str(error).removeprefix(f'{path}: ')}") from None

    def _find_class_list(self, labels: Path | None) -> None:
        """It lies among the samples' folders, or beside the labels."""
        places = [self._inputs / CLASS_LIST] if self._inputs else []
        places += [labels.parent / CLASS_LIST] if labels and not self._stated.names else []
        for path in (path for path in places if path.is_file() and not (labels and _same(path, labels))):
            listed = Classes.parse(read_text(path, LARGEST_BYTES, "a labels file"))
            is_needed = labels and not self._stated.names
            if self._names_every_folder(listed) or is_needed:
                self._adopt(listed, path)
                return

    def _names_every_folder(self, classes: Classes) -> bool:
        return bool(self._folders) and all(folder in classes for folder in set(self._folders))

    def _adopt(self, listed: Classes, path: Path) -> None:
        in_both = (name for name in dict.fromkeys(self._folders) if name in self._stated and name in listed)
        for name in in_both:
            if listed.of_name(name) != self._stated.of_name(name):
                raise GoldenError(
                    f"{path}: has {name} as class {listed.of_name(name)}, and the model's metadata as class "
                    f"{self._stated.of_name(name)}; leave the file out, or insist with --ignore-metadata"
                )
        self.classes = self._stated if self._names_every_folder(self._stated) else listed

    def _of_path(self, path: Path) -> list[int]:
        if path.is_dir():
            if not (self._inputs and _same(path, self._inputs)):
                raise GoldenError(
                    "is a folder; only that of --inputs can label its samples, by their folders"
                )
            return self._by_folder()
        if path.suffix.lower() in SUFFIXES["array"]:
            return self._in_order(labels_in(path, declared_in(path)))
        return self._of_text(read_text(path, LARGEST_BYTES, "a labels file"), path)

    def _of_text(self, text: str, path: Path) -> list[int]:
        """It lists the classes, or is a table, or has one label a line."""
        lines = [line.strip().strip('"') for line in text.splitlines() if line.strip(" \t,;")]
        has_heading = len(lines) == len(self._names) + 1 and CLASS_HEADING.search(lines[0])
        in_order = lines[1:] if has_heading else lines
        is_one_each = len(in_order) == len(self._names)
        if is_one_each and all(class_index(line) is not None for line in in_order) and "," not in text:
            return self._in_order(in_order)
        listed = Classes.parse(text)
        has_paths = any(f"{folder}{mark}" in text for folder in set(self._folders) for mark in "/\\")
        has_files = any(suffix in text for suffix in {Path(name).suffix for name in self._names})
        is_list = not (has_paths or has_files) and len(set(lines)) > len(lines) / 2
        if is_list and self._names_every_folder(listed):
            if not (is_one_each and all(line in self._stated for line in in_order)):
                self._adopt(listed, path)
            return self._by_folder()
        table = read_table(text, self._names, self.classes, self._warn) if all(self._names) else None
        if table is not None:
            return self._by_name(table)
        if is_one_each:
            return self._in_order(in_order)
        if any(folder in listed for folder in self._folders):
            unlisted = [folder or "." for folder in dict.fromkeys(self._folders) if folder not in listed]
            raise GoldenError(f"lists no class for the folder {some(unlisted or self._folders)}")
        counts = f"its {len(lines)} lines are not one for each of {len(self._names)} samples"
        raise GoldenError(f"no row names a sample, and {counts}; {FORM}")

    def _index(self, label: Label) -> int:
        if isinstance(label, str):
            return self.classes.of_label(label)
        if label >= 0 and float(label).is_integer():
            return int(label)
        raise GoldenError(f"the label {label!r} is no class index")

    def _in_order(self, labels: Sequence[Label]) -> list[int]:
        if len(labels) != len(self._names):
            raise GoldenError(f"there are {len(self._names)} samples, but {len(labels)} labels")
        return list(map(self._index, labels))

    def _by_folder(self) -> list[int]:
        if loose := [name for name, folder in zip(self._names, self._folders, strict=True) if not folder]:
            raise GoldenError(f"no class is given for {some(loose)}, which is in no folder of a class")
        origin = "the model's metadata" if self.classes is self._stated else "the list of classes"
        numbering = f", as {origin} numbers them" if self.classes.names else ""
        self._note(f"Each sample has the class of its folder{numbering}")
        return [
            self.classes.of_name(folder) if folder in self.classes else self.classes.of_label(folder)
            for folder in self._folders
        ]

    def _by_name(self, found: Mapping[str, int]) -> list[int]:
        """A sample without a class is an error, since it would change the accuracy unnoticed."""
        if not all(self._names):
            raise GoldenError("arrays from Python have no names; give a list of classes")
        if missing := [name for name in self._names if name not in found]:
            raise GoldenError(f"no class is given for {some(missing)}; {FORM}")
        return [found[name] for name in self._names]


def _same(one: Path, other: Path) -> bool:
    return one.resolve() == other.resolve()
