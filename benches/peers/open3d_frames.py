"""Times Open3D's frames of one mesh, for `benches/benches/scan.rs`. Prints them as a JSON list, in milliseconds."""

import json
import sys
import time

import open3d  # type: ignore[import-not-found, import-untyped, unused-ignore]
from open3d_renderer import plain_renderer


def frames_ms(mesh: str, picture: str, size: list[int], eyes: list[list[float]]) -> list[float]:
    """One frame from each eye, after one that is not timed. The last is saved."""
    geometry = open3d.io.read_triangle_mesh(mesh)
    if not geometry.has_triangles():
        sys.exit(f"{mesh} was not read")
    renderer = plain_renderer(geometry, size)
    times = []
    for eye in eyes[:1] + eyes:
        renderer.setup_camera(60, [0, 0, 0], eye, [0, 1, 0], 0.1, 1000)
        start = time.perf_counter()
        image = renderer.render_to_image()
        times.append((time.perf_counter() - start) * 1e3)
    open3d.io.write_image(picture, image)
    return times[1:]


if __name__ == "__main__":
    print(json.dumps(frames_ms(**json.loads(sys.argv[1]))), flush=True)
