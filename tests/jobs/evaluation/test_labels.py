import pytest

from oddwatch.errors import LabelsError
from oddwatch.jobs.evaluation.labels import Span, read_labels

FRAMES = "clip,first_frame,last_frame\n"
TIMES = "clip,start_s,end_s\n"


@pytest.fixture
def read(tmp_path):
    def read(content):
        path = tmp_path / "labels.csv"
        path.write_bytes(content if isinstance(content, bytes) else content.encode())
        return read_labels(path, ["01", "Gate", "quiet"])

    return read


@pytest.mark.parametrize(
    "content",
    [
        FRAMES + "01,5,90\nGate,0,12\n",
        "\ufeffclip;first_frame;last_frame\r\n1;5;90\r\n;;\r\ngate;0;12\r\n;;\r\n",
        "My labels\r\r Last Frame \tFirst frame\tVideo\r90.0\t5\t01.mp4\r1.2E+01\t0\tC:\\clips\\Gate.MP4",
        'sep=,\n"clip", "first_frame", "last_frame", "note",\n01, 5, 90,"a,\nb",\nGate,0,12\nquiet,,\n',
        "clip,start_frame,end_frame,note\n01,5,90,vélo\n01,5,90,encore\nGate,0,12,\n".encode("cp1252"),
    ],
)
def test_frames_are_read_as_spreadsheets_save_them(read, content):
    assert read(content) == {"01": [Span(5, 90)], "Gate": [Span(0, 12)], "quiet": []}


@pytest.mark.parametrize(
    "content",
    [
        TIMES + "01,2.5,62.125",
        TIMES + '01,"2,5",1:02.125',
        "Clip;Start (s);End (s)\n1;2,500;62,125",
        "clip,start time,end time\n01,00:00:02.5,00:01:02.125",
    ],
)
def test_times_are_seconds_or_clock_readings(read, content):
    assert read(content)["01"] == [Span(2.5, 62.125, "seconds")]


@pytest.mark.parametrize(
    ("content", "cause"),
    [
        ("", "no row names the columns"),
        ("clip,start,end\n01,1,2", "clip,first_frame,last_frame or clip,start_s,end_s"),
        ((FRAMES + "01,1,2").encode("utf-16"), "CSV UTF-8"),
        (FRAMES + "gaet,1,2", "line 2: no test clip is called 'gaet'; the nearest is"),
        (FRAMES + "\n01,,2", "line 3: 'first_frame' is empty"),
        (FRAMES + "01,1,NaN", "'last_frame' is 'NaN'"),
        (FRAMES + "01,-1,2", "a whole number from 0"),
        (FRAMES + "01,1.5,2", "a whole number from 0"),
        (FRAMES + "01,0:01,0:02", "a whole number from 0"),
        (FRAMES + "01,9,2", "ends at 2, before it starts at 9"),
        (FRAMES + "01,0,1.000", "thousands or decimals"),
        (TIMES + '01,0,"1,234"', "thousands or decimals"),
        (TIMES + "01,1,5,2,5", "more cells than the header"),
    ],
)
def test_a_doubtful_file_is_refused_with_its_cause(read, content, cause):
    with pytest.raises(LabelsError, match=cause):
        read(content)
