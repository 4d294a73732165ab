"""The files that a sign-off rests on."""

from collections.abc import Sequence
from typing import Literal, NamedTuple

from armnn_golden.policy import Policy
from armnn_runner.runs.file_content import FileContent
from armnn_runner.runs.recorded_policy import parts_of

Role = Literal["base", "candidate", "policy", "waivers"]


class Input(NamedTuple):
    role: Role
    source: FileContent
    recorded_in: Sequence[str] = ()
    """Of a policy that was taken from the runs, the sides that hold this text under this name."""

    @property
    def title(self) -> str:
        where = f", as recorded in the {' and the '.join(self.recorded_in)}" if self.recorded_in else ""
        return self.source.name + where


def policy_sources(policy: Policy, file: FileContent | None) -> list[list[FileContent]]:
    """The files of each policy that holds. `file` is that of --policy, and only its bytes are known.

    Of any other there is the text, which a run records in UTF-8 and with plain line ends.
    """

    def source(name: str, text: str) -> FileContent:
        is_given = file and (file.name, file.text) == (name, text)
        return file if file and is_given else FileContent(name, text.encode(errors="backslashreplace"))

    return [[source(*each) for each in part.sources] for part in parts_of(policy)]
