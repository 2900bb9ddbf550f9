"""The package as a user calls it. TIMBERLINE_COMMAND names the command, whose answers it must equal."""

import json
import os
import re
import shutil
import subprocess
import threading
from pathlib import Path

import numpy as np
import pandas
import pytest
import timberline

ROOT = Path(__file__).parents[3]
SOURCE = ROOT / "data/worlds/version-1/source"
BLOCK = SOURCE / "block.gltf"
VIEW = {"eye": (0, -24, 7), "target": (0, 0, 3), "size": (96, 54)}
FLAGS = ["--eye", "0,-24,7", "--target", "0,0,3", "--size", "96x54"]


def command(*words):
    return subprocess.run([os.environ["TIMBERLINE_COMMAND"], *map(str, words)], check=True, capture_output=True).stdout


@pytest.fixture(autouse=True)
def own_cache(tmp_path, monkeypatch):
    monkeypatch.setenv("TIMBERLINE_CACHE", str(tmp_path / "cache"))


@pytest.fixture
def valley():
    return timberline.open(SOURCE.parent / "world")


@pytest.fixture
def blocks(tmp_path):
    """Blocks on a plain on the globe, out to where its curve moves them by pixels."""
    positions = np.array([[0, 0], [4, 3], [-5, 9], [0, 9000]])
    source = {
        "world": {"origin": {"lon": 7.4, "lat": 43.7}},
        "terrain": {},
        "models": {"block": {"file": BLOCK, "height": 2}},
        "placements": [{"data": positions, "defaults": {"model": "block"}}],
    }
    assert timberline.compile(source, tmp_path / "blocks")["placements"] == 4
    return timberline.open(tmp_path / "blocks")


def test_arrays_equal_the_commands_files(valley, tmp_path):
    buffers = ["color", "albedo", "normal", "depth", "id", "class", "luminance"]
    frame = valley.render(**VIEW, buffers=buffers)
    for buffer in buffers:
        command("render", SOURCE.parent / "world", *FLAGS, "--buffer", buffer, "-o", tmp_path / "array.npy")
        written = np.load(tmp_path / "array.npy")
        assert frame[buffer].dtype == written.dtype and np.array_equal(frame[buffer], written), buffer
    assert len(np.unique(frame["id"])) > 5


def test_queries_and_compiles_equal_the_commands(valley, tmp_path):
    lines = command("query", SOURCE.parent / "world", "--box", "-20,-20,-20,20,20,20", "--procedural").splitlines()
    found = valley.query(box=(-20, -20, -20, 20, 20, 20), procedural=True)
    assert found == [json.loads(line) for line in lines] and len(found) > 3
    assert valley.query(guid=found[0]["guid"]) == valley.query(guid=np.uint64(int(found[0]["guid"], 16))) == found[:1]
    assert timberline.compile(BLOCK, tmp_path / "a") == json.loads(
        command("compile", BLOCK, "-o", tmp_path / "b", "--json")
    )


def test_heights_and_rays_agree_with_single_queries(valley):
    xy = np.random.default_rng(1).uniform(-30, 30, (40, 2))
    heights = valley.height(np.vstack([xy, [[1e6, 0], [np.nan, 0]]]))
    assert np.isnan(heights[-2:]).all() and np.ptp(heights[:-2]) > 0.1
    directions = np.column_stack([xy, heights[:-2]]) - (0, -24, 12)
    hits = valley.rays((0, -24, 12), directions)
    for direction, distance, guid in zip(directions, hits["distance"], hits["id"]):
        (single,) = valley.query(ray=(0, -24, 12, *direction), procedural=True)
        assert single["distance"] == pytest.approx(distance, abs=1e-3) and int(single["guid"], 16) == guid
    assert np.isinf(valley.rays((0, 0, 500), [(0, 0, 1), (0, 0, 0)])["distance"]).all()


@pytest.mark.parametrize(
    "flags",
    [
        {"fov": 40, "roll": 25},
        {"ortho": 14},
        {"intrinsics": [[170, 0, 52.3], [0, 140, 71.8], [0, 0, 1]]},
        {"eye": (0, -300, 40), "target": (0, 9000, -5), "fov": 0.1},
    ],
)
def test_points_land_on_their_pixels(blocks, flags):
    frame = blocks.render(
        **{"eye": (2, -14, 6), "target": (0, 3, 1), "size": (160, 120)} | flags, buffers=["depth", "id"]
    )
    rows, columns = np.nonzero(frame["id"])
    assert len(rows) > 100
    # Each point that the depth buffer gives is on the block that the id buffer names.
    bounds = {int(found["guid"], 16): found["bounds"] for found in blocks.query()}
    points = frame.points()[rows, columns]
    low, high = (np.array([bounds[guid][side] for guid in frame["id"][rows, columns]]) for side in ("min", "max"))
    assert (np.maximum(low - points, points - high).max(axis=1) < 0.03).all()
    assert np.abs(frame.camera.project(points)[:, :2] - np.column_stack([columns, rows])).max() < 0.01
    # And a block's corners project to the edges of its pixels.
    nearest = max(blocks.render(frame.camera, buffers=["id", "class"]).boxes(), key=lambda box: box["pixels"])
    extent = bounds[int(nearest["guid"], 16)]
    corners = frame.camera.project(np.stack(np.meshgrid(*zip(extent["min"], extent["max"])), axis=-1).reshape(8, 3))
    around = np.concatenate([corners[:, :2].min(axis=0), corners[:, :2].max(axis=0)]) + 0.5
    assert np.abs(around - nearest["box"]).max() < 1.5, (around, nearest)


def test_a_pose_and_intrinsics_give_the_camera_that_they_came_from(blocks):
    first = blocks.camera((2, -14, 6), (0, 3, 1), size=(80, 60), fov=35, roll=10)
    second = blocks.camera(intrinsics=first.intrinsics, pose=first.pose, size=first.size)
    one, other = (frame["id"] for frame in blocks.render_many([first, second], ["id"]))
    assert np.array_equal(one, other) and one.any()
    local = np.linalg.inv(first.pose) @ (4, 3, 1, 1)
    assert first.project((4, 3, 1))[:2] == pytest.approx((first.intrinsics @ local[:3] / local[2])[:2], abs=1e-3)


def test_an_added_object_shows_in_frames_rays_and_motion(blocks):
    camera = blocks.camera((0, -30, 1), (0, -20, 1), size=(120, 90))
    crate = blocks.add("block", (-1, -20, 0))
    still = blocks.render(camera, buffers=["id", "class", "motion"])
    assert np.nanmax(np.abs(still["motion"])) < 1e-3
    assert crate.guid in [box["guid"] for box in still.boxes()]
    assert blocks.rays((-1, -30, 1), (0, 1, 0))["id"] == crate.id
    crate.move((0, -20, 0))
    moved = blocks.render(camera, buffers=["id", "depth", "motion"])
    own = moved["id"] == crate.id
    assert moved["motion"][own][:, 0] == pytest.approx(camera.intrinsics[0, 0] / moved["depth"][own], rel=1e-3)
    assert np.nanmax(np.abs(moved["motion"][~own])) < 1e-3
    crate.remove()
    assert crate.id not in blocks.render(camera, buffers="id")["id"]
    with pytest.raises(ValueError, match="removed"):
        crate.move((0, 0, 0))


def test_a_scan_finds_the_ground_and_a_block(blocks):
    scan = blocks.scan((0, -10, 1.5), elevations=[0, -30], azimuths=4, range=50)
    assert scan["distance"][1] == pytest.approx(3, abs=1e-3) and scan["point"][1, :, 2] == pytest.approx(0, abs=1e-3)
    assert [blocks.classes[number] for number in scan["class"][0]] == ["sky", "object", "sky", "sky"]
    assert scan["normal"][0, 1] == pytest.approx((0, -1, 0), abs=1e-3)
    moving = blocks.scan((0, -10, 1.5), [-90], 4, end_pose=(8, -10, 1.5))
    assert moving["point"][0, :, 0] == pytest.approx([0, 2, 4, 6], abs=1e-3)


def test_a_data_frame_compiles_as_its_file_does(tmp_path):
    table = pandas.DataFrame({"id": ["a,1", 'b"', "é"], "x": [1.5, 20, 3], "y": [0, 1e-5, 9], "model": "block"})
    table["height"] = pandas.array([4, None, 2], dtype="Int64")
    table.to_csv(tmp_path / "things.csv", index=False)
    found = []
    for entry in (
        {"data": table},
        {"data": table.to_records(index=False)[["id", "x", "y", "model"]]},
        {"file": str(tmp_path / "things.csv")},
    ):
        timberline.compile(
            {"models": {"block": str(BLOCK)}, "placements": [entry | {"name": "things"}]}, tmp_path / "world"
        )
        found.append(timberline.open(tmp_path / "world").query())
    assert found[0] == found[2] and len(found[0]) == 3
    assert {line["guid"] for line in found[1]} == {line["guid"] for line in found[0]}


def test_the_sun_of_a_date_is_the_commands(blocks, tmp_path):
    blocks.set(samples=1, indirect=False)
    noon = blocks.render(**VIEW)["color"]
    blocks.set_date("2026-06-21T19:00+02:00")
    flags = ["--date", "2026-06-21T17:00Z", "--samples", "1", "--set", "indirect=off"]
    command("render", tmp_path / "blocks", *FLAGS, *flags, "-o", tmp_path / "evening.npy")
    evening = blocks.render(**VIEW)["color"]
    assert np.array_equal(evening, np.load(tmp_path / "evening.npy")) and not np.array_equal(evening, noon)


def test_errors_name_their_cause(valley, tmp_path):
    for error, words, call in [
        (timberline.Error, "absent", lambda: timberline.open(tmp_path / "absent")),
        (timberline.Error, "hiker", lambda: valley.add("hikre", (0, 0, 0))),
        (timberline.Error, "origin", lambda: valley.set_date("2026-06-21T12:00Z")),
        (
            timberline.Error,
            "oak",
            lambda: timberline.compile({"placements": [{"x": [1], "y": [1], "model": ["oak"]}]}, tmp_path),
        ),
        (ValueError, "differ in length", lambda: timberline.compile({"placements": {"x": [1], "y": []}}, tmp_path)),
        (ValueError, "offset from UTC", lambda: valley.set_date("2026-06-21T12:00")),
        (ValueError, "there are color", lambda: valley.render(buffers=["colour"])),
        (ValueError, "size", lambda: valley.render(size=(-1, 10))),
        (ValueError, "same point", lambda: valley.camera((1, 1, 1), (1, 1, 1))),
        (ValueError, "rotation", lambda: valley.camera(pose=np.diag([1, -1, 1, 1]))),
        (ValueError, r"shape is \(4, 3\)", lambda: valley.height(np.zeros((4, 3)))),
        (ValueError, "quality is low", lambda: valley.set(quality="best")),
        (ValueError, "no layer", lambda: valley.set_layer("absent")),
    ]:
        with pytest.raises(error, match=words):
            call()


def test_other_threads_run_while_a_frame_is_drawn(valley):
    started, ended = threading.Event(), threading.Event()
    camera = valley.camera(**VIEW)

    def draw():
        started.set()
        valley.render(camera)
        ended.set()

    threading.Thread(target=draw).start()
    started.wait()
    turns = 0
    while not ended.wait(0.001):
        turns += 1
    assert turns > 10


@pytest.mark.parametrize("page", ["README.md", "docs/python.md"])
def test_the_manuals_examples_run(page, tmp_path, monkeypatch):
    shutil.copytree(SOURCE, tmp_path / "site")
    monkeypatch.chdir(tmp_path / "site")
    examples = re.findall(r"```python\n(.*?)```", (ROOT / page).read_text(encoding="utf-8"), re.DOTALL)
    assert examples
    exec("\n".join(examples), {})
