import os
from dataclasses import dataclass
from functools import cache
from pathlib import Path

import cv2
import numpy as np
import pydicom
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from microfacies.errors import UnreadableError
from microfacies.views.plugs.rock import find_rock


class Stack:
    """A volume that makes each slice on demand, and remembers which were read."""

    voxel = None
    notes = ()

    def __init__(self, count, make):
        self.make = make
        self.shape = (count, *make(0).shape)
        self.dtype = make(0).dtype
        self.reads = []

    def read(self, index):
        self.reads.append(index)
        return self.make(index)

    def close(self):
        pass


def stack(slices):
    return Stack(len(slices), slices.__getitem__)


@dataclass(frozen=True)
class Phantom:
    """A scan with air at 0 and rock near 1. Lengths across are shares of the frame's side."""

    seed: int = 0
    side: int = 128
    count: int = 5
    radius: float = 0.36
    centre: tuple[float, float] = (0, 0)
    drift: tuple[float, float] = (0, 0)
    #: The sawn face's distance from the axis, in radii, and its direction.
    slab: tuple[float, float] = (1, 0)
    #: The sleeve's grey, its gap from the rock and its thickness.
    sleeve: tuple[float, float, float] = (0, 0, 0)
    #: Where the plug starts and stops, and how oblique its ends are, in shares of the length.
    ends: tuple[float, float, float] = (-1, 2, 0)
    cap: float = 0
    outside: float | None = None
    porosity: float = 0.15
    grain: float = 0.015
    mottling: float = 0.08
    laminae: tuple[float, float, float] = (0, 0, 0)
    cupping: float = 0.15
    noise: float = 0.04

    def geometry(self, index):
        along = (index + 0.5) / self.count
        y, x = (np.mgrid[: self.side, : self.side] + 0.5) / self.side - 0.5
        field = np.hypot(x, y) < 0.5
        x = x - self.centre[0] - self.drift[0] * (along - 0.5)
        y = y - self.centre[1] - self.drift[1] * (along - 0.5)
        distance = np.hypot(x, y)
        face = x * np.cos(self.slab[1]) + y * np.sin(self.slab[1])
        section = (distance < self.radius) & (face < self.slab[0] * self.radius)
        height = along + self.ends[2] * x / self.radius
        rock = section & (height > self.ends[0]) & (height < self.ends[1])
        return x, y, distance, field, section, rock & (field | (self.outside is None))

    def rock(self, index):
        return self.geometry(index)[-1]

    def slice(self, index):
        x, y, distance, field, section, rock = self.geometry(index)
        random = np.random.default_rng([self.seed, index])

        def blobs():
            noise = random.standard_normal(x.shape, np.float32)
            smooth = cv2.GaussianBlur(noise, (0, 0), max(self.grain * self.side, 0.7))
            return smooth / smooth.std()

        strength, dip, strike = self.laminae
        across = (x * np.cos(strike) + y * np.sin(strike)) * np.sin(dip)
        across += index / self.count * np.cos(dip)
        grey = 1 + self.mottling * blobs() - strength * (np.sin(30 * across + self.seed) > 0)
        pores = blobs()
        grey[pores < np.quantile(pores, self.porosity)] = 0
        level, gap, thickness = self.sleeve
        wall = np.abs(distance - self.radius - gap - thickness / 2) <= thickness / 2
        grey = np.select([rock, section, wall], [grey, self.cap, level])
        grey *= 1 + self.cupping * ((distance / self.radius) ** 2 - 0.5)
        grey = cv2.GaussianBlur(grey, (0, 0), 0.7) + random.normal(0, self.noise, x.shape)
        if self.outside is not None:
            grey[~field] = self.outside
        return grey.astype(np.float32)

    def volume(self, convert=lambda grey: grey):
        return Stack(self.count, lambda index: convert(self.slice(index)))


def largest_box_area(mask):
    """By brute force over pairs of rows; the rock is convex, so each pair has one run."""
    return max(
        (
            np.logical_and.accumulate(mask[top:]).sum(axis=1) * np.arange(1, len(mask) - top + 1)
        ).max()
        for top in range(len(mask))
    )


def purity_and_coverage(rock, truth):
    """The least share of rock in a box, and the box's share of the largest possible."""
    shares = []
    for index in {rock.first, (rock.first + rock.last) // 2, rock.last}:
        x, y, width, height = rock.locate_box(index)
        shares.append(truth(index)[y : y + height, x : x + width].sum() / (width * height))
    return min(shares), width * height / largest_box_area(truth((rock.first + rock.last) // 2))


def assert_found(phantom, coverage=0.85):
    rock = find_rock(phantom.volume())
    purity, covered = purity_and_coverage(rock, phantom.rock)
    assert purity >= 0.998
    assert covered >= coverage
    return rock


def is_whole(rock, volume):
    count, rows, columns = volume.shape
    return (rock.first, rock.last, rock.locate_box(0)) == (0, count - 1, (0, 0, columns, rows))


MOUNTS = {
    "bare": {},
    "off centre": {"radius": 0.25, "centre": (0.2, -0.15)},
    "cut by the frame": {"radius": 0.42, "centre": (0.2, 0)},
    "air only in the corners": {"radius": 0.58},
    "slabbed": {"slab": (0.1, 2.0)},
    "slabbed in a tight sleeve": {"slab": (0.3, 1.4), "sleeve": (1.0, 0, 0.04)},
    "dim sleeve": {"sleeve": (0.35, 0, 0.06)},
    "loose dim sleeve": {"sleeve": (0.35, 0.04, 0.04)},
    "sleeve as dense as the rock": {"sleeve": (1.0, 0, 0.06), "cupping": 0},
    "bright sleeve": {"sleeve": (1.8, 0, 0.05)},
    "loose bright sleeve": {"sleeve": (1.8, 0.04, 0.04)},
    "bright holder out to the corners": {"radius": 0.44, "sleeve": (1.8, 0, 0.5), "cupping": 0},
    "padding as dark as air": {"outside": 0},
    "padding far darker than air": {"outside": -5, "sleeve": (0.7, 0, 0.04)},
    "padding brighter than rock": {"outside": 3},
    "NaN padding": {"outside": np.nan},
    "rock fills the round field": {"radius": 2, "outside": 0, "cupping": 0},
    "strong beam hardening": {"cupping": 0.5},
    "featureless mud": {"porosity": 0, "mottling": 0, "cupping": 0},
    "vuggy": {"porosity": 0.25, "grain": 0.025},
}


@pytest.mark.parametrize("mount", MOUNTS)
def test_the_box_is_all_rock_and_nearly_the_largest(mount):
    rock = assert_found(Phantom(side=192, count=3, **MOUNTS[mount]))
    assert (rock.first, rock.last) == (0, 2)


def test_the_box_follows_a_tilted_plug():
    rock = assert_found(Phantom(count=200, radius=0.28, drift=(0.3, -0.1)))
    (x0, y0, *size0), (x1, y1, *size1) = rock.locate_box(rock.first), rock.locate_box(rock.last)
    assert size0 == size1
    assert (x1 - x0, y1 - y0) == pytest.approx((0.3 * 128, -0.1 * 128), abs=2)


def test_a_plug_split_by_an_open_fracture_is_one_rock():
    phantom = Phantom(count=1)
    grey = phantom.slice(0)
    grey[:, 58:66] = np.random.default_rng(0).normal(0, phantom.noise, (128, 8))
    assert purity_and_coverage(find_rock(stack([grey])), phantom.rock)[1] > 0.85


@pytest.mark.parametrize(
    ("oblique", "mount"),
    [
        (0, {}),
        (0.05, {"sleeve": (1.5, 0, 0.04), "outside": 0}),
        (0, {"cap": 1.0}),
        (0.03, {"cap": 1.6, "sleeve": (0.4, 0, 0.04)}),
        (0, {"radius": 2, "cupping": 0}),
    ],
    ids=[
        "air",
        "oblique in a sleeve",
        "cap as dense as rock",
        "bright cap",
        "wider than the frame",
    ],
)
def test_the_ends_are_left_out(oblique, mount):
    rock = assert_found(Phantom(count=500, ends=(0.2, 0.7, oblique), **mount), coverage=0.8)
    assert rock.first == pytest.approx(500 * (0.2 + oblique) + 8, abs=10)
    assert rock.last == pytest.approx(500 * (0.7 - oblique) - 8, abs=10)


def test_broken_and_blank_slices_at_the_ends_are_left_out():
    slices = [
        Phantom(count=30, porosity=0.6 if i < 6 else 0.1, grain=0.03).slice(i) for i in range(30)
    ]
    slices[-2:] = [np.zeros_like(slices[0]), np.full_like(slices[0], np.nan)]
    rock = find_rock(stack(slices))
    assert 6 <= rock.first <= 8
    assert 25 <= rock.last <= 27


@pytest.mark.parametrize("bed", [{"porosity": 0}, {"porosity": 0.3}, {"laminae": (0.3, 1.57, 0)}])
def test_a_bed_of_another_texture_at_one_end_is_kept(bed):
    rock = find_rock(Stack(40, lambda i: Phantom(count=40, **(bed if i < 12 else {})).slice(i)))
    assert (rock.first, rock.last) == (0, 39)


@pytest.mark.parametrize("count", [1, 3, 17, 10_000])
def test_reads_are_few_and_in_two_ascending_passes(count):
    volume = Phantom(side=64, count=count, ends=(0.1, 0.9, 0)).volume()
    find_rock(volume)
    assert len(set(volume.reads)) == len(volume.reads) <= 32
    assert (np.diff(volume.reads) < 0).sum() <= 1


def test_a_tiny_slice():
    assert_found(Phantom(side=30, radius=0.47, porosity=0.05), coverage=0.6)


def test_a_huge_oblong_slice():
    phantom = Phantom(side=250, count=1)
    grey = (phantom.slice(0)[15:-15] * 100 + 50).astype(np.uint8)
    box = find_rock(stack([grey.repeat(16, axis=0).repeat(16, axis=1)])).locate_box(0)
    x, y, width, height = (round(value / 16) for value in box)
    assert phantom.rock(0)[15:-15][y : y + height, x : x + width].all()
    assert width * height > 0.85 * largest_box_area(phantom.rock(0))


def test_the_window_spans_the_rock_and_ignores_holder_and_nan():
    slices = [Phantom(sleeve=(3, 0.02, 0.04), outside=np.nan).slice(i) for i in range(3)]
    slices[1][60:63, 60:63] = np.nan
    rock = find_rock(stack(slices))
    x, y, width, height = rock.locate_box(1)
    inside = np.array(slices)[:, y : y + height, x : x + width]
    assert rock.window == pytest.approx(np.nanpercentile(inside, [0.5, 99.5]), abs=0.02)


@settings(derandomize=True, deadline=None, max_examples=25, database=None)
@given(
    seed=st.integers(0, 999),
    porosity=st.floats(0, 0.35),
    grain=st.floats(0.015, 0.05),
    laminae=st.tuples(st.floats(0, 0.8), st.floats(0, 1.57), st.floats(0, 3.14)),
)
def test_nothing_is_cropped_from_a_volume_that_is_all_rock(seed, porosity, grain, laminae):
    phantom = Phantom(seed, 96, 6, 5, porosity=porosity, grain=grain, laminae=laminae, cupping=0)
    assert is_whole(find_rock(phantom.volume()), phantom.volume())


def test_a_dense_grain_is_not_taken_for_a_plug():
    grey = Phantom(radius=5, porosity=0.05).slice(0)
    cv2.circle(grey, (50, 70), 22, 4.0, cv2.FILLED)
    assert is_whole(find_rock(stack([grey])), stack([grey]))


@settings(derandomize=True, deadline=None, max_examples=12, database=None)
@given(
    seed=st.integers(0, 999),
    dtype=st.sampled_from([np.uint8, np.uint16, np.int16, np.float32]),
    span=st.floats(0.5, 1),
    place=st.floats(0, 1),
)
def test_type_and_grey_window_do_not_matter(seed, dtype, span, place):
    phantom = Phantom(seed, 96, 12, sleeve=(0.4, 0, 0.05), ends=(0.17, 0.83, 0), outside=-0.3)
    low, high = (-1e-3, 2e-3) if dtype is np.float32 else (np.iinfo(dtype).min, np.iinfo(dtype).max)

    def convert(grey):
        share = (grey.astype(float) + 0.3) / 2 * span + place * (1 - span)
        return low + (high - low) * share

    plain = find_rock(phantom.volume())
    rock = find_rock(phantom.volume(lambda grey: convert(grey).astype(dtype)))
    assert (rock.first, rock.last) == pytest.approx((plain.first, plain.last), abs=1)
    assert rock.locate_box(5) == pytest.approx(plain.locate_box(5), abs=2)
    assert rock.window == pytest.approx(convert(np.array(plain.window)), abs=0.02 * (high - low))


NO_PLUG = (2, 3, 0)


@pytest.mark.parametrize(
    ("volume", "message"),
    [
        (stack(np.full((4, 64, 64), 7, np.uint16)), "on 4 slices is 7, so the volume is blank"),
        (stack(np.full((1, 64, 64), np.nan, np.float32)), "on 1 slice is NaN"),
        (Phantom(ends=NO_PLUG).volume(), "only air and noise"),
        (Phantom(ends=NO_PLUG, outside=-1).volume(), "only air and noise"),
        (Phantom(ends=NO_PLUG, outside=np.nan).volume(), "only air and noise"),
        (Phantom(ends=NO_PLUG, sleeve=(0.5, 0, 0.04)).volume(), "only air and noise"),
        (Phantom(ends=NO_PLUG).volume(lambda grey: grey.clip(0)), "only air and noise"),
        (
            Phantom().volume(lambda grey: np.digitize(grey, [0.5, 1.1]).astype(np.uint8)),
            r"3 distinct values \(0, 1, 2\).*needs the greyscale reconstruction",
        ),
        (Phantom(radius=0.06, porosity=0).volume(), r"largest box of rock is \d+×\d+ pixels"),
        (stack(np.ones((3, 15, 64))), "3 slices of 64×15 pixels"),
    ],
)
def test_an_unusable_volume_is_refused_with_the_cause(volume, message):
    with pytest.raises(UnreadableError, match=message):
        find_rock(volume)


@cache
def real_slices(name):
    if "MICROFACIES_DATA" not in os.environ:
        pytest.skip("MICROFACIES_DATA is not set")
    paths = sorted((Path(os.environ["MICROFACIES_DATA"]) / "ct" / name).iterdir())
    if paths[0].suffix == ".dcm":
        return [pydicom.dcmread(path).pixel_array for path in paths]
    return [cv2.imread(str(path), cv2.IMREAD_ANYDEPTH) for path in paths]


def test_real_crops_are_left_whole():
    for pixels in real_slices("deeprock-crops"):
        assert is_whole(find_rock(stack([pixels])), stack([pixels]))


# The circle (x, y, radius) of each plug's first slice, and the row below any sawn face.
@pytest.mark.parametrize(
    ("name", "circle", "top"),
    [
        ("fractured-plug", (127, 130, 118), 0),
        ("limestone-round-field", (497, 505, 486), 0),
        ("porous-plug", (464, 464, 456), 0),
        ("sandstone-sleeved", (514, 512, 445), 0),
        ("slabbed-core-dicom", (240, 281, 116), 239),
    ],
)
def test_real_plugs(name, circle, top):
    slices = real_slices(name)
    rock = find_rock(stack(slices))
    rows, columns = np.indices(slices[0].shape)
    truth = (np.hypot(columns - circle[0], rows - circle[1]) <= circle[2]) & (rows >= top)
    x, y, width, height = rock.locate_box(0)
    assert (rock.first, rock.last) == (0, len(slices) - 1)
    assert truth[y : y + height, x : x + width].mean() > 0.999
    assert width * height > 0.85 * 16 * largest_box_area(truth[::4, ::4])
