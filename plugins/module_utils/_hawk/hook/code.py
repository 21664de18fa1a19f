"""The hook's code, as the body of its ConfigMap."""

from __future__ import annotations

import base64

from ..._base.bundle import bundle, source_of
from ..._base.objects import JSON
from . import sitecustomize, wrapper


def hook_code() -> JSON:
    return {
        "data": {"sitecustomize.py": source_of(sitecustomize.__name__)},
        "binaryData": {sitecustomize.BUNDLE_FILE: base64.b64encode(bundle(wrapper.__name__)).decode()},
    }
