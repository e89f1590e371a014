"""Settings from a YAML file and from KEY=VALUE assignments, with errors that name the key."""

from collections.abc import Iterable, Mapping
from copy import deepcopy
from pathlib import Path
from typing import Any, TypeVar

from pydantic import BaseModel, ValidationError

from smoothbayes.errors import SettingsError
from smoothbayes.settings.messages import describe
from smoothbayes.settings.schema import KINDS, AnalysisSettings, Settings

Model = TypeVar("Model", bound=BaseModel)
# What breaks a config and cannot be seen in an editor.
_HINTS = {
    b"\n\t": "Indent with spaces, not tabs",
    "\xa0".encode(): "It holds no-break spaces, as pasted text may: type plain ones",
}


def validated(model: type[Model], values: Mapping[str, Any]) -> Model:
    """`values` as a `model`, or a SettingsError that names each bad key."""
    try:
        return model.model_validate(values)
    except ValidationError as error:
        raise SettingsError(describe(error, model, values)) from None


def analysis_settings(kind: str, **values: Any) -> AnalysisSettings:
    """The settings of one analysis."""
    if kind not in KINDS:
        raise SettingsError(f"There is no analysis {kind!r}. Choose from {', '.join(KINDS)}.")
    return validated(KINDS[kind], values)


def load_settings(
    config: Path | str | None = None, overrides: Mapping[str, Any] | None = None
) -> Settings:
    """The defaults, then a YAML file, then overrides such as `{"read.time_unit": "ms"}`."""
    values = _read_config(Path(config)) if config else {}
    return validated(Settings, _assigned(values, overrides or {}))


def with_overrides(settings: Settings, overrides: Mapping[str, Any]) -> Settings:
    return validated(Settings, _assigned(settings.model_dump(mode="json"), overrides))


def parse_assignments(assignments: Iterable[str]) -> dict[str, Any]:
    """`KEY=VALUE` texts as overrides. Each value is YAML."""
    overrides = {}
    for assignment in assignments:
        key, equals, value = assignment.partition("=")
        if not equals or not key.strip():
            raise SettingsError(f"{assignment!r} must be KEY=VALUE, such as read.time_unit=ms.")
        overrides[key.strip()] = parse_yaml(value, key)
    return overrides


def parse_yaml(text: str | bytes, origin: str) -> Any:
    """YAML 1.2, in which ON and NO stay text, 1e-3 is a number, and a repeated key is an error."""
    from ruamel.yaml import YAML, YAMLError

    try:
        return YAML(typ="safe", pure=True).load(text)
    except (YAMLError, ValueError) as error:
        mark = getattr(error, "problem_mark", None)
        place = f", line {mark.line + 1}" if mark else ""
        problem = getattr(error, "problem", None) or str(error).splitlines()[0]
        raw = text.encode(errors="replace") if isinstance(text, str) else text
        hint = "".join(f". {hint}" for sign, hint in _HINTS.items() if sign in raw)
        raise SettingsError(f"{origin}{place}: not valid YAML: {problem}{hint}") from None


def _read_config(path: Path) -> dict[str, Any]:
    try:
        text = path.read_bytes()
    except OSError as error:
        raise SettingsError(f"The config {path} cannot be read: {error.strerror}.") from None
    if not text.strip():
        raise SettingsError(f"The config {path} is empty. For the defaults, give no config.")
    values = parse_yaml(text, str(path)) or {}
    if not isinstance(values, dict):
        raise SettingsError(f"{path} must hold `key: value` lines, as config/config.yaml does.")
    return values


def _assigned(values: dict[str, Any], overrides: Mapping[str, Any]) -> dict[str, Any]:
    values = deepcopy(values)
    for key, value in overrides.items():
        *sections, last = key.split(".")
        place = values
        for section in sections:
            if not isinstance(place.get(section), dict):
                place[section] = {}
            place = place[section]
        place[last] = deepcopy(value)
    return values
