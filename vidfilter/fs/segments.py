"""Disk images that are split over several files, which count as one under the first one's name.

They go by their names alone, so nothing in an image can lead to any other file.
"""

import os
import re
from collections.abc import Iterator
from contextlib import suppress
from itertools import count, product, takewhile
from string import ascii_lowercase

E01 = rb"EVF\x09\r\n\xff\0"
VMDK_DESCRIPTOR = rb"# Disk DescriptorFile"
ENCRYPTED = rb"LUKS\xba\xbe|...-FVE-FS-"
RAW_DISK = (
    rb".{512}EFI PART|...(NTFS    |EXFAT   )|.{32}NXSB|ER\x02\0.{508}PM"
    rb"|[\xeb\xe9](.{53}FAT1[26]|.{81}FAT32)   |\0{1024}(H[+X]\0[\x04\x05]|.{56}\x53\xef)"
    rb"|.{446}(?=(.{16}){0,3}.{4}[^\0])([\0\x80].{15}){4}\x55\xaa"
)
_STARTS = {"e01": E01, "s01": E01, "vmdk": VMDK_DESCRIPTOR}
_FIRST = re.compile(r"\.(0{1,3}[01]|aa|[es]01|vmdk)\Z", re.IGNORECASE)
_FURTHER = re.compile(
    r"(?:\.(?:(\d{2,4})|([a-z]{2})|([es]\d\d|[e-hs-v][a-z]{2}))|-(?:flat|[sf]\d{3})\.(vmdk))\Z",
    re.IGNORECASE | re.ASCII,
)


def segments_of(path: str | os.PathLike[str]) -> list[str]:
    """The path and, if it begins a split image, those that follow it without a gap."""
    if first := _FIRST.search(path := os.fspath(path)):
        stem, start = path[: first.start()], _STARTS.get(first[1].lower())
        for endings in _endings(first[1]):
            if further := list(takewhile(os.path.isfile, (stem + one for one in endings))):
                is_split = _begins(path, start or b"%b|%b" % (RAW_DISK, ENCRYPTED))
                return [path, *further] if is_split else [path]
    return [path]


def first_segment(path: str) -> str:
    """That of the split image to which a file belongs; else the path itself."""
    if not (found := _FURTHER.search(path)):
        return path
    digits, letters, numbered, vmdk = found.groups()
    suffixes = [str(one).zfill(len(digits)) for one in (0, 1)] if digits else [vmdk]
    if letters or numbered:
        first = "aa" if letters else "s01" if numbered.lower() > "s" else "e01"
        suffixes = [_in_case_of(letters or numbered, first)]
    firsts = filter(os.path.isfile, (f"{path[: found.start()]}.{one}" for one in suffixes))
    return next((first for first in firsts if path in segments_of(first)), path)


def _endings(suffix: str) -> list[Iterator[str]]:
    """Each way in which the names may go on."""
    pairs = map("".join, product(ascii_lowercase, repeat=2))
    if suffix.isdigit():
        return [(f".{number:0{len(suffix)}}" for number in count(int(suffix) + 1))]
    if suffix.lower() == "aa":
        return [(_in_case_of(suffix, f".{pair}") for pair in pairs if pair != "aa")]
    if letters := {"e01": "efgh", "s01": "stuv"}.get(suffix.lower()):
        numbered = [f".{letters[0]}{number:02}" for number in range(2, 100)]
        lettered = [f".{first}{pair}" for first, pair in product(letters, pairs)]
        return [(_in_case_of(suffix, ending) for ending in numbered + lettered)]
    extents = (map(f"-{kind}{{:03}}.{suffix}".format, count(1)) for kind in "sf")
    return [iter([f"-flat.{suffix}"]), *extents]


def _in_case_of(model: str, text: str) -> str:
    return text.upper() if model.isupper() else text


def _begins(path: str, signature: bytes) -> bool:
    with suppress(OSError):
        if os.path.isfile(path):  # or a pipe would block
            with open(path, "rb") as file:  # noqa: PTH123
                return bool(re.match(signature, file.read(4096), re.DOTALL))
    return False
