"""Sound files of each kind that is read, seeded ways to damage them, and the reading of each."""

import io
import random
import re
import zipfile
from contextlib import closing, suppress

import numpy as np
import openpyxl
import tifffile
from ct_formats import WRITERS, rock
from picture_formats import CONTAINERS
from PIL import Image

from microfacies.catalog.build import Layout, build_catalog
from microfacies.errors import MicrofaciesError, UnreadableError
from microfacies.readers.ct.detection import detect_ct
from microfacies.readers.ct.find import find_scans
from microfacies.readers.ct.formats import open_scan
from microfacies.readers.header import read_header
from microfacies.readers.images import read_picture
from microfacies.readers.sections import open_section
from microfacies.targets.task import choose_task, make_target

WORDS = b"0 -1 1 3 60000 2147483648 99999999999999999999 1e999 1e-320 nan 1,5 \" ' ; , = \n".split(
    b" "
)
EXTREMES = [b"\0", b"\1", b"\xff", b"\0\0\0\0", b"\xff\xff", b"\xff\xff\xff\x7f", b"\0\0\1\0"]
ROWS = [
    ["Core 2"],
    ["path", "specimen", "label", "depth", "light", "pixel_size_um", "raw_shape"],
    ["(file)", "", "%", "m", "", "µm"],
    *([f"{n}.png", f"00{n // 2}", 12.5 + n // 2, 3012.5, "PPL", 1.25, "4x5x6"] for n in range(6)),
]


def mutated(content: bytes, rng: random.Random, places=()) -> bytes:
    """Change a few numbers, bytes or lengths. `places` are where a binary header has fields."""
    data = bytearray(content)
    for _ in range(rng.choice([1, 1, 2, 4])):
        at = rng.randrange(min(len(data), rng.choice([128, 600, 10**9])) + 1)
        at = rng.choice(places) if places and rng.random() < 0.8 else at
        how, numbers = rng.random(), list(re.finditer(rb"\d[\d.]*", bytes(data[:3000])))
        if how < 0.35 and numbers and not places:
            data[slice(*rng.choice(numbers).span())] = rng.choice(WORDS)
        elif how < 0.9:
            new = rng.choice([rng.choice(EXTREMES), rng.randbytes(1), bytes([rng.randrange(18)])])
            data[at : at + len(new)] = new
        else:
            data[at : at + rng.choice([0, 1, 20, 10**9])] = rng.choice([b"", *WORDS])
    return bytes(data)


def members_of(content: bytes) -> dict[str, bytes]:
    with zipfile.ZipFile(io.BytesIO(content)) as archive:
        return {name: archive.read(name) for name in archive.namelist()}


def zipped(members: dict[str, bytes], compression=zipfile.ZIP_STORED) -> bytes:
    with zipfile.ZipFile(buffer := io.BytesIO(), "w", compression) as archive:
        for name, content in members.items():
            archive.writestr(zipfile.ZipInfo(name), content, compression)
    return buffer.getvalue()


def _tiff_fields(path):
    with tifffile.TiffFile(path) as tiff:
        tags = [tag for page in tiff.pages for tag in page.tags]
        return [
            at for tag in tags for at in (tag.offset + 2, tag.offset + 4, *[tag.valueoffset] * 4)
        ]


def read_scans(path):
    detect_ct(path)
    for scan in find_scans(path).scans:
        with closing(open_scan(scan)) as volume:
            for index in (0, volume.shape[0] - 1):
                assert volume.read(index).shape == volume.shape[1:]


def read_image(path):
    with suppress(UnreadableError):
        if read_header(path):
            with open_section(path) as section:
                section.read(section.place_square(20, 20, 32))
                section.read_overview()
    assert read_picture(path).pixels.ndim in (2, 3)


def read_labels(path):
    catalog = build_catalog(path.parent / "data", path, Layout("thin-section"), True)
    specimens = [specimen for specimen in catalog.specimens if specimen.label]
    make_target(specimens, choose_task(specimens, None, False), False, catalog.sheet)


def _scan(name):
    def write(folder):
        WRITERS[name](rock((3, 6, 8)), folder, 30)
        files = find_scans(folder).scans[0].files
        headers = [f for f in files if f.suffix in (".log", ".pcr", ".vgi", ".nhdr", ".mhd")]
        return (headers or files)[0], lambda: read_scans(folder)

    return write


def _image(dtype="u1", levels=1, **how):
    def write(folder):
        pixels = (rock((48, 64, 3)) // 257).astype(dtype)
        with tifffile.TiffWriter(path := folder / "image.tif") as tiff:
            for level in range(levels):
                tiff.write(pixels[:: 2**level, :: 2**level], photometric="rgb", **how)
        return path, lambda: read_image(path)

    return write


def _photograph(suffix):
    def write(folder):
        path = folder / f"image{suffix}"
        Image.fromarray(rock((24, 32, 3)).astype(np.uint8)).save(path)
        return path, lambda: read_image(path)

    return write


def _form(name, container, **how):
    def write(folder):
        CONTAINERS[container](path := folder / name, rock((24, 32, 3)).astype(np.uint8), **how)
        return path, lambda: read_image(path)

    return write


def _sheet(name, separator=None, encoding="utf-8"):
    def write(folder):
        (folder / "data").mkdir()
        for number in range(6):
            (folder / "data" / f"{number}.png").touch()
        path = folder / name
        if separator:
            text = "".join(separator.join(map(str, row)) + "\r\n" for row in ROWS)
            path.write_bytes(text.replace(".5;", ",5;").encode(encoding))
        else:
            workbook = openpyxl.Workbook()
            for row in ROWS:
                workbook.active.append(row)
            workbook.active.merge_cells("B4:B5")
            workbook.active["D4"].number_format = "0.00"
            workbook.save(path)
        return path, lambda: read_labels(path)

    return write


#: Each writes a sound file into a folder, and gives it with a function that reads it.
SAMPLES = {
    **{name: _scan(name) for name in WRITERS},
    "field": _image(),
    "field-lzw": _image(compression="lzw"),
    "field-16-bit": _image("u2", compression="zlib", rowsperstrip=16),
    "section": _image(levels=2, tile=(16, 16), compression="zlib"),
    "section-16-bit": _image("u2", levels=2, tile=(16, 16)),
    "svs": _image(
        levels=2, tile=(32, 32), compression="jpeg", description="Aperio |MPP = 0.5", metadata=None
    ),
    **{suffix: _photograph(f".{suffix}") for suffix in ("png", "jpg", "bmp", "webp", "jp2")},
    "channels": _form("image.tif", "tiff", layout="ome channels", page_order="thumbnail first"),
    "heic": _form("image.heic", "heic"),
    "czi": _form("image.czi", "czi"),
    "csv": _sheet("labels.csv", ";", "cp1252"),
    "tsv": _sheet("labels.tsv", "\t"),
    "xlsx": _sheet("labels.xlsx"),
}


def trials(name, folder, seeds):
    """For each seed, damage the sample and give a function that says whether it was still read."""
    path, read = SAMPLES[name](folder)
    read()
    sound = path.read_bytes()
    places = _tiff_fields(path) if path.suffix == ".tif" else ()

    def is_read():
        with suppress(MicrofaciesError):
            read()
            return True
        return False

    for seed in seeds:
        rng = random.Random(f"{name} {seed}")
        if path.suffix == ".xlsx" and seed % 4:
            members = members_of(sound)
            part = rng.choice([*members, *["xl/worksheets/sheet1.xml"] * 12])
            content = zipped(members | {part: mutated(members[part], rng)})
        else:
            content = mutated(sound, rng, places if seed % 4 else ())
        path.unlink()  # A library may still hold the old one open.
        path.write_bytes(content)
        yield seed, is_read
