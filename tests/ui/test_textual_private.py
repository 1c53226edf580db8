"""Textual may rename a private name in any release, and an override would then do nothing."""

import importlib
import inspect
import pkgutil
import re

from textual.app import App
from textual.dom import DOMNode
from textual.drivers import linux_driver

import console.ui
from console.ui import textual_private

MODULES = [
    importlib.import_module(module.name)
    for module in pkgutil.walk_packages(console.ui.__path__, "console.ui.")
]


def test_the_driver_still_makes_the_parser_that_is_replaced():
    assert linux_driver.XTermParser is textual_private.XTermParser
    assert "XTermParser(" in inspect.getsource(linux_driver.LinuxDriver)
    assert callable(textual_private.XTermParser.feed) and callable(textual_private.XTermParser.tick)


def test_a_crash_still_goes_through_the_report_that_is_replaced():
    assert "self._fatal_error()" in inspect.getsource(App._handle_exception)


def test_no_other_module_imports_or_overrides_a_private_name():
    for module in set(MODULES) - {textual_private}:
        assert not re.search(r"textual[\w.]*(\.| import )_", inspect.getsource(module)), module
        for _, kind in inspect.getmembers(module, inspect.isclass):
            if issubclass(kind, DOMNode) and kind.__module__ == module.__name__:
                base = next(each for each in kind.__mro__ if each.__module__.startswith("textual"))
                ours = re.findall(r"(?:self\.|def )(_[a-z]\w*)", inspect.getsource(kind))
                assert not set(ours) & set(dir(base())), kind
