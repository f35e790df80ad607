"""The settings written out, for `tweetstock settings` and the manual."""

from collections.abc import Iterator
from typing import Any

import tomlkit

from tweetstock_dagster.settings.base import Section


def as_toml(section: Section) -> str:
    """Valid TOML, with each setting's description above it. An unset one is commented out."""
    return "\n".join(_lines(section, ())).strip()


def _lines(section: Section, path: tuple[str, ...]) -> Iterator[str]:
    values, fields = section.model_dump(exclude_none=True), type(section).model_fields
    inner = {name: part for name in fields if isinstance(part := getattr(section, name), Section)}
    if len(inner) < len(fields):
        yield f"\n[{'.'.join(path)}]"
    for name, field in fields.items():
        if name not in inner:
            yield from (f"# {line}".rstrip() for line in (field.description or "").splitlines())
            yield f"{name} = {_inline(values[name])}" if name in values else f"# {name} ="
    for name, part in inner.items():
        yield from _lines(part, (*path, name))


def _inline(value: Any) -> str:
    holder = tomlkit.array()
    holder.append(value)
    return holder.as_string()[1:-1]
