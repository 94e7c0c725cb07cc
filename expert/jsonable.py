"""Records as the dicts and lists that JSON holds."""

import math
from dataclasses import fields, is_dataclass
from typing import Any

_PLAIN = frozenset({str, int, bool, type(None)})


def jsonable(value: Any) -> Any:
    """A value with `as_json` chooses its own shape, so it looks the same wherever it appears.

    Other records become dicts of their fields. JSON has no infinity, so that becomes "Infinity" or "-Infinity".
    """
    if type(value) in _PLAIN or (type(value) is float and math.isfinite(value)):
        return value
    if hasattr(value, "as_json"):
        return value.as_json()
    if type(value) not in (dict, list, tuple) and (is_dataclass(value) or hasattr(value, "_asdict")):
        return fields_json(value)
    if isinstance(value, dict):
        return {key: jsonable(item) for key, item in value.items()}
    if isinstance(value, list | tuple):
        kinds = set(map(type, value))  # a long list of plain values needs no call for each
        is_plain = kinds <= {str, int} or (kinds == {float} and math.isfinite(sum(value)))
        return list(value) if is_plain else [jsonable(item) for item in value]
    if isinstance(value, float) and math.isinf(value):
        return "Infinity" if value > 0 else "-Infinity"
    return value


def fields_json(record: Any) -> dict[str, Any]:
    """The fields of a dataclass or a named tuple."""
    names = [field.name for field in fields(record)] if is_dataclass(record) else record._fields
    return {name: jsonable(getattr(record, name)) for name in names}
