"""Which suites of a run are users' models, and which of their cases are samples."""

import re
from collections.abc import Mapping, Sequence
from typing import Any, NamedTuple

from armnn_golden.case import Case, Entry
from armnn_golden.storage.goldenfile import GoldenFile
from armnn_runner.faults.traits import Profile, profiles

SEQUENCE = "sequence"
"""The name of the case that feeds a model with state one sample after another."""
_SAMPLE = re.compile(r"[/-]sample-\d+$")


class UserModel(NamedTuple):
    """What a run records of a user's model."""

    sha256: str = ""
    profiles: Mapping[str, Sequence[Sequence[Profile]]] = {}
    """Of the model of each entry point, by the start of its cases' ids. Runs before format 3 have none."""
    left_out: Sequence[str] = ()
    """The operators that could not be tested."""
    resets_state: bool = False
    """Whether its owner has declared that the product resets the model's state for each call."""
    classes: Sequence[str] = ()
    """Their names, by index."""
    samples: int = 0
    """How many its suite has, selected or not."""
    requires: Mapping[str, float] = {}
    """By the keys of armnn-golden.toml."""
    stale: str = ""
    """Its declared file, if that is not the model that the goldens were made of."""
    arguments: Sequence[str] = ()
    """The words that give its file, and any samples, to a command. Empty if only the store has it."""

    @classmethod
    def parse(cls, values: Mapping[str, Any]) -> "UserModel":
        def graph(rows: Sequence[Sequence[str]]) -> list[Profile]:
            return [Profile(name, frozenset(traits.split("|"))) for name, traits in rows]

        return cls(
            sha256=str(values.get("sha256", "")),
            profiles={prefix: list(map(graph, each)) for prefix, each in values.get("profiles", {}).items()},
            left_out=list(map(str, values.get("left_out", ()))),
            resets_state=bool(values.get("resets_state")),
            classes=list(map(str, values.get("classes", ()))),
            samples=int(values.get("samples", 0)),
            requires={str(key): float(limit) for key, limit in values.get("requires", {}).items()},
            stale=str(values.get("stale", "")),
            arguments=list(map(str, values.get("arguments", ()))),
        )

    def class_name(self, index: int | None) -> str | None:
        """Its number, if the classes have no names."""
        if index is None:
            return None
        return (self.classes[index] if 0 <= index < len(self.classes) else "") or str(index)

    def profiles_of(self, case: Entry) -> Sequence[Sequence[Profile]]:
        """Of the model that a case is, or was cut from."""
        prefix = max(filter(case.id.startswith, self.profiles), key=len, default=None)
        return self.profiles[prefix] if prefix else ()

    def all_profiles(self) -> list[Profile]:
        return [profile for graphs in self.profiles.values() for graph in graphs for profile in graph]


def is_sample(case: Entry | Case) -> bool:
    """Whether a case of a user's model is that model on one input, and not an operator cut out of it."""
    return bool(case.sample or _SAMPLE.search(case.id))


def is_as_shipped(case: Entry | Case) -> bool:
    """Whether a case is a user's model itself: a sample, or its samples in sequence."""
    return is_sample(case) or case.id.endswith((f"/{SEQUENCE}", f"-{SEQUENCE}"))


def recorded_model(source: Mapping[str, Any], file: GoldenFile) -> dict[str, Any]:
    """A `UserModel` as JSON. Traits are found anew for each run, so that an old suite has today's."""
    samples = {entry.id.rpartition("sample-")[0]: entry for entry in file.entries if is_sample(entry)}
    found = {
        prefix: [[(name, "|".join(sorted(traits))) for name, traits in each] for each in profiles(case.model)]
        for prefix, case in zip(samples, file.cases(samples.values()), strict=True)
    }
    model = UserModel.parse(source)
    # A model is not shown right while a part of it never runs, unless its owner accepts that.
    by_default = {"max_untested_operators": 0} if model.left_out else {}
    return model._asdict() | {
        "requires": {**by_default, **model.requires},
        "profiles": found,
        "samples": sum(map(is_sample, file.entries)),
    }
