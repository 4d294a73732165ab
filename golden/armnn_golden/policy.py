"""The tolerance policy: which limit applies to an output, and which rule says so."""

import math
from collections import defaultdict
from collections.abc import Iterable, Mapping, Sequence
from copy import copy
from dataclasses import dataclass, field
from functools import cached_property
from pathlib import Path
from typing import Any, NamedTuple

import numpy as np

from armnn_golden.case import DTYPE_NAMES, DTYPES, TOLERANCE_CLASSES, Array, Case, Entry
from armnn_golden.diff import Deviation, magnitude, measure_output
from armnn_golden.files.tomlfile import Table, read_text, shipped_text
from armnn_golden.own_limit import OwnLimit
from armnn_golden.patterns import Patterns

DEFAULT_NAME = "default policy"
_SETTINGS = (
    *("relative", "absolute", "steps", "bias", "bias_from", "spread"),
    *("slower", "slower_ms", "accuracy_share", "memory_growth"),
)
_MATCH_KEYS = ("class", "dtype", "backend", "case", "operator", "option")
# A run records an option as "implied" if Arm NN turns it on by itself.
_TRUE = ("true", "1", "yes", "on", "implied")


class Limit(NamedTuple):
    """The bounds for one output, in its own units."""

    worst: float
    bias: float
    share: float = math.inf
    """The multiple of its own limit that each element may be off, if the golden carries one."""

    def allows(self, deviation: Deviation) -> bool:
        return (
            math.isfinite(deviation.worst)
            and deviation.worst <= self.worst
            and abs(deviation.bias) <= self.bias
            and deviation.share <= self.share
        )

    def by_element(self, own: OwnLimit | None) -> Array:
        """How far off each element may be: one number, or an array of the output's shape."""
        if own is None or own.error is None or math.isinf(self.share):
            return np.asarray(self.worst)
        return np.asarray(np.minimum(self.worst, self.share * own.error.astype(np.float64)))


def within(measured: Sequence[Deviation], bounds: Sequence[Limit]) -> bool:
    """Never true of something that was not measured."""
    return 0 < len(measured) == len(bounds) and all(map(Limit.allows, bounds, measured))


@dataclass(frozen=True)
class Tolerance:
    """The settings that the matching rules add up to."""

    relative: float = 0.0
    absolute: float = 0.0
    steps: float = 0.0
    bias: float = math.inf
    bias_from: float = 0.0
    spread: float = 0.0
    slower: float = math.inf
    slower_ms: float = 0.0
    accuracy_share: float = 0.0
    memory_growth: float = math.inf
    rules: Mapping[str, str] = field(default_factory=dict)
    """For each setting, the rule that set it."""
    budgets: frozenset[str] = frozenset()
    """The settings that a user's rule set. Under the legacy default, those set after the last `spread`."""

    def has_budget(self, dtype: np.dtype[Any], in_steps: bool) -> bool:
        """Whether one of the budgets applies to such a tensor."""
        unquantized = ("relative", "absolute") if dtype.kind == "f" else ("absolute",)
        return not self.budgets.isdisjoint(("steps",) if in_steps else unquantized)

    def is_users(self, setting: str) -> bool:
        return setting in self.rules and not self.rules[setting].startswith(f"{DEFAULT_NAME},")

    def limit(self, golden: Array, quantum: float, scale: float, own: OwnLimit | None = None) -> Limit:
        """`scale` is the golden's magnitude, and `quantum` as in Case.quanta."""
        worst = self.worst(quantum, scale)
        counted = own.decided_count(golden) if own else golden.size
        bias = self.bias * quantum if quantum and counted >= self.bias_from else math.inf
        if own is None or own.error is None or not self.spread:
            return Limit(worst, bias)
        if self.has_budget(golden.dtype, bool(quantum)):
            if golden.dtype.kind == "f" and not (quantum or own.only_tightens or "relative" in self.budgets):
                # Setting `absolute` alone must not bring back the class's gross `relative`.
                worst = min(worst, own.largest + self.absolute)
            return Limit(worst, bias)
        own_worst = self.spread * own.largest if own.largest else 0.0
        worst = min(worst, own_worst) if own.only_tightens else own_worst
        return Limit(worst, min(bias, self.spread * own.bias), self.spread)

    def worst(self, quantum: float, scale: float) -> float:
        """The largest error that the settings allow in an output without a limit of its own."""
        if not quantum:
            # Unquantized integers have a scale of 0, so a relative tolerance never loosens them.
            return (self.relative * scale if scale else 0.0) + self.absolute
        # Dequantizing rounds to float, so two values one step apart can differ by a hair more.
        rounding = scale * 2.0**-22 if self.steps else 0.0
        return self.steps * quantum + rounding

    def rule(self, *settings: str) -> str:
        """Names what set these settings, such as 'steps = 1 (default policy, rule 2)'."""
        by_rule = defaultdict(list)
        for name in settings:
            by_rule[self.rules.get(name, "no rule")].append(f"{name} = {getattr(self, name):g}")
        return ", ".join(f"{', '.join(values)} ({rule})" for rule, values in by_rule.items())


@dataclass(frozen=True, eq=False)
class _Rule:
    name: str
    settings: Mapping[str, float]
    classes: tuple[str, ...]
    dtypes: tuple[str, ...]
    backends: tuple[str, ...]
    operators: tuple[str, ...]
    options: Mapping[str, str]
    cases: Patterns | None

    def matches(self, case: Case | Entry, dtype: str, backend: str, options: Mapping[str, str]) -> bool:
        return (
            (not self.classes or case.tolerance in self.classes)
            and (not self.dtypes or dtype in self.dtypes)
            and (not self.backends or backend in self.backends)
            and (not self.operators or not set(self.operators).isdisjoint(map(str.upper, case.operators)))
            and all(_option_is(options.get(name), value) for name, value in self.options.items())
            and (self.cases is None or self.cases.match(case.id))
        )


def _option_is(given: str | None, wanted: str) -> bool:
    if given is None:
        return False
    return given.lower() == wanted.lower() or (given.lower() in _TRUE and wanted.lower() in _TRUE)


def _parse_rule(rule: Table) -> _Rule:
    match = rule.table("match", _MATCH_KEYS)
    if isinstance(match.values.get("option"), dict):
        options = match.options("option")
    else:
        pairs = (text.partition("=") for text in match.texts("option"))
        options = {name.strip(): value.strip() or "true" for name, _, value in pairs}
    settings = {name: rule.amount(name) for name in _SETTINGS if name in rule}
    if not settings:
        rule.fail(f"sets nothing; give one of: {', '.join(_SETTINGS)}")
    if settings.get("slower", 1) < 1:
        rule.fail("'slower' is a ratio of times, so it must be 1 or more; 1.2 allows 20% more time")
    if settings.get("accuracy_share", 1) > 1:
        rule.fail(
            "'accuracy_share' is a share of the base's accuracy, so it is at most 1; 0.99 stands for 99%"
        )
    if settings.get("memory_growth", 1) < 1:
        rule.fail("'memory_growth' is a ratio of peaks, so it must be 1 or more; 1.2 allows 20% more memory")
    return _Rule(
        name=rule.where,
        settings=settings,
        classes=match.words("class", TOLERANCE_CLASSES),
        dtypes=match.words("dtype", list(DTYPES)),
        backends=match.backends("backend"),
        operators=tuple(name.upper() for name in match.texts("operator")),
        options=options,
        cases=Patterns(match.texts("case")) if "case" in match else None,
    )


def _set_after_spread(rules: Sequence[_Rule]) -> frozenset[str]:
    later: set[str] = set()
    for rule in reversed(rules):
        if "spread" in rule.settings:
            return frozenset(later)
        later.update(rule.settings)
    return frozenset()


def _parse_rules(name: str, text: str) -> list[_Rule]:
    file = Table.parse(text, name, ["rule"])
    return [_parse_rule(rule) for rule in file.tables("rule", ("match", *_SETTINGS))]


def meaning_of(sources: Iterable[Sequence[str]]) -> list[object]:
    """Equal for files whose rules say the same in the same order, whatever their comments and layout."""

    def meaning(rule: _Rule) -> object:
        cases = rule.cases.patterns if rule.cases else ()
        words = rule.classes, rule.dtypes, rule.backends, rule.operators, cases
        options = {name.lower(): value.lower() for name, value in rule.options.items()}
        return rule.settings, options, list(map(set, words))

    return [meaning(rule) for name, text in sources for rule in _parse_rules(name, text)]


class Policy:
    """The rules of several files, the default policy first. The last matching rule to set a key wins."""

    def __init__(self, sources: Iterable[Sequence[str]]) -> None:
        self.sources = tuple((name, text) for name, text in sources)
        default, *users_files = (_parse_rules(name, text) for name, text in self.sources)
        self._used: set[_Rule] = set()
        self._adopt(default, [rule for rules in users_files for rule in rules])

    def _adopt(self, default: Sequence[_Rule], users: Sequence[_Rule]) -> "Policy":
        self._default_rules, self._users_rules, self._rules = default, users, [*default, *users]
        self._is_legacy = any("spread" in rule.settings for rule in default)
        self._by_case = [rule.cases for rule in self._rules if rule.cases]
        self._known: dict[object, Tolerance] = {}
        return self

    @cached_property
    def for_operators(self) -> "Policy":
        """For an operator inside a model. A user's rule that names no class and no operator is a budget for
        the outputs, and must not excuse a wrong operator."""
        users = [rule for rule in self._users_rules if rule.classes or rule.operators]
        return copy(self)._adopt(self._default_rules, users)

    @cached_property
    def for_legacy(self) -> "Policy":
        """For results of formats 1 and 2: with the default rules of their time."""
        if self._is_legacy:
            return self
        default = _parse_rules(DEFAULT_NAME, shipped_text("legacy_policy.toml"))
        return copy(self)._adopt(default, self._users_rules)

    @property
    def name(self) -> str:
        return " + ".join(name for name, _ in self.sources)

    def tolerance(
        self, case: Case | Entry, golden: Array, backend: str = "", options: Mapping[str, str] = {}
    ) -> Tolerance:
        by_case = tuple([patterns.match(case.id) for patterns in self._by_case]) if self._by_case else ()
        key = (case.tolerance, case.operators, golden.dtype, backend, by_case, *options.items())
        if key not in self._known:
            dtype = DTYPE_NAMES[golden.dtype]
            rules = [rule for rule in self._rules if rule.matches(case, dtype, backend, options)]
            self._used.update(rules)
            by_user = frozenset(name for rule in rules if rule in self._users_rules for name in rule.settings)
            self._known[key] = Tolerance(
                **{name: value for rule in rules for name, value in rule.settings.items()},
                rules={name: rule.name for rule in rules for name in rule.settings},
                budgets=_set_after_spread(rules) if self._is_legacy else by_user,
            )
        return self._known[key]

    def limits(self, case: Case) -> list[Limit]:
        """For each output of a case, its limit where no backend or option loosens it."""
        return [
            self.tolerance(case, golden).limit(golden, case.quanta[n], magnitude(golden), case.own_limit(n))
            for n, golden in enumerate(case.outputs)
        ]

    def accepts(self, case: Case, outputs: Sequence[Array]) -> bool:
        """Whether `outputs` are within those limits of the case's goldens."""
        if len(outputs) != len(case.outputs):
            return False
        return all(
            limit.allows(measure_output(outputs[n], case.outputs[n], case.outputs[n], case.own_limit(n)))
            for n, limit in enumerate(self.limits(case))
        )

    def warnings(self) -> list[str]:
        """Names the user's rules that have matched nothing judged so far."""
        return [f"{rule.name} matches nothing" for rule in self._users_rules if rule not in self._used]


def load_policy(path: Path | None = None) -> Policy:
    """The default policy, with the rules of the file at `path` added."""
    users = [(str(path), read_text(path))] if path else []
    return Policy([(DEFAULT_NAME, shipped_text("policy.toml")), *users])
