from edge.records import Array

LEAST_SIDE: int

class Reading:
    code: int
    margin: float
    sigma: float
    is_clear: bool
    is_misfit: bool
    residual: float
    end_error: float
    centre: tuple[float, float]
    outline: tuple[float, float, float, float, float]

class Survey:
    def __init__(self, grey: Array, layout: tuple[int, float, float]) -> None: ...
    def read(self) -> list[Reading]: ...
    def reread(self, reading: Reading, layout: tuple[int, float, float], /) -> Reading: ...
    def confirm(self, seen: Reading, scale: int, left: int, top: int, /) -> Reading | None: ...
    def is_claimed(self, reading: Reading, /) -> bool: ...
    def dots(self) -> list[Reading]: ...
