"""The pytest plugin's options. Every pytest run loads this, so all the rest waits until one is used."""

import pytest

SESSION = "armnn-golden-session"


def pytest_addoption(parser: pytest.Parser) -> None:
    add = parser.getgroup("armnn-golden", "golden cases on Arm NN").addoption
    add("--armnn-target", metavar="NAME", help="run each golden case on this target, as a test")
    add("--armnn-delegate", metavar="LIB.so", help="likewise, on this delegate")
    add("--armnn-external-delegate", metavar="LIB.so", help="likewise, on another TFLite delegate")
    add("--armnn-pyarmnn", action="store_true", help="likewise, through PyArmNN and its parser")
    add("--armnn-timeout", metavar="SECONDS", type=float, help="for a load or a step")
    add("--armnn-check-memory", action="store_true", default=None, help="run only with freed memory unmapped")
    add("--armnn-no-check-memory", action="store_false", dest="armnn_check_memory", help="never run so")
    add("--armnn-backend", metavar="B", action="append", default=[], help="default: each that works")
    add("--armnn-option", metavar="K=V", action="append", default=[], help="a delegate option")
    add("--armnn-store", metavar="DIR", help="default: that of armnn-golden.toml, else the built-in one")
    add("--armnn-goldens", metavar="VERSION", help="default: the newest")
    add("--armnn-policy", metavar="F", help="tolerance rules to add to the default policy")
    add("--armnn-expectations", metavar="F", help="known failures; default: the target's own")
    add("--armnn-no-expectations", action="store_true", help="expect nothing to fail")
    add("--armnn-require-delegation", action="store_true", help="fail on any operator left to TFLite")
    add("--armnn-output", metavar="RUN.h5", help="gather the results of all workers in this run file")


def pytest_configure(config: pytest.Config) -> None:
    config.addinivalue_line("markers", "armnn_case: a golden case that --armnn-target adds")
    builds = map(config.getoption, ("armnn_target", "armnn_delegate", "armnn_external_delegate"))
    if any(each is not None for each in builds) or config.getoption("armnn_pyarmnn"):
        from armnn_runner.pytest_plugin.cases import CaseSession
        from armnn_runner.pytest_plugin.gather import Gatherer

        config.pluginmanager.register(CaseSession(config), SESSION)
        if not hasattr(config, "workerinput"):
            config.pluginmanager.register(Gatherer(config))
