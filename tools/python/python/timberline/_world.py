"""An open world."""

import json
import math
import warnings
from collections.abc import Iterable, Iterator, Mapping, Sequence
from datetime import datetime
from typing import Any

import numpy as np
from numpy.typing import ArrayLike, NDArray

from . import _native
from ._arrays import Floats, numbers, transform, vectors
from ._camera import Camera, Frame
from ._compile import PathLike

# The layout of the engine's `RayHit`.
_HIT = np.dtype([("distance", "f8"), ("id", "u8"), ("normal", "f4", 3), ("class", "u2")], align=True)


def _hits(words: NDArray[np.uint64], shape: tuple[int, ...]) -> dict[str, NDArray[Any]]:
    hits = words.view(_HIT).reshape(shape)
    return {name: hits[name] for name in ("distance", "id", "class", "normal")}


def _text(value: Any, true: str, false: str) -> str:
    return (true if value else false) if isinstance(value, (bool, np.bool_)) else str(value)


class Object:
    """From `World.add`. Frames, rays and scans see it; queries do not."""

    def __init__(self, world: _native.World, number: int) -> None:
        self._world = world
        self.id = number
        """As in the id buffer."""

    @property
    def guid(self) -> str:
        """As queries and boxes give it."""
        return f"{self.id:016x}"

    def move(
        self, position: ArrayLike, yaw: float = 0, pitch: float = 0, roll: float = 0, scale: ArrayLike = 1
    ) -> None:
        """Gives it a new position, angles and scale."""
        self._world.place(self.id, transform(position, yaw, pitch, roll, scale))

    def remove(self) -> None:
        """Takes it out of the world."""
        self._world.remove(self.id)


class World:
    """From `open`."""

    def __init__(self, native: _native.World) -> None:
        self._native = native

    @property
    def bounds(self) -> Floats:
        """The least and the greatest corner of the box around it."""
        return np.array(self._native.bounds())

    @property
    def classes(self) -> list[str]:
        """The names of the classes, by number."""
        return self._native.classes()

    @property
    def credit(self) -> str | None:
        """What the licences of its sources ask to be shown with it."""
        return self._native.credit()

    def set(self, **settings: str | bool | float) -> None:
        """Chooses how to draw, as `--set` does: `world.set(quality="high", shadows=False, samples=1)`."""
        for key, value in settings.items():
            self._native.set(key, _text(value, "on", "off"))

    def set_layer(self, name: str, enabled: bool = True) -> None:
        """Switches a layer."""
        self._native.set_layer(name, enabled)

    def set_sun(self, azimuth: float, elevation: float) -> None:
        """Puts the sun clockwise from north, and above the horizon."""
        self._native.set_sun(azimuth, elevation)

    def set_date(self, date: datetime | str) -> None:
        """Puts the true sun over the origin, at a time such as "2026-06-21T12:00+02:00"."""
        moment = datetime.fromisoformat(date.replace("Z", "+00:00")) if isinstance(date, str) else date
        if moment.utcoffset() is None:
            raise ValueError(f"{date} has no offset from UTC, so it is no one moment")
        self._native.set_date(moment.timestamp())

    def set_time(self, seconds: float) -> None:
        """Sets the time of the wind, the waves and the clouds."""
        self._native.set_time(numbers(seconds, (), "seconds"))

    def add(
        self, model: str, position: ArrayLike, yaw: float = 0, pitch: float = 0, roll: float = 0, scale: ArrayLike = 1
    ) -> Object:
        """Adds an object with one of the models under `[models]`, for as long as the world is open."""
        return Object(self._native, self._native.add(model, transform(position, yaw, pitch, roll, scale)))

    def query(
        self,
        *,
        box: ArrayLike | None = None,
        sphere: ArrayLike | None = None,
        ray: ArrayLike | None = None,
        frustum: Camera | None = None,
        id: str | None = None,
        guid: str | int | None = None,
        model: str | None = None,
        layer: str | None = None,
        tag: str | None = None,
        where: Mapping[str, Any] | None = None,
        attributes: bool = False,
        procedural: bool = False,
    ) -> list[dict[str, Any]]:
        """The lines of `timberline query` with the same flags. With no region it searches everywhere."""
        regions: dict[str, Any] = {}
        for name, given, count in (("box", box, 6), ("sphere", sphere, 4), ("ray", ray, 6)):
            if given is not None:
                regions[name] = numbers(np.ravel(given), (count,), name)
        if id is not None:
            regions["id"] = id
        if guid is not None:
            regions["guid"] = int(guid, 16) if isinstance(guid, str) else int(guid)
        if len(regions) + (frustum is not None) > 1:
            raise ValueError("give only one of box, sphere, ray, frustum, id and guid")
        search = {
            "region": regions or "all",
            "model": model,
            "layer": layer,
            "tag": tag,
            "conditions": [(key, _text(value, "true", "false")) for key, value in (where or {}).items()],
            "attributes": attributes,
            "procedural": procedural,
        }
        return list(json.loads(self._native.query(json.dumps(search), frustum._native if frustum else None)))

    def height(self, xy: ArrayLike) -> Floats:
        """The ground's height at each x and y; NaN off the terrain."""
        positions = vectors(xy, 2, "xy")
        return self._native.heights(positions).reshape(positions.shape[:-1])

    def rays(self, origins: ArrayLike, directions: ArrayLike, range: float = math.inf) -> dict[str, NDArray[Any]]:
        """The `distance`, `id`, `class` and `normal` of what each ray meets. For a miss the distance is infinite.

        Origins and directions are broadcast against each other.
        """
        both = np.broadcast_arrays(vectors(origins, 3, "origins"), vectors(directions, 3, "directions"))
        starts, ways = (np.ascontiguousarray(array) for array in both)
        return _hits(self._native.rays(starts, ways, range), starts.shape[:-1])

    def scan(
        self,
        pose: ArrayLike,
        elevations: ArrayLike,
        azimuths: ArrayLike | int = 1024,
        range: float = 200,
        end_pose: ArrayLike | None = None,
    ) -> dict[str, NDArray[Any]]:
        """One sweep of a range sensor: what `rays` gives, and each `point`, with a row for each beam.

        `pose` is a position, or a 4×4 matrix from the sensor's space, in which X is ahead and Z up. `azimuths` are angles
        anticlockwise from X, or a count to spread over a turn. With `end_pose` the sensor moves while it sweeps.
        """
        given = [pose, pose if end_pose is None else end_pose]
        poses = [transform(it, 0, 0, 0, 1) if np.ndim(it) == 1 else numbers(it, (4, 4), "pose") for it in given]
        turn = np.linspace(0, 360, azimuths, endpoint=False) if isinstance(azimuths, (int, np.integer)) else azimuths
        beams, columns = (np.ravel(angles).astype(float).tolist() for angles in (elevations, turn))
        hits, points = self._native.scan(poses, beams, columns, range)
        shape = (len(beams), len(columns))
        return _hits(hits, shape) | {"point": points.reshape(*shape, 3)}

    def triangles(self, box: ArrayLike) -> list[dict[str, Any]]:
        """The ground under a box and all that touches it: the `guid`, `class` and N×3×3 `triangles` of each."""
        corners = numbers(np.ravel(box), (6,), "box")
        classes = self.classes
        return [
            {"guid": f"{guid:016x}", "class": classes[number], "triangles": array.reshape(-1, 3, 3)}
            for guid, number, array in self._native.triangles([corners[:3], corners[3:]])
        ]

    def camera(
        self,
        eye: ArrayLike | None = None,
        target: ArrayLike | None = None,
        *,
        size: ArrayLike = (1280, 720),
        fov: float = 60,
        roll: float = 0,
        ortho: float | None = None,
        near: float | None = None,
        far: float | None = None,
        eye_geo: ArrayLike | None = None,
        target_geo: ArrayLike | None = None,
        intrinsics: ArrayLike | None = None,
        pose: ArrayLike | None = None,
    ) -> Camera:
        """A camera from the command's flags, or from the 3×3 `intrinsics` and the 4×4 `pose` that `Camera` has."""
        fields: dict[str, tuple[ArrayLike | None, tuple[int, ...]]] = {
            "eye": (eye, (3,)),
            "target": (target, (3,)),
            "eye_geo": (eye_geo, (3,)),
            "target_geo": (target_geo, (3,)),
            "intrinsics": (intrinsics, (3, 3)),
            "pose": (pose, (4, 4)),
            "fov": (fov, ()),
            "roll": (roll, ()),
            "ortho": (ortho, ()),
            "near": (near, ()),
            "far": (far, ()),
        }
        choice = {name: numbers(given, shape, name) for name, (given, shape) in fields.items() if given is not None}
        choice["size"] = [min(max(round(edge), 0), 2**31) for edge in numbers(size, (2,), "size")]
        return Camera(self._native.camera(json.dumps(choice)))

    def render(self, camera: Camera | None = None, *, buffers: Iterable[str] = ("color",), **flags: Any) -> Frame:
        """Draws with a camera, or with one from the arguments of `World.camera`. It waits for all that it shows.

        The buffers `color`, `albedo`, `normal`, `depth`, `id`, `class` and `luminance` equal the command's `.npy` files.
        `motion` is how many pixels right and down each surface has moved since the frame before.
        """
        if camera and flags:
            raise ValueError(f"give a camera or {', '.join(flags)}, not both")
        camera = camera or self.camera(**flags)
        names = [buffers] if isinstance(buffers, str) else list(buffers)
        arrays, warning = self._native.render(camera._native, names)
        if warning:
            warnings.warn(warning, stacklevel=2)
        width, height = camera.size
        shaped = [
            array.reshape(height, width, -1) if array.size > width * height else array.reshape(height, width)
            for array in arrays
        ]
        return Frame(dict(zip(names, shaped)), camera, self.classes)

    def render_many(
        self, cameras: Iterable[Camera | Mapping[str, Any]], buffers: Iterable[str] = ("color",)
    ) -> Iterator[Frame]:
        """A frame for each camera, or dict of the arguments of one. Each is drawn when it is asked for."""
        names = [buffers] if isinstance(buffers, str) else list(buffers)
        for camera in cameras:
            yield self.render(camera if isinstance(camera, Camera) else self.camera(**camera), buffers=names)


def open(path: PathLike, *, budget_mb: float | None = None, allow: Sequence[PathLike] = ()) -> World:
    """Opens a compiled world, its address, or a source, which is compiled into a cache. Only drawing needs Vulkan."""
    if budget_mb is not None and not 0 < budget_mb < 1e12:
        raise ValueError("budget_mb must be a number above 0")
    native = _native.World(path, list(allow), None if budget_mb is None else int(budget_mb * 1e6))
    for warning in native.warnings:
        warnings.warn(warning, stacklevel=2)
    return World(native)
