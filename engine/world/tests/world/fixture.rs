//! Small worlds, written with the format crate alone.

use std::collections::BTreeMap;
use std::path::Path;

use glam::{DAffine3, DQuat, DVec3, Vec3};
use tempfile::TempDir;
use timberline_format::*;
use timberline_scene::{AlphaMode, Light, Map, Material, Mesh, Texture, TextureFormat};
use timberline_spatial::Aabb;

pub const CELL_M: f64 = 512.0;

/// The fixture's models. Each is the unit cube, unless it says otherwise.
pub const PLAIN: u32 = 0;
/// Three LODs, of 12, 8 and 4 triangles, and a texture in three sizes.
pub const DETAILED: u32 = 1;
pub const GLASS: u32 = 2;
/// Lies 200 m east of its own origin.
pub const OFF_PIVOT: u32 = 3;
/// May lean 3 units.
pub const SWAYING: u32 = 4;
pub const NAMES: [&str; 5] = ["plain", "detailed", "glass", "off pivot", "swaying"];
pub const LOD_ERRORS_M: [f32; 3] = [0.0, 0.02, 0.1];
pub const LAYERS: [&str; 2] = ["main", "festival"];

/// SplitMix64.
pub struct Random(pub u64);

impl Random {
    pub fn next(&mut self) -> u64 {
        self.0 = self.0.wrapping_add(0x9e37_79b9_7f4a_7c15);
        let mixed = (self.0 ^ self.0 >> 30).wrapping_mul(0xbf58_476d_1ce4_e5b9);
        let mixed = (mixed ^ mixed >> 27).wrapping_mul(0x94d0_49bb_1331_11eb);
        mixed ^ mixed >> 31
    }

    pub fn below(&mut self, end: u64) -> u64 {
        self.next() % end
    }

    pub fn between(&mut self, low: f64, high: f64) -> f64 {
        low + (high - low) * (self.next() >> 11) as f64 / (1_u64 << 53) as f64
    }

    pub fn point(&mut self, reach_m: f64, z: f64) -> DVec3 {
        DVec3::new(self.between(-reach_m, reach_m), self.between(-reach_m, reach_m), z)
    }
}

pub struct Fixture {
    folder: TempDir,
    pub models: Vec<PaletteModel>,
    /// Each with its layer.
    pub placements: Vec<(u32, Placement)>,
    pub lights: Vec<Light>,
    /// How many levels of far cells to write.
    pub far_levels: u32,
    pub settings: Settings,
    /// Whether all layers go into shared cells. The lights are then in the second.
    pub shares_cells: bool,
}

pub fn store(folder: &Path, file: &EncodedFile) -> FileRef {
    let path = file.file.path(folder);
    if !path.exists() {
        std::fs::create_dir_all(path.parent().unwrap()).unwrap();
        replace(&path, &file.bytes);
    }
    file.file
}

/// By renaming, since the old file may be mapped.
pub fn replace(path: &Path, bytes: &[u8]) {
    std::fs::write(path.with_extension("new"), bytes).unwrap();
    std::fs::rename(path.with_extension("new"), path).unwrap();
}

fn write_model(folder: &Path, model: u32) -> PaletteModel {
    let offset = if model == OFF_PIVOT { Vec3::X * 200.0 } else { Vec3::ZERO };
    let cube = Mesh::cube();
    let mut vertices: Vec<_> = cube.vertices().collect();
    vertices.iter_mut().for_each(|vertex| vertex.position += offset);
    let bounds = Aabb::around(vertices.iter().map(|vertex| vertex.position));

    let (mut set, mut material) = (ModelSet::default(), Material::default());
    if model == GLASS {
        material.alpha = AlphaMode::Blend;
    }
    if model == DETAILED {
        let level = |edge: u32| {
            let texture = Texture::new(TextureFormat::Rgba8, [edge; 2], 1, vec![9_u32; (edge * edge) as usize].into());
            TextureLevel { file: store(folder, &encode_texture(&texture.unwrap())), size_px: [edge; 2] }
        };
        set.textures.push(TextureChain { levels: [4, 32, 128].map(level).into() });
        material.base_color_map = Some(Map::new(0));
    }
    set.materials.push(MaterialRecord::new(&material));
    let mut lods = Vec::new();
    for mesh in 0..if model == DETAILED { 3 } else { 1 } {
        let index_count = 36 - 12 * mesh;
        let indices = cube.indices().take(index_count as usize).collect();
        set.meshes.push(store(folder, &encode_mesh(&Mesh::new(&vertices, indices))));
        let parts = vec![Part { material: 0, first_index: 0, index_count, uv_per_m: 1.0 }];
        lods.push(Lod { error_m: LOD_ERRORS_M[mesh as usize], mesh, parts });
    }
    let margin_m = if model == SWAYING { 3.0 } else { 0.0 };
    let name = NAMES[model as usize].to_owned();
    set.models.push(Model { name, bounds: [bounds.min.into(), bounds.max.into()], margin_m, lods });
    PaletteModel { model: ModelRef { set: store(folder, &set.encode()), index: 0 }, bounds, margin_m }
}

impl Fixture {
    pub fn empty() -> Self {
        let folder = TempDir::new().unwrap();
        let models = (0..NAMES.len() as u32).map(|model| write_model(folder.path(), model)).collect();
        let (placements, lights, settings) = Default::default();
        Self { folder, models, placements, lights, far_levels: 0, settings, shares_cells: false }
    }

    /// Plain and detailed cubes of 1 to 20 m within `reach_m` of the origin. One in eight is mirrored, one in five is
    /// tagged, and one in ten is in the second layer.
    pub fn scattered(seed: u64, count: usize, reach_m: f64) -> Self {
        let (mut fixture, mut random) = (Self::empty(), Random(seed));
        for _ in 0..count {
            let scale = 20_f64.powf(random.between(0.0, 1.0));
            let scale = DVec3::new(if random.below(8) == 0 { -scale } else { scale }, scale, scale);
            let turn = DQuat::from_rotation_z(random.between(0.0, 6.3));
            fixture.add(
                random.below(2) as u32,
                DAffine3::from_scale_rotation_translation(scale, turn, random.point(reach_m, 0.0)),
            );
            let (layer, placement) = fixture.placements.last_mut().unwrap();
            *layer = (random.below(10) == 0).into();
            placement.tag = (random.below(5) == 0).then_some(0);
        }
        fixture
    }

    pub fn add(&mut self, model: u32, transform: DAffine3) -> u64 {
        let row = self.placements.len() as u32 + 1;
        let guid = Guids::new("things").of_row(row.into());
        self.placements.push((
            0,
            Placement {
                box_colors: None,
                guid,
                model,
                transform,
                origin: Origin { source: 0, row },
                tag: None,
                layer: 0,
            },
        ));
        guid
    }

    pub fn add_at(&mut self, model: u32, position: [f64; 3], scale: f64) -> u64 {
        self.add(model, DAffine3::from_translation(position.into()) * DAffine3::from_scale(DVec3::splat(scale)))
    }

    pub fn path(&self) -> &Path {
        self.folder.path()
    }

    pub fn key_of(layer: u32, position: DVec3) -> CellKey {
        CellKey { layer, level: 0, square: [position.x, position.y].map(|x| (x / CELL_M).floor() as i32) }
    }

    /// Writes the world, over any earlier version. A far cell keeps the largest quarter of what its children have.
    pub fn compile(&self) -> Vec<CellRecord> {
        let mut squares = BTreeMap::<CellKey, Vec<Placement>>::new();
        for &(layer, placement) in &self.placements {
            let key =
                Self::key_of(if self.shares_cells { CellKey::SHARED } else { layer }, placement.transform.translation);
            squares.entry(key).or_default().push(Placement { layer: layer as u16, ..placement });
        }
        let mut records = Vec::new();
        let size_m = |placement: &Placement| placement.transform.z_axis.length() as f32;
        for level in 0..=self.far_levels {
            let mut parents = BTreeMap::<CellKey, Vec<Placement>>::new();
            for (key, mut placements) in squares {
                let mut error_m = 0.0;
                if level > 0 {
                    placements.sort_by(|a, b| size_m(b).total_cmp(&size_m(a)));
                    let kept = placements.len().div_ceil(4);
                    error_m = placements.get(kept).map_or(0.0, size_m) / 4.0;
                    placements.truncate(kept);
                }
                let lights: Vec<_> = self
                    .lights
                    .iter()
                    .filter(|it| Self::key_of(if self.shares_cells { CellKey::SHARED } else { 0 }, it.position) == key)
                    .copied()
                    .collect();
                let light_layers = &vec![1; lights.len()];
                let (models, tags) = (&self.models, &["old".to_owned()]);
                for part in
                    (CellSource { key, error_m, placements: &placements, models, tags, lights: &lights, light_layers })
                        .encode()
                {
                    store(self.path(), &part.cell);
                    store(self.path(), &part.side);
                    records.push(part.record);
                }
                parents.entry(key.parent()).or_default().extend(placements);
            }
            squares = parents;
        }
        let description = Description {
            cell_size_m: CELL_M,
            settings: self.settings.clone(),
            layers: LAYERS.map(|name| Layer { name: name.to_owned(), enabled: name == "main" }).into(),
            sources: vec!["things".to_owned()],
            models: NAMES.iter().zip(&self.models).map(|(name, it)| (name.to_string(), it.model)).collect(),
            ..Description::default()
        };
        let keep = |file: &EncodedFile| {
            store(self.path(), file);
            Ok::<_, Error>(())
        };
        let index = Index::build(self.path(), description, records.clone(), keep).unwrap();
        replace(&Index::path(self.path()), &index.encode().bytes);
        records
    }
}
