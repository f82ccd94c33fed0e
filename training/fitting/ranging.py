"""Footage with depth: how likely it is under a site's numbers, from how colour and contrast change with range.

What a patch shows is its own colour times a gain, plus a veil. The physics gives both from the footage's own depth.
Its own colour and roughness are unknown, but they do not depend on where the camera is. That holds along
one surface, but not between surfaces: people film bright things from close by, with duller seabed behind them.
"""

import math

import cv2
import numpy as np
import torch
from numpy.typing import NDArray
from scipy import ndimage
from torch import Tensor
from torch.nn import functional

from training.data.footage import WHITE, Footage
from training.data.splits import spread
from training.fitting.geometry import Geometry
from training.fitting.site import Setting
from training.fitting.unknowns import Unknown, Unknowns
from uw_realism.backends.tensors.nodes import stacked, tensor
from uw_realism.backends.tensors.scenes import Scene
from uw_realism.errors import InputError
from uw_realism.optics import fitted
from uw_realism.optics.maths import Vector, to_linear, to_srgb
from uw_realism.rays import pixel_rays

MOST_FRAMES, PATCHES = 32, 900  # and in each frame
WORTH = 30.0  # independent observations in a frame: its patches share their rocks and their sand
LEAST_PATCHES = 30
OTHER_SURFACES = 0.03  # what their patches count for, beside those of a frame's main surface
DARK = 0.004  # of linear light: a logarithm tells nothing below it
DETAIL_PX = (0.7, 3.0)  # the scales between which contrast is measured
MID_GREY = 0.18
FREEDOM = 3.0  # of Student's t, so that a patch of something else counts for little
CUES = ("green", "red", "blue", "contrast")

SEABED = {
    "log_green": Unknown(math.log(MID_GREY), 0.3),  # mid grey, as a clear frame would show it
    "log_red": Unknown(0.15, 0.25),  # beside green: sand and rock are warm
    "log_blue": Unknown(-0.3, 0.25),
    "log_roughness": Unknown(-2.0, 1.0),
    "log_steep": Unknown(0.0, 0.5),  # the lightness of what is upright beside what is level, as is the next
    "log_steep_roughness": Unknown(0.0, 0.5),
    "vignetting": Unknown(0.0, 0.1, least=0.0),  # the logarithm of the light that the lens loses in the corners
    "log_grain": Unknown(-1.0, 1.0),  # sRGB levels of contrast that are the camera's own
    **{f"{cue}_scatter": Unknown(-1.5, 1.0) for cue in CUES},  # logarithms, as are the next
    **{f"{cue}_misfit": Unknown(-3.0, 1.0, least=-3.9) for cue in CUES[:3]},
    "contrast_misfit": Unknown(-1.0, 1.0, least=-3.0),
}
# How each frame differs from the rest: in its camera's gain, its seabed's colour, and its attitude in radians.
FRAME = {"log_gain": Unknown(0.0, 0.7), "log_lightness": Unknown(0.0, 0.35), "log_roughness": Unknown(0.0, 0.5)}
FRAME |= {f"log_gain_{colour}": Unknown(0.0, 0.07) for colour in ("red", "blue")}
FRAME |= {f"log_{colour}": Unknown(0.0, 0.25) for colour in ("red", "blue")}
FRAME |= {"log_scatter": Unknown(0.0, 0.5), "pitch": Unknown(0.0, 0.35), "roll": Unknown(0.0, 0.15)}


class Ranging:
    """The footage's patches, with the nuisance parameters of the seabed and of each frame."""

    decisive = 0.1 * WORTH  # for each frame, once multiplied by their number

    def __init__(self, footage: Footage) -> None:
        assert footage.depth_m is not None
        measured = np.flatnonzero((np.isfinite(footage.depth_m) & footage.keep).mean((1, 2)) > 0).tolist()
        patches = [_patches(footage, number) for number in spread(measured, MOST_FRAMES)]
        patches = [each for each in patches if (each[-1] * each[-2].isfinite()).count_nonzero() >= LEAST_PATCHES]
        if not patches:
            raise InputError(
                f"the footage has too little depth under {footage.camera.max_range_m:g} m, or it is too ragged: "
                "check its unit (--depth-scale), or give --distance in its place"
            )
        self.light, self.contrast, depth_m, self.weights = map(torch.stack, zip(*patches, strict=True))
        self.surface = depth_m.isfinite()
        rays = torch.tensor(np.array(np.broadcast_arrays(*pixel_rays(footage.camera, *footage.keep.shape))))
        rays = functional.interpolate(rays[None], depth_m.shape[1:], mode="area")
        max_range_m, squares = footage.camera.max_range_m, rays.square().sum(1)
        self.geometry = Geometry(depth_m.clamp_max(max_range_m), rays, max_range_m)
        self.off_axis = squares / squares.max()
        counted = self.surface & (self.weights > 0)
        self.normals, self.pitches = self.geometry.normals(), self.geometry.pitches()
        colour = (self.light * self.weights[:, None]).sum((2, 3)).add(DARK).log().mean(0).exp()
        self.distance_m = float(depth_m[counted].median())
        self.weights = self._favouring_main_surfaces(self.weights)
        self.setting = Setting(self.distance_m, float(self.pitches.mean()), colour, 0.8)
        self.unknowns = self.seabed, self.frames = Unknowns(SEABED), Unknowns(FRAME, (len(patches), 1, 1))
        self.decisive *= len(patches)

    def _favouring_main_surfaces(self, weights: Tensor) -> Tensor:
        """Open water keeps its share of each frame."""
        even = weights * self.surface
        favoured = even * (OTHER_SURFACES + self.geometry.main_surface(even))
        return weights - even + favoured * even.sum((1, 2), True) / favoured.sum((1, 2), True)

    def misfit(self, scene: Scene) -> Tensor:
        """The negative logarithm of the footage's likelihood."""
        seabed, frame = self.seabed.values(), self.frames.values()
        turn = torch.atan2(tensor(scene.site.up.z), -tensor(scene.site.up.y)) - self.setting.pitch
        pitch, roll = self.pitches[:, None, None] + turn + frame["pitch"], frame["roll"]
        up = Vector(pitch.cos() * roll.sin(), -pitch.cos() * roll.cos(), pitch.sin())
        steep = 1 - (self.normals * stacked(up)).sum(1, keepdim=True)
        shading = (1 - steep * fitted.CLEAR_SLOPE / (1 + fitted.CLEAR_SLOPE)).clamp_min(0.08)
        colour = _colour(
            seabed["log_green"] + frame["log_lightness"],
            *(seabed[name] + frame[name] for name in ("log_red", "log_blue")),
        )
        clear = colour * shading * (seabed["log_steep"] * steep).exp()
        gain, veil = self.geometry.transfer(tensor(to_srgb(clear)), scene._replace(site=scene.site._replace(up=up)))
        exposure = _colour(frame["log_gain"], frame["log_gain_red"], frame["log_gain_blue"])
        exposure = exposure * (-seabed["vignetting"] * self.off_axis).exp()
        light = exposure * (gain * clear + veil)

        red, green, blue = ((self.light + DARK) / (light + DARK)).log().unbind(1)
        share = MID_GREY * gain[:, 1] / (MID_GREY * gain[:, 1] + veil[:, 1] + 1e-6)
        roughness = seabed["log_roughness"] + frame["log_roughness"] + seabed["log_steep_roughness"] * steep[:, 0]
        grain = seabed["log_grain"].exp() * 2.4 / (tensor(to_srgb(self.light[:, 1])) + 14)
        contrast = (self.contrast / (share * roughness.exp()).hypot(grain)).log()
        total = torch.tensor(0.0)
        for cue, error in zip(CUES, (green, red - green, blue - green, contrast), strict=True):
            rough = (seabed[f"{cue}_scatter"] + frame["log_scatter"]).exp() * self.contrast / 0.05
            spread = seabed[f"{cue}_misfit"].exp().hypot(rough * (cue != "contrast"))
            surprise = spread.log() + (FREEDOM + 1) / 2 * ((error / spread).square() / FREEDOM).log1p()
            total = total + WORTH * (self.weights * surprise).sum()
        return total


def _colour(log_green: Tensor, log_red: Tensor, log_blue: Tensor) -> Tensor:
    """(N, 3, 1, 1), from logarithms (N, 1, 1) of green and of the others beside it."""
    return torch.stack([log_green + log_red, log_green, log_green + log_blue], 1).exp()


def local_contrast(light: NDArray[np.float32]) -> NDArray[np.float32]:
    """The size of the detail between two scales, beside the light around it."""
    fine, coarse = (cv2.GaussianBlur(light, (0, 0), pixels) for pixels in DETAIL_PX)
    return np.asarray(
        np.sqrt(cv2.GaussianBlur((fine - coarse) ** 2, (0, 0), DETAIL_PX[1])) / (coarse + DARK), np.float32
    )


def _patches(footage: Footage, number: int) -> tuple[Tensor, Tensor, Tensor, Tensor]:
    """One frame's linear light (3, h, w), and its contrast, depth and weights (h, w), which add up to 1."""
    assert footage.depth_m is not None
    rgb, depth_m, side = footage.frames[number], footage.depth_m[number], math.sqrt(footage.keep.size / PATCHES)
    rows, columns = (max(round(pixels / side), 5) for pixels in footage.keep.shape)

    def means(planes: NDArray[np.generic] | Tensor) -> Tensor:
        return functional.adaptive_avg_pool2d(torch.as_tensor(planes).float()[None], (rows, columns))[0]

    light, unknown = tensor(to_linear(torch.from_numpy(rgb).permute(2, 0, 1).float())), np.isnan(depth_m)
    gap_px, nearest = ndimage.distance_transform_edt(unknown, return_indices=True)
    nearness, reach = 1 / depth_m[tuple(nearest)], round(1.5 * side)
    unbroken = ndimage.minimum_filter(nearness, reach) >= 0.7 * ndimage.maximum_filter(nearness, reach)
    shown = ndimage.minimum_filter(footage.keep, 2 * reach) & (rgb[..., 1] < WHITE) & (gap_px < side / 2)
    counted, patch_m = (means(unbroken) > 0.5) & (means(shown) > 0.9), 1 / means(nearness)
    # Each range should have its say, though near things fill most of a frame.
    band = (2 * patch_m.log2()).clamp(-10, 12).long() + 10
    weights = counted / torch.bincount(band[counted], minlength=23)[band].clamp_min(10).sqrt()
    contrast = means(local_contrast(light[1].numpy())) + 1e-4
    return means(light), contrast, patch_m, weights / weights.sum().clamp_min(1e-9)
