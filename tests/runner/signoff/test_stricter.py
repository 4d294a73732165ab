"""Which policy judges two runs."""

import os
import shlex

import pytest

from armnn_golden.policy import Policy, load_policy
from armnn_runner.reports import FORMATS, render
from armnn_runner.runs.merge import merge
from made_up_runs import POLICY, add, attempt, between, compared, record, run, spoilt, timed

DEFAULT = load_policy().sources
STRICT = '[[rule]]\nmatch = { operator = ["ADD", "SUB"], dtype = "float32" }\nrelative = 1e-7\nabsolute = 0\n'
LOOSE = "[[rule]]\nabsolute = 1\n"
NUDGED = add(attempts=(attempt(output=spoilt(0.100005)),))
WORSE, FINE = ("regressed", "reject"), ("bits_changed", "approve")


def under(rules, name="ours.toml", default=DEFAULT):
    return {"policy": (*default, (name, rules)) if rules is not None else default}


@pytest.mark.parametrize(
    "rewritten",
    [
        f"# A comment.\n{STRICT}",
        STRICT.replace("\n", "\r\n").replace("1e-7", "0.0000001").replace("= 0\r", "= 0.0\r"),
        "[[rule]]\nabsolute = 0\nrelative = 1e-7\n"
        '[rule.match]\ndtype = ["Float32"]\noperator = ["sub", "add"]',
    ],
)
def test_the_same_rules_in_other_words_are_one_policy(rewritten):
    comparison = compared(add(), NUDGED, under(STRICT), under(rewritten, "theirs.toml"))
    assert (comparison.decision, comparison.policies_differ) == ("reject", False)


def test_a_file_without_rules_is_no_policy():
    assert not compared(add(), add(), under(None), under("# Nothing yet.")).policies_differ


@pytest.mark.parametrize(
    "other", [None, LOOSE, STRICT.replace("1e-7", "1e-4"), STRICT.replace("ADD", "MUL"), STRICT + LOOSE]
)
def test_the_stricter_limit_holds_whichever_side_has_it(other):
    assert between(add(), NUDGED, under(other), under(other)) == FINE
    for sides in ((under(STRICT, "strict.toml"), under(other)), (under(other), under(STRICT, "strict.toml"))):
        assert between(add(), NUDGED, *sides) == WORSE
        text = render(compared(add(), NUDGED, *sides), "text")
        assert "relative = 1e-07, absolute = 0 (strict.toml, rule 1)" in text
        words = shlex.split(text.partition("rerun: ")[2].splitlines()[0])
        assert words[words.index("--policy") + 1] == os.path.abspath("strict.toml")


def test_limits_are_compared_and_not_keys():
    relative, absolute = (
        f"[[rule]]\n{a} = 1e-3\n{b} = 0\n" for a, b in [("relative", "absolute"), ("absolute", "relative")]
    )
    assert between(add(), NUDGED, under(relative), under(absolute)) == FINE
    ratio, time = "[[rule]]\nslower = 3\n", "[[rule]]\nslower_ms = 100\n"
    pair = timed("add/one", [10] * 3), timed("add/one", [20] * 3)
    assert between(*pair, under(ratio), under(time)) == ("unchanged", "approve")
    assert between(*pair, under(None), under(ratio)) == ("slower", "reject")


def test_a_stricter_candidate_cannot_excuse_what_the_bases_policy_rejects():
    assert between(NUDGED, add("unsupported"), under(None), under(STRICT)) == ("lost_support", "reject")


def test_a_given_policy_replaces_both():
    sides = under(STRICT), under(None)
    assert between(add(), add("mismatch"), *sides, policy=Policy(under(LOOSE)["policy"])) == FINE


@pytest.mark.parametrize("form", FORMATS)
def test_every_format_says_that_the_policies_differ(form):
    assert "The policies differ in their rules" in render(
        compared(add(), add(), under(STRICT), under(LOOSE)), form
    )


@pytest.mark.parametrize(("rules", "outcome"), [(STRICT, WORSE), (LOOSE, FINE), (None, FINE)])
def test_another_releases_default_is_no_difference_of_policy(rules, outcome):
    earlier = under(rules, default=[("default policy", "[[rule]]\nrelative = 1e-9\n")])
    for sides in ((earlier, under(rules)), (under(rules), earlier)):
        comparison = compared(add(), NUDGED, *sides)
        assert (comparison.changes[0].change, comparison.decision) == outcome
        assert not comparison.policies_differ and comparison.policy.sources[0] == DEFAULT[0]


def test_shards_of_two_releases_merge_under_todays_default():
    records = add(), record("mul/one")
    old, new = (
        run(*records, shard=(1, 2), **under(LOOSE, default=POLICY)),
        run(*records, shard=(2, 2), **under(LOOSE)),
    )
    assert tuple(merge({"old": old, "new": new}).environment.policy) == under(LOOSE)["policy"]
