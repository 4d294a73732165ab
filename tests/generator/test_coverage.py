"""The built-in store is what the declarations make, and its page is current."""

import hashlib
from pathlib import Path

from armnn_generator.coverage.kernels import recorded_reach
from armnn_generator.coverage.page import coverage_page
from armnn_generator.tflite.flatbuffer import read_model
from armnn_golden.patterns import Selection
from armnn_golden.storage.store import builtin_store

ROOT = Path(__file__).parents[2]
STORE = ROOT / "artifacts/armnn_artifacts/store"


def test_the_coverage_page_is_current():
    advice = "run: python -m armnn_generator.coverage > docs/reference/coverage.md"
    assert (ROOT / "docs/reference/coverage.md").read_text() == coverage_page(), advice


def test_the_kernels_were_traced_on_todays_layers():
    reach = recorded_reach()
    assert reach.suite == builtin_store().version().suites["networks"], "run: scripts/kernels"
    assert len(reach.executed(named=False)) >= 70


def test_each_kernel_is_executed_or_has_one_reason_why_not():
    reach = recorded_reach()
    excused = [kernel for kernels in reach.out_of_reach().values() for kernel in kernels]
    assert sorted([*reach.executed(named=True), *excused]) == sorted(reach.kernels)


def test_regenerating_the_store_changes_nothing(cli):
    cli("update-goldens", "--check")


def test_the_store_is_small_and_keeps_only_its_newest_and_tagged_versions():
    store = builtin_store()
    files = list(STORE.glob("objects/*"))
    *older, _ = history = store.history()
    assert {manifest.hash for manifest in older} <= set(store.tags().values())
    assert {file.stem for file in files} == {
        each for manifest in history for each in manifest.suites.values()
    }
    assert sum(file.stat().st_size for file in files) < 20e6


def test_every_released_case_keeps_its_id_and_content():
    """The file has the start of a hash of both, for each case."""
    store, released = builtin_store(), Path(__file__).with_name("released_cases.txt").read_text().split()
    cases = [entry for _, entries in store.select(store.version(), Selection()) for entry in entries]
    hashes = {hashlib.sha256(f"{case.id} {case.content_hash}".encode()).hexdigest()[:6] for case in cases}
    assert len(released) > 2500 and hashes >= set(released)


def test_gather_nd_and_broadcast_to_have_their_textbook_cases():
    store = builtin_store()
    rows = store.case(store.version(), "gather_nd/rows-int32")
    assert rows.inputs[0].shape == (1, 5, 2)
    assert read_model(rows.model).tensors[1].data.tolist() == [[1], [0], [4]]
    assert rows.outputs[0][0].tolist() == rows.inputs[0][0][[1, 0, 4]].tolist()
    spread = store.case(store.version(), "broadcast_to/1x4_to_3x4-int32")
    assert spread.outputs[0][0].tolist() == spread.inputs[0][0].tolist() * 3
