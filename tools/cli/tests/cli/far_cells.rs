//! Far cells, as the compiler builds them and the renderer draws them.

use crate::pictures::guid;
use crate::support::Folder;

#[test]
fn a_tower_30_km_away_is_in_the_id_buffer_within_a_budget_too_small_for_its_town() {
    let folder = Folder::new();
    let houses: String =
        (0..90_000).map(|row| format!("{row},{},{},4,4,4\n", row % 300 * 10, row / 300 * 10)).collect();
    let report = folder.compile("", &format!("id,x,y,scale_x,scale_y,scale_z\ntower,1500,1500,150,150,500\n{houses}"));
    assert_eq!(report["placements"], 90_001);
    let tower = guid(&folder.lines("query W --id things:tower")[0]);
    let (ids, triangles) = folder.ids("W --eye 1500,-28500,250 --target 1500,1500,250 --size 640x360 --budget-mb 3");
    assert!(ids.contains(&tower) && triangles < 12 * 20_000, "{triangles} triangles");
}

#[test]
fn far_cells_cover_as_many_pixels_as_what_they_stand_for() {
    let folder = Folder::new();
    folder.run("generate --placements 60000 -o W");
    let covered = |flags: &str| {
        let (ids, triangles) = folder.ids(&format!("W --eye 0,-3500,2000 --target 0,0,0 --size 320x180 {flags}"));
        (ids.iter().filter(|&&id| id != 0).count() as f64, triangles)
    };
    let (far, far_triangles) = covered("--budget-mb 16");
    let (truth, triangles) = covered("--set lod=off");
    assert!(
        (far / truth - 1.0).abs() < 0.1 && far_triangles * 3 < triangles,
        "{far} of {truth} pixels, {far_triangles} triangles"
    );
}
