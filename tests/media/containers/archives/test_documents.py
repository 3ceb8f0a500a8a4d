import binascii
import io
import random
import re
import struct
from base64 import b64encode, encodebytes
from email.policy import SMTP
from urllib.parse import quote

import pytest
from PIL import Image

from archive_samples import (
    MEMBERS,
    content,
    emf,
    emf_bitmap,
    format_of,
    html,
    mail,
    pdf,
    picture,
    unpacked,
    wmf,
    zipped,
)
from vidfilter.media.containers.archives import pdf as pdf_reader
from vidfilter.media.containers.archives.markup import from_base64
from vidfilter.media.containers.archives.unpacking import PASSWORD, TRUNCATED

LONG = content(7, 100_000)
HEADER = b"From: a@example.org\nSubject: x\n"


def opened(data):
    return Image.open(io.BytesIO(data))


def test_a_pdf_gives_pages_pictures_and_attachments():
    photo = picture("JPEG", "blue")
    result = unpacked(pdf(picture(), photo, photo, attachments={"clip": LONG}))
    names = ["page 1", "page 1 picture 1", "page 2", "page 2 picture 1", "page 3", "clip"]
    assert (list(result.members), result.failures, result.error) == (names, {}, None)
    assert (result.members["page 2 picture 1"], result.members["clip"]) == (photo, LONG)
    page, small = opened(result.members["page 1"]), opened(result.members["page 1 picture 1"])
    assert page.getpixel((9, page.height - 9)) == pytest.approx((255, 0, 0), abs=5)
    assert (small.size, small.getpixel((9, 9))) == ((64, 64), pytest.approx((255, 0, 0), abs=5))


def test_a_scanned_page_is_one_member():
    photo = picture("JPEG")
    result = unpacked(pdf(photo, picture(), side=600))
    assert list(result.members) == ["page 1", "page 2"]
    assert result.members["page 1"] == photo
    assert "page 1" in unpacked(pdf(photo, side=600).replace(photo, bytes(len(photo)))).failures


def test_a_jpeg_that_no_page_draws_is_a_member():
    kept, removed, tiny = picture("JPEG"), picture("JPEG", "blue"), picture("JPEG", size=(9, 9))
    data = pdf(kept, removed, tiny)
    kids = re.search(rb"/Kids\s*\[\s*\d+ 0 R(.*?)]", data)[1]
    data = data.replace(kids, b" " * len(kids)).replace(b"/Count 3", b"/Count 1")
    result = unpacked(data)
    undrawn = f"data at byte {data.index(removed)}"
    assert list(result.members) == ["page 1", "page 1 picture 1", undrawn]
    assert result.members[undrawn] == removed
    number = re.findall(rb"(\d+) 0 obj", data[: data.index(removed)])[-1]
    as_thumbnail = data.replace(b"/MediaBox", b"/Thumb %s 0 R/MediaBox" % number)
    assert list(unpacked(as_thumbnail).members) == ["page 1", "page 1 picture 1"]


def test_a_pages_hash_follows_the_document_and_not_the_rendering(monkeypatch):
    data = pdf(picture(), picture())
    first, other = unpacked(data).hashes, unpacked(pdf(picture(colour="blue"))).hashes
    assert len({first["page 1"], first["page 2"], other["page 1"]}) == 3
    monkeypatch.setattr(pdf_reader, "PAGE_PIXELS", 1000)
    assert unpacked(data).hashes == first


def test_a_pdfs_end_is_checked():
    data = pdf(picture())
    assert unpacked(data[:-8]).error
    assert unpacked(data + b"9 0 obj\n<<>>stream\n" + LONG).error == TRUNCATED
    assert LONG in unpacked(data + LONG).members.values()


def test_a_pdf_with_a_password():
    keys = b"/O<%s>/U<%s>" % (b"11" * 32, b"22" * 32)
    lock = b"/Encrypt<</Filter/Standard/V 1/R 2/P -1%s>>/Root" % keys
    assert unpacked(pdf(picture()).replace(b"/Root", lock)).error == PASSWORD


def test_a_picture_in_a_pdf_that_cannot_be_decoded_fails():
    photo = picture("JPEG")
    data = pdf(photo).replace(photo, bytes(len(photo)))
    assert "page 1 picture 1" in unpacked(data).failures


def test_a_huge_picture_in_a_pdf_is_refused(monkeypatch):
    monkeypatch.setattr(pdf_reader, "MAX_PICTURE_PIXELS", 1000)
    assert "limit" in unpacked(pdf(picture())).failures["page 1 picture 1"]


@pytest.mark.parametrize("encoding", ["base64", "quoted-printable"])
def test_attachments_in_each_encoding(encoding):
    members = {"été.mp4": LONG}
    assert unpacked(mail(members, encoding).as_bytes(policy=SMTP)).is_whole(members)


def test_nested_messages_inline_pictures_and_data_uris():
    message = mail({})
    message.add_alternative(html(LONG).decode(), "html")
    message.add_attachment(picture(), "image", "png", disposition="inline")
    message.add_attachment(mail({"x": LONG}))
    members = {"part 1.2/embedded 1": LONG, "part 2.png": picture(), "part 3/x": LONG}
    assert unpacked(message.as_bytes()).is_whole(members)


def test_a_mailbox_goes_on_after_a_damaged_message():
    message = mail().as_bytes(unixfrom=True)
    result = unpacked(message[:-900] + b"\n\n" + message)
    assert result.failures == {"message 1/part 1": TRUNCATED}
    assert result.members["message 2/three"] == MEMBERS["three"]


def test_a_uuencoded_file_in_plain_text():
    lines = b"".join(binascii.b2a_uu(LONG[at : at + 45]) for at in range(0, len(LONG), 45))
    message = HEADER + b"\nLook\nbegin 644 x.avi\n" + lines + b"`\nend\nBye\n"
    assert unpacked(message).is_whole({"x.avi": LONG})


@pytest.mark.parametrize(
    ("rest", "cause"),
    [
        (b"Content-Type: application/pkcs7-mime\n\nabc", "no reader"),
        (b"\n-----BEGIN PGP MESSAGE-----\n", "no reader"),
        (b"Content-Type: message/rfc822\n\n" * 99, "limit"),
        (b"X: y\n" * 300_000, "limit"),
        (b"Content-Type: multipart/mixed\n\nabc", "damaged"),
    ],
    ids=["smime", "pgp", "deep", "long header", "no boundary"],
)
def test_a_message_that_cannot_be_read_fails(rest, cause):
    assert cause in unpacked(HEADER + rest).error


@pytest.mark.parametrize(
    "text",
    [
        html(LONG),
        b"<svg><image href='data:;base64,%s'/>" % encodebytes(LONG).replace(b"\n", b"&#10;"),
        b"<html><p style='background:url(data:;base64,%s)'>" % quote(b64encode(LONG)).encode(),
        b"<?xml?><office:binary-data>%s</office:binary-data>" % encodebytes(LONG),
    ],
    ids=["html", "svg", "escaped", "flat odf"],
)
def test_base64_in_markup(text):
    assert unpacked(text).is_whole({"embedded 1": LONG})


@pytest.mark.parametrize("form", ["JPEG", "PNG", "GIF"])
def test_a_file_after_markup_is_a_member_and_a_quoted_signature_is_not(form):
    text = b"<html>A GIF89a is a picture, and %PDF-1.4 is not." + html(LONG)
    assert unpacked(text).is_whole({"embedded 1": LONG})
    members = {"embedded 1": LONG, f"appended at byte {len(text)}": picture(form)}
    assert unpacked(text + picture(form)).is_whole(members)


def test_base64_is_the_same_however_it_is_cut():
    chance = random.Random(0)
    for size in range(1, 60):
        text = b64encode(LONG[:size]) + b"\r\n" + b64encode(LONG[:size]).rstrip(b"=")
        cut = chance.randrange(len(text))
        assert b"".join(from_base64([text[:cut], text[cut:]])) == LONG[:size] * 2


def test_bitmaps_in_metafiles():
    bmp = picture("BMP")
    for data in emf(emf_bitmap(bmp)), wmf(bmp):
        assert unpacked(data).is_whole({"picture 1": bmp})
    assert unpacked(emf()).is_whole({})


def test_pictures_in_emf_plus():
    def comment(data, flags=0x0500):
        record = struct.pack("<HHII", 0x4008, flags, 12 + len(data), len(data)) + data
        return struct.pack("<III4s", 70, 16 + len(record), 4 + len(record), b"EMF+") + record

    def bitmap(stride, layout, is_file, data):
        return struct.pack("<7I", 0, 1, 32, 32, stride, layout, is_file) + data

    file = bitmap(0, 0, 1, LONG)
    assert unpacked(emf(comment(file))).is_whole({"picture 1": LONG})
    parts = [comment(len(file).to_bytes(4, "little") + p, 0x8500) for p in (file[:96], file[96:])]
    assert unpacked(emf(*parts)).is_whole({"picture 1": LONG})
    pixels = unpacked(emf(comment(bitmap(128, 0x26200A, 0, b"\0\0\xff\xff" * 32 + bytes(3968)))))
    assert opened(pixels.members["picture 1"]).getpixel((0, 0)) == (255, 0, 0)
    assert "no reader" in unpacked(emf(comment(bitmap(32, 0x30803, 0, bytes(2048))))).error


def test_joined_pdfs_are_both_members():
    first, second = pdf(picture()), pdf(picture(colour="blue"))
    assert list(unpacked(first + second).members.values()) == [first, second]


def test_a_message_without_a_sender_and_a_fragment_of_html():
    message = mail()
    del message["From"], message["Subject"], message["MIME-Version"]
    assert unpacked(message.as_bytes()).is_whole()
    assert unpacked(html(LONG).removeprefix(b"<html>")).is_whole({"embedded 1": LONG})


def test_office_documents():
    compound = b"\xd0\xcf\x11\xe0\xa1\xb1\x1a\xe1" + bytes(999)
    held = {"word/media/image1.emf": emf(), "word/embeddings/oleObject1.bin": compound}
    data = zipped({"[Content_Types].xml": b"<Types/>"} | held)
    assert format_of(data) == "Office document"
    assert unpacked(data).is_whole(held)
    assert all(map(format_of, held.values()))


PHOTOS = [picture("JPEG") + LONG, picture("JPEG", "blue") + LONG[:1001]]


def card(field, photo):
    folded = encodebytes(photo).strip().replace(b"\n", b"\r\n ")
    return b"BEGIN:VCARD\r\n%s%s\r\nX-NOTE:hello\r\nEND:VCARD\r\n" % (field, folded)


@pytest.mark.parametrize(
    "field",
    [b"PHOTO;ENCODING=BASE64;JPEG:\r\n ", b"PHOTO;ENCODING=b:", b"PHOTO:data:image/jpeg;base64,"],
    ids=["2.1", "3.0", "4.0"],
)
def test_photos_in_vcards(field):
    cards = b"".join(card(field, photo) for photo in PHOTOS)
    assert format_of(cards) == "vCard or iCalendar document"
    assert unpacked(cards).is_whole({"embedded 1": PHOTOS[0], "embedded 2": PHOTOS[1]})
    assert format_of(b"BEGIN:VCARD\r\nFN:A\r\nEND:VCARD\r\n") is None


@pytest.mark.parametrize(
    "text",
    [
        b'<?xml?><smses><part ct="image/jpeg" data="%s"/></smses>',
        b"<?xml?><plist><data>\n\t%s\n\t</data></plist>",
        b"<html><img src='data:image/jpeg; base64,%s'>",
        b"BEGIN:VCALENDAR\nATTACH;ENCODING=BASE64:%s\nEND:VCALENDAR\n",
    ],
    ids=["attribute", "element", "loose address", "calendar"],
)
def test_base64_is_told_by_the_start_of_its_file(text):
    assert unpacked(text % b64encode(PHOTOS[0])).is_whole({"embedded 1": PHOTOS[0]})
    assert format_of(text % b64encode(LONG)) is None
    assert format_of(text % b"/9j/4AAQ...") is None


@pytest.mark.parametrize("encoding", ["utf-16-le", "utf-16-be"])
def test_markup_in_utf_16(encoding):
    text = "\ufeff<p>\u4e00\u00e9</p>"
    assert unpacked((text + html(LONG).decode()).encode(encoding)).is_whole({"embedded 1": LONG})
    assert format_of(text.encode(encoding)) is None


@pytest.mark.parametrize("escape", [b"&#%d;", b"&#x%X;", b"\\u%04x"])
def test_escaped_base64_digits(escape):
    digits = b64encode(LONG)
    for digit in b"+/=":
        digits = digits.replace(bytes([digit]), escape % digit)
    assert unpacked(b"<p a=&#34;data:;base64,%s&#34;>" % digits).is_whole({"embedded 1": LONG})


@pytest.mark.parametrize("line", [b"From \r\n", b"From - \n"])
def test_a_mailbox_without_senders_and_dates(line):
    data = b"\n".join(line + mail({"x": photo}).as_bytes() for photo in PHOTOS)
    assert unpacked(data).is_whole({"message 1/x": PHOTOS[0], "message 2/x": PHOTOS[1]})


def test_what_follows_a_messages_last_part():
    first, own = mail({"x": LONG}).as_bytes(), {"x": LONG}
    second = mail({"y": PHOTOS[0]}).as_bytes()
    assert unpacked(first + b"\nThe list's footer\n").is_whole(own)
    assert unpacked(first + second).is_whole(own | {"data after part 2/y": PHOTOS[0]})
    assert unpacked(first + PHOTOS[0]).is_whole(own | {"data after part 2": PHOTOS[0]})


def test_a_message_pasted_into_another():
    pasted = HEADER + b"\nSee below.\n" + mail({"x": PHOTOS[0]}).as_bytes()
    assert unpacked(pasted).is_whole({"part 1/embedded 1": PHOTOS[0]})
