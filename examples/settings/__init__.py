"""Settings from a JSON file. It uses `jsonparse` both ways, and wraps errors as they rise.

python -m examples.settings examples/settings/sample.json port=9000
"""

from pathlib import Path
from typing import TypeAlias

from examples import jsonparse
from goerr import Result, catch, errors

Settings: TypeAlias = dict[str, jsonparse.Value]

NOT_AN_OBJECT = errors.new("the settings must be a JSON object")
UNKNOWN_SETTING = errors.new("no such setting")


def load(path: Path, overrides: list[str]) -> Result[Settings]:
    """Read the file, then apply each `name=JSON`. The error lists every bad override."""
    settings, err = _read(path)
    if err is not None:
        return None, errors.wrap(err, f"read {path.name}")
    err = errors.join(*(errors.wrap(_apply(settings, text), f"set {text}") for text in overrides))
    if err is not None:
        return None, err
    return settings, None


def _read(path: Path) -> Result[Settings]:
    """Use the parser as Go would: `value, err`."""
    text, err = catch(path.read_text, encoding="utf-8")
    if err is not None:
        return None, err
    value, err = jsonparse.parse(text)
    if err is not None:
        return None, errors.wrap(err, "invalid JSON")
    if not isinstance(value, dict):
        return None, NOT_AN_OBJECT
    return value, None


def _apply(settings: Settings, override: str) -> Exception | None:
    """Use the parser as Python would: `except`."""
    name, _, text = override.partition("=")
    if name not in settings:
        return UNKNOWN_SETTING
    try:
        settings[name] = jsonparse.loads(text)
    except jsonparse.InvalidJSON as err:
        return errors.wrap(err, "invalid JSON")
    return None
