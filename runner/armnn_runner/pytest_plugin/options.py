"""Turns pytest's --armnn-* options into a request."""

from pathlib import Path

import pytest

from armnn_runner.execution.request import RunRequest


def request_of(config: pytest.Config) -> RunRequest:
    ours = (name for name in vars(config.option) if name.startswith("armnn_"))
    given = {name.removeprefix("armnn_"): config.getoption(name) for name in ours}
    given |= {"backends": given["backend"], "options": given["option"]}
    for name in ("policy", "store", "expectations"):
        given[name] = Path(given[name]) if given[name] else None
    # It is written at the end, when a test may have left another working directory.
    given["output"] = config.invocation_params.dir / given["output"] if given["output"] else None
    return RunRequest.of_flags(given)
