"""The carver finds every whole file at any offset, and nothing that is not there."""

import gzip
import json
import random
import shutil
import sqlite3
import struct
import textwrap
from base64 import b64encode, urlsafe_b64encode
from contextlib import closing, suppress
from hashlib import sha256
from urllib.parse import quote

import numpy as np
import pytest

import archive_samples as archives
from part_files import VIDEOS, clip
from picture_files import encoded, photo, read
from sources import found_in, members_of
from vidfilter import scan_video
from vidfilter.errors import UnreadableError
from vidfilter.media.carving import carver
from vidfilter.media.carving.carver import finds_in
from vidfilter.media.carving.search import Anchors
from vidfilter.media.containers.item import LimitReached
from vidfilter.media.formats import CARVED, PIECE
from vidfilter.media.source import Source

PICTURES = ["JPEG", "PNG", "GIF", "WEBP", "BMP", "TIFF", "HEIF", "AVIF", "JPEG2000"]
NOISE = random.Random(0).randbytes(3_000_000)
ALBUM = [encoded("JPEG", photo(seed, 96, 64)) for seed in range(12)]
FRAMES = [encoded("JPEG", np.roll(photo(20, 96, 64), n // 4, axis=1)) for n in range(100)]


@pytest.fixture(scope="module")
def files(tmp_path_factory):
    folder = tmp_path_factory.mktemp("files")
    videos = {name: clip(folder / f"a.{name}", 10).read_bytes() for name in VIDEOS}
    packed = {
        "zip": archives.zipped(),
        "7z": archives.seven_zipped(),
        "gz": gzip.compress(ALBUM[0]),
    }
    packed["pdf"] = archives.pdf(ALBUM[0])
    return videos | packed | {kind: encoded(kind, photo(1, 96, 64)) for kind in PICTURES}


def carved(data):
    return [data[start:end] for _, start, end in finds_in(Source.of(data))]


def test_the_search_agrees_with_a_literal_one():
    chance = random.Random(0)
    for _ in range(50):
        anchors = [bytes(chance.choices(b"abc", k=chance.randint(2, 4))) for _ in range(5)]
        data = bytes(chance.choices(b"abcd", k=chance.randrange(2000))) + bytes(3)
        start, end = sorted(chance.randrange(len(data)) for _ in range(2))
        assert list(Anchors(anchors).find(data, start, end)) == [
            [at, number]
            for at in range(start, end)
            for number, anchor in enumerate(anchors)
            if data.startswith(anchor, at)
        ]


def test_each_kind_comes_out_whole_from_noise_and_from_zeros(files):
    for junk in NOISE[:1001], bytes(1001):
        found = carved(junk + junk.join(files.values()) + junk)
        assert [name for name, data in files.items() if data not in found] == []
        assert len(found) == len(files)


@pytest.mark.parametrize("kind", ["JPEG", "mp4", "BMP"])
def test_a_file_is_found_across_the_edge_of_a_block(files, kind):
    for offset in range(carver._BLOCK_BYTES - 9, carver._BLOCK_BYTES + 3):
        assert carved(bytes(offset) + files[kind]) == [files[kind]]


def test_signatures_alone_are_no_files():
    """As programs hold them, among zeros, text or other data."""
    assert carved(NOISE) == []
    starts = [
        b"\xff\xd8\xff\xe0\0\x10JFIF\0",
        b"\x89PNG\r\n\x1a\n",
        b"GIF89a",
        b"RIFF\0\1\0\0WEBPVP8 ",
    ]
    starts += [
        b"\0\0\0\x18ftypisom",
        b"II*\0\x08\0\0\0",
        b"%PDF-1.4\n",
        b"Rar!\x1a\x07\0",
        ALBUM[0][:630],
    ]
    starts += [
        bytes(one.carving.offset) + anchor for one in CARVED for anchor in one.carving.anchors
    ]
    for after in NOISE[:5000], bytes(9), b" is how it begins, and so on. " * 99:
        assert carved(b"".join(start + after for start in starts)) == []


def test_a_cut_file_hides_none_that_follows(files):
    for name in "JPEG", "PNG", "GIF", "mkv", "zip":
        cut = files[name][:-100] if name != "mkv" else files[name][:2000]
        found = carved(bytes(9) + cut + bytes(70_000) + files["WEBP"] + ALBUM[0])
        assert found[-2:] == [files["WEBP"], ALBUM[0]], name
        assert found[0].startswith(cut[:1000]), name


@pytest.mark.parametrize("name", ["mp4", "mkv", "avi"])
def test_a_video_that_has_lost_its_start_is_a_piece(tmp_path, name):
    muxing = {"mp4": {"movflags": "dash"}, "mkv": {"cluster_time_limit": "400"}, "avi": {}}[name]
    data = clip(tmp_path / f"a.{name}", 60, muxing=muxing).read_bytes()
    result = scan_video(bytes(len(data) // 3) + data[len(data) // 3 :])
    assert (result.reason, PIECE in result.message) == ("unread", True)


@pytest.mark.parametrize(("name", "codec"), [("h264", "libx264"), ("vob", "mpeg2video")])
def test_a_stream_behind_a_recorders_header_is_read(tmp_path, name, codec):
    data = clip(tmp_path / f"a.{name}", 30, codec=codec).read_bytes()
    (item,) = scan_video(b"\1recorder" * 99 + data).items
    assert (item.frames, item.status) == (30, "ok")


def test_pictures_in_a_row_are_each_an_item():
    assert list(found_in(b"".join(ALBUM)).values()) == ALBUM[1:]
    records = b"".join(struct.pack("<Q", len(frame)) + frame for frame in FRAMES[:12])
    assert list(found_in(records).values()) == FRAMES[:12]  # alike, but in a cache


def test_a_stereo_pairs_other_view_is_an_item():
    assert len(found_in(encoded("MPO", photo(1), np.roll(photo(1), 2, axis=1)))) == 1


@pytest.mark.parametrize("between", [b"", b"\r\n--frame\r\nContent-Type: image/jpeg\r\n\r\n"])
def test_frames_of_one_recording_are_one_video(tmp_path, between):
    reader, keyframes = read(tmp_path, between.join(FRAMES))
    assert (reader.format, reader.frames, reader.holds_items) == ("Motion-JPEG video", 100, False)
    assert (reader.duration_s, len(keyframes) < 30) == (4, True)
    assert carved(bytes(9) + between.join(FRAMES)) == [between.join(FRAMES)]


def test_no_frame_of_a_recording_that_differs_goes_unseen(tmp_path):
    lone = b"".join([*FRAMES[:50], ALBUM[0], *FRAMES[50:]])
    assert list(found_in(lone).values()) == [ALBUM[0], b"".join(FRAMES[50:])]
    patched = np.roll(photo(20, 96, 64), 10, axis=1)
    patched[20:40, 30:60] = 255
    frames = [*FRAMES[:40], encoded("JPEG", patched), *FRAMES[41:60], *ALBUM[:1] * 2, *FRAMES[62:]]
    reader, keyframes = read(tmp_path, b"".join(frames))
    assert (reader.frames, {40, 60} <= {keyframe.frame for keyframe in keyframes}) == (100, True)


@pytest.mark.parametrize("journal", ["delete", "wal"])
def test_sqlites_blobs_are_read_whole(journal):
    large = encoded("JPEG", photo(1, 640, 480))
    data = archives.database([ALBUM[0], "words " * 99, b"\1\2" + large, None], journal)
    assert found_in(data) == {
        'a "b/row 1/value': ALBUM[0],
        'a "b/row 3/value/data at byte 2': large,
    }
    assert archives.unpacked(data).error is None


def test_a_damaged_database_is_carved_and_unread():
    data = archives.database(ALBUM)
    result = archives.unpacked(data[:100] + bytes(3996) + data[4096:])
    assert (set(result.members.values()), "damaged" in result.error) == (set(ALBUM), True)


def test_false_starts_that_each_lead_far_are_refused():
    chain = b"\xff\xe0\0\x04\xff\xd8" * 100_000
    with pytest.raises(UnreadableError, match="too many damaged headers"):
        carved(chain)


def test_a_png_that_is_mostly_overwritten_is_no_find():
    data = encoded("PNG", photo(1))
    assert carved(bytes(9) + data[:2000]) == []
    assert carved(bytes(9) + data[:9000]) == [data[:9000]]
    assert carved(bytes(9) + data[:29] + bytes(4) + data[33:]) == []


@pytest.mark.parametrize("seed", range(4))
def test_mangled_data_raises_only_a_cause_and_hides_no_picture_before_it(files, seed):
    chance, pool, total = random.Random(seed), [*files.values(), b"".join(FRAMES[:9])], 0
    pool += [archives.html(files["PNG"]), archives.tarred(), archives.wmf(files["BMP"])]
    for _ in range(150):
        pieces = [bytearray(chance.choice(pool)) for _ in range(4)]
        for piece in pieces:
            for _ in range(chance.randrange(6)):
                at = chance.randrange(min(chance.choice([40, 600, len(piece)]), len(piece)))
                piece[at : at + 4] = chance.choice([bytes(4), b"\xff" * 4, chance.randbytes(4)])
            del piece[chance.choice([len(piece), chance.randrange(len(piece))]) :]
        data = b"?" + ALBUM[0] + b"".join(pieces)
        finds = list(finds_in(Source.of(data)))
        assert finds[0][1:] == (1, 1 + len(ALBUM[0]))
        bounds = [bound for find in finds for bound in find[1:]]
        assert bounds == sorted(bounds) and bounds[-1] <= len(data)
        with suppress(UnreadableError, LimitReached):
            total += len(members_of(b"".join(pieces)))
    assert total > 100


def test_a_cameras_stream_loses_no_frame_under_a_videos_name():
    data = b"".join(b"--frame\r\nContent-Type: image/jpeg\r\n\r\n%s\r\n" % one for one in ALBUM)
    assert list(found_in(data, "camera.mjpg").values()) == ALBUM


@pytest.mark.parametrize("row", [b"%d\t%s\tcaption\n", b"%d %s\n", b'{"%d": "a\\n%s"}'])
def test_rows_of_base64_do_not_run_together(row):
    text = b"".join(row % (number, b64encode(one)) for number, one in enumerate(ALBUM))
    found = found_in(text).values()
    assert [data[: len(one)] for data, one in zip(found, ALBUM, strict=True)] == ALBUM


def test_other_spellings_of_base64():
    for data in ALBUM[0], encoded("PNG", photo(1)):
        address = quote(b"data:image/jpeg;base64," + b64encode(data), safe="").encode()
        for text in urlsafe_b64encode(data), address:
            assert list(found_in(b'{"a": "%s"}' % text).values()) == [data]
    assert found_in(b"a log: data:image/jpeg;base64,%s..." % b64encode(ALBUM[0])[:400]) == {}


def test_a_databases_log_is_read_beside_it_and_neither_is_touched(tmp_path):
    large = [encoded(kind, photo(1, 640, 480)) for kind in ("JPEG", "PNG", "WEBP")]
    (copy := tmp_path / "copy").mkdir()
    with closing(sqlite3.connect(tmp_path / "chat", isolation_level=None)) as db:
        db.executescript("PRAGMA journal_mode = wal; CREATE TABLE a (b)")
        db.execute("INSERT INTO a VALUES (?)", [encoded("JPEG", photo(2, 640, 480))])
        db.execute("PRAGMA wal_checkpoint(TRUNCATE)")
        db.executemany("INSERT INTO a VALUES (?)", zip(large))
        for name in "chat", "chat-wal":
            shutil.copy(tmp_path / name, copy)
    before = {path: (path.read_bytes(), path.stat().st_ctime_ns) for path in copy.iterdir()}
    old, new = scan_video(copy / "chat"), scan_video(copy / "chat-wal")
    assert (len(old.items), old.status, new.status) == (1, "ok", "ok")
    assert [item.sha256 for item in new.items] == [sha256(one).hexdigest() for one in large]
    assert {path: (path.read_bytes(), path.stat().st_ctime_ns) for path in copy.iterdir()} == before
    assert "without its database" in scan_video((copy / "chat-wal").read_bytes() + b"\0").message


def test_a_database_with_its_programs_own_collation_and_function(tmp_path):
    with closing(sqlite3.connect(tmp_path / "a", isolation_level=None)) as db:
        db.create_collation("LOCALIZED", lambda one, other: 0)
        db.create_function("own", 1, len, deterministic=True)
        db.execute(
            "CREATE TABLE a (b COLLATE LOCALIZED PRIMARY KEY, c, d AS (own(c))) WITHOUT ROWID"
        )
        db.execute("INSERT INTO a VALUES ('b', ?)", ALBUM[:1])
    assert found_in((tmp_path / "a").read_bytes()) == {"a/row 1/c": ALBUM[0]}


@pytest.mark.parametrize("line_end", ["\n", "\\\n"])
def test_base64_is_joined_over_the_lines_of_a_notebook(line_end):
    pictures = [encoded("PNG", photo(seed)) for seed in (1, 2)]
    texts = [line_end.join(textwrap.wrap(b64encode(one).decode(), 76)) for one in pictures]
    page = "".join(f'<img src="data:image/png;base64,{text}\n">\n' for text in texts)
    for indent in range(1, 12):  # so that the search's blocks end at many places in a line
        notebook = json.dumps({"text/html": page.splitlines(keepends=True)}, indent=indent)
        items = carver.carve(Source.of(notebook.encode()))
        assert [b"".join(item.chunks) for item in items] == pictures


def test_a_programs_template_of_a_pdf_is_no_find():
    empty = b"%PDF-1.3\n1 0 obj\n<< /Type /Catalog >>\nendobj\n%%EOF\n"
    pieces = b"%PDF-1.3\n\x001 0 obj\n<<\0stream\n"
    for template in empty, pieces:
        assert not list(finds_in(Source.of(bytes(9) + template + bytes(9))))
