"""Local time by `TZ`, which WASI's libc ignores."""

import io
import os
import re
import struct
import time
from datetime import MAXYEAR, MINYEAR, UTC, date, datetime, timedelta, timezone, tzinfo
from functools import cache
from typing import Any

from . import patching
from .libraries import SITE

FOLDER = f"{SITE}/tzdata/zoneinfo"

_strftime = time.strftime
_built_in: dict[str, Any] = dict(vars(datetime))
_name = "UTC"


@cache
def _load(name: str) -> tzinfo:
    """As glibc: a file, else a rule such as `CST-8`, else UTC."""
    if name in ("", "UTC", "Etc/UTC"):
        return UTC
    from zoneinfo import ZoneInfo

    try:
        with open(os.path.join(FOLDER, name.rpartition("zoneinfo/")[2]), "rb") as file:
            return ZoneInfo.from_file(file, name)
    except OSError, ValueError:
        pass
    # A zone file with no transitions has only its closing rule. glibc's default rule is the US's.
    has_summer = re.fullmatch(r"(<.*>|[A-Za-z]+)[-+\d:]+(<.*>|[A-Za-z]+)[-+\d:]*", name)
    rule = f"{name},M3.2.0,M11.1.0" if has_summer else name
    header = struct.pack(">4sc15x6l", b"TZif", b"2", 0, 0, 0, 0, 0, 0)
    try:
        return ZoneInfo.from_file(io.BytesIO(header * 2 + f"\n{rule}\n".encode()), name)
    except ValueError:
        return UTC


def _localtime(seconds: float | None = None, /) -> time.struct_time:
    if (zone := _load(_name)) is UTC:
        return time.struct_time(time.gmtime(seconds), {"tm_zone": "UTC", "tm_gmtoff": 0})
    moment = datetime.fromtimestamp((time.time() if seconds is None else seconds) // 1, zone)
    return time.struct_time((*moment.timetuple(), moment.tzname(), _seconds(moment.utcoffset())))


def _seconds(offset: timedelta | None) -> int:
    return int(offset.total_seconds()) if offset else 0


def _mktime(fields: tuple[int, ...], /) -> float:
    if not isinstance(fields, tuple) or len(fields) != 9:
        raise TypeError("mktime(): illegal time tuple argument")
    year, month, day, hour, minute, second, _, _, is_summer = fields
    # Each field may overflow into the next.
    year, month = year + (month - 1) // 12, (month - 1) % 12 + 1
    if not MINYEAR <= year <= MAXYEAR:
        raise OverflowError("mktime argument out of range")
    start = datetime(year, month, 1, tzinfo=_load(_name))
    moment = start + timedelta(day - 1, second, hours=hour, minutes=minute)
    if is_summer == 0:
        return moment.timestamp() + _seconds(moment.dst())
    if is_summer > 0 and not moment.dst():
        return moment.timestamp() - (time.timezone - time.altzone)
    return moment.timestamp()


def _format(format: str, fields: Any = None, /) -> str:
    fields = _localtime() if fields is None else fields

    def expand(match: re.Match[str]) -> str:
        if match[1] == "s":
            return str(int(_mktime(fields)))
        if match[1] == "Z":
            is_known = fields[8] >= 0
            return str(getattr(fields, "tm_zone", None) or time.tzname[fields[8] > 0] * is_known)
        if match[1] == "z":
            offset = getattr(fields, "tm_gmtoff", None) or 0
            return (
                f"{'-' if offset < 0 else '+'}{abs(offset) // 3600:02}{abs(offset) // 60 % 60:02}"
            )
        # The rest are glibc's, and unknown to musl.
        if match[1] in "klP":
            hour = fields[3]
            return {"k": f"{hour:2}", "l": f"{(hour - 1) % 12 + 1:2}"}.get(
                match[1], "am" if hour < 12 else "pm"
            )
        return match[0] if match[1] in _MUSL_KNOWS else "%" + match[0]

    return _strftime(_DIRECTIVE.sub(expand, format), fields)


_DIRECTIVE = re.compile(r"%[-_0]?\d*[EO]?(.?)", re.DOTALL)
_MUSL_KNOWS = frozenset("aAbBcCdDeFgGhHIjmMnprRStTuUVwWxXyY%")


def _constant(name: str) -> Any:
    """`time.timezone` and its like. Loading a zone is left until a program asks."""
    if name not in ("altzone", "daylight", "timezone", "tzname"):
        raise AttributeError(f"module 'time' has no attribute {name!r}")
    seasons = [datetime(time.gmtime().tm_year, month, 1, tzinfo=_load(_name)) for month in (1, 7)]
    winter, summer = sorted(seasons, key=lambda moment: _seconds(moment.utcoffset()))
    return {
        "altzone": -_seconds(summer.utcoffset()),
        "daylight": int(winter.utcoffset() != summer.utcoffset()),
        "timezone": -_seconds(winter.utcoffset()),
        "tzname": (winter.tzname(), summer.tzname()),
    }[name]


def _from_timestamp(cls: Any, timestamp: float, tz: tzinfo | None = None) -> Any:
    moment = _built_in["fromtimestamp"](cls, timestamp, tz or _load(_name))
    return moment if tz else moment.replace(tzinfo=None)


def _now(cls: Any, tz: tzinfo | None = None) -> Any:
    moment = _built_in["now"](cls, tz or _load(_name))
    return moment if tz else moment.replace(tzinfo=None)


def _aware(moment: datetime) -> datetime:
    return moment.replace(tzinfo=_load(_name)) if moment.utcoffset() is None else moment


def _astimezone(self: datetime, tz: tzinfo | None = None) -> Any:
    moment = _built_in["astimezone"](_aware(self), tz or UTC)
    if tz:
        return moment
    moment = _built_in["astimezone"](moment, _load(_name))
    return moment.replace(tzinfo=timezone(moment.utcoffset(), moment.tzname()), fold=0)


@cache
def _patch_datetime() -> None:
    patching.methods(
        datetime,
        astimezone=_astimezone,
        fromtimestamp=classmethod(_from_timestamp),
        now=classmethod(_now),
        timestamp=lambda self: _built_in["timestamp"](_aware(self)),
    )
    patching.methods(
        date,
        fromtimestamp=classmethod(lambda cls, timestamp: cls(*_localtime(timestamp)[:3])),
        today=classmethod(lambda cls: cls.fromtimestamp(time.time())),
    )


def tzset() -> None:
    global _name
    _name = os.environ.get("TZ", "UTC").removeprefix(":")
    if _name != "UTC":
        _patch_datetime()


def install() -> None:
    asctime = time.asctime
    patching.functions(
        time,
        asctime=lambda *fields: asctime(*fields or [_localtime()]),
        ctime=lambda seconds=None: asctime(_localtime(seconds)),
        localtime=_localtime,
        mktime=_mktime,
        strftime=_format,
        tzset=tzset,
    )
    for name in ("altzone", "daylight", "timezone", "tzname"):
        delattr(time, name)
    vars(time).update(__getattr__=_constant)

    import zoneinfo

    zoneinfo.reset_tzpath([FOLDER])
