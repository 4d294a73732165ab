"""Turns pytest's --armnn-* options into a request."""

from pathlib import Path

import pytest

from armnn_runner.execution.request import RunRequest, chosen_expectations
from armnn_runner.targets.options import parse_options


def request_of(config: pytest.Config) -> RunRequest:
    given = config.option

    def path(typed: str | None) -> Path | None:
        return Path(typed) if typed else None

    return RunRequest(
        target=given.armnn_target,
        delegate=given.armnn_delegate,
        external_delegate=given.armnn_external_delegate,
        pyarmnn=given.armnn_pyarmnn,
        backends=given.armnn_backend,
        options=parse_options(given.armnn_option),
        timeout=given.armnn_timeout,
        check_memory=given.armnn_check_memory,
        policy=path(given.armnn_policy),
        store=path(given.armnn_store),
        goldens=given.armnn_goldens,
        expectations=chosen_expectations(path(given.armnn_expectations), given.armnn_no_expectations),
        require_delegation=given.armnn_require_delegation,
        # It is written at the end, when a test may have left another working directory.
        output=config.invocation_params.dir / given.armnn_output if given.armnn_output else None,
    )
