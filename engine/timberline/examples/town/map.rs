//! A made-up town, as a map with the tags of OpenStreetMap.

use std::path::{Path, PathBuf};

use serde_json::{Value, json};

const BLOCK_M: i32 = 70;

fn feature(kind: &str, coordinates: Value, tags: Value) -> Value {
    json!({ "type": "Feature", "geometry": { "type": kind, "coordinates": coordinates }, "properties": tags })
}

/// Writes its sources, and gives the `world.toml`.
pub fn write(folder: &Path) -> std::io::Result<PathBuf> {
    let mut features = Vec::new();
    for street in -2..=2 {
        let tags = json!({ "highway": "tertiary", "sidewalk": "both" });
        let crossings = || (-2..=2).map(|other| [street * BLOCK_M, other * BLOCK_M]);
        features.push(feature("LineString", crossings().map(|[x, y]| json!([x, y])).collect(), tags.clone()));
        features.push(feature("LineString", crossings().map(|[y, x]| json!([x, y])).collect(), tags));
    }
    for plot in 0..12 * 12 {
        let [x, y] = [plot % 12, plot / 12].map(|along| (along / 3 - 2) * BLOCK_M + 9 + along % 3 * 18);
        if plot % 3 == 1 && plot / 12 % 3 == 1 || plot % 11 == 0 {
            features.push(feature("Point", json!([x + 8, y + 8]), json!({ "natural": "tree" })));
            continue;
        }
        let roof = ["gabled", "hipped", "flat"][plot as usize / 5 % 3];
        let outline = json!([[[x, y], [x + 16, y], [x + 16, y + 16], [x, y + 16], [x, y]]]);
        features.push(feature(
            "Polygon",
            outline,
            json!({ "building": "yes", "building:levels": 2 + plot * 7 % 4, "roof:shape": roof }),
        ));
    }
    std::fs::write(
        folder.join("town.geojson"),
        json!({ "type": "FeatureCollection", "features": features }).to_string(),
    )?;
    let toml = "[camera]\neye = [2, -45, 2]\ntarget = [2, 0, 2]\n[environment]\nsun = { azimuth = 205, elevation = 42 }\n\
                [[maps]]\nfile = 'town.geojson'\ncrs = 'local'\n";
    std::fs::write(folder.join("world.toml"), toml)?;
    Ok(folder.join("world.toml"))
}
