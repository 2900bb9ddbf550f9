//! Imposters beside the meshes that they stand for.

use crate::pictures::{color_error, mean_color, overlap};
use crate::support::{Folder, corpus};

const GREEN: [f32; 3] = [0.1, 0.35, 0.05];

/// A world of one tree, turned by 90°.
fn plant(folder: &Folder, model: &str, tables: &str) {
    folder.write("things.csv", "x,y,yaw,model\n0,0,90,tree\n");
    let toml =
        format!("{tables}\n[models]\ntree = {{ file = {model:?}, tree = true }}\n[[placements]]\nfile = 'things.csv'");
    folder.write("world.toml", toml).run("compile world.toml -o W");
}

fn lopsided(folder: &Folder) -> &str {
    let trunk = ([0.0; 3], [0.8, 0.8, 6.0], [0.2, 0.1, 0.05]);
    folder.write_boxes(
        "tree",
        &[trunk, ([1.5, 0.0, 5.0], [6.0, 3.0, 3.0], GREEN), ([-0.5, 1.0, 7.0], [2.5, 4.0, 3.0], [0.4, 0.35, 0.03])],
    );
    "tree.gltf"
}

/// The flags for a view of the tree from just beyond where its imposter takes over.
fn view(folder: &Folder, direction: [f64; 2]) -> String {
    let mut views = (0..12).map(|step| view_at(folder, direction, 102.0 - f64::from(step) * 4.0));
    // Ground has 82 triangles, and no mesh as few as a card.
    views.find(|view| [2, 84].contains(&folder.ids(view).1)).expect("the imposter is drawn")
}

fn view_at(folder: &Folder, [azimuth, elevation]: [f64; 2], size_px: f64) -> String {
    let bounds = &folder.lines("query W --all")[0]["bounds"];
    let [min, max] = ["min", "max"]
        .map(|corner| timberline::glam::DVec3::from([0, 1, 2].map(|axis| bounds[corner][axis].as_f64().unwrap())));
    let middle = (min + max) / 2.0;
    let focal_px = 120.0 / 10f64.to_radians().tan();
    let (east, north) = azimuth.to_radians().sin_cos();
    let (up, level) = elevation.to_radians().sin_cos();
    let eye = middle
        + timberline::glam::dvec3(east * level, north * level, up) * (max - min).max_element() * focal_px / size_px;
    let [eye, target] = [eye, middle].map(|point| format!("{},{},{}", point.x, point.y, point.z));
    format!("W --eye {eye} --target {target} --fov 20 --size 240x240 --samples 1 --set wind=off --set exposure=14.5")
}

/// The pixels that the imposter covers, and those that the mesh does.
fn masks(folder: &Folder, view: &str) -> [Vec<bool>; 2] {
    [view, &format!("{view} --set lod=off")].map(|view| folder.ids(view).0.into_iter().map(|id| id != 0).collect())
}

#[test]
fn a_lopsided_tree_keeps_its_outline_colour_and_shadow_and_validates() {
    let folder = Folder::new();
    plant(&folder, lopsided(&folder), "[terrain]");
    for direction in [[200.0, 2.0], [130.0, 70.0]] {
        let view = view(&folder, direction);
        let masks = masks(&folder, &format!("{view} --validate"));
        assert!(overlap(&masks[0], &masks[1]) > 0.9, "{direction:?}: {}", overlap(&masks[0], &masks[1]));
        for sun in ["20,45", "110,55", "200,40", "290,65"] {
            let view = format!("{view} --sun {sun}");
            let [card, mesh] = [&view, &format!("{view} --set lod=off")].map(|view| folder.picture(view));
            let error = color_error(mean_color(&card, &masks[0]), mean_color(&mesh, &masks[1]));
            assert!(error < 0.05, "{direction:?} under {sun}: {error}");
            if direction[1] > 45.0 {
                let open = folder.picture(&format!("{view} --set shadows=off"));
                let [card, mesh] = [card, mesh].map(|picture| {
                    let darker =
                        picture.pixels().zip(open.pixels()).map(|(a, b)| u32::from(a[1]) * 4 < u32::from(b[1]) * 3);
                    darker
                        .enumerate()
                        .map(|(index, darker)| darker && !masks[0][index] && !masks[1][index])
                        .collect::<Vec<_>>()
                });
                assert!(overlap(&card, &mesh) > 0.8, "the shadow under {sun}: {}", overlap(&card, &mesh));
            }
        }
    }
}

#[test]
fn a_tree_of_flat_tiers_keeps_its_outline_from_below() {
    let folder = Folder::new();
    let tier = |z: f32, width: f32| ([0.5, 0.0, z], [width, width * 0.8, 0.05], GREEN);
    folder.write_boxes("tree", &[([0.0; 3], [0.4, 0.4, 10.0], GREEN), tier(3.0, 8.0), tier(6.0, 5.0), tier(9.0, 3.0)]);
    plant(&folder, "tree.gltf", "");
    for direction in [[200.0, -30.0], [70.0, -65.0]] {
        let masks = masks(&folder, &view(&folder, direction));
        assert!(overlap(&masks[0], &masks[1]) > 0.85, "{direction:?}: {}", overlap(&masks[0], &masks[1]));
    }
}

#[test]
fn a_tree_just_outside_the_view_is_drawn_whenever_it_leans_in() {
    let folder = Folder::new();
    // 90 m tall, so its top leans by up to 3 m. The wind blows it towards the east, into the view.
    folder.write_boxes("tree", &[([0.0; 3], [1.0, 1.0, 90.0], GREEN)]);
    plant(&folder, "tree.gltf", "[environment]\nwind = 1");
    // The view's west edge runs north, 1.7 m from the trunk's axis. The wider view has the same pixels on its east.
    let camera = "W --eye 1.7,-10,88 --target 3.4633,0,88 --fov 20";
    let seen = |flags: &str, width: usize| {
        let ids = folder.ids(&format!("{camera} {flags} --size {width}x40")).0;
        ids.chunks(width).flat_map(|row| &row[(width - 40) / 2..][..40]).filter(|&&id| id != 0).count()
    };
    assert_eq!(seen("--set wind=off", 40), 0);
    let counts: Vec<_> =
        (0..5).map(|step| [40, 120].map(|width| seen(&format!("--time {}", step * 2), width))).collect();
    assert!(
        counts.iter().all(|[narrow, wide]| narrow.abs_diff(*wide) <= 2) && counts.iter().any(|count| count[0] > 20),
        "{counts:?}"
    );
}

#[test]
#[ignore = "needs TIMBERLINE_CORPUS"]
fn every_real_tree_matches_its_imposter_where_they_switch() {
    let packs = [
        ("ez-tree", &["aspen_medium", "oak_large", "oak_medium", "pine_medium", "bush_1"][..]),
        ("quaternius-nature", &["CommonTree_1", "CommonTree_3", "Pine_1", "Pine_3"]),
        ("kaykit-forest", &["Tree_1_A_Color1", "Tree_4_A_Color1", "Tree_Bare_1_A_Color1"]),
    ];
    let mut misses = Vec::<&str>::new();
    for (pack, name) in packs.iter().flat_map(|(pack, names)| names.iter().map(move |name| (pack, name))) {
        let folder = Folder::new();
        plant(&folder, corpus(&format!("data/models/{pack}/{name}.gltf")).to_str().unwrap(), "");
        let mut sums = [[0.0; 3]; 2];
        for direction in [[200.0, 2.0], [77.0, 33.0], [310.0, 60.0]] {
            let view = view(&folder, direction);
            let masks = masks(&folder, &view);
            let [card, mesh] = [&view, &format!("{view} --set lod=off")].map(|view| folder.picture(view));
            let colors = [mean_color(&card, &masks[0]), mean_color(&mesh, &masks[1])];
            sums = [0, 1].map(|which| [0, 1, 2].map(|channel| sums[which][channel] + colors[which][channel]));
            let error = color_error(colors[0], colors[1]);
            let outline = overlap(&outline(&masks[0]), &outline(&masks[1]));
            let [card, mesh] = masks.each_ref().map(|mask| mask.iter().filter(|&&covered| covered).count() as f64);
            println!("{name} from {direction:?}: outline {outline:.3}, cover {:.3}, colour {error:.3}", card / mesh);
            misses.extend((outline < 0.85 || (card / mesh - 1.0).abs() > 0.15 || error > 0.08).then_some(*name));
        }
        // A card has one depth a texel, so its shadow on itself is only right on average: single views of leafy trees are
        // off by up to 7%. A wood shows its trees from all sides at once, so the mean has the tighter bound.
        let error = color_error(sums[0], sums[1]);
        println!("{name}: mean colour {error:.3}");
        misses.extend((error > 0.05).then_some(*name));
    }
    assert!(misses.is_empty(), "{misses:?}");
}

/// A mask with the gaps between its leaves closed: grown by two pixels, then shrunk by two.
fn outline(mask: &[bool]) -> Vec<bool> {
    let around = |index: usize| (0..25).map(move |step| index.wrapping_add_signed((step / 5 - 2) * 240 + step % 5 - 2));
    let grown: Vec<_> = (0..mask.len()).map(|index| around(index).any(|at| mask.get(at) == Some(&true))).collect();
    (0..mask.len()).map(|index| around(index).all(|at| grown.get(at) == Some(&true))).collect()
}
