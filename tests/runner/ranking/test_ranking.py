"""The order that `rank` gives, and its page in headless Chromium."""

import pytest

import armnn_golden
from armnn_golden.errors import GoldenError
from armnn_runner.runs.runfile import write_run
from armnn_runner.worker.messages import Cost
from made_up_runs import HOSTILE, add, answered, classified, run


def timed(milliseconds, *records, **changes):
    first, *others = records or classified("++")
    seconds = milliseconds / 1e3
    return run(first._replace(cost=Cost(0.001, seconds, 2**20, seconds)), *others, **changes)


WRONG = answered("pets/sample-0", [[1.0, 0.0]], [[0.0, 1.0]], label=0)


@pytest.fixture
def rank(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)

    def ranked(**runs):
        for name, each in runs.items():
            write_run(tmp_path / name, each)
        return armnn_golden.rank(*runs)

    return ranked


def test_the_right_come_first_and_close_times_tie(rank):
    ranking = rank(wrong=timed(0.1, WRONG), slow=timed(3), close=timed(1.1), fast=timed(1))
    found = [(each["run"], each["place"], each["right"]) for each in ranking.models[0]["configurations"]]
    assert found == [("fast", 1, True), ("close", 1, True), ("slow", 3, True), ("wrong", None, False)]
    assert ranking and ranking.render().splitlines()[-1].startswith("Ship pets on CpuRef")


def test_nothing_wrong_is_ever_advised(rank):
    ranking = rank(wrong=timed(0.1, WRONG))
    assert not ranking and "No configuration gets pets right" in ranking.render("markdown")


def test_a_run_without_a_model_is_refused(rank):
    with pytest.raises(GoldenError, match="none of your models"):
        rank(builtin=run(add()))


def test_the_page_fits_a_phone_and_paper_and_text_stays_text(rank, open_page):
    ranking = rank(a=timed(1), b=timed(3, options={"x": HOSTILE}), c=timed(0.5, WRONG))
    page = open_page(ranking.render("html"), viewport={"width": 375, "height": 667})
    assert page.locator("#decision").bounding_box()["y"] < 200
    assert (page.locator("circle").count(), page.locator("script, img").count()) == (3, 0)
    assert page.evaluate("document.documentElement.scrollWidth") == 375
    page.keyboard.press("Tab")
    assert page.evaluate("document.activeElement.className") == "wide"
    page.set_viewport_size({"width": 700, "height": 1000})
    page.emulate_media(media="print")
    assert page.eval_on_selector(".wide", "each => each.scrollWidth <= each.clientWidth")
