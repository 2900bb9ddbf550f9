//! Compiling, opening, asking and drawing a world.

use std::ffi::{c_char, c_void};
use std::path::Path;

use timberline::render::BufferKind;
use timberline_session::{Array, Buffer, CameraChoice, Error, Projector, Region, Result, Search, Session, cache};

use crate::boundary::{TlStatus, c_text, fill, free, given, guarded, text, values};

/// An open world.
pub struct TlWorld(pub(crate) Session);

/// A camera. Up is +Z; looking straight down, north is up. A field that is 0 takes its default.
#[derive(Clone, Copy, Debug)]
#[repr(C)]
pub struct TlCamera {
    /// Where it stands.
    pub eye: [f64; 3],
    /// What it looks at.
    pub target: [f64; 3],
    /// The vertical field of view; by default 60.
    pub fov_deg: f64,
    /// Its turn about its axis.
    pub roll_deg: f64,
    /// The height of the view, for a parallel projection.
    pub ortho_m: f64,
    /// By default 0.1.
    pub near_m: f64,
    /// By default there is no limit.
    pub far_m: f64,
    /// The picture's width.
    pub width: u32,
    /// Its height.
    pub height: u32,
}

pub(crate) fn projector(world: &timberline::World, camera: Option<&TlCamera>) -> Result<Projector> {
    let camera = given(camera, "camera")?;
    let or_default = |number: f64| (number != 0.0).then_some(number);
    let choice = CameraChoice {
        eye: Some(camera.eye),
        target: Some(camera.target),
        fov: or_default(camera.fov_deg).unwrap_or(CameraChoice::default().fov),
        roll: camera.roll_deg,
        ortho: or_default(camera.ortho_m),
        near: or_default(camera.near_m),
        far: or_default(camera.far_m),
        size: [camera.width, camera.height],
        ..CameraChoice::default()
    };
    Ok(Projector::new(world, choice.camera(world, "")?, choice.size))
}

/// Compiles a `world.toml`, or any other source, into the folder `output`.
#[unsafe(no_mangle)]
pub unsafe extern "C" fn tl_compile(source: *const c_char, output: *const c_char) -> TlStatus {
    guarded(|| {
        // SAFETY: both are text.
        let [source, output] = unsafe { [text(source, "source")?, text(output, "output")?] }.map(Path::new);
        let report = timberline_compiler::compile(source, output, &cache::compile_options(source, &[]), &|_| {})?;
        cache::remember_origin(source, &report);
        Ok(())
    })
}

/// Opens a compiled world, its address, or a source. With a budget of 0, one is taken from the machine. No Vulkan is loaded
/// until `tl_world_render`.
#[unsafe(no_mangle)]
pub unsafe extern "C" fn tl_world_open(path: *const c_char, budget_bytes: u64, world: *mut *mut TlWorld) -> TlStatus {
    guarded(|| {
        // SAFETY: `path` is text, and `world` has room for a pointer.
        unsafe {
            fill(world, "world", [std::ptr::null_mut()])?;
            let (session, _) =
                Session::open(text(path, "path")?.as_ref(), &[], Some(budget_bytes).filter(|&it| it > 0))?;
            fill(world, "world", [Box::into_raw(Box::new(TlWorld(session)))])
        }
    })
}

/// Closes a world. Null is allowed.
#[unsafe(no_mangle)]
pub unsafe extern "C" fn tl_world_close(world: *mut TlWorld) {
    // SAFETY: it is from `tl_world_open`.
    unsafe { free(world) }
}

/// Chooses how to draw, as the command's `--set KEY=VALUE` does.
#[unsafe(no_mangle)]
pub unsafe extern "C" fn tl_world_set(world: Option<&TlWorld>, key: *const c_char, value: *const c_char) -> TlStatus {
    // SAFETY: both are text.
    guarded(|| unsafe { given(world, "world")?.0.set(text(key, "key")?, text(value, "value")?) })
}

/// Switches a layer.
#[unsafe(no_mangle)]
pub unsafe extern "C" fn tl_world_set_layer(world: Option<&TlWorld>, name: *const c_char, enabled: bool) -> TlStatus {
    // SAFETY: `name` is text.
    guarded(|| Ok(given(world, "world")?.0.world.set_layer(unsafe { text(name, "name") }?, enabled)?))
}

/// Puts the sun at an azimuth, clockwise from north, and an elevation.
#[unsafe(no_mangle)]
pub extern "C" fn tl_world_set_sun(world: Option<&TlWorld>, azimuth_deg: f32, elevation_deg: f32) -> TlStatus {
    guarded(|| given(world, "world")?.0.set_sun(azimuth_deg, elevation_deg))
}

/// A placement that a query has found. Its text lasts until the callback returns.
#[repr(C)]
pub struct TlPlacement {
    /// As in the id buffer.
    pub guid: u64,
    /// The name of its model.
    pub model: *const c_char,
    /// The name of its layer.
    pub layer: *const c_char,
    /// Of its pivot.
    pub position: [f64; 3],
    /// The least and the greatest corner of the box around it.
    pub bounds: [[f64; 3]; 2],
}

/// Is given each placement, and `user`. False ends the query.
pub type TlVisit = Option<unsafe extern "C" fn(placement: *const TlPlacement, user: *mut c_void) -> bool>;

/// Visits the placements whose bounds touch a box, which is six numbers: two opposite corners.
#[unsafe(no_mangle)]
pub unsafe extern "C" fn tl_world_query_box(
    world: Option<&TlWorld>,
    corners: *const f64,
    visit: TlVisit,
    user: *mut c_void,
) -> TlStatus {
    guarded(|| {
        let visit = given(visit, "visit")?;
        // SAFETY: there are six.
        let corners = unsafe { values(corners, 6, "corners") }?.as_chunks().0[0];
        let search = Search { region: Region::Box(corners), ..Search::default() };
        Error::of_faults(&search.run(&given(world, "world")?.0.world, &mut |line| {
            let [model, layer] = [line.model, line.layer].map(c_text);
            let placement = TlPlacement {
                guid: line.guid,
                model: model.as_ptr(),
                layer: layer.as_ptr(),
                position: line.position,
                bounds: line.corners(),
            };
            // SAFETY: the callback is the caller's own, and what it is given outlives the call.
            unsafe { visit(&placement, user) }
        })?)
    })
}

/// The ground's height at each of `count` pairs of x and y; NaN where there is no ground.
#[unsafe(no_mangle)]
pub unsafe extern "C" fn tl_world_heights(
    world: Option<&TlWorld>,
    xy: *const f64,
    count: usize,
    heights: *mut f64,
) -> TlStatus {
    // SAFETY: there are `count` pairs, and room for as many heights.
    guarded(|| unsafe { fill(heights, "heights", given(world, "world")?.0.heights(values(xy.cast(), count, "xy")?)?) })
}

/// A ray. Its direction may have any length.
#[repr(C)]
pub struct TlRay {
    /// Where it starts.
    pub origin: [f64; 3],
    /// Where it goes.
    pub direction: [f64; 3],
}

/// What a ray has met.
#[repr(C)]
pub struct TlHit {
    /// Infinite if it met nothing.
    pub distance_m: f64,
    /// As in the id buffer.
    pub guid: u64,
    /// The unit normal, on the ray's side.
    pub normal: [f32; 3],
    /// As in the class buffer.
    pub class_number: u16,
}

/// Casts `count` rays on all cores, each as far as `range_m`.
#[unsafe(no_mangle)]
pub unsafe extern "C" fn tl_world_cast_rays(
    world: Option<&TlWorld>,
    rays: *const TlRay,
    count: usize,
    range_m: f64,
    hits: *mut TlHit,
) -> TlStatus {
    guarded(|| {
        // SAFETY: there are `count`.
        let rays = unsafe { values(rays, count, "rays") }?;
        let ray = |index: usize| [rays[index].origin.into(), rays[index].direction.into()];
        let mut found = vec![timberline::RayHit::MISS; count];
        given(world, "world")?.0.cast(ray, range_m, &mut found)?;
        let found = found.iter().map(|hit| TlHit {
            distance_m: hit.distance_m,
            guid: hit.guid,
            normal: hit.normal.into(),
            class_number: hit.class.0,
        });
        // SAFETY: there is room for as many.
        unsafe { fill(hits, "hits", found) }
    })
}

/// What to draw for each pixel.
#[repr(C)]
pub enum TlBuffer {
    /// Three bytes of sRGB.
    Color = 0,
    /// Three bytes of sRGB.
    Albedo = 1,
    /// Three bytes, from -1 at 0 to 1 at 255.
    Normal = 2,
    /// A `float` of metres along the view axis; infinity for the sky.
    Depth = 3,
    /// A `uint64_t` GUID.
    Id = 4,
    /// A `uint16_t`.
    Class = 5,
    /// Three `float`s of cd/m².
    Luminance = 6,
}

/// In the order of `TlBuffer`, each with the bytes of a pixel.
const BUFFERS: [(BufferKind, usize); 7] = [
    (BufferKind::Color, 3),
    (BufferKind::Albedo, 3),
    (BufferKind::Normal, 3),
    (BufferKind::Depth, 4),
    (BufferKind::Id, 8),
    (BufferKind::Class, 2),
    (BufferKind::Luminance, 12),
];

/// Draws a `TlBuffer` into `size_bytes` at `pixels`, row by row from the top. It waits for all that it shows.
#[unsafe(no_mangle)]
pub unsafe extern "C" fn tl_world_render(
    world: Option<&TlWorld>,
    camera: Option<&TlCamera>,
    buffer: u32,
    pixels: *mut c_void,
    size_bytes: usize,
) -> TlStatus {
    guarded(|| {
        let session = &given(world, "world")?.0;
        let projector = projector(&session.world, camera)?;
        let &(kind, pixel_bytes) =
            BUFFERS.get(buffer as usize).ok_or_else(|| Error::Usage(format!("{buffer} is no TlBuffer")))?;
        let needed = projector.size_px[0] as usize * projector.size_px[1] as usize * pixel_bytes;
        if size_bytes < needed {
            return Err(Error::Usage(format!("the picture takes {needed} bytes, and size_bytes is {size_bytes}")));
        }
        let (arrays, _) = session.render(&projector, &[Buffer::Drawn(kind)])?;
        let bytes: &[u8] = match &arrays[0] {
            Array::U8(numbers) => numbers,
            Array::U16(numbers) => bytemuck::cast_slice(numbers),
            Array::U64(numbers) => bytemuck::cast_slice(numbers),
            Array::F32(numbers) => bytemuck::cast_slice(numbers),
        };
        // SAFETY: there is room for `size_bytes`.
        unsafe { fill(pixels.cast(), "pixels", bytes.iter().copied().take(size_bytes)) }
    })
}
