"""Turns a user's model into a suite. Nothing here touches a store or prints."""

import hashlib
import os
from collections.abc import Sequence
from dataclasses import replace
from functools import cache

from armnn_generator.cutting.cutter import Cutter
from armnn_generator.networks.crosscheck import is_overruled
from armnn_generator.networks.custom import named
from armnn_generator.networks.network import Network, read_network, type_name
from armnn_generator.networks.versions import novelties
from armnn_generator.samples.arrays import listed
from armnn_generator.samples.files import some
from armnn_generator.tflite.metadata import Metadata, read_metadata
from armnn_generator.updating.sequence import RESETS_STATE
from armnn_generator.user_models.asked import asked_of, stored_samples
from armnn_generator.user_models.entry_point import EntryPoint
from armnn_generator.user_models.numbering import TRACED, StoredSuite, numbering_source
from armnn_generator.user_models.spec import ModelSpec, valid_name
from armnn_golden.case import Case, check_name
from armnn_golden.errors import GoldenError
from armnn_golden.messages import Listener, Warn
from armnn_golden.storage.writer import SuiteContents
from armnn_runner.execution.reference import Reference

KIND = "model"
_LISTED = 12


def model_suite(
    spec: ModelSpec, name: str, reference: Reference, listener: Listener, stored: StoredSuite | None = None
) -> SuiteContents:
    """The cases `name/sample-N` and, if the model is cut, `name/op-NNN-type`.

    Samples keep the ids that they have in `stored`.
    """
    check_name(name, "suite name")
    spec.check()
    # Each sample tends to give the same warning.
    listener = listener._replace(warn=cache(listener.warn), note=cache(listener.note))
    content, where = spec.content(), name if isinstance(spec.file, bytes) else os.fspath(spec.file)
    try:
        networks = _entry_points(content, listener.warn)
        metadata = Metadata() if spec.ignore_metadata or spec.inputs is None else read_metadata(content)
    except GoldenError as error:
        raise GoldenError(f"{where}: {error}") from None
    left_out = [name for network in networks.values() for name in network.left_out]
    if left_out and spec.expected is not None:
        raise GoldenError(
            f"{where}: part of it cannot be run, so its outputs cannot be checked; drop --expected"
        )
    stored, cutter, made = stored or StoredSuite(), Cutter(reference, listener.warn), []
    prefixes = {entry: f"{name}/{valid_name(entry)}-" if entry else f"{name}/" for entry in networks}
    asked, classes = asked_of(spec, networks, metadata, listener)
    if spec.inputs is None and spec.expected is None:
        asked = {entry: stored_samples(networks[entry], entry, prefixes[entry], stored) for entry in networks}
        if any(asked.values()):
            listener.note(f"The samples are those that {name} has in the store")
            classes = stored.source.get("classes", ())
            spec = replace(spec, reset_state=spec.reset_state or bool(stored.source.get(RESETS_STATE)))
    for entry, network in networks.items():
        if spec.inputs is not None and not asked[entry]:
            listener.warn(f"none of the inputs is for {_signature(entry)}, so it gets random ones")
        point = EntryPoint(network, prefixes[entry], where, cutter, spec, stored, listener.progress)
        made.append(point.make(asked[entry]))
    cases = [case for each in made for case in each.cases]
    _warn_of_oracle_goldens(cases, listener.warn)
    if len({case.id for case in cases}) < len(cases):
        raise GoldenError(f"{where}: two signatures have names that ids cannot tell apart; rename one")

    source: dict[str, object] = {"kind": KIND, "sha256": hashlib.sha256(content).hexdigest()}
    source |= numbering_source(cases, stored, list(prefixes.values()))
    details = {
        TRACED: [case_id for each in made for case_id in each.traced],
        RESETS_STATE: spec.reset_state,
        "left_out": left_out,
        "classes": classes,
    }
    return SuiteContents(cases, source | {key: value for key, value in details.items() if value})


def _warn_of_oracle_goldens(cases: Sequence[Case], warn: Warn) -> None:
    names_by_reason: dict[str, list[str]] = {}
    for case in filter(is_overruled, cases):
        names_by_reason.setdefault(case.reason, []).append(case.name)
    for reason, names in names_by_reason.items():
        listed_names = ", ".join(names) if len(names) <= _LISTED else some(names)
        warn(f"the golden of {listed_names} comes from an oracle. {reason}")


def _signature(entry: str) -> str:
    return f"signature {entry!r}" if entry else "the main subgraph"


def _entry_points(content: bytes, warn: Warn) -> dict[str, Network]:
    whole = read_network(content)
    for novelty in novelties(whole):
        warn(novelty)
    if whole.left_out:
        warn(
            f"the reference lacks the {named(whole.custom)}, so these are not tested: "
            f"{', '.join(whole.left_out)}; the rest is, up to {listed(whole.outputs)}"
        )
    networks = whole.entry_points()
    for entry, network in list(networks.items()):
        if not (network.model.nodes and network.outputs):
            del networks[entry]
            warn(f"{_signature(entry)} has no operator or no output, so it gets no case")
    if not networks:
        raise GoldenError("there is nothing to test: no operator computes an output")
    for network in networks.values():
        for port in (*network.fed, *network.outputs):
            if port.index in network.opaque:
                kind = type_name(network.graph.tensors[port.index])
                raise GoldenError(f"{port.key} is of type {kind}; only numbers and bool can be compared")
    return networks
