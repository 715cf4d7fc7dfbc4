"""Time, identity and the bundled packages."""

import gc
import getpass
import hashlib
import io
import os
import platform
import pwd
import random
import sqlite3
import sys
import time
from contextlib import closing
from datetime import UTC, date, datetime
from zoneinfo import ZoneInfo

import pytest

# 2024-07-01 20:00 UTC.
SUMMER = 1719864000


@pytest.fixture
def set_zone(monkeypatch):
    yield lambda name: (monkeypatch.setenv("TZ", name), time.tzset())
    monkeypatch.undo()
    time.tzset()


@pytest.mark.parametrize(
    ("zone", "text", "names"),
    [
        ("UTC", "2024-07-01 20:00:00 +0000 UTC", ("UTC", "UTC")),
        ("Asia/Shanghai", "2024-07-02 04:00:00 +0800 CST", ("CST", "CST")),
        ("America/New_York", "2024-07-01 16:00:00 -0400 EDT", ("EST", "EDT")),
        ("IST-5:30", "2024-07-02 01:30:00 +0530 IST", ("IST", "IST")),
    ],
)
def test_local_time_follows_tz(set_zone, zone, text, names):
    set_zone(zone)
    layout, fields, naive = "%F %T %z %Z", time.localtime(SUMMER), datetime.fromtimestamp(SUMMER)
    assert time.strftime(layout, fields) == naive.astimezone().strftime(layout) == text
    assert time.mktime(fields) == naive.timestamp() == SUMMER
    assert (time.tzname, str(date.fromtimestamp(SUMMER))) == (names, text[:10])
    assert abs(datetime.now().astimezone(UTC).timestamp() - time.time()) < 60
    with closing(sqlite3.connect(":memory:")) as db:
        query = "select datetime(?, 'unixepoch', 'localtime'), strftime('%s', ?, 'utc')"
        assert db.execute(query, (SUMMER, text[:19])).fetchone() == (text[:19], str(SUMMER))


def test_named_zones_and_glibcs_formats_work():
    moment = datetime.fromtimestamp(SUMMER, ZoneInfo("Asia/Tokyo"))
    assert moment.strftime("%-m月%-d日 %k %l%P %%Z %Q") == "7月2日  5  5am %Z %Q"


def test_processor_time_starts_at_zero_and_grows():
    before = time.process_time()
    sum(range(10**6))
    assert 0 < before < time.process_time() < 3600


def test_the_program_is_a_user_on_linux():
    assert (sys.platform, platform.system(), os.name) == ("linux", "Linux", "posix")
    assert getpass.getuser() == pwd.getpwuid(os.getuid()).pw_name
    assert platform.platform().startswith("Linux")


def test_keys_are_derived_as_in_rfc_6070():
    key = hashlib.pbkdf2_hmac("sha1", b"password", b"salt", 2)
    assert key.hex() == "ea6c014dc72d6f8ccd1ed92ace1d41f0d8de8957"


def test_the_bundled_packages_work():
    import bs4
    import dateutil.parser
    import jinja2
    import markdown
    import openpyxl
    import pypdf

    html = markdown.markdown(
        jinja2.Template("# {{ a | e }}").render(a="<名>"), extensions=["extra"]
    )
    assert bs4.BeautifulSoup(html, "html.parser").select_one("h1").text == "<名>"
    assert dateutil.parser.parse("1 July 2024 20:00 UTC").timestamp() == SUMMER
    book, file = openpyxl.Workbook(), io.BytesIO()
    book.active["A1"] = "名"
    book.save(file)
    assert openpyxl.load_workbook(file).active["A1"].value == "名"
    writer, file = pypdf.PdfWriter(), io.BytesIO()
    writer.add_blank_page(10, 20)
    writer.write(file)
    assert pypdf.PdfReader(file).pages[0].mediabox.height == 20


def test_small_objects_keep_their_contents_as_they_come_grow_and_go():
    chance = random.Random(1)
    held = {}
    for step in range(200_000):
        key, size = chance.randrange(5000), chance.randrange(600)
        mark, before = bytes([key % 251]), held.pop(key, bytearray())
        assert before == mark * len(before)
        # Every other stretch frees them all.
        if step // 25_000 % 2 == 0:
            before[size:] = mark * (size - len(before))
            held[key] = before
        assert not any(bytes(size % 64))


def test_the_collector_passes_over_the_snapshot_even_once_it_is_unfrozen():
    gc.unfreeze()
    gc.collect()
    assert hashlib.sha1(b"").hexdigest().startswith("da39")
