from urllib.parse import quote, unquote, urlsplit

import pytest
from hypothesis import given
from hypothesis import strategies as st

from oddwatch.errors import SourceError
from oddwatch.video.urls import check_url, is_stream_url, redact, spellings, without_password

passwords = st.text("ab1@#%/:?& é40", min_size=1, max_size=12)
addresses = st.sampled_from(["10.0.0.5", "10.0.0.5:554", "gate", "gate.local:8554", "[fe80::1]:554"])


@given(passwords, addresses, st.booleans())
def test_a_password_works_as_typed_or_encoded(password, address, encoded):
    url = f"rtsp://admin:{quote(password, safe='') if encoded else password}@{address}/live/1"

    readings = [urlsplit(spelling) for spelling in spellings(url)]

    assert password in [unquote(reading.password) for reading in readings]
    assert {(reading.netloc.partition("@")[2], reading.path) for reading in readings} == {
        (address, "/live/1")
    }
    assert without_password(url) == f"rtsp://admin:***@{address}/live/1"
    assert redact(url) == f"rtsp://{address}"


@given(
    passwords,
    st.sampled_from(
        [
            "http://cam:80/video?user=me&pwd={}",
            "http://10.0.0.5/video?{}",
            "rtsp://10.0.0.5/user=admin_password={}_channel=1",
            "rtsp://me:{}@",
            "rtsp://me:{}@cam:99999/",
            "rstp://me:{}@cam/",
            "rtsp:/me:{}@cam/",
            "me:{}@cam/live",
        ]
    ),
)
def test_no_part_of_a_password_is_shown_wherever_it_stands(middle, template):
    url = template.format(f"SECRET{middle}SECRET")
    shown = redact(url) + without_password(url)

    assert "secret" not in shown.lower()


@pytest.mark.parametrize(
    ("typed", "strict"),
    [
        (" RTSP://10.0.0.5/live \n", "rtsp://10.0.0.5/live"),
        ("http://cam/a b?pwd=x#y", "http://cam/a%20b?pwd=x%23y"),
        ("http://cam:80/v?mail=me@example.org", "http://cam:80/v?mail=me@example.org"),
        ("rtsp://me@example.org:pw@10.0.0.5/s@1", "rtsp://me%40example.org:pw@10.0.0.5/s@1"),
    ],
)
def test_a_url_is_tidied_without_changing_its_meaning(typed, strict):
    assert is_stream_url(typed)
    assert spellings(typed) == [strict]


@pytest.mark.parametrize(
    "url", ["file:///a.mp4", "concat:a|b", "a.mp4", "udp://127.0.0.1:9", "rtsp://", "rtsp://cam/a\r\nHost: b"]
)
def test_anything_but_a_network_stream_is_refused(url):
    with pytest.raises(SourceError, match=r"not a camera URL|malformed"):
        check_url(url)
