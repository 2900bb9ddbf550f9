"""Open3D's renderer, as every comparison sets it up."""

from collections.abc import Sequence
from typing import Any

import open3d  # type: ignore[import-not-found, import-untyped, unused-ignore]


def plain_renderer(mesh: Any, size: Sequence[int]) -> Any:
    """It shows one lit mesh, with all that would slow it turned off."""
    rendering = open3d.visualization.rendering
    renderer = rendering.OffscreenRenderer(*size)
    material = rendering.MaterialRecord()
    material.shader = "defaultLit"
    renderer.scene.add_geometry("mesh", mesh, material, False)
    renderer.scene.view.set_shadowing(False)
    renderer.scene.view.set_ambient_occlusion(False)
    renderer.scene.view.set_antialiasing(False)
    renderer.scene.view.set_sample_count(1)
    renderer.scene.view.set_post_processing(False)
    return renderer
