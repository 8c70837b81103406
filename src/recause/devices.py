"""Where tensors are computed."""

from typing import Literal

Device = Literal["auto", "cpu", "cuda"]
