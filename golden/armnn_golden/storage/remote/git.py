"""Keeps a store's golden files out of git, once a clone can get them from the remote."""

import shlex

from armnn_golden.files.atomic import write_atomically
from armnn_golden.files.project import FILE_NAME
from armnn_golden.messages import say
from armnn_golden.storage.remote.kinds.address import Address, own_address
from armnn_golden.storage.store import Store
from armnn_golden.storage.writer import write_git_settings

_IGNORED = b"/objects/"


def keep_files_out_of_git(store: Store, holder: Address) -> None:
    """`holder` has all the files. That is only enough if it is where a clone will look."""
    if own_address(store) != holder:
        if not store.project_with_remote():
            say(f"Set 'store' and 'remote' in {FILE_NAME} and push again, and git will need no golden files")
        return
    write_git_settings(store)
    path = store.root / ".gitignore"
    rules = path.read_bytes()
    # A line such as "#/objects/" says that the user wants them in git.
    if _IGNORED not in rules:
        write_atomically(path, rules.rstrip(), b"\n", _IGNORED, b"\n")
        untrack = shlex.join(["git", "rm", "-r", "--cached", str(store.root / "objects")])
        say(f"{path} now keeps golden files out of git. If git has some already, run: {untrack}")
