"""Makes the scenes in `data/references/light`, and path-traces them with Mitsuba.

    mitsuba_light.py FOLDER [TIMBERLINE PICTURE]

It writes their models and `scenes.json`, which has each one's mean luminance over that of open ground. With the `timberline`
command it also draws them, prints the two side by side, and writes a picture of the pairs.
"""

import json
import math
import random
import struct
import subprocess
import sys
import tempfile
from dataclasses import dataclass, field
from pathlib import Path
from typing import Any

import mitsuba  # type: ignore[import-not-found, import-untyped, unused-ignore]
import numpy as np
from numpy.typing import NDArray
from PIL import Image  # type: ignore[import-not-found, unused-ignore]

Floats = NDArray[np.float64]
Point = tuple[float, float, float]

SIZE = (160, 120)
SAMPLES = 512
SUN_DEG = (200.0, 50.0)
GROUND = 0.3
# Each is the `[environment]` of a world. The sun has a black sky, which leaves its shadows to bounced light alone.
LIGHTS = {
    "sky": "sky = 'even.hdr'\nsky_luminance = 5000\nsun = { lux = 0 }",
    "sun": f"sky = 'even.hdr'\nsky_luminance = 0.001\nsun = {{ azimuth = {SUN_DEG[0]}, elevation = {SUN_DEG[1]} }}",
}


@dataclass
class Model:
    """Triangles, by their grey albedo and whether they have two sides."""

    parts: dict[tuple[float, bool], list[Floats]] = field(default_factory=dict)

    def quad(self, middle: Floats, across: Floats, up: Floats, albedo: float, two_sided: bool = False) -> None:
        corners = np.array([middle - across - up, middle + across - up, middle + across + up, middle - across + up])
        self.parts.setdefault((albedo, two_sided), []).append(corners[[0, 1, 2, 0, 2, 3]])

    def box(self, low: Point, high: Point, albedo: float) -> "Model":
        middle = (np.array(low) + np.array(high)) / 2
        halves = np.diag(np.array(high) - middle)
        for axis in range(3):
            for side in (-1, 1):
                self.quad(middle + side * halves[axis], side * halves[(axis + 1) % 3], halves[(axis + 2) % 3], albedo)
        return self

    def write(self, path: Path) -> None:
        """As a GLB, whose Y is up."""
        arrays = [(np.concatenate(part)[:, [0, 2, 1]] * [1, 1, -1]).astype("<f4") for part in self.parts.values()]
        starts = np.cumsum([0] + [array.nbytes for array in arrays]).tolist()
        numbers = range(len(arrays))
        document = {
            "asset": {"version": "2.0"},
            "scenes": [{"nodes": [0]}],
            "nodes": [{"mesh": 0}],
            "meshes": [{"primitives": [{"attributes": {"POSITION": index}, "material": index} for index in numbers]}],
            "materials": [
                {
                    "pbrMetallicRoughness": {"baseColorFactor": [grey] * 3 + [1], "metallicFactor": 0},
                    "doubleSided": both,
                }
                for grey, both in self.parts
            ],
            "accessors": [
                {"bufferView": 0, "byteOffset": start, "componentType": 5126, "count": len(array), "type": "VEC3"}
                for array, start in zip(arrays, starts)
            ],
            "bufferViews": [{"buffer": 0, "byteLength": starts[-1], "byteStride": 12}],
            "buffers": [{"byteLength": starts[-1]}],
        }
        text = json.dumps(document).encode()
        text += b" " * (-len(text) % 4)
        header = struct.pack("<4sIII4s", b"glTF", 2, 28 + len(text) + starts[-1], len(text), b"JSON")
        binary = struct.pack("<I4s", starts[-1], b"BIN") + b"".join(array.tobytes() for array in arrays)
        path.write_bytes(header + text + binary)


@dataclass
class Scene:
    model: Model
    eye: Point
    target: Point
    # Where the model stands, and its yaw.
    places: list[Point] = field(default_factory=lambda: [(0, 0, 0)])
    is_tree: bool = False


def tree() -> Model:
    chance = random.Random(1)
    model = Model().box((-0.18, -0.18, 0), (0.18, 0.18, 7), 0.2)
    for _ in range(900):
        middle, normal = (np.array([chance.gauss(0, 1) for _ in range(3)]) for _ in range(2))
        middle *= chance.random() ** (1 / 3) / np.linalg.norm(middle) * np.array([3, 3, 3.5])
        across = np.cross(normal, [0.3, 0.2, 1])
        up = np.cross(normal, across)
        sides = [0.15 * side / np.linalg.norm(side) for side in (across, up)]
        model.quad(middle + [0, 0, 8], sides[0], sides[1], 0.15, two_sided=True)
    return model


def scenes() -> dict[str, Scene]:
    canyon = Model().box((-20, -60, 0), (-5, 60, 18), 0.5).box((5, -60, 0), (20, 60, 18), 0.5)
    passage = Model().box((-6, -7, 0), (-1.7, 7, 3.2), 0.5).box((1.7, -7, 0), (6, 7, 3.2), 0.5)
    passage.box((-6, -7, 3.2), (6, 7, 7), 0.5)
    courtyard = Model().box((-14, -14, 0), (-6, 14, 12), 0.6).box((6, -14, 0), (14, 14, 12), 0.6)
    courtyard.box((-6, -14, 0), (6, -6, 12), 0.6).box((-6, 6, 0), (6, 14, 12), 0.6)
    room = Model().box((-2.7, -2.7, 0), (2.7, 2.7, 0.05), 0.4).box((-2.7, -2.7, 2.8), (2.7, 2.7, 3), 0.7)
    walls: list[tuple[Point, Point]] = [
        ((-2.7, -2.7, 0), (-2.5, 2.7, 2.8)),
        ((2.5, -2.7, 0), (2.7, 2.7, 2.8)),
        ((-2.5, 2.5, 0), (2.5, 2.7, 2.8)),
        ((-2.5, -2.7, 0), (-0.9, -2.5, 2.8)),
        ((0.9, -2.7, 0), (2.5, -2.5, 2.8)),
        ((-0.9, -2.7, 0), (0.9, -2.5, 0.9)),
        ((-0.9, -2.7, 2.3), (0.9, -2.5, 2.8)),
    ]
    for low, high in walls:
        room.box(low, high, 0.7)
    chance = random.Random(2)
    grid = [(x * 6, y * 6) for x in range(-12, 13) for y in range(-12, 13)]
    wood = [
        (round(x + chance.uniform(-2, 2), 2), round(y + chance.uniform(-2, 2), 2), x * 7 + y * 11.0) for x, y in grid
    ]
    return {
        "canyon": Scene(canyon, (1, -12, 1.7), (-3, -6, 0.5)),
        "passage": Scene(passage, (0.8, -2.5, 1.6), (-1.7, 0, 1), [(0, 0, 20)]),
        "courtyard": Scene(courtyard, (3, -4, 1.7), (-4, 5, 1.5)),
        "room": Scene(room, (2.1, -2.1, 1.6), (-1.5, 1.2, 0.8)),
        "forest": Scene(tree(), (3, -3, 2.2), (2, 0, 0), wood, is_tree=True),
    }


def ground() -> Model:
    return Model().box((-300, -300, -1), (300, 300, 0), GROUND)


def trace(scene: Scene, light: str) -> Floats:
    """The green of each pixel, over that of open ground."""
    azimuth, elevation = (math.radians(angle) for angle in SUN_DEG)
    to_sun = np.array([math.sin(azimuth), math.cos(azimuth), math.tan(elevation)]) * math.cos(elevation)
    sun = {"type": "directional", "direction": (-to_sun).tolist(), "irradiance": math.pi / to_sun[2]}
    description: dict[str, Any] = {
        "type": "scene",
        "integrator": {"type": "path", "max_depth": -1},
        "light": sun if light == "sun" else {"type": "constant", "radiance": 1.0},
        "sensor": {
            "type": "perspective",
            "fov": 60,
            "fov_axis": "y",
            "to_world": mitsuba.ScalarTransform4f().look_at(scene.eye, scene.target, (0, 0, 1)),
            "film": {"type": "hdrfilm", "width": SIZE[0], "height": SIZE[1], "rfilter": {"type": "box"}},
        },
    }
    for model, places in ((ground(), [(0.0, 0.0, 0.0)]), (scene.model, scene.places)):
        for (albedo, _), part in model.parts.items():
            copies = []
            for x, y, yaw in places:
                cosine, sine = math.cos(math.radians(yaw)), math.sin(math.radians(yaw))
                copies.append(
                    np.concatenate(part) @ np.array([[cosine, sine, 0], [-sine, cosine, 0], [0, 0, 1]]) + [x, y, 0]
                )
            corners = np.concatenate(copies)
            properties = mitsuba.Properties()
            matt = {"type": "diffuse", "reflectance": albedo}
            properties["bsdf"] = mitsuba.load_dict({"type": "twosided", "matt": matt})
            mesh = mitsuba.Mesh("part", len(corners), len(corners) // 3, props=properties)
            buffers = mitsuba.traverse(mesh)
            buffers["vertex_positions"] = corners.astype(np.float32).ravel()
            buffers["faces"] = np.arange(len(corners), dtype=np.uint32)
            buffers.update()
            description[f"part{len(description)}"] = mesh
    picture: Floats = np.array(mitsuba.render(mitsuba.load_dict(description), spp=SAMPLES))[..., 1] / GROUND
    return picture


def draw(command: str, folder: Path, manifest: str, camera: str) -> Floats:
    with tempfile.TemporaryDirectory() as scratch:
        for file in folder.iterdir():
            (Path(scratch) / file.name).write_bytes(file.read_bytes())
        (Path(scratch) / "world.toml").write_text(manifest)
        words = f"render world.toml {camera} --size {SIZE[0]}x{SIZE[1]} --buffer luminance -o light.npy".split()
        subprocess.run([command, *words], cwd=scratch, check=True, stdout=subprocess.DEVNULL)
        picture: Floats = np.load(Path(scratch) / "light.npy")[..., 1]
        return picture


def main(folder: Path, command: str | None = None, pairs: str = "pairs.png") -> None:
    mitsuba.set_variant("scalar_rgb")
    folder.mkdir(parents=True, exist_ok=True)
    (folder / "even.hdr").write_bytes(
        b"#?RADIANCE\nFORMAT=32-bit_rle_rgbe\n\n-Y 2 +X 4\n" + bytes([128, 128, 128, 129]) * 8
    )
    ground().write(folder / "ground.glb")
    field_toml = "[[placements]]\nfile = 'ground.glb'\n"
    index: dict[str, Any] = {"lights": LIGHTS, "field": field_toml, "scenes": {}}
    columns = []
    for name, scene in scenes().items():
        scene.model.write(folder / f"{name}.glb")
        rows = "".join(f"{name},{x},{y},0,{yaw}\n" for x, y, yaw in scene.places)
        (folder / f"{name}.csv").write_text("model,x,y,z,yaw\n" + rows)
        model = f"{name} = {{ file = '{name}.glb', tree = {str(scene.is_tree).lower()} }}"
        toml = f"{field_toml}[[placements]]\nfile = '{name}.csv'\n[models]\n{model}\n"
        camera = "--eye {},{},{} --target {},{},{} --set wind=off".format(*scene.eye, *scene.target)
        index["scenes"][name] = {"toml": toml, "camera": camera}
        column = []
        for light, environment in LIGHTS.items():
            traced = trace(scene, light)
            index["scenes"][name][light] = round(float(traced.mean()), 5)
            if command:
                start = f"[environment]\n{environment}\n"
                open_ground = draw(command, folder, start + field_toml, "--eye 0,-2,2 --target 0,0,0").mean()
                drawn = draw(command, folder, start + toml, camera) / open_ground
                print(f"{name}, {light}: {drawn.mean():.4f} / {traced.mean():.4f} = {drawn.mean() / traced.mean():.3f}")
                column += [picture / (4 * np.median(traced)) for picture in (traced, drawn)]
        columns.append(column)
    (folder / "scenes.json").write_text(json.dumps(index, indent=1) + "\n")
    if command:
        sheet = np.hstack([np.vstack(column) for column in columns])
        Image.fromarray((255 * np.clip(sheet, 0, 1) ** (1 / 2.2)).astype(np.uint8)).save(pairs)


if __name__ == "__main__":
    main(Path(sys.argv[1]), *sys.argv[2:])
