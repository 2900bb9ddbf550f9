//! Instanced meshes.

use std::collections::hash_map::Entry;

use rustc_hash::FxHashMap;
use timberline_gpu::Cull;
use timberline_lighting::{
    Error, LazyPipeline, MESH_VERTEX, MergeKey, PassKind, Pipelines, Result, Run, Shader, Technique,
};
use timberline_scene::{AlphaMode, Batch, Material};

/// The names that a shader may offer variants for. A set of them is a mask of their indices, and lower masks are drawn
/// first: so cut-outs, which defeat early depth writes, come after what may hide them.
const FEATURES: [&str; 4] = ["BASE_MAP", "ALL_MAPS", "SWAY", "CUTOUT"];
const BASE_MAP: u8 = 1;
const ALL_MAPS: u8 = 2;
const SWAY: u8 = 4;
const CUTOUT: u8 = 8;

fn features_of(material: Option<&Material>, fading: bool) -> u8 {
    let flag = |flag, set: bool| if set { flag } else { 0 };
    let of_material = material.map_or(0, |material| {
        let [base, others @ ..] = material.maps().map(Option::is_some);
        (if others.contains(&true) { ALL_MAPS } else { flag(BASE_MAP, base) })
            | flag(CUTOUT, matches!(material.alpha, AlphaMode::Mask(_) | AlphaMode::Blend))
            | flag(SWAY, material.sway.is_some())
    });
    of_material | flag(CUTOUT, fading)
}

/// All that is set for a run.
struct DrawState {
    features: u8,
    two_sided: bool,
    clockwise: bool,
    tests_depth: bool,
    writes_depth: bool,
}

/// Draws each batch's mesh once for each instance, with many batches in one multi-draw.
///
/// The default draws [`BatchKind::MESH`](timberline_scene::BatchKind::MESH). With another shader it draws any kind of
/// batch that has a mesh.
pub struct MeshTechnique {
    shader: Shader,
    /// The features that the shader has variants for.
    offered: u8,
    /// Whether the shader includes `merged_draw.wgsl`, and `material_table.wgsl`.
    merges_draws: bool,
    merges_materials: bool,
    words_per_instance: u32,
    two_sided: bool,
    is_lazy: bool,
    has_tie_bias: bool,
    built: FxHashMap<(PassKind, u8), LazyPipeline>,
}

impl Default for MeshTechnique {
    fn default() -> Self {
        Self::new(Shader::builtin("mesh"))
    }
}

impl MeshTechnique {
    /// `shader` has a variant for each [`PassKind`] that it is to draw in, and is left out of the others. It may also
    /// have variants for materials with a `BASE_MAP` alone, with `ALL_MAPS`, with a mask or a fade (`CUTOUT`), and with
    /// `SWAY`. If it includes `material_table.wgsl`, batches of many materials share a call.
    pub fn new(shader: Shader) -> Self {
        let offered = (0..).zip(FEATURES).map(|(bit, name)| u8::from(shader.has_variant(name)) << bit).sum();
        Self {
            merges_draws: shader.includes("merged_draw.wgsl"),
            merges_materials: shader.includes("material_table.wgsl"),
            shader,
            offered,
            words_per_instance: 1,
            two_sided: false,
            is_lazy: false,
            has_tie_bias: false,
            built: FxHashMap::default(),
        }
    }

    /// For [`BatchKind::MOVING`](timberline_scene::BatchKind::MOVING).
    pub fn moving() -> Self {
        Self::new(Shader::builtin("moving"))
    }

    /// The first frame does not wait for its pipelines.
    pub(crate) fn lazy(self) -> Self {
        Self { is_lazy: true, ..self }
    }

    /// For a shader that sinks by `view.tie_bias`, and so is drawn again in a buffer of depth.
    pub(crate) fn with_tie_bias(self) -> Self {
        Self { has_tie_bias: true, ..self }
    }

    /// For batches whose instances are records of this many words. `merged_record` in `merged_draw.wgsl` finds them.
    #[must_use]
    pub fn with_records(self, words_per_instance: u32) -> Self {
        Self { words_per_instance: words_per_instance.max(1), ..self }
    }

    /// Draws back faces whatever the material says.
    #[must_use]
    pub fn two_sided(self) -> Self {
        Self { two_sided: true, ..self }
    }

    /// The variant that draws a material with these features.
    fn variant(&self, pass: PassKind, mut features: u8) -> u8 {
        // A shadow needs no map but the one that cuts it out.
        if pass.is_shadow() {
            let cuts = features & CUTOUT != 0 && features & (BASE_MAP | ALL_MAPS) != 0;
            features = features & (CUTOUT | SWAY) | if cuts { BASE_MAP } else { 0 };
        }
        // Nor do voxels, beside its colour. They stand still.
        if pass == PassKind::Voxel {
            features = features & CUTOUT | if features & (BASE_MAP | ALL_MAPS) != 0 { BASE_MAP } else { 0 };
        }
        // Lighting outweighs the maps that a blended surface could do without, and makes each variant slow to build.
        if matches!(pass, PassKind::Blended | PassKind::Cover) {
            features = features & SWAY | ALL_MAPS | CUTOUT;
        }
        features & self.offered
    }

    fn state(&self, pass: PassKind, batch: &Batch, material: Option<&Material>) -> DrawState {
        let is_shadow = pass.is_shadow();
        let is_blending = matches!(pass, PassKind::Blended | PassKind::Cover);
        let (tests_depth, writes_depth) = match material.filter(|_| !is_shadow) {
            _ if pass == PassKind::Voxel => (false, false),
            _ if pass == PassKind::Tint => (true, false),
            // A blended surface in a buffer of data must enter the depth buffer too, or the buffers would disagree.
            Some(material) if material.alpha.is_blended() && !is_blending => (material.depth_test, true),
            Some(material) => (material.depth_test, material.depth_write.unwrap_or(!is_blending)),
            None => (true, !is_blending),
        };
        DrawState {
            features: self.variant(pass, features_of(material, batch.fading)),
            // A sheet with one face blocks the sun from either side.
            two_sided: self.two_sided
                || is_shadow
                || pass == PassKind::Voxel
                || material.is_some_and(|material| material.double_sided),
            clockwise: batch.mirrored && !is_shadow,
            tests_depth,
            writes_depth,
        }
    }

    /// `None` if the shader does not draw in this pass.
    fn pipeline(&mut self, pipelines: &Pipelines, pass: PassKind, features: u8) -> Result<Option<&LazyPipeline>> {
        Ok(match self.built.entry((pass, features)) {
            Entry::Occupied(built) => Some(built.into_mut()),
            Entry::Vacant(_) if !self.shader.has_variant(pass.define()) => None,
            Entry::Vacant(slot) => {
                let defines: Vec<_> =
                    (0..).zip(FEATURES).filter(|(bit, _)| features >> bit & 1 != 0).map(|x| x.1).collect();
                Some(slot.insert(pipelines.lazy_geometry(&self.shader, pass, &defines, MESH_VERTEX, None)?))
            }
        })
    }
}

impl Technique for MeshTechnique {
    fn draw(&mut self, run: &mut Run<'_, '_>) -> Result<()> {
        let state = self.state(run.pass_kind, &run.batches[0], run.material);
        // A blended surface that writes depth, or ignores it, has asked for the order in which it is drawn.
        if run.pass_kind == PassKind::Cover && (state.writes_depth || !state.tests_depth) {
            return Ok(());
        }
        let Some(pipeline) = self.pipeline(run.pipelines, run.pass_kind, state.features)? else { return Ok(()) };
        run.bind(pipeline.get()?);
        run.pass.set_faces(if state.two_sided { Cull::Nothing } else { Cull::Back }, state.clockwise);
        run.pass.set_depth(state.tests_depth, state.writes_depth);
        run.draw_meshes();
        Ok(())
    }

    fn merge_key(&self, pass: PassKind, batch: &Batch, material: Option<&Material>) -> Option<MergeKey> {
        let DrawState { features, two_sided, clockwise, tests_depth, writes_depth } = self.state(pass, batch, material);
        let flags = [two_sided, clockwise, tests_depth, writes_depth];
        let state = flags.into_iter().fold(u16::from(features), |state, flag| state << 1 | u16::from(flag));
        // A shader with no variants for maps may sample any of them.
        let samples_all = features & ALL_MAPS != 0 || self.offered & ALL_MAPS == 0;
        let maps = std::array::from_fn(|map| samples_all || map == 0 && features & BASE_MAP != 0);
        self.merges_draws.then(|| MergeKey::new(state, self.merges_materials.then_some(maps)))
    }

    /// Its shader decides, mostly.
    fn draws_in(&self, pass: PassKind) -> bool {
        pass != PassKind::Depth || self.has_tie_bias
    }

    fn check(&self) -> Result<()> {
        use PassKind::{Blended, Motion, Opaque, Pick, Shadow, Tint};
        let all = self.shader.variants()?;
        if self.shader.is_builtin() {
            return Ok(());
        }
        // A shader with no pass among its variants may be no WGSL at all, which is the better thing to report.
        let passes = [Opaque, Motion, Pick, Shadow, Blended, Tint].map(PassKind::define);
        let mut draws = false;
        for defines in &all {
            let has_vertex = !self.shader.code(defines)?.vertex.is_empty();
            draws |= has_vertex && passes.iter().any(|pass| defines.contains(pass));
        }
        if draws { Ok(()) } else { Err(Error::DrawsNothing(self.shader.name().into())) }
    }

    fn words_per_instance(&self) -> u32 {
        self.words_per_instance
    }

    fn build(&mut self, pipelines: &Pipelines, pass: PassKind) -> Result<()> {
        let queue = if self.is_lazy { Pipelines::queue_for_later } else { Pipelines::queue };
        let is_possible = |features: &u8| features & (BASE_MAP | ALL_MAPS) != BASE_MAP | ALL_MAPS;
        for features in (0..1 << FEATURES.len()).filter(is_possible) {
            self.pipeline(pipelines, pass, self.variant(pass, features))?
                .inspect(|pipeline| queue(pipelines, pipeline));
        }
        Ok(())
    }

    fn release(&mut self) -> bool {
        self.built.clear();
        true
    }
}
