"""A manifest, the small JSON file that is one version of a store; and a tag, which names one."""

import hashlib
import json
import re
from collections.abc import Iterable, Mapping
from dataclasses import dataclass
from functools import cached_property
from pathlib import Path
from typing import Any

from armnn_golden.case import check_name
from armnn_golden.errors import GoldenError
from armnn_golden.files.tomlfile import read_text
from armnn_golden.storage import sealed

FORMAT = 1
"""Of manifests and tags. A manifest's hash covers it, so it does not follow that of golden files."""

_KEYS = {"format", "parent", "message", "created", "generator", "suites"}
_SHA256 = re.compile(r"[0-9a-f]{64}")

BUILTIN: Mapping[str, Any] = {"kind": "builtin"}


@dataclass(frozen=True)
class Manifest:
    number: int
    parent: str | None
    message: str
    created: str
    generator: Mapping[str, Any]
    suites: Mapping[str, str]
    """The SHA-256 of each suite's golden file."""

    def _content(self) -> dict[str, Any]:
        return {"format": FORMAT, **{key: getattr(self, key) for key in _KEYS - {"format"}}}

    @cached_property
    def hash(self) -> str:
        """Of the content, not the file, so that other line ends do not change it."""
        text = json.dumps(self._content(), sort_keys=True, separators=(",", ":"))
        return hashlib.sha256(text.encode()).hexdigest()

    @property
    def sources(self) -> Mapping[str, Mapping[str, Any]]:
        """What each suite was made from, so that update-goldens can make it again."""
        sources: Mapping[str, Mapping[str, Any]] = self.generator.get("sources", {})
        return sources

    @property
    def builtin_patterns(self) -> tuple[str, ...]:
        """The -k patterns of the built-in cases that the store takes: "*" for all, none for none."""
        return tuple(map(str, self.generator.get("builtin", ())))

    def files(self, suites: Iterable[str]) -> dict[str, str]:
        """Those of the suites that it has, by the SHA-256 of their golden files."""
        return {self.suites[suite]: suite for suite in suites if suite in self.suites}

    def encode(self) -> bytes:
        return json.dumps({**self._content(), "hash": self.hash}, sort_keys=True, indent=1).encode() + b"\n"

    def __str__(self) -> str:
        return f"version {self.number} ({self.hash[:12]})"


def changed_suites(old: Mapping[str, str], new: Mapping[str, str]) -> set[str]:
    """Those that are added, removed or different, between the `suites` of two versions."""
    return {name for name in {*old, *new} if old.get(name) != new.get(name)}


def read_json_object(path: Path, what: str) -> dict[str, Any]:
    try:
        values = json.loads(read_text(path, what="a manifest"))
    except (ValueError, RecursionError) as error:
        raise GoldenError(f"{path}: damaged, or not a {what}: {error}") from None
    if not isinstance(values, dict) or "format" not in values:
        raise GoldenError(f"{path}: damaged, or not a {what}: it has no 'format'")
    with sealed.parsing(path):
        sealed.check_format(values["format"], FORMAT)
    return values


def read_manifest(path: Path) -> Manifest:
    values = read_json_object(path, "manifest")
    with sealed.parsing(path):
        if odd := (values.keys() - {"hash"}) ^ _KEYS:
            raise GoldenError(f"damaged, or not a manifest: key {min(odd)!r} is absent or unknown")
        manifest = Manifest(int(path.stem), **{key: values[key] for key in _KEYS - {"format"}})
        if not (isinstance(manifest.message, str) and isinstance(manifest.created, str)):
            raise GoldenError("damaged: its 'message' or 'created' is not text")
        if manifest.parent is not None and not _SHA256.fullmatch(manifest.parent):
            raise GoldenError("damaged: its parent is not a hash")
        if not isinstance(manifest.generator.get("builtin", []), list):
            raise GoldenError("damaged: its 'builtin' is not a list")
        for suite, sha256 in manifest.suites.items():
            check_name(suite, "suite name")
            if not _SHA256.fullmatch(sha256):
                raise GoldenError(f"suite {suite} names {sha256!r}, which is not a SHA-256")
        if not all(isinstance(source["kind"], str) for source in manifest.sources.values()):
            raise GoldenError("damaged: a suite's source has no kind")
        if values.get("hash", manifest.hash) != manifest.hash:
            raise GoldenError("damaged or edited: its hash does not match; restore it from a copy")
    return manifest


def check_tag_name(name: str) -> None:
    if check_name(name, "tag").isdecimal():
        raise GoldenError(f"tag {name!r} would read as a version number; add a letter or a dot")


def encode_tag(manifest_hash: str) -> bytes:
    return json.dumps({"format": FORMAT, "manifest": manifest_hash}).encode() + b"\n"


def read_tag(path: Path) -> str:
    """The hash of the manifest that it names."""
    with sealed.parsing(path):
        return str(read_json_object(path, "tag")["manifest"])
