"""The native engine's plan runner. Whatever it refuses raises ValueError."""

from collections.abc import Mapping, Sequence
from typing import Any, Final

from numpy.typing import NDArray

MAX_THREADS: Final[int]
MAX_SIDE: Final[int]
MAX_BYTES: Final[int]

def available_isas() -> list[str]:
    """Return the instruction sets that this processor runs, fastest first."""

class Plan:
    def __init__(
        self,
        tensors: Sequence[tuple[int, int, int, str]],
        steps: Sequence[tuple[str, Sequence[int], int, Mapping[str, NDArray[Any]]]],
        isa: str,
        threads: int,
    ) -> None:
        """Validate, pack and lay out a program.

        A tensor is (height, width, channels, storage). Storage is "blocked" or "tight" for the plan's own,
        and "bytes" or "floats" for the caller's. A step is (kind, inputs, output, parameters).
        """

    def run(self, arrays: Sequence[NDArray[Any]]) -> None:
        """Run without the GIL. `arrays` are the caller's tensors in order, as NHWC views with any strides."""

    @property
    def stage_count(self) -> int:
        """How many passes over memory remain after fusion."""

    @property
    def bytes(self) -> int:
        """The memory that the plan holds."""
