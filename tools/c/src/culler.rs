//! Streaming and culling for a renderer of the caller's own.

use timberline::{AlphaMode, BatchKind, Payload, ResourceId, World};
use timberline_session::{DrawLists, Error, Result};

use crate::boundary::{TlStatus, fill, free, given, guarded};
use crate::world::{TlCamera, TlWorld, projector};

/// Streams and culls for one camera, with no Vulkan.
pub struct TlCuller {
    world: World,
    lists: DrawLists,
    draws: Vec<TlDraw>,
}

/// What a draw's items are.
#[derive(Clone, Copy)]
#[repr(C)]
pub enum TlKind {
    /// Instances of a mesh.
    Mesh = 0,
    /// Instances of a card, whose maps are atlases of a tree.
    Imposter = 1,
    /// Words that are records of patches of ground.
    Terrain = 2,
    /// The same records, for the far forest over them.
    Canopy = 3,
}

/// In the order of `TlKind`.
const KINDS: [(BatchKind, TlKind); 4] = [
    (BatchKind::MESH, TlKind::Mesh),
    (BatchKind::IMPOSTER, TlKind::Imposter),
    (BatchKind::TERRAIN, TlKind::Terrain),
    (BatchKind::CANOPY, TlKind::Canopy),
];

/// One part of a mesh in one material.
#[repr(C)]
pub struct TlDraw {
    /// For `tl_culler_mesh`.
    pub mesh: u64,
    /// For `tl_culler_material`.
    pub material: u64,
    /// Where its triangles start among the mesh's indices.
    pub first_index: u32,
    /// Three for each triangle.
    pub index_count: u32,
    /// Its first instance or word.
    pub first_item: u32,
    /// How many it has.
    pub item_count: u32,
    /// Which of the two they are.
    pub kind: TlKind,
    /// Such draws come last, the farthest first.
    pub is_blended: bool,
}

/// One copy of a model.
#[repr(C)]
pub struct TlInstance {
    /// As in the id buffer.
    pub guid: u64,
    /// The rows of the matrix from the model's space to the world's axes about the eye.
    pub rows: [[f32; 4]; 3],
}

const _: () = assert!(size_of::<TlInstance>() == size_of::<timberline_session::DrawInstance>());

/// What a camera sees. Its arrays last until the next cull.
#[repr(C)]
pub struct TlDrawList {
    /// The draws.
    pub draws: *const TlDraw,
    /// How many.
    pub draw_count: usize,
    /// The items of meshes and imposters.
    pub instances: *const TlInstance,
    /// How many.
    pub instance_count: usize,
    /// The items of other draws.
    pub words: *const u32,
    /// How many.
    pub word_count: usize,
    /// The meshes, materials and textures that are new or have changed since the last cull.
    pub offered: *const u64,
    /// How many.
    pub offered_count: usize,
    /// Those that are no longer needed.
    pub withdrawn: *const u64,
    /// How many.
    pub withdrawn_count: usize,
    /// Whether all that the camera should see had arrived.
    pub is_settled: bool,
}

/// Makes a culler, which shares the world's budget and may outlive it.
#[unsafe(no_mangle)]
pub unsafe extern "C" fn tl_culler_new(world: Option<&TlWorld>, culler: *mut *mut TlCuller) -> TlStatus {
    guarded(|| {
        // SAFETY: `culler` has room for a pointer.
        unsafe { fill(culler, "culler", [std::ptr::null_mut()]) }?;
        let world = given(world, "world")?.0.world.clone();
        let made = TlCuller { lists: DrawLists::new(&world), world, draws: Vec::new() };
        // SAFETY: as above.
        unsafe { fill(culler, "culler", [Box::into_raw(Box::new(made))]) }
    })
}

/// Frees a culler. Null is allowed.
#[unsafe(no_mangle)]
pub unsafe extern "C" fn tl_culler_free(culler: *mut TlCuller) {
    // SAFETY: it is from `tl_culler_new`.
    unsafe { free(culler) }
}

/// Streams for a camera, and lists what it sees. Unless it `waits`, it waits for no file: call it in every frame. If it fails
/// for a bad file, `list` still has all else.
#[unsafe(no_mangle)]
pub unsafe extern "C" fn tl_culler_cull(
    culler: Option<&mut TlCuller>,
    camera: Option<&TlCamera>,
    waits: bool,
    list: *mut TlDrawList,
) -> TlStatus {
    guarded(|| {
        let TlCuller { world, lists, draws } = given(culler, "culler")?;
        let outcome = lists.cull(&projector(world, camera)?, waits);
        draws.clear();
        draws.extend(lists.draws.iter().filter_map(|draw| {
            Some(TlDraw {
                mesh: draw.mesh,
                material: draw.material,
                first_index: draw.part.first_index,
                index_count: draw.part.index_count,
                first_item: draw.items.start,
                item_count: draw.items.len() as u32,
                kind: KINDS.iter().find(|(kind, _)| *kind == draw.kind)?.1,
                is_blended: draw.is_blended,
            })
        }));
        let arrays = TlDrawList {
            draws: draws.as_ptr(),
            draw_count: draws.len(),
            instances: lists.instances.as_ptr().cast(),
            instance_count: lists.instances.len(),
            words: lists.words.as_ptr(),
            word_count: lists.words.len(),
            offered: lists.offered.as_ptr(),
            offered_count: lists.offered.len(),
            withdrawn: lists.withdrawn.as_ptr(),
            withdrawn_count: lists.withdrawn.len(),
            is_settled: lists.is_settled,
        };
        // SAFETY: `list` has room for one.
        unsafe { fill(list, "list", [arrays]) }.and(outcome)
    })
}

/// The resource with an id, as `read` gives it if it is of the kind called `name`.
fn resource<'a, T>(
    culler: Option<&'a TlCuller>,
    id: u64,
    name: &str,
    read: impl FnOnce(&'a Payload) -> Option<T>,
) -> Result<T> {
    given(culler, "culler")?
        .lists
        .resource(id)
        .and_then(read)
        .ok_or_else(|| Error::Usage(format!("{id} is no {name} that the culler holds")))
}

fn mesh_of(payload: &Payload) -> Option<&timberline::Mesh> {
    if let Payload::Mesh(_, mesh) = payload { Some(mesh) } else { None }
}

/// The size of a mesh.
#[repr(C)]
pub struct TlMesh {
    /// How many vertices it has.
    pub vertex_count: usize,
    /// Three for each triangle.
    pub index_count: usize,
}

/// A vertex, unpacked.
#[repr(C)]
pub struct TlVertex {
    /// In the model's space.
    pub position: [f32; 3],
    /// A unit vector.
    pub normal: [f32; 3],
    /// With the bitangent's sign last.
    pub tangent: [f32; 4],
    /// Both sets.
    pub uvs: [[f32; 2]; 2],
    /// Linear, with alpha.
    pub color: [f32; 4],
}

/// The size of a mesh.
#[unsafe(no_mangle)]
pub unsafe extern "C" fn tl_culler_mesh(culler: Option<&TlCuller>, id: u64, mesh: *mut TlMesh) -> TlStatus {
    guarded(|| {
        let found = resource(culler, id, "mesh", mesh_of)?;
        // SAFETY: `mesh` has room for one.
        unsafe {
            fill(mesh, "mesh", [TlMesh { vertex_count: found.positions().len(), index_count: found.indices().len() }])
        }
    })
}

/// Copies a mesh to arrays of the sizes that `tl_culler_mesh` gives.
#[unsafe(no_mangle)]
pub unsafe extern "C" fn tl_culler_read_mesh(
    culler: Option<&TlCuller>,
    id: u64,
    vertices: *mut TlVertex,
    indices: *mut u32,
) -> TlStatus {
    guarded(|| {
        let mesh = resource(culler, id, "mesh", mesh_of)?;
        let unpacked = mesh.vertices().map(|it| TlVertex {
            position: it.position.into(),
            normal: it.normal.into(),
            tangent: it.tangent.into(),
            uvs: it.uv.map(Into::into),
            color: it.color.into(),
        });
        // SAFETY: both have room.
        unsafe { fill(vertices, "vertices", unpacked).and_then(|()| fill(indices, "indices", mesh.indices())) }
    })
}

/// One of a material's maps.
#[repr(C)]
pub struct TlMap {
    /// For `tl_culler_texture`; 0 if it has none.
    pub texture: u64,
    /// Which of a vertex's UVs it uses.
    pub uv_set: u32,
    /// The columns of the matrix that is applied to that.
    pub uv_transform: [[f32; 2]; 3],
}

/// A material in glTF's metallic-roughness model.
#[repr(C)]
pub struct TlMaterial {
    /// Linear, with alpha.
    pub base_color: [f32; 4],
    /// Linear.
    pub emissive: [f32; 3],
    /// From 0 to 1.
    pub metallic: f32,
    /// From 0 to 1.
    pub roughness: f32,
    /// The surface is cut away where alpha is below this.
    pub alpha_cutoff: f32,
    /// Whether back faces show.
    pub is_double_sided: bool,
    /// Base colour, metallic-roughness, normal, occlusion and emissive.
    pub maps: [TlMap; 5],
}

/// The material of a mesh or an imposter.
#[unsafe(no_mangle)]
pub unsafe extern "C" fn tl_culler_material(culler: Option<&TlCuller>, id: u64, material: *mut TlMaterial) -> TlStatus {
    guarded(|| {
        let found =
            resource(
                culler,
                id,
                "standard material",
                |it| if let Payload::Material(_, it) = it { Some(it) } else { None },
            )?;
        let described = TlMaterial {
            base_color: found.base_color.into(),
            emissive: found.emissive.into(),
            metallic: found.metallic,
            roughness: found.roughness,
            alpha_cutoff: if let AlphaMode::Mask(cutoff) = found.alpha { cutoff } else { 0.0 },
            is_double_sided: found.double_sided,
            maps: found.maps().map(|map| TlMap {
                texture: map.map_or(0, |map| ResourceId::from(map.texture).into()),
                uv_set: map.map_or(0, |map| map.uv_set),
                uv_transform: map.map(|map| map.uv_transform).unwrap_or_default().to_cols_array_2d(),
            }),
        };
        // SAFETY: `material` has room for one.
        unsafe { fill(material, "material", [described]) }
    })
}

/// A texture. Its bytes last until the next cull.
#[repr(C)]
pub struct TlTexture {
    /// 0 RGBA8, 1 RGBA8 sRGB, 2 BC1, 3 BC1 sRGB, 4 BC3, 5 BC3 sRGB, 6 BC5, 7 one `float`.
    pub format: u32,
    /// Its width and height.
    pub size_px: [u32; 2],
    /// How many mips it has.
    pub mips: u32,
    /// Those, from the largest on, tightly packed.
    pub data: *const u8,
    /// How many bytes they take.
    pub size_bytes: usize,
}

/// A texture.
#[unsafe(no_mangle)]
pub unsafe extern "C" fn tl_culler_texture(culler: Option<&TlCuller>, id: u64, texture: *mut TlTexture) -> TlStatus {
    guarded(|| {
        let found =
            resource(culler, id, "texture", |it| if let Payload::Texture(_, it) = it { Some(it) } else { None })?;
        let described = TlTexture {
            format: found.format as u32,
            size_px: found.size_px,
            mips: found.mips,
            data: found.data.as_ptr(),
            size_bytes: found.data.len(),
        };
        // SAFETY: `texture` has room for one.
        unsafe { fill(texture, "texture", [described]) }
    })
}
