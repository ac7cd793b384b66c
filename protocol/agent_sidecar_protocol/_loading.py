"""Loading every declaration, which only generators and tests need."""

import importlib
import pkgutil
from typing import Any

from . import methods
from .table import MESSAGES, Call


def load_declarations() -> list[str]:
    """Fill `MESSAGES`. Returns the declaring modules' relative names."""
    names = [f".methods.{module.name}" for module in pkgutil.iter_modules(methods.__path__)]
    for name in names:
        importlib.import_module(name, __package__)
    return names


def calls() -> dict[str, type[Call[Any]]]:
    """The methods that a host can call, by name."""
    load_declarations()
    return {name: message for name, message in MESSAGES.items() if issubclass(message, Call)}
