"""A model that loses accuracy or grows is rejected, although each of its samples is within tolerance."""

import json
from xml.etree import ElementTree

import pytest

from armnn_golden.errors import GoldenError
from armnn_golden.policy import Policy
from armnn_runner.reports import FORMATS, render
from armnn_runner.signoff.compare import compare
from armnn_runner.signoff.models import chance_of
from armnn_runner.worker.messages import Cost
from made_up_runs import POLICY, TODAY, built, classified, record, run, timed, waivers

DEFAULT = [("default policy", POLICY[0][1] + "accuracy_share = 0.99\n")]
WAIVER = '[[waive]]\ncases = "{}"\nreason = "Agreed."\nuntil = {}\n{}\n'


def with_rule(text):
    return [*DEFAULT, ("own", f"[[rule]]\n{text}")] if text else DEFAULT


def sign_off(old, new, old_rule="", new_rule=None, **arguments):
    base = run(*old, policy=with_rule(old_rule))
    candidate = run(*new, policy=with_rule(old_rule if new_rule is None else new_rule), **built("ef"))
    return compare(base, candidate, today=TODAY, **arguments)


def changed(kept, lost, gained=0, **arguments):
    old, new = "+" * (kept + lost) + "-" * gained, "+" * kept + "-" * lost + "+" * gained
    return sign_off(classified(old), classified(new), **arguments)


@pytest.mark.parametrize(
    ("lost", "gained", "chance"), [(0, 0, 1), (5, 0, 1 / 16), (6, 0, 1 / 32), (9, 1, 22 / 1024), (4, 4, 1)]
)
def test_the_chance_is_that_of_a_fair_coin(lost, gained, chance):
    assert chance_of(lost, gained) == chance
    assert chance_of(3000, 2000) < 1e-40


@pytest.mark.parametrize(
    ("kept", "lost", "gained", "decision"),
    [
        (14, 6, 0, "reject"),
        (15, 5, 0, "approve"),
        (60, 20, 12, "approve"),
        (594, 6, 0, "approve"),
        (593, 6, 0, "reject"),
        (10, 0, 10, "approve"),
        (0, 0, 3, "approve"),
    ],
)
def test_a_loss_rejects_if_it_is_large_and_not_chance(kept, lost, gained, decision):
    comparison = changed(kept, lost, gained)
    assert not any(each.rejects for each in comparison.outcomes)
    assert comparison.decision == decision


def test_a_loss_that_can_be_chance_is_mentioned():
    assert "100.0% to 75.0%, which can be chance" in render(changed(15, 5), "text")


@pytest.mark.parametrize("form", [*FORMATS, "waivers"])
def test_every_format_gives_the_rejection(form):
    assert "accuracy falls from 100.0% to 70.0%" in render(changed(14, 6), form)


def test_junit_and_json_fail_the_model_alone():
    comparison = changed(14, 6)
    (failure,) = ElementTree.fromstring(render(comparison, "junit")).iter("failure")
    assert failure.get("type") == "accuracy"
    report = json.loads(render(comparison, "json"))
    (model,) = report["models"]
    assert (model["rejects"], model["base"]["accuracy"], model["candidate"]["accuracy"]) == (True, 1, 0.7)
    assert report["counts"] == {"unchanged": 14, "bits_changed": 6}


def test_only_samples_of_the_same_content_are_paired():
    old, new = classified("+" * 20), classified("+" * 14 + "-" * 6)
    new[-1] = new[-1]._replace(case=new[-1].case._replace(content_hash="other"))
    comparison = sign_off(old, new)
    assert not comparison.losses
    assert "share 19 of 20 samples" in comparison.models[0].remarks[0]


@pytest.mark.parametrize("bare", [0, 1])
def test_the_labels_of_one_side_serve_for_both(bare):
    sides = [classified("+" * 10), classified("-" * 10)]
    sides[bare] = [each._replace(case=each.case._replace(label=None)) for each in sides[bare]]
    assert not sign_off(*sides).approved


def test_the_share_is_the_policys_and_of_two_the_stricter():
    loose = "accuracy_share = 0.7"
    assert changed(14, 6, old_rule=loose).approved
    assert not changed(13, 7, old_rule=loose).approved
    assert not changed(14, 6, old_rule=f'match = {{ case = "other/*" }}\n{loose}').approved
    assert not changed(14, 6, old_rule="", new_rule=loose).approved
    assert not changed(14, 6, old_rule=loose, new_rule="").approved


@pytest.mark.parametrize("setting", ["accuracy_share = 99", "memory_growth = 0.2"])
def test_a_percentage_is_refused(setting):
    with pytest.raises(GoldenError, match=setting.partition(" ")[0]):
        Policy(with_rule(setting))


def sized(megabytes):
    return classified("+", cost=megabytes and Cost(None, None, int(megabytes * 1e6)))


@pytest.mark.parametrize(
    ("old", "new", "rules", "decision"),
    [
        (10, 90, ("", ""), "approve"),
        (10, 12, ("memory_growth = 1.2", None), "approve"),
        (10, 12.1, ("memory_growth = 1.2", None), "reject"),
        (0.2, 0.9, ("memory_growth = 1.2", None), "approve"),
        (10, 13, ("memory_growth = 1.2", ""), "reject"),
        (10, 13, ("memory_growth = 2", "memory_growth = 1.2"), "reject"),
    ],
)
def test_memory_may_grow_as_far_as_the_policy_says(old, new, rules, decision):
    assert sign_off(sized(old), sized(new), *rules).decision == decision


def costing(inference, fastest, gauge, usual_gauge=None):
    """All in milliseconds."""
    times = [each and each / 1e3 for each in (fastest, gauge, usual_gauge)]
    return classified("+", cost=Cost(0.01, inference / 1e3, None, *times))


QUIET = (0.82, 0.8, 0.55, 0.57)


@pytest.mark.parametrize(
    ("old", "new", "decision"),
    [
        pytest.param(QUIET, (1.64, 1.6, 0.55, 0.57), "reject", id="twice as slow"),
        pytest.param(QUIET, (3.6, 1.6, 0.55, 1.1), "reject", id="twice as slow, and mostly busy"),
        pytest.param(QUIET, (1.8, 1.7, 1.0, 1.1), "approve", id="busy throughout"),
        pytest.param(QUIET, (1.8, 1.7, 0.55, 1.1), "approve", id="busy but for one gauge"),
        pytest.param(QUIET, (0.82, 0.8, 0.2, 0.2), "approve", id="a quick gauge accuses nobody"),
        pytest.param(QUIET[:3], (1.8, 1.7, 0.55, 1.1), "approve", id="busy, beside a stored base"),
        pytest.param(QUIET[:3], (1.64, 1.6, 0.55, 0.57), "reject", id="slow, beside a stored base"),
        pytest.param(QUIET[:3], (1.8, 1.7, 0.55), "reject", id="two stored runs"),
    ],
)
def test_a_model_is_slower_only_if_the_machine_was_not(old, new, decision):
    assert sign_off(costing(*old), costing(*new), "slower = 1.25").decision == decision


def test_a_memory_limit_that_cannot_be_applied_is_said():
    assert "was not applied" in render(sign_off(sized(10), sized(None), "memory_growth = 1.2"), "text")


@pytest.mark.parametrize(
    ("cases", "until", "change", "decision", "state"),
    [
        ("pets/*", TODAY, 'change = "accuracy"', "approve", "used"),
        ("pets/*", "2027-06-29", 'change = "accuracy"', "reject", "expired"),
        ("pets/*", TODAY, "", "reject", "unused"),
        ("pets/*", TODAY, 'change = "memory"', "reject", "unused"),
        ("pets/sample-1*", TODAY, 'change = "accuracy"', "reject", "unused"),
    ],
)
def test_only_a_waiver_that_names_the_loss_accepts_it(cases, until, change, decision, state):
    comparison = changed(14, 6, waivers=waivers(WAIVER.format(cases, until, change)))
    assert (comparison.decision, comparison.waivers[0].state) == (decision, state)
    failures = ElementTree.fromstring(render(comparison, "junit")).get("failures")
    assert failures == ("0" if comparison.approved else "1")


def test_the_drafted_waiver_accepts_the_loss():
    draft = render(changed(14, 6), "waivers")
    filled = draft.replace('reason = ""', 'reason = "Agreed."').replace('until = ""', f"until = {TODAY}")
    assert changed(14, 6, waivers=waivers(filled)).approved


def test_a_speed_up_is_shown_beside_unchanged():
    comparison = sign_off([timed("m/sample-0", [30, 30, 31])], [timed("m/sample-0", [10, 10, 11])])
    report = json.loads(render(comparison, "json"))
    assert (report["counts"], report["changes"]) == ({"unchanged": 1}, [])
    assert report["models"][0]["speed_up"] == report["faster"][0]["speed_up"] == pytest.approx(3)
    text = render(comparison, "text")
    assert "30 ms -> 10 ms (3.0 times as fast)" in text
    assert "Faster, by up to 3.0 times: 1 case" in text
    noisy = sign_off([timed("m/sample-0", [11, 30, 31])], [timed("m/sample-0", [10, 10, 31])])
    assert not json.loads(render(noisy, "json"))["faster"]


def of_model(sha256, *statuses):
    """A run of a user's model, whose file has that hash."""
    samples = [record(f"pets/sample-{n}", each, content=sha256) for n, each in enumerate(statuses)]
    return run(*samples, record("mul/fine"), models={"pets": {"sha256": sha256}})


@pytest.mark.parametrize(
    ("old", "new", "change", "approved"),
    [
        ("pass", "pass", "bits_changed", True),
        ("crash", "pass", "fixed", True),
        ("pass", "mismatch", "regressed", False),
        ("crash", "mismatch", "still_failing", False),
        ("pass", "unsupported", "not_compared", False),
        ("pass", "missing", "not_compared", False),
    ],
)
def test_a_changed_model_has_to_be_right_on_the_candidate(old, new, change, approved):
    found = compare(of_model("aa", old), of_model("bb", new), today=TODAY)
    assert [each.change for each in found.changes if each.entry.suite == "pets"] == [change]
    assert found.approved == approved
