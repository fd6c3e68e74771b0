"""The base of every validated type."""

import json
import sys
from types import ModuleType

from pydantic import VERSION, BaseModel, ConfigDict

# Pydantic's search for plugins takes a twentieth of `lint`, and its own switch saves next to none of that. The module
# is private, so it is replaced only in a version where nothing else is asked of it.
if VERSION.startswith("2.14."):
    _no_plugins = ModuleType("pydantic.plugin._loader")
    vars(_no_plugins)["get_plugins"] = list
    sys.modules.setdefault(_no_plugins.__name__, _no_plugins)


class Data(BaseModel):
    """A pydantic model whose validator is built on first use, so that commands start quickly."""

    model_config = ConfigDict(defer_build=True, protected_namespaces=())

    def to_json(self, indent: int | None = None) -> str:
        """Where a file's name is not UTF-8, `model_dump_json` fails, and this writes question marks."""
        data, separators = self.model_dump(mode="json"), (",", ": " if indent else ":")
        return (
            json.dumps(data, ensure_ascii=False, indent=indent, separators=separators).encode(errors="replace").decode()
        )
