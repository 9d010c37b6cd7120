"""Documentation fragments, made from the options' own declarations."""

import json
from typing import Any

from ..module_utils._core.options import documentation


def fragment(declared: Any) -> str:
    return json.dumps({"options": documentation(declared)})  # JSON is YAML
