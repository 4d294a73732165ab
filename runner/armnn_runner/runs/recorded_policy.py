"""Compares the policies that runs recorded by their rules, whatever their comments, layout and file names."""

from collections.abc import Sequence

from armnn_golden.policy import load_policy
from armnn_golden.tomlfile import Table
from armnn_runner.runs.run import Environment

# The name and text of each file.
Sources = Sequence[Sequence[str]]


def users_sources(environment: Environment) -> Sources:
    return environment.policy[1:]


def common_default(environments: Sequence[Environment]) -> Sequence[str]:
    """The default policy that all recorded. It is ours if they were made by releases that differ in it."""
    first, *others = (environment.policy[:1] for environment in environments)
    return first[0] if all(same_rules(first, other) for other in others) else load_policy().sources[0]


def same_rules(one: Sources, other: Sources) -> bool:
    return one == other or _rules(one) == _rules(other)


def _rules(sources: Sources) -> list[object]:
    """In order, since the last rule to set a key wins."""
    files = [Table.parse(text, name, ["rule"]) for name, text in sources]
    rules = [Table(values, file.where, None) for file in files for values in file.values.get("rule", [])]
    return [(_conditions(rule.table("match", None)), _settings(rule)) for rule in rules]


def _settings(rule: Table) -> dict[str, float]:
    return {key: rule.amount(key) for key in rule.values if key != "match"}


def _conditions(match: Table) -> dict[str, set[str]]:
    def words(key: str) -> set[str]:
        if key == "case":
            return set(match.texts(key))
        if isinstance(match.values[key], dict):
            return {f"{name}={value}".lower() for name, value in match.options(key).items()}
        pairs = (text.lower().partition("=") for text in match.texts(key))
        return {f"{name.strip()}={value.strip() or 'true'}" for name, _, value in pairs}

    return {key: words(key) for key in match.values}
