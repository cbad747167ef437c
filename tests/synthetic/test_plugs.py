from functools import cache

import numpy as np
import pytest
from scipy import ndimage

from microfacies.synthetic import bodies
from microfacies.synthetic.bodies import pack_spheres
from microfacies.synthetic.fabrics import FABRICS, Deposit
from microfacies.synthetic.noise import mottle_3d
from microfacies.synthetic.plugs import LITHOLOGIES, DrawnPlug, draw_plug
from microfacies.synthetic.scanner import Mount, scan_plug

SMALL = (24, 96, 96)


def seeded(seed: int = 0) -> np.random.Generator:
    return np.random.default_rng(seed)


@cache
def plugs_of(lithology: str) -> list[DrawnPlug]:
    return [draw_plug(lithology, seed, SMALL) for seed in range(5)]


def all_plugs() -> list[DrawnPlug]:
    return [one for lithology in LITHOLOGIES for one in plugs_of(lithology)]


def roughness(volume, axis: int) -> float:
    return float(np.abs(np.diff(volume, axis=axis)).mean())


@pytest.mark.parametrize("shape", [(8, 32, 32), (20, 40, 70), (90, 50, 33)])
@pytest.mark.parametrize("lithology", LITHOLOGIES)
def test_a_plug_has_the_shape_asked(lithology, shape):
    made = draw_plug(lithology, seed=0, shape=shape)
    assert made.volume.shape == made.rock.shape == shape
    assert (made.volume.dtype, made.rock.dtype) == (np.uint16, np.bool_)
    assert made.rock.any()


@pytest.mark.parametrize("lithology", LITHOLOGIES)
def test_the_seed_decides_the_voxels(lithology):
    again, (first, second, *_) = draw_plug(lithology, 0, SMALL), plugs_of(lithology)
    np.testing.assert_array_equal(again.volume, first.volume)
    assert again.voxel_um == first.voxel_um
    assert not np.array_equal(first.volume, second.volume)


def test_voxel_size_and_grey_window_vary():
    sizes = [one.voxel_um for one in all_plugs()]
    assert 27 <= min(sizes) < 35 < 42 < max(sizes) <= 50
    greys = [np.median(one.volume[one.rock]) for one in all_plugs()]
    assert max(greys) > 1.8 * min(greys)


def test_the_outline_is_a_solid_cylinder_with_empty_ends():
    for one in all_plugs():
        areas = one.rock.mean(axis=(1, 2))
        assert areas[0] == areas[-1] == 0
        assert 0.35 < areas[12] < 0.55
        np.testing.assert_array_equal(ndimage.binary_fill_holes(one.rock[12]), one.rock[12])


def test_rock_is_brighter_than_its_surroundings_and_the_corners_are_blank():
    for one in all_plugs():
        around = one.volume[~one.rock & (one.volume > 0)]
        assert np.median(one.volume[one.rock]) > 1.5 * np.median(around)
        assert not one.volume[:, :10, :10].any()


def test_the_scanner_adds_a_sleeve_cupping_and_noise():
    mount = Mount(seeded(), (24, 160, 160))
    volume = scan_plug(seeded(), np.ones(mount.rock.shape, np.float32), mount, voxel_um=40)
    distances = np.hypot(*(np.indices((160, 160)) - mount.axis[12][:, None, None]))

    def grey(low: float, high: float) -> float:
        return float(np.median(volume[12][(distances > low) & (distances < high)]))

    inner, outer = mount.sleeve
    centre, edge = grey(0, 0.3 * mount.radius), grey(0.85 * mount.radius, 0.95 * mount.radius)
    assert grey(outer + 2, outer + 4) < grey(inner + 1, outer - 1) < centre < edge
    assert volume[12][distances < 10].std() > 0.01 * centre


@pytest.mark.parametrize("lithology", LITHOLOGIES)
def test_a_finer_voxel_shows_the_fabric_larger(lithology):
    def typical_roughness(voxel_um: float) -> float:
        deposits = [Deposit(seeded(s), (48, 64, 64), voxel_um) for s in range(6)]
        fabrics = [FABRICS[lithology](seeded(s), deposit) for s, deposit in enumerate(deposits)]
        return sum(roughness(fabric, axis) for fabric in fabrics for axis in range(3))

    assert typical_roughness(50) > 1.25 * typical_roughness(27)


@pytest.mark.parametrize("axis", [0, 1, 2])
def test_laminae_follow_the_bedding(axis):
    deposit = Deposit(seeded(), (48, 48, 48), voxel_um=40)
    deposit.height = np.indices((48, 48, 48), np.float32)[axis]
    crust = FABRICS["Stromatolite"](seeded(2), deposit)
    assert roughness(crust, axis) > 1.3 * roughness(crust, (axis + 1) % 3)


def test_bedding_takes_every_orientation():
    ups = np.abs([Deposit(seeded(s), (4, 4, 4), 40).frame[0] for s in range(60)])
    assert (ups.max(axis=0) > 0.95).all()
    assert (ups.min(axis=0) < 0.1).all()


def test_packed_spheres_fill_their_share_and_hardly_overlap():
    centres, _ = pack_spheres(seeded(), (60, 60, 60), np.array([4.0]), share=0.6)
    inside = centres[((centres >= 0) & (centres < 60)).all(axis=1)]
    assert len(inside) * 4 / 3 * np.pi * 4**3 / 60**3 == pytest.approx(0.6, rel=0.05)
    nearest = np.sort(np.linalg.norm(inside[:, None] - inside, axis=2), axis=1)[:, 1]
    assert np.median(nearest) > 0.9 * 8


def test_a_body_is_cut_by_the_edge_and_ignored_beyond_it():
    ball = bodies.draw_spherulite(seeded(), radius=6, leached=0)
    centres = np.array([[0.0, 10, 10], [-9, 10, 10], [10, 29, 10]])
    volume = bodies.embed(np.zeros((20, 20, 20), np.float32), centres, 12, lambda _: ball)
    assert np.count_nonzero(volume) == np.count_nonzero(ball[len(ball) // 2 :])


def test_noise_is_alike_along_all_three_axes():
    noise = mottle_3d(seeded(), (60, 60, 60), scale=4.3)
    assert noise.std() == pytest.approx(1, abs=0.1)
    assert roughness(noise, 0) == pytest.approx(roughness(noise, 2), rel=0.1)


def test_an_unknown_lithology_is_named_with_the_choices():
    with pytest.raises(ValueError, match=r'"Coquina".*Grainstone, Spherulite'):
        draw_plug("Coquina", seed=0)


def test_a_volume_too_small_is_refused():
    with pytest.raises(ValueError, match=r"\(7, 32, 32\).*at least \(8, 32, 32\)"):
        draw_plug("Grainstone", seed=0, shape=(7, 32, 32))
