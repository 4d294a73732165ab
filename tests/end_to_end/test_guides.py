"""Runs every command that the guides show, on real Arm NN, and holds each to the output that is shown."""

import json
import os
import re
import shutil
import subprocess
import sys
from pathlib import Path

import pytest

from builds import copy_build

ROOT = Path(__file__).parents[2]
GUIDES = sorted(ROOT.glob("docs/guide/*.md"))
# With the mark of a tie, as a place in a ranking.
NUMBER = r"\d+(?:\.\d+)?(?:e-\d+)?=?"
# Only a slow machine logs it.
PROGRESS = re.compile(r"(?m)^[^:\n]+: [\d,]+(?: of [\d,]+)?$")
# The commands that show a check failing. All others must exit 0.
FAILING = {
    "workaround": ["-o board.h5"],
    "sign-off": ["-o sign-off.html", "-o draft.toml"],
    "boards": ["board/run", "report run.h5"],
    "find-a-fault": ["explain", "-o board.h5"],
}


@pytest.fixture(scope="module")
def product(tmp_path_factory):
    folder = tmp_path_factory.mktemp("product")
    subprocess.run([sys.executable, ROOT / "benchmarks/shapes.py", folder], check=True)
    return folder


@pytest.fixture
def stand_ins(armnn, ssh, other_delegate, tmp_path):
    """For the boards, builds and servers of a reader."""
    build = copy_build(armnn, tmp_path / "build")
    (tmp_path / "remote").mkdir()
    return {
        "--delegate build/": f"--target {armnn.name} --delegate {build}",
        "--external-delegate libnpu.so": f"--target {armnn.name} --external-delegate {other_delegate}",
        '["ssh", "rk3588", "python3"]': json.dumps([*ssh, *armnn.python]),
        "/opt/armnn": str(build),
        "--arch aarch64": f"--arch {os.uname().machine}",
        "board/run": f"ARMNN_GOLDEN_PYTHON={armnn.python[0]} board/run",
        "sftp://files/srv/goldens": str(tmp_path / "remote"),
    }


def steps(text):
    """Each command with the lines that it prints, or each file's name with its text."""
    for language, block in re.findall(r"```(\w*)\n(.*?)```", text, re.DOTALL):
        if language == "sh":
            yield from ((line, []) for line in block.splitlines() if line and not line.startswith("#"))
        elif language == "console":
            for command, *printed in map(str.splitlines, re.split(r"(?m)^\$ ", block)[1:]):
                yield command, printed
        else:
            yield block.splitlines()[0].removeprefix("# "), block


def as_pattern(lines):
    """Numbers and the width of columns may differ, and "..." stands for any text."""
    parts = " ".join(" ".join(lines).split()).split("...")
    literal = (map(re.escape, re.split(NUMBER, part.strip())) for part in parts)
    return ".*".join(NUMBER.join(pieces) for pieces in literal)


@pytest.mark.parametrize("guide", GUIDES, ids=lambda path: path.stem)
def test_a_guide_works_as_shown(guide, product, stand_ins, tmp_path):
    folder = shutil.copytree(product, tmp_path / "product")
    env = {**os.environ, "PATH": f"{Path(sys.executable).parent}:{os.environ['PATH']}"}
    text = guide.read_text()
    if guide.stem == "ci":
        project = "armnn-golden add shapes.tflite\narmnn-golden run --target armnn-23.08 -o main.h5"
        text = f"```sh\n{project}\n```\n{text}"
    for shown, real in stand_ins.items():
        text = text.replace(shown, real)
    for step, shown in steps(text):
        if isinstance(shown, str):
            (folder / step).write_text(shown)
            continue
        done = subprocess.run(
            step, shell=True, cwd=folder, env=env, text=True, stdout=subprocess.PIPE, stderr=subprocess.STDOUT
        )
        fails = any(words in step for words in FAILING.get(guide.stem, ()))
        assert done.returncode == fails, f"{step}\n{done.stdout}"
        printed = " ".join(PROGRESS.sub("", done.stdout).split())
        assert not shown or re.fullmatch(as_pattern(shown), printed), done.stdout
