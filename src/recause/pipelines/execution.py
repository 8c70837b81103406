"""How a run is carried out. Only `threads` and `device` can change its results."""

from pathlib import Path

from pydantic import Field, PositiveInt, field_validator

from recause.config import Config
from recause.devices import Device


class ExecutionConfig(Config):
    """The `execution` parameters: reuse, workers, device and storage."""

    reuse: bool = Field(True, description="Skip each node whose inputs, settings and code have not changed")
    workers: PositiveInt | None = Field(None, description="Local processes. None is one for each core, up to 4")
    scheduler: str | None = Field(None, description="A Dask scheduler's address, in place of local processes")
    threads: PositiveInt = Field(1, description="For each node")
    search_parts: int = Field(1, ge=1, le=256, description="Nodes that share each round of a model's search")
    device: Device = "cpu"
    storage: str = Field("data", min_length=1, description="The catalog's root: a folder, or a URL such as s3://a/b")

    @field_validator("storage")
    @classmethod
    def _with_home(cls, storage: str) -> str:
        return str(Path(storage).expanduser()) if storage.startswith("~") else storage
