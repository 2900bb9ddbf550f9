"""Cameras, and the frames that are drawn with them."""

from typing import Any

import numpy as np
from numpy.typing import ArrayLike, NDArray

from . import _native
from ._arrays import Floats, vectors


class Camera:
    """From `World.camera`. As in OpenCV, its X is right, Y down and Z ahead, and the top left pixel's centre is (0, 0)."""

    def __init__(self, native: _native.Camera) -> None:
        self._native = native

    @property
    def size(self) -> tuple[int, int]:
        """The picture's width and height."""
        return self._native.size()

    @property
    def intrinsics(self) -> Floats:
        """The 3×3 matrix of its pinhole."""
        return np.array(self._native.intrinsics())

    @property
    def pose(self) -> Floats:
        """The 4×4 matrix from its space to the world's."""
        return np.array(self._native.pose())

    def project(self, points: ArrayLike) -> Floats:
        """The column, row and depth of each world point, over the Earth's curve. Behind it, the first two are NaN."""
        array = vectors(points, 3, "points")
        return self._native.project(array).reshape(array.shape)

    def unproject(self, pixels: ArrayLike) -> Floats:
        """The world point of each column, row and depth."""
        array = vectors(pixels, 3, "pixels")
        return self._native.unproject(array).reshape(array.shape)


class Frame(dict[str, NDArray[Any]]):
    """An array for each buffer, with row 0 at the top."""

    def __init__(self, arrays: dict[str, NDArray[Any]], camera: Camera, classes: list[str]) -> None:
        super().__init__(arrays)
        self.camera = camera
        self.classes = classes
        """The names of the numbers in `class`."""

    def _buffer(self, name: str) -> NDArray[Any]:
        if name not in self:
            raise ValueError(f"this needs the buffer {name!r}, and the frame has only {list(self)}")
        return np.ascontiguousarray(self[name])

    def points(self) -> Floats:
        """The world point of each pixel, from `depth`; NaN for the sky."""
        depth = self._buffer("depth")
        rows, columns = np.indices(depth.shape)
        return self.camera.unproject(np.dstack([columns, rows, np.where(np.isfinite(depth), depth, np.nan)]))

    def boxes(self) -> list[dict[str, Any]]:
        """For each thing seen, from `id` and `class`: its `guid`, `class`, count of `pixels`, and the `box` around those.

        A box is the first column and row, and the column and row after the last.
        """
        found = _native.seen_boxes(self._buffer("id"), self._buffer("class"), self.camera.size[0])
        return [
            {"guid": f"{guid:016x}", "class": self.classes[number], "box": tuple(box), "pixels": pixels}
            for guid, number, box, pixels in found
        ]
