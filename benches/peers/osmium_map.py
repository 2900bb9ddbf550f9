"""Times the compile of a map beside osmium's reading of it, and the compile of that map repeated side by side.

Arguments: the `timberline` command, the map, and how many copies.
"""

import resource
import statistics
import subprocess
import sys
import tempfile
import time
import timeit
from pathlib import Path

import osmium  # type: ignore[import-not-found, import-untyped, unused-ignore]

ID_STEP = 10**10
COLUMNS = 3


def repeat(source: str, output: Path, copies: int) -> None:
    """Lays copies in rows to the north. Only the first row keeps its coastline, so the others lie inland."""
    box = osmium.io.Reader(source).header().box()
    step = (box.top_right.lon - box.bottom_left.lon + 0.003, box.top_right.lat - box.bottom_left.lat + 0.002)
    with osmium.SimpleWriter(output) as writer:
        for copy in range(copies):
            shift, east, north = copy * ID_STEP, copy % COLUMNS * step[0], copy // COLUMNS * step[1]
            for node in osmium.FileProcessor(source, osmium.osm.NODE):
                writer.add_node(node.replace(id=node.id + shift, location=(node.lon + east, node.lat + north)))
        for copy in range(copies):
            shift = copy * ID_STEP
            for way in osmium.FileProcessor(source, osmium.osm.WAY):
                if copy < COLUMNS or way.tags.get("natural") != "coastline":
                    writer.add_way(way.replace(id=way.id + shift, nodes=[node.ref + shift for node in way.nodes]))
        for copy in range(copies):
            shift = copy * ID_STEP
            for relation in osmium.FileProcessor(source, osmium.osm.RELATION):
                members = [(member.type, member.ref + shift, member.role) for member in relation.members]
                writer.add_relation(relation.replace(id=relation.id + shift, members=members))


def main(command: str, source: str, copies: int) -> None:
    reads = {
        "osmium, with areas assembled, into Python": lambda: sum(1 for _ in osmium.FileProcessor(source).with_areas()),
        "osmium, only decoding": lambda: osmium.apply(source),
    }
    for name, read in reads.items():
        print(f"{name}: {statistics.median(timeit.repeat(read, repeat=3, number=1)):.3f} s")
    with tempfile.TemporaryDirectory() as folder:
        larger = Path(folder, "larger.osm.pbf")
        repeat(source, larger, copies)
        for file in (Path(source), larger):
            start = time.perf_counter()
            subprocess.run([command, "compile", file, "-o", Path(folder, file.stem)], check=True, capture_output=True)
            peak_mb = resource.getrusage(resource.RUSAGE_CHILDREN).ru_maxrss / 1000
            print(f"compile {file.name}: {time.perf_counter() - start:.1f} s, {peak_mb:.0f} MB")


if __name__ == "__main__":
    main(sys.argv[1], sys.argv[2], int(sys.argv[3]))
