"""The way out when a store and its remote have each written a version of one number: the store's follow."""

import tempfile
import time
from collections.abc import Collection, Mapping, Sequence
from dataclasses import dataclass
from pathlib import Path

from armnn_golden.errors import GoldenError
from armnn_golden.files.atomic import write_atomically
from armnn_golden.messages import say
from armnn_golden.storage.manifest import Manifest, encode_tag
from armnn_golden.storage.remote.ledger import Ledger, disputed_tags, fork, lineage
from armnn_golden.storage.store import Store
from armnn_golden.storage.writer import merged_patterns, publish

THE_REST = "*"


@dataclass(frozen=True)
class Choices:
    """The fields are the flags of `pull --rebase`."""

    mine: Collection[str] = ()
    theirs: Collection[str] = ()
    move_tags: bool = False

    def keeps_mine(self, suite: str) -> bool:
        return suite in self.mine or (THE_REST in self.mine and suite not in self.theirs)

    def decides(self, suite: str) -> bool:
        return not {suite, THE_REST}.isdisjoint({*self.mine, *self.theirs})


def differing_suites(old: Manifest | None, new: Manifest) -> set[str]:
    """Those that are added or removed, or have another golden file or another source."""
    files, sources = (old.suites, old.sources) if old else ({}, {})
    return {
        name
        for name in {*files, *new.suites}
        if files.get(name) != new.suites.get(name) or sources.get(name) != new.sources.get(name)
    }


def check_choices(choices: Choices, suites: Mapping[str, str], tags: Mapping[str, str]) -> None:
    """`suites` and `tags` are those in conflict, each with the reason."""
    for name in sorted({*choices.mine} & {*choices.theirs}):
        raise GoldenError(f"both --mine and --theirs name {name!r}; choose one")
    # Beside a '*' for the other side, a misspelt name would lose the very change that it was to keep.
    for name in sorted({*choices.mine, *choices.theirs} - {*suites, THE_REST}):
        raise GoldenError(f"suite {name!r} is not in conflict (in conflict: {', '.join(suites) or 'none'})")
    problems = [f"  suite {name}: {reason}" for name, reason in suites.items() if not choices.decides(name)]
    if problems:
        problems.append(
            "Choose a side for each with --mine SUITE or --theirs SUITE; '*' stands for the rest."
        )
    if tags and not choices.move_tags:
        problems += [f"  tag {name}: {reason}" for name, reason in tags.items()]
        problems.append(
            "Let each name other goldens with --move-tags, or delete its file from the store's tags/."
        )
    if problems:
        raise GoldenError("\n".join(["the rebase needs your choice, and has changed nothing:", *problems]))


_FOLDER = "set-aside"


@dataclass(frozen=True)
class Rebase:
    first: int
    """The number from which the remote's versions take the place of ours."""
    versions: Sequence[Manifest]
    """Ours, to be written again."""
    base: Manifest | None
    """What the changes of the first of them count from."""
    left_theirs: Collection[str]
    """The suites that stay as the remote has them."""
    following_tags: Mapping[str, str]
    """Our tags of those versions."""
    yielding_tags: Sequence[str]
    """Our tags whose names the remote has."""


def plan(ours: Ledger, theirs: Ledger, choices: Choices) -> Rebase:
    """Raises an error if anything of either side would be lost without the user's choice."""
    yielding = disputed_tags(ours, theirs)
    tag_conflicts = dict.fromkeys(yielding, "the remote's tag of this name is of another version")
    first = fork(ours, theirs)
    if first is None:
        check_choices(choices, {}, tag_conflicts)
        return Rebase(ours.newest_number + 1, [], None, (), {}, yielding)

    versions = [each for each in ours.versions_not_in(theirs) if each.number >= first]
    rewritten = {manifest.hash for manifest in versions} - theirs.hashes
    following = {
        name: digest for name, digest in ours.tags.items() if digest in rewritten and name not in theirs.tags
    }
    tag_conflicts |= dict.fromkeys(following, "its version is written again, on top of the remote's changes")

    our_newest, their_newest = versions[-1], theirs.versions[theirs.newest_number]
    differing = differing_suites(their_newest, our_newest)
    base = _common_version(first, ours, theirs)
    if _is_start_known(first, base, ours, theirs):
        changed_there = differing_suites(base, their_newest)
        conflicts = differing & changed_there & differing_suites(base, our_newest)
        reason = "both sides changed it"
    else:
        base, changed_there, conflicts = their_newest, differing, differing
        reason = "it differs, and the versions that would show who changed it were pruned"
    check_choices(choices, dict.fromkeys(sorted(conflicts), reason), tag_conflicts)
    left_theirs = changed_there - {name for name in conflicts if choices.keeps_mine(name)}
    return Rebase(first, versions, base, left_theirs, following, yielding)


def _common_version(first: int, ours: Ledger, theirs: Ledger) -> Manifest | None:
    """The version before the fork, if either side still has it."""
    digest = lineage(ours).get(first - 1)
    versions = (*ours.versions.values(), *theirs.versions.values())
    return next((each for each in versions if each.hash == digest), None)


def _is_start_known(first: int, base: Manifest | None, ours: Ledger, theirs: Ledger) -> bool:
    """Whether both sides are known to have gone their own ways from `base`, or from nothing, and no later."""
    parts_here = first in lineage(ours) and first in lineage(theirs)
    return parts_here and (base is not None or first == 1)


def set_aside(store: Store, rebase: Rebase) -> None:
    """Moves our versions and tags out of the way."""
    # In this order the store is sound after each step.
    paths = [store.tag_path(name) for name in (*rebase.yielding_tags, *rebase.following_tags)]
    paths += [store.version_path(each.number) for each in reversed(rebase.versions)]
    paths += [store.pruned_path(number) for number in store.pruned() if number >= rebase.first]
    if not paths:
        return
    write_atomically(store.root / _FOLDER / ".gitignore", b"*\n")
    folder = Path(tempfile.mkdtemp(prefix=time.strftime("%Y-%m-%d-"), dir=store.root / _FOLDER))
    for path in paths:
        write_atomically(folder / path.relative_to(store.root), path.read_bytes())
    say(f"Your versions and tags as they were are kept in {folder}")
    for path in paths:
        path.unlink()
    for name in rebase.yielding_tags:
        say(f"Tag {name} is now the remote's")


def replay(store: Store, rebase: Rebase) -> None:
    """Writes the changes of each of our versions again, after the newest."""
    before = rebase.base
    for own in rebase.versions:
        newest = store.version()
        written = _apply(store, newest, own, differing_suites(before, own).difference(rebase.left_theirs))
        say(f"Your {own} " + ("adds nothing to the remote's" if written is newest else f"is now {written}"))
        for name, digest in rebase.following_tags.items():
            if digest == own.hash:
                write_atomically(store.tag_path(name), encode_tag(written.hash))
                say(f"Tag {name} is now {written}")
        before = own


def _apply(store: Store, newest: Manifest, own: Manifest, changed: Collection[str]) -> Manifest:
    suites, sources = dict(newest.suites), dict(newest.sources)
    for name in changed:
        suites.pop(name, None)
        sources.pop(name, None)
        if name in own.suites:
            suites[name] = own.suites[name]
        if name in own.sources:
            sources[name] = own.sources[name]
    patterns = merged_patterns(own.builtin_patterns, newest.builtin_patterns)
    generator = {**own.generator, "builtin": patterns, "sources": sources}
    return publish(store, newest, suites, generator, own.message)
