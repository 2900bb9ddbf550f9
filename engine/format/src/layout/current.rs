//! The layouts that this release writes. The order and the types of their fields are the format.

use std::collections::BTreeMap;
use std::ops::Range;

use rkyv::{Archive, Deserialize, Serialize};

use super::mirror::{Mirror, mirror_enums, mirror_plain, mirror_structs};
use crate::light::StoredLight;
use crate::material::StoredMaterial;

type Corners = [[f64; 3]; 2];

mirror_enums! {
    enum FileKind for crate::FileKind {
        Index, Cell, Models, Mesh, Texture, Sky, Landscape, Tile, Side, Page, Catalog, Guids, Obstacles, Edits, Rig,
        Attributes, AttributePage, TilePage, Hierarchy, Clusters,
    }
    enum Property for crate::Property { Translation, Rotation, Scale }
    enum Interpolation for crate::Interpolation { Step, Linear, Cubic }
    enum Presence for crate::Presence { Shown, Hidden, Deleted }
}

mirror_plain!(StoredLight);

// The index and its pages.
mirror_structs! {
    struct FileRef for crate::FileRef { checksum: [u8; 16], bytes: u32, kind: FileKind }
    struct Index for crate::Index { description: Description, totals: Totals, top: FileRef }
    struct Description for crate::Description {
        cell_size_m: f64,
        settings: Settings,
        layers: Vec<Layer>,
        sources: Vec<String>,
        models: Vec<(String, ModelRef)>,
        rigs: Vec<(String, FileRef)>,
    }
    struct Settings for crate::Settings {
        origin_deg: Option<[f64; 2]>,
        camera: Option<StartCamera>,
        sun_deg: Option<[f32; 2]>,
        sun_lux: Option<f32>,
        sky: Option<FileRef>,
        fog: Option<[f32; 3]>,
        cloud_cover: Option<f32>,
        cloud_base_m: Option<f32>,
        cloud_thickness_m: Option<f32>,
        wave_height_m: Option<f32>,
        wind: Option<f32>,
        ev100: Option<f32>,
        neutral_tone_mapping: bool,
        landscape: Option<FileRef>,
        terrain_bounds: Option<Corners>,
        sea_level_m: Option<f64>,
        edits: Option<FileRef>,
        attributes: Option<FileRef>,
        classes: Vec<String>,
        credits: Vec<String>,
    }
    struct AttributeDirectory for crate::AttributeDirectory { pages: Vec<(Origin, FileRef)> }
    struct StartCamera for crate::StartCamera { eye: [f64; 3], target: [f64; 3] }
    struct Layer for crate::Layer { name: String, enabled: bool }
    struct Totals for crate::Totals {
        placements: u64,
        lights: u64,
        cells: u64,
        cell_bytes: u64,
        far_cells: u64,
        bounds: Corners,
    }
    struct Page for crate::Page {
        parent: Option<CellKey>,
        roots: u32,
        nodes: Vec<IndexNode>,
        cells: Vec<CellRecord>,
        catalog: FileRef,
        guids: FileRef,
    }
    struct IndexNode for crate::IndexNode {
        key: CellKey,
        reach: Corners,
        largest_m: f32,
        error_m: f32,
        cells: Range<u32>,
        below: Below,
    }
    struct CellKey for crate::CellKey { layer: u32, level: u32, square: [i32; 2] }
    struct CellRecord for crate::CellRecord {
        key: CellKey,
        file: FileRef,
        side: FileRef,
        placements: u32,
        records: u32,
        models: u32,
        lights: u32,
        error_m: f32,
        largest_m: f32,
        bounds: Corners,
        reach: Corners,
    }
}

// Model sets, cluster hierarchies and rigs.
mirror_structs! {
    struct ModelRef for crate::ModelRef { set: FileRef, index: u32 }
    struct ModelSet for crate::ModelSet {
        models: Vec<Model>,
        materials: Vec<StoredMaterial>,
        meshes: Vec<FileRef>,
        textures: Vec<TextureChain>,
        hierarchy: Option<FileRef>,
    }
    struct Hierarchy for crate::Hierarchy { materials: FileRef, triangles: u64, groups: Vec<Group> }
    struct Group for crate::Group {
        page: FileRef,
        mesh_bytes: u32,
        clusters: u32,
        bounds: [[f32; 3]; 2],
        error_m: f32,
        children: Vec<u32>,
        has_leaves: bool,
    }
    struct Model for crate::Model { name: String, bounds: [[f32; 3]; 2], margin_m: f32, lods: Vec<Lod> }
    struct Lod for crate::Lod { error_m: f32, mesh: u32, parts: Vec<Part> }
    struct Part for crate::Part { material: u32, first_index: u32, index_count: u32, uv_per_m: f32 }
    struct TextureChain for crate::TextureChain { levels: Vec<TextureLevel> }
    struct TextureLevel for crate::TextureLevel { file: FileRef, size_px: [u32; 2] }
    struct Rig for crate::Rig {
        model: ModelRef,
        bones: Vec<Bone>,
        joints: Vec<Joint>,
        influences: Vec<Vec<[u16; 16]>>,
        clips: Vec<Clip>,
    }
    struct Bone for crate::Bone {
        name: String,
        parent: Option<u16>,
        translation: [f32; 3],
        rotation: [f32; 4],
        scale: [f32; 3],
    }
    struct Joint for crate::Joint { bone: u16, inverse_bind: [f32; 12], bounds: [[f32; 3]; 2] }
    struct Clip for crate::Clip { name: String, channels: Vec<Channel> }
    struct Channel for crate::Channel {
        bone: u16,
        property: Property,
        interpolation: Interpolation,
        times_s: Vec<f32>,
        values: Vec<[f32; 4]>,
    }
}

// The landscape and its obstacles.
mirror_structs! {
    struct Landscape for crate::landscape::Landscape {
        flat: bool,
        is_painted: bool,
        terrain: Option<Terrain>,
        materials: [GroundMaterial; 4],
        noise: FileRef,
        snow_line_m: f32,
        scatters: Vec<Scatter>,
        tree_height_m: f32,
        tree_side_ratio: f32,
        uprooted: Vec<u64>,
        canopy: Option<Canopy>,
    }
    struct Canopy for crate::landscape::Canopy {
        profiles: FileRef,
        heights_m: Vec<f32>,
        stands: Vec<[u8; 16]>,
        peak_per_m2: f32,
    }
    struct CanopyTile for crate::landscape::CanopyTile { crowns: FileRef, clearings: Option<FileRef>, top_m: f32 }
    struct Terrain for crate::landscape::Terrain { grid: Grid, top_patches: [Patch; 5], root: Vec<TileRecord> }
    struct TileRecord for crate::landscape::TileRecord {
        level: u32,
        at: [u32; 2],
        file: FileRef,
        patches: [Patch; 16],
        obstacles: Option<FileRef>,
        canopy: Option<CanopyTile>,
        sinks: Option<FileRef>,
        page: Option<FileRef>,
    }
    struct Grid for crate::landscape::Grid { origin: [f64; 2], spacing_m: f64, samples: [u32; 2] }
    struct Patch for crate::landscape::Patch { heights_m: [f32; 2], error_m: f32, grows: u64 }
    struct GroundMaterial for crate::landscape::GroundMaterial {
        color: TextureChain,
        normal: TextureChain,
        repeat_m: f32,
    }
    struct Scatter for crate::landscape::Scatter {
        species: Vec<Species>,
        peak_per_m2: f32,
        altitude_m: [f32; 2],
        max_gradient: f32,
        clear: Vec<[f64; 4]>,
        seed: u64,
        range_m: Option<f32>,
        plants: u64,
    }
    struct Species for crate::landscape::Species {
        name: String,
        model: ModelRef,
        share: f32,
        bounds: [[f32; 3]; 2],
        margin_m: f32,
    }
    struct Obstacles for crate::landscape::Obstacles { items: Vec<Obstacle>, masks: Vec<u8> }
    struct Obstacle for crate::landscape::Obstacle {
        rectangle: [f32; 4],
        direction: [f32; 2],
        mask_size: [u16; 2],
        mask_start: u32,
        layer: Option<u32>,
        is_tree: bool,
    }
}

impl Mirror<crate::landscape::TilePage> for Vec<TileRecord> {
    fn store(page: &crate::landscape::TilePage) -> Self {
        page.records().iter().map(TileRecord::store).collect()
    }

    fn load(self) -> crate::landscape::TilePage {
        self.into_iter().map(TileRecord::load).collect::<Vec<_>>().into()
    }
}

// The edit log.
mirror_structs! {
    struct EditLog for crate::EditLog {
        edits: BTreeMap<u64, Edit>,
        applied: BTreeMap<u64, Option<Original>>,
        lamps: Vec<(ModelRef, Lamps)>,
    }
    struct Edit for crate::Edit {
        was: Option<Was>,
        model: Option<String>,
        position: Option<[f64; 3]>,
        rotation_deg: Option<[f64; 3]>,
        scale: Option<[f64; 3]>,
        axes: Option<[[f64; 3]; 3]>,
        layer: Option<String>,
        presence: Presence,
    }
    struct Was for crate::Was { model: String, position: [f64; 3] }
    struct Original for crate::Original {
        model: ModelRef,
        columns: [f64; 12],
        layer: Option<String>,
        origin: Origin,
        tag: Option<String>,
    }
    struct Origin for crate::Origin { source: u32, row: u32 }
    struct Lamps for crate::Lamps { unscaled: Option<StoredLight>, scaled: Vec<StoredLight> }
}

#[derive(Archive, Serialize, Deserialize)]
pub(crate) enum Below {
    Nodes(Range<u32>),
    Page(FileRef),
}

impl Mirror<crate::Below> for Below {
    fn store(value: &crate::Below) -> Self {
        match value {
            crate::Below::Nodes(nodes) => Self::Nodes(nodes.clone()),
            crate::Below::Page(page) => Self::Page(Mirror::store(page)),
        }
    }

    fn load(self) -> crate::Below {
        match self {
            Self::Nodes(nodes) => crate::Below::Nodes(nodes),
            Self::Page(page) => crate::Below::Page(page.load()),
        }
    }
}

impl Mirror<crate::StoredBox> for Corners {
    fn store(value: &crate::StoredBox) -> Self {
        value.0
    }

    fn load(self) -> crate::StoredBox {
        crate::StoredBox(self)
    }
}

impl Mirror<crate::MaterialRecord> for StoredMaterial {
    fn store(value: &crate::MaterialRecord) -> Self {
        value.0.clone()
    }

    fn load(self) -> crate::MaterialRecord {
        crate::MaterialRecord(self)
    }
}
