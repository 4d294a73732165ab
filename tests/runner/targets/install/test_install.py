"""The installed targets: what their Python sees, and what a user's own build can replace."""

import json
import os
import shutil
import subprocess
import sys
from pathlib import Path

import pytest

from armnn_runner.targets.install import NAMES, cache, install, installed


def python(target, code, *arguments, cwd=None, **environment):
    done = subprocess.run(
        [*target.python, "-c", code, *arguments],
        env={**os.environ, **environment},
        cwd=cwd,
        capture_output=True,
        text=True,
    )
    assert done.returncode == 0, done.stderr
    return done.stdout.splitlines()[-1]


def libraries_loaded(target, **environment):
    code = (
        "import ctypes, json, sys; ctypes.CDLL(sys.argv[1]); print(json.dumps(list(open('/proc/self/maps'))))"
    )
    lines = json.loads(python(target, code, target.library, **environment))
    paths = [Path(line[line.index("/") :].strip()) for line in lines if ".so" in line]
    return {path.name.partition(".so")[0]: path for path in paths}


@pytest.fixture
def delegate():
    return install("armnn-23.08")


@pytest.mark.parametrize("name", NAMES)
def test_a_second_installation_needs_no_tool(name, monkeypatch, capsys):
    target = install(name)
    monkeypatch.setenv("PATH", "")
    assert install(name) == target == installed()[name]
    assert capsys.readouterr().out == ""


@pytest.mark.parametrize(("name", "version"), [("pyarmnn-20.08", "22.0.0"), ("pyarmnn-23.08", "33.0.0")])
def test_each_pyarmnn_is_its_own_release(name, version):
    assert python(install(name), "import pyarmnn; print(pyarmnn.GetVersion())") == version


def test_the_delegate_target_does_not_see_the_old_pyarmnn_in_its_sysroot(delegate):
    assert python(delegate, "import importlib.util as u; print(u.find_spec('pyarmnn'))") == "None"


def test_the_callers_python_settings_do_not_reach_the_target(delegate, tmp_path):
    (tmp_path / "numpy.py").write_text("raise SystemExit('the wrong numpy')")
    settings = dict.fromkeys(("PYTHONPATH", "PYTHONHOME", "PYTHONUSERBASE", "VIRTUAL_ENV"), str(tmp_path))
    found = python(delegate, "import numpy; print(numpy.__cached__)", cwd=tmp_path, **settings)
    assert Path(found).is_relative_to(cache.root().resolve())
    assert Path(found).is_file()


def test_the_target_can_start_its_own_python(delegate):
    code = "import subprocess, sys; subprocess.run([sys.executable, '-c', sys.argv[1]], check=True)"
    assert python(delegate, code, "import tflite_runtime as t; print(t.__version__)") == "2.14.0"


def test_no_library_comes_from_the_host(delegate):
    loaded = libraries_loaded(delegate, LD_LIBRARY_PATH="")
    assert {"libarmnn", "libc", "libstdc++"} <= set(loaded)
    assert all(path.is_relative_to(cache.root().resolve()) for path in loaded.values())


def test_the_callers_libarmnn_wins_but_not_the_callers_libc(delegate, tmp_path):
    shutil.copy(libraries_loaded(delegate)["libarmnn"], tmp_path / "libarmnn.so.33")
    (tmp_path / "libstdc++.so.6").write_text("older than Arm NN needs")
    loaded = libraries_loaded(delegate, LD_LIBRARY_PATH=str(tmp_path))
    assert loaded["libarmnn"].parent == tmp_path


def test_a_cache_can_move_and_a_target_that_loses_a_part_is_not_listed(delegate, tmp_path, monkeypatch):
    moved = tmp_path / "caché déplacé"
    shutil.copytree(Path(delegate.python[0]).parent, moved / "targets" / delegate.name)
    (moved / "parts").mkdir()
    for part in (cache.root() / "parts").iterdir():
        (moved / "parts" / part.name).symlink_to(part)
    monkeypatch.setenv("ARMNN_GOLDEN_CACHE", str(moved))

    target = installed()[delegate.name]
    assert python(target, "import numpy; print(numpy.__file__)").startswith(str(moved))
    Path(target.library).parent.unlink()
    assert installed() == {}


def test_listing_targets_imports_no_build_machinery():
    code = "import sys, armnn_runner.targets.install as i; i.installed(); print(*sys.modules)"
    modules = subprocess.check_output([sys.executable, "-c", code], text=True).split()
    assert not {"filelock", "urllib.request", "armnn_runner.targets.install.assemble"} & set(modules)
