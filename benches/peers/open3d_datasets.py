"""Times the Python package beside Open3D on one town: 200 cameras, and a million rays.

    open3d_datasets.py SOURCE FOLDER

Open3D gets the town's full triangles as one mesh, which is its fastest. One picture from each is left in FOLDER.
"""

import sys
import time
from collections.abc import Callable
from pathlib import Path
from typing import Any

import numpy as np
import open3d  # type: ignore[import-not-found, import-untyped, unused-ignore]
import timberline
from numpy.typing import NDArray
from open3d_renderer import plain_renderer

SIZE = (640, 360)
CAMERAS = 200


def least_seconds(work: Callable[[], object], runs: int) -> float:
    times = []
    for _ in range(runs):
        start = time.perf_counter()
        work()
        times.append(time.perf_counter() - start)
    return min(times)


def street_points(world: timberline.World, count: int) -> NDArray[np.float64]:
    """Points 1.7 m above roads, all over the town."""
    low, high = world.bounds
    above = np.random.default_rng(1).uniform(low, high, (200 * count, 3))
    above[:, 2] = high[2] + 1
    hits = world.rays(above, (0, 0, -1))
    above[:, 2] -= hits["distance"] - 1.7
    points: NDArray[np.float64] = above[hits["class"] == world.classes.index("road")][:count]
    return points


def time_cameras(world: timberline.World, mesh: Any, points: NDArray[np.float64], folder: Path) -> None:
    """Half stand in streets, and half look down from 80 m. Both draw colour and depth, with plain lighting."""
    eyes = points + [[0, 0, 80 * (index % 2)] for index in range(len(points))]
    targets = points + [[100 * np.cos(index), 100 * np.sin(index), 0] for index in range(len(points))]
    renderer = plain_renderer(mesh, SIZE)
    world.set(samples=1, shadows=False, indirect=False)

    def theirs(count: int) -> Any:
        for eye, target in zip(eyes[:count], targets):
            renderer.setup_camera(60, target, eye, [0, 0, 1], 0.1, 20_000)
            picture = renderer.render_to_image()
            renderer.render_to_depth_image(z_in_view_space=True)
        return picture

    def ours(count: int) -> Any:
        cameras = [{"eye": eye, "target": target, "size": SIZE} for eye, target in zip(eyes[:count], targets)]
        return [frame["color"] for frame in world.render_many(cameras, ["color", "depth"])][-1]

    open3d.io.write_image(str(folder / "open3d.png"), theirs(2))
    open3d.io.write_image(str(folder / "timberline.png"), open3d.geometry.Image(ours(2)))
    own_s = least_seconds(lambda: ours(len(eyes)), 1)
    peer_s = least_seconds(lambda: theirs(len(eyes)), 1)
    print(f"{len(eyes)} cameras: {own_s:.1f} s, Open3D {peer_s:.1f} s, {peer_s / own_s:.2f} times as fast")


def time_rays(world: timberline.World, mesh: Any, points: NDArray[np.float64]) -> None:
    scene = open3d.t.geometry.RaycastingScene()
    scene.add_triangles(open3d.t.geometry.TriangleMesh.from_legacy(mesh))
    up, around = np.meshgrid(np.radians(np.linspace(-25, 15, 50)), np.linspace(0, 2 * np.pi, 2000), indexing="ij")
    sweep = np.dstack([np.cos(up) * np.cos(around), np.cos(up) * np.sin(around), np.sin(up)]).reshape(-1, 3)
    chance = np.random.default_rng(2)
    scattered = chance.normal(size=(1_000_000, 3))
    kinds = {
        "ten sweeps of a lidar": (np.repeat(points[:10], len(sweep), axis=0), np.tile(sweep, (10, 1))),
        "scattered": (
            chance.choice(points, len(scattered)),
            scattered / np.linalg.norm(scattered, axis=1, keepdims=True),
        ),
    }
    for name, (origins, directions) in kinds.items():
        packed = open3d.core.Tensor(np.hstack([origins, directions]).astype(np.float32))
        own, peer = world.rays(origins, directions)["distance"], scene.cast_rays(packed)["t_hit"].numpy()
        alike = np.mean(np.isclose(own, peer, rtol=0.01, atol=0.01))
        own_s = least_seconds(lambda: world.rays(origins, directions), 5)
        peer_s = least_seconds(lambda: scene.cast_rays(packed), 5)
        print(
            f"1M rays, {name}: {own_s * 1e3:.0f} ms, Open3D {peer_s * 1e3:.0f} ms, {peer_s / own_s:.2f} times as fast; {alike:.1%} agree"
        )


def main(source: str, folder: str, cameras: str = str(CAMERAS)) -> None:
    world = timberline.open(source)
    corners = np.concatenate([solid["triangles"] for solid in world.triangles(world.bounds)]).reshape(-1, 3)
    indices = np.arange(len(corners), dtype=np.int32).reshape(-1, 3)
    mesh = open3d.geometry.TriangleMesh(open3d.utility.Vector3dVector(corners), open3d.utility.Vector3iVector(indices))
    mesh.compute_vertex_normals()
    print(f"{len(indices):,} triangles")
    points = street_points(world, CAMERAS)
    time_rays(world, mesh, points)
    if int(cameras):
        time_cameras(world, mesh, points[: int(cameras)], Path(folder))


if __name__ == "__main__":
    main(*sys.argv[1:])
