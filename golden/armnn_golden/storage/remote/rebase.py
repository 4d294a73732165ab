"""The way out when a store and its remote have each written a version of one number: the store's follow."""

import tempfile
import time
from collections.abc import Sequence
from pathlib import Path

from armnn_golden.atomic import write_atomically
from armnn_golden.storage.manifest import Manifest, changed_suites
from armnn_golden.storage.remote.history import History, disputed_tags, fork
from armnn_golden.storage.remote.progress import say
from armnn_golden.storage.store import Store
from armnn_golden.storage.writer import merged_patterns, publish

_FOLDER = "set-aside"


def set_aside(store: Store, ours: History, theirs: History) -> list[Manifest]:
    """Moves out of the way our versions from the fork on, which it returns, and the tags that cannot stay."""
    first = fork(ours, theirs)
    versions = [each for each in ours.versions_not_in(theirs) if first is not None and each.number >= first]
    gone = {manifest.hash for manifest in versions} - theirs.hashes
    tags = sorted({*disputed_tags(ours, theirs), *(name for name in ours.tags if ours.tags[name] in gone)})
    # In this order the store is sound after each step.
    paths = [*map(store.tag_path, tags), *(store.version_path(each.number) for each in reversed(versions))]
    if not paths:
        return []
    write_atomically(store.root / _FOLDER / ".gitignore", b"*\n")
    folder = Path(tempfile.mkdtemp(prefix=time.strftime("%Y-%m-%d-"), dir=store.root / _FOLDER))
    for path in paths:
        write_atomically(folder / path.relative_to(store.root), path.read_bytes())
    say(f"Your versions and tags that give way are kept in {folder}")
    for path in paths:
        path.unlink()
    for name in tags:
        fate = "is now the remote's" if name in theirs.tags else "named one of them; tag the new version"
        say(f"Warning: tag {name} {fate}")
    return versions


def replay(store: Store, versions: Sequence[Manifest], ours: History, theirs: History) -> None:
    """Writes the changes of each version again, after the newest. A suite that both changed stays theirs."""
    if not versions:
        return
    base, newest = _common_version(versions[0], ours, theirs), store.version()
    before = base.suites if base else {}
    changed_there = changed_suites(before, newest.suites)
    changed_here = changed_suites(before, versions[-1].suites)
    clashes = changed_there & changed_here & changed_suites(newest.suites, versions[-1].suites)
    for own in versions:
        suites, sources = dict(newest.suites), dict(newest.sources)
        for name in changed_suites(before, own.suites) - changed_there:
            suites.pop(name, None)
            sources.pop(name, None)
            if name in own.suites:
                suites[name] = own.suites[name]
            if name in own.sources:
                sources[name] = own.sources[name]
        patterns = merged_patterns(own.builtin_patterns, newest.builtin_patterns)
        generator = {**own.generator, "builtin": patterns, "sources": sources}
        written = publish(store, newest, suites, generator, own.message)
        say(f"Your {own} " + ("adds nothing to the remote's" if written is newest else f"is now {written}"))
        before, newest = own.suites, written
    for name in sorted(clashes):
        say(f"Warning: both sides changed suite {name}, and it is now the remote's; repeat your change to it")


def _common_version(first: Manifest, ours: History, theirs: History) -> Manifest | None:
    """The parent of our first own version; if that was pruned, the last version that both sides have."""
    known = [*ours.versions.values(), *theirs.versions.values()]
    parents = [each for each in known if each.hash == first.parent]
    shared = [each for number, each in ours.versions.items() if theirs.versions.get(number) == each]
    return next(reversed(parents or shared), None)
