"""What every section of a config is made of."""

from pathlib import PurePath
from typing import Annotated

from pydantic import (
    BaseModel,
    BeforeValidator,
    ConfigDict,
    Field,
)

Share = Annotated[float, Field(ge=0, lt=1)]
Language = Annotated[str, Field(pattern=r"^\w[\w-]*$")]
File = Annotated[str, BeforeValidator(lambda v: str(v) if isinstance(v, PurePath) else v)]
Checksum = Annotated[str, Field(pattern=r"^[0-9a-fA-F]{64}$")]


class Section(BaseModel):
    model_config = ConfigDict(extra="forbid", allow_inf_nan=False, frozen=True)
