//! Far forests stand up. The judge is a larger picture with `lod=off`.

use timberline::glam::DVec3;

use crate::pictures::{color_error, guid, mean_color};
use crate::support::{Folder, corpus};

const PATHS: [&str; 2] = ["--set culling=cpu", "--set culling=gpu --set quality=high"];
/// Of a picture that is 720 pixels tall, at 60°.
const FOCAL_PX: f64 = 623.5;
/// A level edge would lie on the same side of a row of pixel centres all along, which is a large error in a wood of a few rows.
const ROLL_DEG: f64 = 8.0;

/// The middle of such a picture.
struct Shot {
    eye: DVec3,
    target: DVec3,
    size_px: [usize; 2],
}

impl Shot {
    /// Of a wood around the origin that is twice `half_m` wide, from the south. At no elevation the eye is 1.7 m up.
    fn of_wood(half_m: f64, distance_m: f64, elevation_deg: f64) -> Self {
        let (sine, cosine) = elevation_deg.to_radians().sin_cos();
        let eye = DVec3::new(-0.17 * cosine, -0.985 * cosine, sine) * distance_m + DVec3::Z * 1.7;
        let size_m = [2.9 * half_m, 70.0 + 2.6 * half_m * sine];
        Self {
            eye,
            target: DVec3::Z * 15.0,
            size_px: size_m.map(|m| ((m * FOCAL_PX / distance_m) as usize + 6).min(96)),
        }
    }

    fn flags(&self, scale: usize) -> String {
        let [width, height] = self.size_px;
        let fov_deg = 2.0 * (height as f64 * 0.5 / FOCAL_PX).atan().to_degrees();
        let [eye, target] = [self.eye, self.target].map(|it| format!("{},{},{}", it.x, it.y, it.z));
        // Level ground has more forest beyond the cleared land.
        let far_m = self.eye.length() + 2000.0;
        let size = format!("{}x{}", width * scale, height * scale);
        format!("W --eye {eye} --target {target} --fov {fov_deg} --far {far_m} --size {size} --set wind=off")
    }

    /// The pixels that an object covers.
    fn seen_px(&self, folder: &Folder, object: u64, scale: usize, flags: &str) -> f64 {
        let ids = folder.ids(&format!("{} {flags}", self.flags(scale))).0;
        ids.iter().filter(|&&id| id == object).count() as f64 / (scale * scale) as f64
    }

    /// For each pixel, the share of it in which something stands above level ground.
    fn cover(&self, folder: &Folder, scale: usize, flags: &str) -> Vec<f64> {
        let [width, height] = self.size_px;
        let forward = (self.target - self.eye).normalize();
        let upright = forward.cross(DVec3::Z).normalize().cross(forward);
        let (sine, cosine) = ROLL_DEG.to_radians().sin_cos();
        let mut cover = vec![0.0; width * height];
        for (index, depth_m) in
            folder.depths(&format!("{} --roll {ROLL_DEG} {flags}", self.flags(scale))).into_iter().enumerate()
        {
            let [x, y] = [index % (width * scale), index / (width * scale)];
            let [right_px, down_px] =
                [(x, width), (y, height)].map(|(at, edge)| (at as f64 + 0.5) / scale as f64 - edge as f64 * 0.5);
            let rise = forward.z - upright.z * (down_px * cosine + right_px * sine) / FOCAL_PX;
            let stands = depth_m.is_finite() && self.eye.z + f64::from(depth_m) * rise > 0.5;
            cover[y / scale * width + x / scale] += f64::from(u8::from(stands)) / (scale * scale) as f64;
        }
        cover
    }
}

/// Compiles a square wood of the model `tree` on level ground.
fn plant_wood(folder: &Folder, tree: &str, per_hectare: u32, half_m: f64, more: &str) {
    let (edge, far) = (half_m, 20_000.0);
    let clear = [[-far, -far, -edge, far], [edge, -far, far, far], [-far, -far, far, -edge], [-far, edge, far, far]];
    let toml = format!(
        "[environment]\nsun = {{ azimuth = 240, elevation = 35 }}\n[terrain]\n[models]\ntree = {tree}\n{more}\n\
         [[forests]]\nspecies.tree = 1\ndensity = {per_hectare}\nseed = 5\nclear = {clear:?}"
    );
    folder.write("world.toml", toml).run("compile world.toml -o W");
}

/// A fir of four tiers, 20 m tall.
fn write_fir(folder: &Folder) -> &'static str {
    let tier = |index: usize| {
        let width_m = 5.5 - 1.4 * index as f32;
        ([0.0, 0.0, 4.0 + 4.0 * index as f32], [width_m, width_m, 4.0], [0.03, 0.1, 0.03])
    };
    folder.write_boxes("fir", &[tier(0), tier(1), tier(2), tier(3), ([0.0; 3], [0.5, 0.5, 4.0], [0.1, 0.06, 0.03])]);
    "'fir.gltf'"
}

fn assert_is_true(folder: &Folder, shot: &Shot, paths: &[&str], about: &str) {
    let true_cover = shot.cover(folder, 3, "--set lod=off");
    let true_px: f64 = true_cover.iter().sum();
    for path in paths {
        let cover_px: f64 = shot.cover(folder, 1, path).iter().sum();
        assert!(
            true_px > 100.0 && (cover_px / true_px - 1.0).abs() < 0.1,
            "{about} {path}: {cover_px} of {true_px} px"
        );
    }
    // Pixels chosen for being full in the reference would be less full in any other wood, however true.
    let is_wood: Vec<_> = true_cover.iter().map(|&share| share > 0.0).collect();
    let camera = format!("{} --roll {ROLL_DEG}", shot.flags(1));
    let finished = |flags: &str| folder.picture(&format!("{camera} --samples 4 --set exposure=14 {flags}"));
    let [color, true_color] = ["", "--set lod=off"].map(|flags| mean_color(&finished(flags), &is_wood));
    println!("{about}: colour {}", color_error(color, true_color));
    assert!(color_error(color, true_color) < 0.05, "{about}: {color:?} for {true_color:?}");
}

#[test]
fn a_wood_keeps_its_skyline_cover_and_colour() {
    let folder = Folder::new();
    plant_wood(&folder, write_fir(&folder), 150, 200.0, "");
    for (distance_m, elevation_deg) in [(1500.0, 0.0), (3000.0, 0.0), (3000.0, 30.0), (10_000.0, 45.0)] {
        let shot = Shot::of_wood(200.0, distance_m, elevation_deg);
        let paths = &PATHS[..if elevation_deg == 0.0 { 2 } else { 1 }];
        assert_is_true(&folder, &shot, paths, &format!("from {distance_m} m and {elevation_deg}°"));
    }
}

#[test]
fn a_few_taller_trees_do_not_lend_a_far_wood_their_colour() {
    let folder = Folder::new();
    folder.write_boxes("low", &[([0.0; 3], [9.0, 9.0, 14.0], [0.03, 0.2, 0.03])]);
    folder.write_boxes("tall", &[([0.0; 3], [3.0, 3.0, 20.0], [0.6, 0.05, 0.03])]);
    let models = "[terrain]\n[models]\nlow = 'low.gltf'\ntall = 'tall.gltf'\n";
    let forest = "[[forests]]\nspecies = { low = 20, tall = 1 }\ndensity = 300\nseed = 5";
    folder.write("world.toml", format!("{models}{forest}")).run("compile world.toml -o W");
    let shot = Shot::of_wood(200.0, 3500.0, 40.0);
    let [color, true_color] = ["", "--set lod=off"].map(|flags| {
        let albedo = folder.picture(&format!("{} --buffer albedo {flags}", shot.flags(1)));
        let linear =
            |pixel: &image::Rgba<u8>| DVec3::from([0, 1, 2].map(|it| (f64::from(pixel[it]) / 255.0).powf(2.2)));
        albedo.pixels().map(linear).sum::<DVec3>()
    });
    assert!(color.distance(true_color) < 0.1 * true_color.length(), "{color} for {true_color}");
}

#[test]
fn a_far_wood_hides_a_mast_to_the_same_height_and_it_validates() {
    let folder = Folder::new();
    folder.write_boxes("mast", &[([0.0; 3], [60.0, 2.0, 60.0], [0.8, 0.1, 0.1])]);
    folder.write("mast.csv", "model,x,y\nmast,50,300\n");
    plant_wood(&folder, write_fir(&folder), 150, 200.0, "mast = 'mast.gltf'\n[[placements]]\nfile = 'mast.csv'");
    let mast = guid(&folder.lines("query W --all")[0]);
    for distance_m in [1500.0, 4000.0] {
        let shot = Shot::of_wood(200.0, distance_m, 0.0);
        let width_px = 60.0 * FOCAL_PX / (distance_m + 300.0);
        let height_px = |scale: usize, flags: &str| shot.seen_px(&folder, mast, scale, flags) / width_px;
        let true_px = height_px(3, "--set lod=off");
        assert!(true_px > 3.0 && true_px < width_px * 0.75, "the wood hides its foot: {true_px} of {width_px}");
        for path in PATHS {
            let own_px = height_px(1, &format!("{path} --validate"));
            assert!((own_px - true_px).abs() < 1.0, "from {distance_m} m {path}: {own_px} px for {true_px}");
        }
    }
}

#[test]
fn a_yard_in_a_far_wood_is_seen_through_its_clearing() {
    let folder = Folder::new();
    folder.write_boxes("yard", &[([0.0; 3], [300.0, 14.0, 0.2], [0.8, 0.1, 0.1])]);
    folder.write("yard.csv", "model,x,y\nyard,0,0\n");
    plant_wood(&folder, write_fir(&folder), 400, 200.0, "yard = 'yard.gltf'\n[[placements]]\nfile = 'yard.csv'");
    let yard = guid(&folder.lines("query W --all")[0]);
    let shot = Shot::of_wood(200.0, 2500.0, 80.0);
    let own_px = shot.seen_px(&folder, yard, 1, "");
    let true_px = shot.seen_px(&folder, yard, 3, "--set lod=off");
    assert!(true_px > 100.0 && (own_px / true_px - 1.0).abs() < 0.15, "{own_px} px for {true_px}");
}

#[test]
#[ignore = "needs TIMBERLINE_CORPUS"]
fn woods_of_real_trees_keep_their_skyline_cover_and_colour() {
    let trees =
        [("ez-tree/aspen_medium", 250), ("quaternius-nature/Pine_1", 150), ("kaykit-forest/Tree_4_A_Color1", 200)];
    for (model, per_hectare) in trees {
        let folder = Folder::new();
        let file = corpus(&format!("data/models/{model}.gltf"));
        plant_wood(
            &folder,
            &format!("{{ file = '{}', tree = true, height = 20 }}", file.display()),
            per_hectare,
            60.0,
            "",
        );
        for (distance_m, elevation_deg) in [(700.0, 30.0), (2200.0, 0.0), (2200.0, 30.0)] {
            let about = format!("{model} from {distance_m} m and {elevation_deg}°");
            assert_is_true(&folder, &Shot::of_wood(60.0, distance_m, elevation_deg), &PATHS[..1], &about);
        }
    }
}
