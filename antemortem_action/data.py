"""The base of every validated type."""

from pydantic import BaseModel, ConfigDict


class Data(BaseModel):
    """Validators are built on first use, so a command pays only for the types that it touches."""

    model_config = ConfigDict(defer_build=True, protected_namespaces=())
