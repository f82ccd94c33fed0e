"""Depth on the small grid that a fit renders, with the way up and the main surface that it suggests."""

from typing import NamedTuple

import torch
from torch import Tensor
from torch.nn import functional

from uw_realism.backends.tensors.grids import grids_of
from uw_realism.backends.tensors.nodes import facets_of, rays_of, stacked
from uw_realism.backends.tensors.render import Frames, Rendering
from uw_realism.backends.tensors.scenes import Scene
from uw_realism.context import FIXED_EXPOSURE
from uw_realism.optics.sensor import Exposure

USUAL_PITCH, PITCH_SPREAD = -0.4, 0.6  # radians above level
RELIEF_M, RELIEF_PER_M = 0.1, 0.25  # how far a surface strays from its plane: near the camera, and with each metre
PLANE_STEP = 7  # one point in so many offers its plane


class Geometry(NamedTuple):
    """Some frames of one camera."""

    depth_m: Tensor  # (N, H, W), planar and finite
    rays: Tensor  # (1, 2, H, W)
    max_range_m: float | Tensor

    def points(self) -> Tensor:
        """(N, 3, H, W), in the optical frame."""
        return functional.pad(self.rays, (0, 0, 0, 0, 0, 1), value=1) * self.depth_m[:, None]

    def normals(self) -> Tensor:
        """(N, 3, H, W), in the optical frame."""
        return stacked(facets_of(self.depth_m, rays_of(*self.rays.unbind(1))).normal)

    def pitches(self) -> Tensor:
        """Each frame's radians above level: those that make the most of it a level floor, with nothing below."""
        pitches = torch.arange(-90, 30, 3).deg2rad()
        ups = torch.stack([0 * pitches, -pitches.cos(), pitches.sin()], 1)
        heights_m, level = ups @ self.points().flatten(2), (8 * (ups @ self.normals().flatten(2) - 1)).exp()
        depth_m, floor_m = self.depth_m.flatten(1)[:, None], heights_m.quantile(0.05, 2, True)
        on_floor = level * (depth_m < self.max_range_m) * (-(5 * (heights_m - floor_m) / depth_m).square()).exp()
        prior = (-((pitches - USUAL_PITCH) / PITCH_SPREAD).square() / 2).exp()
        return pitches[((on_floor.mean(2) + 0.05) * prior).argmax(1)]

    def main_surface(self, weights: Tensor) -> Tensor:
        """From 0 to 1, how nearly each point lies in the plane that holds the most of its frame's `weights`."""
        points, normals = self.points().flatten(2), self.normals().flatten(2)
        planes, offsets_m = normals[..., ::PLANE_STEP].mT, (normals * points).sum(1)[:, ::PLANE_STEP, None]
        off_plane = (planes @ points - offsets_m) / (RELIEF_M + RELIEF_PER_M * points[:, 2:])
        in_plane = (3 * (planes @ normals - 1) - off_plane.square()).exp()
        best = (in_plane @ weights.flatten(1)[..., None]).argmax(1, keepdim=True)
        return in_plane.take_along_dim(best, 1).reshape(weights.shape)

    def transfer(self, clear: Tensor, scene: Scene, exposure: Exposure = FIXED_EXPOSURE) -> tuple[Tensor, Tensor]:
        """The gain and the veil (N, 3, H, W) in linear light, for clear frames of those sRGB levels."""
        frames, grids = Frames(clear, self.depth_m, *self.rays.unbind(1)), grids_of(*clear.shape[2:], clear.device)
        context = scene.context(self.max_range_m, exposure)._replace(shadows=False)  # their steps stall the search
        gain, veil = Rendering(frames, context, grids, holes=False).transfer(None)
        return stacked(gain), stacked(veil)
