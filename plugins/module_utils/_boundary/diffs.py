"""A change in the form that `--diff` prints."""

from __future__ import annotations

from typing import Any

from .._base.libraries import yaml
from .._base.objects import JSON
from .._kube import Change
from .masking import masked_change


def as_diff(change: Change) -> JSON:
    def text(obj: JSON | None) -> str:
        return "" if obj is None else str(yaml().dump(obj, Dumper=dumper, width=120))

    dumper: Any = type("Dumper", (yaml().SafeDumper,), {"ignore_aliases": lambda *_: True})
    dumper.add_representer(str, _block_if_multiline)
    change = masked_change(change)
    return {
        "before_header": change.subject,
        "after_header": change.subject,
        "before": text(change.before),
        "after": text(change.after),
    }


def _block_if_multiline(dumper: Any, text: str) -> object:
    return dumper.represent_scalar("tag:yaml.org,2002:str", text, style="|" if "\n" in text else None)
