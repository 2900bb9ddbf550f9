//! Draws the scene into one cascade of the light cache, along each axis in turn.

use glam::{DVec3, Mat4, Vec4};
use timberline_gpu::{Attachment, Binding, Buffer, Load};
use timberline_scene::{BatchFilter, ISceneParser, SceneParseSettings};

use super::cull::Phase;
use super::geometry::{Geometry, arrays};
use crate::batching::{Order, Section};
use crate::light_cache::Site;
use crate::lists::{ListPass, ListSource};
use crate::plan::Plan;
use crate::scratch::ReusedList;
use crate::store::Store;
use crate::targets::DEPTH_FORMAT;
use crate::uniforms::ViewUniform;
use crate::{PassKind, Recorder, Result, Target};

/// What voxels are drawn from and with.
pub(crate) struct VoxelSources<'a> {
    pub scene: &'a mut dyn ISceneParser,
    pub store: &'a Store,
    pub geometry: &'a mut Geometry,
}

/// The view down one axis of a cascade, with a pixel for each row of its cells.
fn uniform_along(plan: &Plan, site: &Site, axis: usize, edge_px: u32) -> ViewUniform {
    let [low, high] = plan.cache.corners(site).map(|corner| corner - plan.camera.eye);
    let [right, up, toward] = [1, 2, 0].map(|step| DVec3::AXES[(axis + step) % 3]);
    let edge_m = (high.x - low.x) / f64::from(3 * plan.cache.size.x) * f64::from(edge_px);
    let row = |along: DVec3, at_low: f64| along.extend(at_low - along.dot(low)).as_vec4();
    let rows = [row(right * 2.0 / edge_m, -1.0), row(up * -2.0 / edge_m, 1.0), row(toward / (high - low)[axis], 0.0)];
    ViewUniform {
        clip_from_world: Mat4::from_cols(rows[0], rows[1], rows[2], Vec4::W).transpose().to_cols_array(),
        is_shadow: 1,
        is_parallel: 1,
        forward: (-toward).as_vec3().into(),
        right: right.as_vec3().into(),
        up: up.as_vec3().into(),
        size_px: [edge_px as f32; 2],
        jitter: [0.0; 2],
        wind: [0.0; 2],
        sample_index: 0,
        mip_bias: 0.0,
        tie_bias: 0.0,
        drop_per_m2: 0.0,
        ..plan.camera_uniform(0)
    }
}

pub(super) struct Voxels {
    pub list: ReusedList,
    /// Nothing is tested against it; it only gives the pass its size.
    depths: Target,
}

impl Voxels {
    pub fn new() -> Self {
        Self { list: ReusedList::default(), depths: Target::new(DEPTH_FORMAT) }
    }

    /// `view` is the index of the cascade's among the plan's views. Its words must be clear.
    pub fn record(
        &mut self,
        frame: &mut Recorder<'_, '_>,
        VoxelSources { scene, store, geometry }: &mut VoxelSources<'_>,
        (site, view): (&Site, usize),
        words: &Buffer,
    ) -> Result<()> {
        let plan = frame.plan;
        let mut settings = SceneParseSettings::new(BatchFilter::Shadow, plan.first_view + view);
        settings.content = plan.views[view].content;
        let list = self.list.cleared();
        if scene.has_content(&settings) {
            scene.execute_shadow_scene(&settings, list);
        }
        let sections = &[Section { view, batch_end: list.batches().len(), range_end: list.ranges().len() }];
        let source = ListSource { sections, ..ListSource::new(list, PassKind::Voxel, Order::ByState) };
        let (loaded, candidates) = geometry.load(frame, store, source)?;
        if let Some(candidates) = &candidates {
            geometry.cull.record(frame, store, (&loaded, candidates), &frame.view.clone(), Phase::All)?;
        }

        let size = plan.cache.size;
        let edge_px = 3 * size.max_element() as u32;
        let depths = frame.sized_target(self.depths, [edge_px; 2])?;
        for axis in 0..3 {
            let view = frame.stream.push(&[uniform_along(plan, site, axis, edge_px)])?;
            // `VoxelPass` in `voxels.wgsl`.
            let first = site.first_probe.as_ivec3().extend(plan.cache.words_of(site).start as i32);
            let uniform = frame.stream.push(&[size.extend(axis as i32), first])?;
            let mut pass = ListPass::new("voxels", PassKind::Voxel, &view, &[], Attachment::new(&depths, Load::Clear));
            pass.writes = Some([Binding::Buffer(words.whole()), uniform.binding()]);
            geometry.drawer.draw(frame, store, &loaded, arrays(&loaded, &candidates), &pass)?;
        }
        Ok(())
    }
}
