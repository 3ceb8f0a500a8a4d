import binascii
import hashlib
import io
import random
import re
import zlib
from base64 import b64encode, encodebytes
from email.policy import SMTP
from urllib.parse import quote

import pytest
from PIL import Image

from archive_samples import (
    MEMBERS,
    content,
    emf,
    format_of,
    html,
    mail,
    pdf,
    picture,
    unpacked,
    zipped,
)
from picture_files import encoded, photo
from sources import bytes_of, found_in, members_of
from vidfilter.media.carving import base64_text
from vidfilter.media.containers import mail as mail_reader
from vidfilter.media.containers import pdf as pdf_reader
from vidfilter.media.containers.item import PASSWORD, Allowance
from vidfilter.media.formats import format_of as format_row
from vidfilter.media.items import Unpacker
from vidfilter.media.source import TRUNCATED, Source

LONG = encoded("JPEG", photo(7, 1280, 960))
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

    def hashes(sha256):
        members = Unpacker(Allowance.for_file(0)).members(
            Source.of(data), format_row(Source.of(data)), sha256
        )
        return {member.name: member.sha256 for member in members}

    first = hashes("a")
    assert first["page 1"] == hashlib.sha256(b"a page 1").hexdigest()  # as release 2 stored it
    assert len({first["page 1"], first["page 2"], hashes("b")["page 1"]}) == 3
    monkeypatch.setattr(pdf_reader, "PAGE_PIXELS", 1000)
    assert hashes("a") == first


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


def pdf_of_pixels(packed, keys=b"/Width 64/Height 64/ColorSpace/DeviceRGB/BitsPerComponent 8"):
    def stream(keys, data):
        return b"<<%s/Length %d>>\nstream\n%s\nendstream" % (keys, len(data), data)

    objects = [
        b"<</Type/Catalog/Pages 2 0 R>>",
        b"<</Type/Pages/Kids[3 0 R]/Count 1>>",
        b"<</Type/Page/Parent 2 0 R/MediaBox[0 0 9 9]"
        b"/Resources<</XObject<</I 5 0 R>>>>/Contents 4 0 R>>",
        stream(b"", b"9 0 0 9 0 0 cm /I Do"),
        stream(b"/Subtype/Image/Filter/FlateDecode" + keys, packed),
    ]
    body = b"".join(b"%d 0 obj\n%s\nendobj\n" % pair for pair in enumerate(objects, 1))
    return b"%PDF-1.4\n" + body + b"trailer\n<</Root 1 0 R>>\n%%EOF\n"


def test_a_compressed_picture_in_a_pdf_is_checked():
    pixels = photo(1, 64, 64).tobytes()
    packed = zlib.compress(pixels)
    flipped = [
        packed[:at] + bytes([packed[at] ^ 1]) + packed[at + 1 :] for at in (0, 999, len(packed) - 1)
    ]
    for harmed in (*flipped, packed[:-999], zlib.compress(pixels[: len(pixels) // 2])):
        result = unpacked(pdf_of_pixels(harmed))
        assert result.error or result.failures
    grey = b"/Width 64/Height 64/ColorSpace/DeviceGray/BitsPerComponent %d"
    sound = [
        pdf_of_pixels(zlib.compress(pixels[: 512 * bits]), grey % bits) for bits in (1, 2, 4, 8, 16)
    ]
    for data in (*sound, pdf_of_pixels(packed), pdf_of_pixels(packed[:-4])):
        assert unpacked(data)[1:] == ({}, None)


def test_a_huge_picture_in_a_pdf_is_refused():
    keys = b"/Width 20000/Height 20000/ColorSpace/DeviceRGB/BitsPerComponent 8"
    assert "limit" in unpacked(pdf_of_pixels(zlib.compress(b"a"), keys)).failures["page 1"]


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
    assert found_in(message.as_bytes()) == members


def test_a_mailbox_goes_on_after_a_damaged_message():
    message = mail().as_bytes(unixfrom=True)
    result = unpacked(message[:-900] + b"\n\n" + message)
    assert [name.partition("/")[0] for name in result.failures][:1] == ["message 1"]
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
        (b"Content-Type: multipart/mixed; boundary=a\n\n" + b"--a\n\n\n" * 285_000, "limit"),
        (b"Content-Type: image/png\nContent-Transfer-Encoding: base64\n\nQUJD*QUJD", "Base64"),
    ],
    ids=["smime", "pgp", "deep", "many parts", "bad Base64"],
)
def test_a_message_that_cannot_be_read_fails(rest, cause):
    result = unpacked(HEADER + rest)
    assert cause in (result.error or next(iter(result.failures.values())))


@pytest.mark.parametrize(
    ("old", "new"),
    [
        (b"MIME-Version: 1.0\n\n/9j/", b"MIME-Version: 1.0\n/9j/"),
        (b"boundary=", b"border="),
        (b"Encoding: base64", b'Encoding: "Base64"; '),
        (b"Content-Type: multipart", b"a stray line\nContent-Type: multipart"),
    ],
    ids=["no blank line", "no boundary", "odd encoding", "stray line"],
)
def test_a_malformed_message_still_gives_its_attachment(old, new):
    data = mail({"x": LONG}).as_bytes()
    assert old in data
    assert [bytes_of(member) for member in members_of(data.replace(old, new))] == [LONG]


def test_an_attached_message_in_base64():
    header = b"Content-Type: message/rfc822\nContent-Transfer-Encoding: base64\n\n"
    (inner,) = found_in(HEADER + header + encodebytes(mail({"x": LONG}).as_bytes())).values()
    assert found_in(inner) == {"x": LONG}


def test_a_message_past_the_limit_is_carved_and_stays_unread(monkeypatch):
    monkeypatch.setattr(mail_reader, "MAX_MESSAGE_BYTES", 9999)
    result = unpacked(mail({"x": LONG}).as_bytes())
    assert (result.members, "limit" in result.error) == ({"embedded 1": LONG}, True)


@pytest.mark.parametrize(
    "text",
    [
        html(LONG),
        b"<svg><image href='data:;base64,%s'/>" % encodebytes(LONG).replace(b"\n", b"&#10;"),
        b"<html><p style='background:url(data:;base64,%s)'>" % quote(b64encode(LONG)).encode(),
        b"<?xml?><office:binary-data>%s</office:binary-data>" % encodebytes(LONG),
        b"Text comes first. " + html(LONG),
        b'{"image": "%s\\n"}' % b64encode(LONG).replace(b"/", b"\\/"),
    ],
    ids=["html", "svg", "escaped", "flat odf", "after text", "json"],
)
def test_base64_in_markup(text):
    assert unpacked(text).is_whole({"embedded 1": LONG})


@pytest.mark.parametrize("form", ["JPEG", "PNG", "GIF"])
def test_a_file_after_markup_is_a_member_and_a_quoted_signature_is_not(form):
    text = b"<html>A GIF89a is a picture, and %PDF-1.4 is not." + html(LONG)
    assert unpacked(text).is_whole({"embedded 1": LONG})
    members = {"embedded 1": LONG, f"data at byte {len(text)}": picture(form)}
    assert unpacked(text + picture(form)).is_whole(members)


def test_base64_is_the_same_however_it_is_cut():
    chance = random.Random(0)
    for size in range(1, 60):
        text = b64encode(LONG[:size]) + b"\r\n" + b64encode(LONG[:size]).rstrip(b"=")
        cut = chance.randrange(len(text))
        assert b"".join(base64_text.decoded([text[:cut], text[cut:]])) == LONG[:size] * 2


def test_a_pdf_that_is_joined_to_another_is_a_member():
    first, second = pdf(picture()), pdf(picture(colour="blue"))
    assert unpacked(first + second).members == unpacked(first).members | {
        f"data at byte {len(first)}": second
    }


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


PHOTOS = [LONG, picture("JPEG", "blue")]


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
    assert found_in(text % b64encode(content(1))) == found_in(text % b"/9j/4AAQ...") == {}


@pytest.mark.parametrize("encoding", ["utf-16-le", "utf-16-be"])
def test_markup_in_utf_16(encoding):
    text = "\ufeff<p>\u4e00\u00e9</p>"
    assert found_in((text + html(LONG).decode()).encode(encoding)) == {"text/embedded 1": LONG}
    assert found_in(text.encode(encoding)) == {}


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
    assert found_in(first + b"\nThe list's footer\n") == own
    assert found_in(first + second) == own | {"data after part 1": second}
    assert found_in(first + PHOTOS[1]) == own | {"data after part 1": PHOTOS[1]}


def test_a_message_pasted_into_another():
    pasted = HEADER + b"\nSee below.\n" + mail({"x": PHOTOS[0]}).as_bytes()
    assert found_in(pasted) == {"part 1/embedded 1": PHOTOS[0]}


def test_a_mailing_lists_footer_after_an_encoded_text_is_no_damage():
    body = encodebytes(b"Hello") + b"-- \nThe list: a.b\n"
    assert unpacked(HEADER + b"Content-Transfer-Encoding: base64\n\n" + body).is_whole({})
