"""Turns a declaration into cases whose goldens the oracles and the reference agree on."""

from collections.abc import Mapping
from dataclasses import replace
from typing import Any

import numpy as np

from armnn_generator.authoring.builder import Builder, Draft, Operand
from armnn_generator.authoring.declaration import Declaration, Operator, Recipe
from armnn_generator.authoring.dtypes import DType
from armnn_generator.authoring.ties import tie_limits, ties_around
from armnn_generator.tflite.flatbuffer import write_model
from armnn_golden.case import Array, Case, check_id
from armnn_golden.diff import drift_limit, measure
from armnn_golden.errors import GoldenError
from armnn_golden.own_limit import OwnLimit
from armnn_golden.policy import Policy, load_policy
from armnn_runner.execution.reference import Reference

_DRAWS = 30
_SATURATED_SHARE = 0.75
_SATURATION_NEEDS = 12
_BIAS_FROM, _MANY_TIES = 256, 0.3


def _output_weakness(output: Array, arithmetic: bool) -> str:
    if output.size > 1 and (output == output.flat[0]).all():
        return "an output is constant"
    if not arithmetic or output.size < _SATURATION_NEEDS or output.dtype == bool:
        return ""
    values = output[np.isfinite(output)].astype(np.float64)
    if values.size < output.size:
        return "an output is not finite"
    margin = 1e-3 * np.ptp(values)
    extreme = (values <= values.min() + margin) | (values >= values.max() - margin)
    return "an output is mostly saturated" if extreme.mean() > _SATURATED_SHARE else ""


def _build(declaration: Declaration, recipe: Recipe, t: Builder) -> Draft:
    built = recipe.build(t)
    parts: list[Any] = [built] if isinstance(built, Operand) else list(built)
    if isinstance(declaration, Operator):
        keywords = parts.pop() if isinstance(parts[-1], Mapping) else {}
        parts = list(t.apply_many(declaration, *parts, **keywords))
    draft = t.finish(parts)
    return replace(draft, tolerance=recipe.tolerance or draft.tolerance)


def _strong_draft(declaration: Declaration, case_id: str, dtype: DType, recipe: Recipe) -> Draft:
    """The first of the id's draws of random data that could show a fault."""
    for draw in range(_DRAWS):
        t = Builder(f"{case_id}:{draw}", dtype, recipe.steps)
        try:
            draft = _build(declaration, recipe, t)
        except GoldenError as error:
            raise GoldenError(f"case {case_id}: {error}") from error
        is_arithmetic = draft.tolerance != "exact"
        weaknesses = [found for each in draft.outputs if (found := _output_weakness(each, is_arithmetic))]
        weaknesses += [f"no value reaches the clamp of {clamp}" for clamp in t.unreached_clamps]
        if recipe.weak or not weaknesses:
            return draft
    raise GoldenError(
        f"case {case_id} is weak: {weaknesses[0]}; change its ranges, or give Recipe(weak=...) the reason"
    )


def _ties(draft: Draft) -> tuple[OwnLimit | None, ...]:
    """Where so many results are ties that rounding them one way would fail the limit on the mean error."""
    if draft.tolerance not in ("elementwise", "accumulating"):
        return ()
    tensors = [draft.model.tensors[index] for index in draft.model.outputs]
    limits = tie_limits(tensors, draft.unrounded, draft.outputs)
    pairs = zip(limits, draft.outputs, strict=False)
    matters = any(
        own and output.size >= _BIAS_FROM and own.undecided(output).mean() > _MANY_TIES
        for own, output in pairs
    )
    return limits if matters else ()


def case_of(draft: Draft, case_id: str) -> Case:
    model, inputs, outputs, state = draft.model, draft.inputs, draft.outputs, draft.state
    content = write_model(model)
    return Case(case_id, content, inputs, outputs, model.operators, draft.tolerance, model.quanta, state)


def oracle_cases(declaration: Declaration) -> list[Case]:
    """The declaration's cases with the oracles' outputs, before the reference has seen them."""
    cases = []
    for name, dtype, recipe in declaration.recipes():
        case_id = check_id(f"{declaration.suite}/{name}")
        draft = _strong_draft(declaration, case_id, dtype, recipe)
        case, reason = case_of(draft, case_id), declaration.reference_fault(name)
        cases.append(replace(case, source="oracle", reason=reason, own_limits=_ties(draft)))
    return cases


def _is_near(case: Case, answer: tuple[Array, ...]) -> bool:
    """The oracles and the reference round each operator in their own way, and that adds up."""
    outputs = zip(answer, case.outputs, case.quanta, strict=True)
    return all(
        measure(ours, golden).worst <= drift_limit(golden, quantum) for ours, golden, quantum in outputs
    )


def _accept(case: Case, answer: tuple[Array, ...] | GoldenError, policy: Policy) -> Case:
    advice = "correct the case or the oracle, or list the case under wrong_reference with the reason"
    if isinstance(answer, GoldenError):
        raise GoldenError(f"case {case.id}: {answer}; {advice}")
    if not (_is_near(case, answer) if case.tolerance == "quantized-model" else policy.accepts(case, answer)):
        worst, bias, _ = max(map(measure, answer, case.outputs))
        gap = f"up to {worst:g} off the oracle, {bias:.2g} on average"
        raise GoldenError(f"case {case.id}: the reference is {gap}; {advice}")
    ties = ties_around(answer, case.outputs, case.own_limits)
    return replace(case, outputs=answer, source="reference", own_limits=ties)


def make_cases(declaration: Declaration, reference: Reference) -> list[Case]:
    """The declaration's cases. A golden is the reference's output, which the oracle has to confirm,
    or the oracle's where the declaration says that the reference is wrong."""
    cases = {case.id: replace(case, made_by=reference.name) for case in oracle_cases(declaration)}
    asked = [case for case in cases.values() if not case.reason]
    answers = reference.each([(case.model, case.inputs, case.state) for case in asked])
    policy = load_policy(None)
    for case, answer in zip(asked, answers, strict=True):
        cases[case.id] = _accept(case, answer, policy)
    return list(cases.values())
