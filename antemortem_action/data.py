"""The base of every validated type."""

import json

from pydantic import BaseModel, ConfigDict


class Data(BaseModel):
    """A pydantic model whose validator is built on first use, so that commands start quickly."""

    model_config = ConfigDict(defer_build=True, protected_namespaces=())

    def to_json(self, indent: int | None = None) -> str:
        """Where a file's name is not UTF-8, `model_dump_json` fails, and this writes question marks."""
        data, separators = self.model_dump(mode="json"), (",", ": " if indent else ":")
        return (
            json.dumps(data, ensure_ascii=False, indent=indent, separators=separators).encode(errors="replace").decode()
        )
