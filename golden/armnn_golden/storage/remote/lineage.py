"""Finds where the histories of a store and a remote part, though either may have been pruned."""

from armnn_golden.errors import GoldenError
from armnn_golden.storage.remote.connection import Remote
from armnn_golden.storage.remote.ledger import Ledger
from armnn_golden.storage.store import Store


def lineage(history: Ledger) -> dict[int, str]:
    """The hash of each version up to the newest, as far as it is known."""
    pruned = {number: digest for number, digest in history.pruned.items() if number < history.newest_number}
    parents = {number - 1: each.parent for number, each in history.versions.items() if each.parent}
    return pruned | parents | {number: each.hash for number, each in history.versions.items()}


def fork(ours: Ledger, theirs: Ledger) -> int | None:
    """The first number from which the two cannot be shown to agree. None if one side is only ahead."""
    our_line, their_line = lineage(ours), lineage(theirs)
    agreed = max((number for number, _ in our_line.items() & their_line.items()), default=0)
    unequal = [number for number, own in ours.versions.items() if theirs.versions.get(number, own) != own]
    if not unequal and agreed == min(ours.newest_number, theirs.newest_number):
        return None
    return min([agreed + 1, *unequal])


def disputed_tags(ours: Ledger, theirs: Ledger) -> list[str]:
    return [name for name in ours.tags_not_in(theirs) if name in theirs.tags]


def check_agreement(store: Store, ours: Ledger, remote: Remote, theirs: Ledger) -> None:
    if (first := fork(ours, theirs)) is not None:
        own = next(each for each in ours.versions_not_in(theirs) if each.number >= first)
        other = theirs.versions.get(own.number)
        found = f"{other} on {remote}" if other else f"the versions on {remote}"
        raise GoldenError(
            f"{own} of {store} differs from {found}; 'armnn-golden store pull --rebase' puts "
            "your versions after the remote's, and then you can push"
        )
    for name in disputed_tags(ours, theirs):
        raise GoldenError(
            f"tag {name} names another version on {remote} than in {store}; rename {store.tag_path(name)}, "
            "or take the remote's with 'armnn-golden store pull --rebase --move-tags'"
        )
