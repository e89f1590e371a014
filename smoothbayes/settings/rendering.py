"""config/config.yaml and docs/settings.md, made from the schema.

`python -m smoothbayes.settings.rendering` writes both, from the top of a checkout.
"""

import json
import textwrap
from collections.abc import Iterator
from inspect import cleandoc
from pathlib import Path
from types import NoneType, UnionType
from typing import Annotated, Any, Literal, Union, get_args, get_origin

from pydantic import BaseModel
from pydantic.fields import FieldInfo

from smoothbayes.settings.messages import sections_in
from smoothbayes.settings.schema import KINDS, Settings

_CONFIG_HEAD = """\
# Every setting, with its default. Plain `snakemake` reads this file, and
# `smoothbayes run --config FILE` takes a copy of it, or of any part. See docs/settings.md.
"""
_DOCS_HEAD = """\
# Settings

A first run needs no settings. Most studies then add only `run`, filters in `read.neurons`, and
the behaviour in `covariates.series`. `smoothbayes inspect FILE` prints such settings to paste.

Settings come from a YAML file, from the command line, and for single sessions from the columns of
a sample sheet. Each overrides the one before. A misspelt key or a bad value stops the run before
any work, and names the key.

```sh
smoothbayes run data/ --config my.yaml --set analyses.lagged.lags=3 --set read.time_unit=ms
```

A file needs only the keys that differ from the defaults. An analysis under a name of your own
needs a `kind`, and gets its own folder and its own row in `summary.csv`:

```yaml
analyses:
  lagged:
    bin_width: 0.02
  rest:
    kind: lagged
    epochs: {table: epochs, where: {tags: rest}}
```

This page and `config/config.yaml` are made from the schema, by
`python -m smoothbayes.settings.rendering`.
"""
_TYPE_NAMES = {bool: "true or false", int: "integer", float: "number", str: "text"}
_LIMITS = {"gt": ">", "ge": "≥", "lt": "<", "le": "≤"}


def config_text() -> str:
    return _CONFIG_HEAD + "\n".join(_yaml_lines(Settings(), "")) + "\n"


def _yaml_lines(section: BaseModel, indent: str) -> Iterator[str]:
    defaults = section.model_dump(mode="json")
    for name, field in type(section).model_fields.items():
        if name == "kind":
            continue
        value = getattr(section, name)
        if not indent:
            yield ""
        yield from _comment(_description(field), indent)
        if isinstance(value, BaseModel) and type(value).model_fields:
            yield f"{indent}{name}:"
            yield from _yaml_lines(value, f"{indent}  ")
        elif isinstance(section, Settings) and name == "analyses":
            yield "analyses:"
            for kind, analysis in value.items():
                yield from ("", *_comment(_summary(type(analysis)), "  "), f"  {kind}:")
                yield from _yaml_lines(analysis, "    ")
        else:
            yield f"{indent}{name}: {json.dumps(defaults[name])}"


def _comment(text: str, indent: str) -> list[str]:
    return textwrap.wrap(text, 100, initial_indent=f"{indent}# ", subsequent_indent=f"{indent}# ")


def docs_text() -> str:
    """A setting that several analyses share is listed once, and so is each kind of value."""
    top = Settings.model_fields
    sections = {name: field.annotation for name, field in top.items() if _is_section(field)}
    parts = [
        _DOCS_HEAD,
        "## The run\n",
        _table({n: f for n, f in top.items() if n not in sections}),
    ]
    for name, model in sections.items():
        parts += [f"## {name}\n", f"{_summary(model)}\n", _table(_fields(model), f"{name}.")]
    parts += ["## analyses\n", "Each key goes under `analyses.NAME`.\n"]
    for kinds, fields in _fields_by_kinds().items():
        parts += [f"### Of {', '.join(kinds) if len(kinds) < len(KINDS) else 'every kind'}\n"]
        parts += [_table(fields)]
    parts += ["## Values with keys of their own\n"]
    for model in _value_models([*sections.values(), *KINDS.values()]):
        parts += [f"### {model.__name__}\n", f"{_summary(model)}\n", _table(_fields(model))]
    return "\n".join(parts)


def _is_section(field: FieldInfo) -> bool:
    return isinstance(field.default, BaseModel)


def _fields(model: Any) -> dict[str, FieldInfo]:
    return {name: field for name, field in model.model_fields.items() if name != "kind"}


def _fields_by_kinds() -> dict[tuple[str, ...], dict[str, FieldInfo]]:
    owners: dict[str, list[str]] = {}
    for kind, model in KINDS.items():
        for name, field in _fields(model).items():
            owners.setdefault(_row(name, field), []).append(kind)
    groups: dict[tuple[str, ...], dict[str, FieldInfo]] = {}
    for model in KINDS.values():
        for name, field in _fields(model).items():
            groups.setdefault(tuple(owners[_row(name, field)]), {})[name] = field
    return dict(sorted(groups.items(), key=lambda group: -len(group[0])))


def _value_models(models: list[Any]) -> list[type[BaseModel]]:
    inner = [
        found
        for model in models
        for field in _fields(model).values()
        for found in sections_in(field.annotation)
    ]
    return list(dict.fromkeys(inner + _value_models(inner))) if inner else []


def _table(fields: dict[str, FieldInfo], prefix: str = "") -> str:
    rows = [_row(prefix + name, field) for name, field in fields.items()]
    return "\n".join(["| Key | Value | Default | Meaning |", "|---|---|---|---|", *rows, ""])


def _row(key: str, field: FieldInfo) -> str:
    limits = [
        f"{sign} {getattr(rule, name):g}"
        for rule in field.metadata
        for name, sign in _LIMITS.items()
        if hasattr(rule, name)
    ]
    if field.is_required():
        default = "required"
    else:
        default = "" if _is_section(field) else f"`{json.dumps(field.default)}`"
    value = "[analyses](#analyses)" if key == "analyses" else _type_name(field.annotation)
    cells = (f"`{key}`", ", ".join([value, *limits]), default, _description(field))
    return "| " + " | ".join(cell.replace("|", "\\|") for cell in cells) + " |"


def _type_name(annotation: Any) -> str:
    origin, parts = get_origin(annotation), get_args(annotation)
    if origin is Annotated:
        return _type_name(parts[0])
    if origin is Literal:
        return ", ".join(f"`{choice}`" for choice in parts)
    if origin in (Union, UnionType):
        if {bool, float, str} <= set(parts):
            return " or ".join(["value", *(_type_name(p) for p in parts if p not in _TYPE_NAMES)])
        return " or ".join(_type_name(part) for part in parts if part is not NoneType)
    if origin in (list, tuple):
        return f"list of {_type_name(parts[0])}"
    if origin is dict:
        return f"by name: {_type_name(parts[1])}"
    name = annotation.__name__
    return _TYPE_NAMES.get(annotation) or f"[{name}](#{name.lower()})"


def _description(field: FieldInfo) -> str:
    text = field.description or (_summary(type(field.default)) if _is_section(field) else "")
    return " ".join(text.split())


def _summary(model: Any) -> str:
    return " ".join(cleandoc(model.__doc__).split())


GENERATED = {Path("config/config.yaml"): config_text, Path("docs/settings.md"): docs_text}

if __name__ == "__main__":
    for path, render in GENERATED.items():
        path.write_text(render(), encoding="utf-8")
