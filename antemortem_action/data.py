"""The base of every validated type."""

from pydantic import BaseModel, ConfigDict


class Data(BaseModel):
    """A pydantic model whose validator is built on first use, so that commands start quickly."""

    model_config = ConfigDict(defer_build=True, protected_namespaces=())
