"""The numbers that `python -m training.fit` finds: from depth, with known lamps, for noise and snow, and refined."""

from dataclasses import replace

import cv2
import numpy as np
import pytest
import yaml

from training.data.footage import Footage, read_footage
from training.data.pictures import Picture
from training.fit import main
from training.fitting.grain import with_grain
from training.fitting.look import fit_look
from training.fitting.profiles import PLOT_HEIGHT, profiles
from training.fitting.refining import refined
from training.fitting.sources import Source, read_sources
from training.renderer.conditions import WATERS
from uw_realism import Camera, Translator, Water, varos
from uw_realism.files import SAMPLE
from uw_realism.look import Look
from uw_realism.optics.water import SIMILAR_SCATTERING
from uw_realism.rays import pixel_rays
from uw_realism.rigs import load_rig
from uw_realism.summary import lighting, nearest_jerlov
from uw_realism.water import JERLOV

COAST = Look(*JERLOV["3C"], daylight_lux=20000.0, depth_m=6.0, pitch_deg=-24.0, white_cd_per_m2=1500.0)
RENDERS = varos.camera_folder(SAMPLE)


@pytest.fixture(scope="module")
def sources():
    return read_sources()


@pytest.fixture(scope="module")
def coast(sources):
    """Daylit footage with depth, from about 2.3 m."""
    near = [source.scaled(0.5) for source in sources[::2]]
    return footage_of(COAST, near)


def footage_of(look, sources, water=Water()):
    translator, camera = Translator(look, "cpu"), sources[0].camera
    pictures = [
        Picture.of(translator(rgb, depth_m, replace(water, seed=100 + seed), camera), depth_m, camera)
        for seed, (rgb, depth_m, _) in enumerate(sources)
    ]
    frames, depths_m, _, _, noise_levels = map(
        np.array, zip(*(each._replace(camera=0) for each in pictures), strict=True)
    )
    return Footage(frames, np.ones((180, 320), bool), "", depths_m, camera, 320, np.median(noise_levels))


def test_depth_gives_the_water_and_the_lamps_of_path_traced_frames(sources):
    look = fit_look(read_footage(RENDERS / "A", depth=RENDERS / "D").part(slice(26)), sources, 120).look
    deep = WATERS["deep"]
    truth = Look(deep.absorption_per_m, np.divide(deep.scattering_per_m, SIMILAR_SCATTERING))
    assert look.visibility_m == pytest.approx(truth.visibility_m, rel=0.15)
    assert lighting(look).startswith("lamps")
    assert look.rig[0].position_m == pytest.approx((0.35, -0.3, -0.4), abs=0.25)


def test_a_daylit_site_fades_and_fills_with_haze_as_frames_that_were_not_fitted_do(coast, sources):
    look = fit_look(coast.part(slice(0, None, 2)), sources, 90).look
    assert (lighting(look), nearest_jerlov(look)) == ("daylight", "3C")
    assert look.visibility_m == pytest.approx(COAST.visibility_m, rel=0.15)
    unseen = coast.part(slice(1, None, 2))
    ours, true = (profiles(Translator(each, "cpu"), unseen)["the look"].slopes_per_m() for each in (look, COAST))
    assert ours[0] == pytest.approx(true[0], rel=0.25)
    assert ours[0] < 0 < ours[1]


def crate_over_sand(seed):
    """A clear frame that looks 24 degrees down at dull sand, past the bright, patterned lid of a crate."""
    rng, camera, pitch = np.random.default_rng(seed), Camera(70), np.radians(24)
    _, y = np.broadcast_arrays(*pixel_rays(camera, 180, 320))
    drop = np.maximum(np.sin(pitch) + y * np.cos(pitch), 1e-3)  # for each metre of depth
    lid, left = np.zeros((180, 320), bool), rng.integers(180)
    lid[100:, left : left + 140] = True
    depth_m = np.where(lid, 1.0, rng.uniform(1.5, 2.5)) / drop
    pattern = cv2.GaussianBlur(rng.normal(size=(180, 320)), (0, 0), 2)
    grey = np.where(lid, 135, 100) * (1 + np.where(lid, 0.15, 0.06) * pattern / pattern.std())
    rgb = (grey[..., None] * (1.05, 1, 0.9)).clip(0, 255).astype(np.uint8)
    return Source(rgb, depth_m.clip(max=25).astype(np.float32), camera)


def test_bright_things_close_by_do_not_pass_for_murk():
    footage = footage_of(COAST, [crate_over_sand(seed) for seed in range(6)])
    look = fit_look(footage._replace(light="daylight"), [], 90).look
    assert look.visibility_m == pytest.approx(COAST.visibility_m, rel=0.1)


def test_footage_with_no_water_is_fitted_with_no_clearer_water_than_the_sea_can_be(sources):
    frames, depths_m = (np.stack([Picture.of(*source)[part] for source in sources[:8]]) for part in (0, 1))
    look = fit_look(Footage(frames, np.ones((180, 320), bool), "daylight", depths_m), sources, 60).look
    assert (np.array([look.absorption_per_m, look.scattering_per_m]) > 0.999 * np.array(JERLOV["I"])).all()


@pytest.mark.parametrize(("noise", "snow"), [(0, 0), (1.5, 0), (0.5, 2)])
def test_noise_and_snow_are_found(sources, noise, snow):
    lamplit = replace(COAST, daylight_lux=0.0, white_cd_per_m2=20.0, rig=load_rig("bluerov2"))
    look = with_grain(lamplit, footage_of(lamplit, sources[::2], Water(noise=noise, snow=snow)), sources[1::2])
    assert look.noise == pytest.approx(noise, abs=0.2)
    assert look.snow == pytest.approx(snow, rel=0.5, abs=0.2)


def test_the_command_holds_known_lamps_prints_its_numbers_and_plots_against_range(tmp_path, capsys):
    out, options = tmp_path / "site.safetensors", ["--rig", "bluerov2", "--steps", "3"]
    main([str(RENDERS / "A"), "--depth", str(RENDERS / "D"), "--out", str(out), *options])
    _, *parts, ending = capsys.readouterr().out.split("\n\n")
    printed, look = yaml.safe_load("\n".join(parts)), Translator.load(out).look
    assert look.rig == load_rig("bluerov2")
    for name in ("absorption_per_m", "scattering_per_m", "white_balance", "noise", "snow"):
        assert printed[name] == pytest.approx(getattr(look, name), rel=1e-3)
    assert f"Nearest Jerlov type: {nearest_jerlov(look)}" in parts[0]
    assert ending.startswith("By its depth")
    plots = varos.read_rgb(tmp_path / "site.preview.png")[6 * 200 :]
    assert len(plots) == PLOT_HEIGHT
    assert all((half == (217, 95, 2)).all(2).sum() > 300 for half in np.array_split(plots, 2, 1))


def test_depth_that_is_all_unknown_is_refused_with_its_cause(tmp_path):
    cv2.imwrite(str(tmp_path / "0.png"), np.zeros((180, 320), np.uint16))
    with pytest.raises(SystemExit, match="too little depth"):
        main([str(RENDERS / "A"), "--depth", str(tmp_path), "--out", str(tmp_path / "site.safetensors")])


def test_refining_shades_surfaces_and_leaves_the_numbers_and_open_water_alone(coast, sources, clear_frame):
    look = refined(COAST, coast._replace(frames=coast.frames // 2), sources[:4], 6)
    assert (look.absorption_per_m, look.white_cd_per_m2) == (COAST.absorption_per_m, COAST.white_cd_per_m2)
    before, after = (Translator(each, "cpu")(*clear_frame, Water(auto_exposure=False)) for each in (COAST, look))
    open_water = cv2.erode((clear_frame[1] >= 25).astype(np.uint8), np.ones((5, 5))) > 0
    assert open_water.any()
    assert np.array_equal(before[open_water], after[open_water])
    assert not np.array_equal(before, after)


def test_refining_survives_black_edges_that_overshoot_when_resized(coast, sources):
    bars = np.zeros_like(sources[0].rgb)
    bars[:, np.arange(320) // 16 % 2 == 0] = 255
    look = refined(COAST, coast, [sources[0]._replace(rgb=bars)], 2)
    assert look.refiner["head.weight"].any()
