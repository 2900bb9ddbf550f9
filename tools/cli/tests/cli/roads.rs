//! What lies on the ground stays on it, at every level of the terrain.

use serde_json::json;

use crate::support::Folder;

const SPACING_M: f64 = 5.0;

/// Hills that are rough enough for every coarser level to cut across them.
fn rough(x: f64, y: f64) -> f64 {
    let height_m =
        100.0 + 30.0 * (x / 130.0).sin() * (y / 170.0).cos() + 3.0 * (x / 9.0 + y / 13.0).sin() * (y / 11.0).sin();
    (height_m * 10.0).round() / 10.0
}

/// A strip two quads wide from west to east, 0.2 m above the terrain's samples.
fn write_road(folder: &Folder) {
    let corner = |column: i32, row: i32| {
        let [x, y] = [column, row].map(|index| f64::from(index) * SPACING_M);
        [x, rough(x, y) + 0.2, -y].map(|coordinate| coordinate as f32)
    };
    let quads = (-100..100).flat_map(|column| (3..5).map(move |row| (column, row)));
    let corners = [(0, 0), (1, 0), (1, 1), (0, 0), (1, 1), (0, 1)];
    let points: Vec<_> = quads.flat_map(|(column, row)| corners.map(|(x, y)| corner(column + x, row + y))).collect();
    let bytes: Vec<u8> = points.iter().flatten().flat_map(|coordinate| coordinate.to_le_bytes()).collect();
    let document = json!({
        "asset": { "version": "2.0" },
        "scenes": [{ "nodes": [0] }],
        "nodes": [{ "mesh": 0 }],
        "meshes": [{ "primitives": [{ "attributes": { "POSITION": 0 } }] }],
        "accessors": [{ "bufferView": 0, "componentType": 5126, "count": points.len(), "type": "VEC3" }],
        "bufferViews": [{ "buffer": 0, "byteLength": bytes.len() }],
        "buffers": [{ "uri": "road.bin", "byteLength": bytes.len() }],
    });
    folder.write("road.bin", bytes).write("road.gltf", document.to_string());
}

#[test]
fn a_road_on_hills_is_unbroken_from_every_distance() {
    let folder = Folder::new();
    write_road(&folder);
    folder.write("road.csv", "x,y,z\n0,0,0\n");
    let toml =
        folder.write_terrain(513, SPACING_M, rough) + "[models]\nroad = 'road.gltf'\n[[placements]]\nfile = 'road.csv'";
    folder.write("world.toml", toml).run("compile world.toml -o W");
    for (distance_m, path) in [(200, "cpu"), (450, "gpu"), (700, "cpu"), (1100, "gpu")] {
        let camera =
            format!("W --eye 0,-{},{} --target 0,20,100 --size 160x160", distance_m * 3 / 5, 100 + distance_m * 4 / 5);
        let seen_px = |flags: &str| folder.ids(&format!("{camera} {flags}")).0.iter().filter(|&&id| id != 0).count();
        let (own_px, true_px) = (seen_px(&format!("--set culling={path}")), seen_px("--set lod=off"));
        assert!(
            true_px > 100 && own_px.abs_diff(true_px) * 10 < true_px,
            "from {distance_m} m: {own_px} px for {true_px}"
        );
    }

    // From close by the ground beside it is where queries say.
    let height_m = folder.height(0.0, 10.0).unwrap();
    let depths = folder.depths(&format!("W --eye 0,10,{} --target 0,10,0 --size 129x129", height_m + 2.0));
    assert!((depths[64 * 129 + 64] - 2.0).abs() < 0.01, "{}", depths[64 * 129 + 64]);
}
