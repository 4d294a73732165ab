"""A sample keeps its name and its id when its suite is added again."""

import unicodedata
from dataclasses import replace

import numpy as np
import pytest

import user_models as models
from armnn_generator.authoring.dtypes import i8
from armnn_generator.user_models.adding import add_to_store
from armnn_generator.user_models.spec import ModelSpec
from armnn_golden.messages import Listener
from armnn_golden.storage.store import Store
from armnn_golden.storage.writer import SuiteContents, commit, revert


def values(seed):
    return np.random.default_rng(seed).integers(-128, 128, (1, 2, 3)).astype(np.int8)


@pytest.fixture
def store(tmp_path):
    return Store(tmp_path / "store")


@pytest.fixture
def add(tmp_path, store, reference):
    """Adds files of these names and seeds. Gives each name's number, and the changes by case."""
    t = models.Net(i8)
    model = t.model(t.relu(t.reshape(t.input(1, 2, 3), t.indices([1, 6]))))

    def added(**seeds):
        folder = tmp_path / f"samples-{len(list(tmp_path.iterdir()))}"
        folder.mkdir()
        for name, seed in seeds.items():
            np.save(folder / f"{name}.npy", values(seed))
        plan = add_to_store(ModelSpec(model, folder), store, "m", Listener(), may_replace=bool).plan
        entries = store.suite(store.newest(), "m").entries
        numbers = {e.sample.removesuffix(".npy"): int(e.id.split("-")[-1]) for e in entries if e.sample}
        return numbers, {change.case: change.kind for change in plan.changes}

    return added


def test_a_new_file_changes_no_other_case(add):
    assert add(b=1, d=2)[0] == {"b": 0, "d": 1}
    assert add(a=3, b=1, d=2) == ({"a": 2, "b": 0, "d": 1}, {"m/sample-2": "added"})
    assert add(a=3, b=1, d=2)[1] == {}


def test_an_id_follows_the_content_before_the_name(add):
    add(a=1, b=2, c=3, twin=3)
    assert add(a=4, b=1, c=2, twin=3)[0] == {"a": 4, "b": 0, "c": 1, "twin": 3}
    numbers, changes = add(a=5, b=1, c=2, twin=3)
    assert (numbers["a"], changes["m/sample-4"]) == (4, "inputs")


def test_the_id_of_a_removed_sample_goes_to_no_other(add, store):
    add(a=1, b=2)
    add(a=1)
    assert add(a=1, c=3)[0] == {"a": 0, "c": 2}
    assert add(a=1, back=2, c=3)[0] == {"a": 0, "back": 1, "c": 2}
    revert(store, "1")
    assert add(a=1, b=2, d=4)[0]["d"] == 3


def test_a_suite_without_names_is_matched_by_content(add, store):
    add(b=1, c=2, d=3)
    base = store.newest()
    nameless = [replace(case, sample="") for case in store.suite(base, "m").cases()]
    commit(store, base, {"m": SuiteContents(nameless, {"kind": "model"})}, "As the first release wrote it")
    numbers, changes = add(a=4, b=1, c=2, d=3)
    assert numbers == {"a": 3, "b": 0, "c": 1, "d": 2}
    assert not [case for case in changes if "op-" in case]


def test_a_wholly_new_set_of_arrays_gets_new_numbers(add):
    add(a=1, b=2)
    assert add(c=3)[0] == {"c": 2}


def test_a_name_is_the_same_however_its_accents_were_saved(add):
    add(**{unicodedata.normalize("NFD", "café"): 1})
    assert add(café=1) == ({"café": 0}, {})
