"""Moments as records and the journal spell them."""

from datetime import datetime, timedelta, timezone

_EPOCH = datetime.fromtimestamp(0, timezone.utc)
_LAST_DAY_S = 253e9


def utc(time_s: float, digits: int = 3) -> str:
    """ISO 8601, with this many digits of a second."""
    moment = _EPOCH + timedelta(seconds=round(time_s, digits))
    return f"{moment:%Y-%m-%dT%H:%M:%S.%f}"[: 20 + digits] + "Z"


def utc_if_known(time_s: float | None, digits: int = 3) -> str | None:
    return utc(time_s, digits) if time_s is not None and 0 <= time_s < _LAST_DAY_S else None
