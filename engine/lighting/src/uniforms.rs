//! The shaders' structs, as the host declares them.

use bytemuck::{Pod, Zeroable};

/// Declares structs, and a test that each has the layout of the struct that it names in a shader.
macro_rules! shader_structs {
    ($(#[$wgsl_name:ident in $shader:literal] struct $name:ident { $($field:ident: $type:ty,)* })*) => {
        $(
            #[derive(Clone, Copy, Debug, Pod, Zeroable)]
            #[repr(C)]
            pub(crate) struct $name { $(pub $field: $type,)* }
        )*

        #[test]
        fn host_and_shader_layouts_agree() {
            $(
                let mut offsets = vec![$((stringify!($field).to_owned(), std::mem::offset_of!($name, $field)),)*];
                offsets.retain(|(field, _)| !field.starts_with('_'));
                let layout = timberline_shaders::Shader::builtin($shader).struct_layout(stringify!($wgsl_name)).unwrap();
                assert_eq!(layout, (offsets, size_of::<$name>()));
            )*
        }
    };
}

pub(crate) const MAX_CASCADES: usize = 8;

pub(crate) const CACHE_LEVELS: usize = 7;

/// How many views one dispatch can cull.
pub(crate) const MAX_CULL_VIEWS: usize = 12;

type Matrix = [f32; 16];

shader_structs! {
    #[View in "mesh"]
    struct ViewUniform {
        clip_from_world: Matrix,
        world_from_clip: Matrix,
        previous_clip_from_world: Matrix,
        origin: [f32; 3],
        is_shadow: u32,
        forward: [f32; 3],
        is_parallel: u32,
        right: [f32; 3],
        near_m: f32,
        up: [f32; 3],
        focal_px: f32,
        eye_wrapped: [f32; 3],
        eye_height_m: f32,
        size_px: [f32; 2],
        jitter: [f32; 2],
        parallel_pixel_m: f32,
        is_clipped: u32,
        wind: [f32; 2],
        time_s: f32,
        previous_time_s: f32,
        sample_index: u32,
        mip_bias: f32,
        to_sun: [f32; 3],
        shadow_end_m: f32,
        tie_bias: f32,
        snap_px: f32,
        drop_per_m2: f32,
        is_night: u32,
        cache_focus: [f32; 3],
        cache_share: f32,
        cache_reach: [f32; 2],
        cache_spacings_m: [f32; 2],
    }

    #[Page in "mesh"]
    struct Page {
        origin: [f32; 3],
        location: u32,
    }

    #[Draw in "mesh"]
    struct Draw {
        index_count: u32,
        instance_count: u32,
        first_index: u32,
        first_vertex: u32,
        first_instance: u32,
        bucket: u32,
        material: u32,
        tag: u32,
        uv_ranges: [timberline_scene::UvRange; 2],
    }

    #[MergedDraws in "mesh"]
    struct MergedDraws {
        first_draw: u32,
        word_bits: u32,
    }

    #[Bucket in "cull"]
    struct BucketRecord {
        min: [f32; 3],
        margin_m: f32,
        max: [f32; 3],
        flags: u32,
    }

    #[ListedRange in "cull"]
    struct ListedRange {
        first: u32,
        count: u32,
        bucket: u32,
    }

    #[CullView in "cull"]
    struct CullView {
        planes: [[f32; 4]; timberline_spatial::Frustum::MAX_PLANES],
        plane_count: u32,
        _padding: [u32; 3],
    }

    #[RangeStart in "cull"]
    struct RangeStart {
        group: u32,
        view: u32,
    }

    #[CullParams in "cull"]
    struct CullParams {
        views: [CullView; MAX_CULL_VIEWS],
        range_count: u32,
        first_candidate: u32,
        option: u32,
        counts_visible: u32,
        capacity: u32,
        _padding: [u32; 3],
    }

    #[FillParams in "cull_fill"]
    struct FillParams {
        count: u32,
        first_word: u32,
        bit: u32,
        mask: u32,
        triangles: u32,
        capacity: u32,
    }

    #[Counters in "cull_fill"]
    struct Counters {
        visible: u32,
        hidden: u32,
        triangles: [u32; 4],
        dropped: u32,
    }

    #[Level in "depth_pyramid"]
    struct Level {
        start: u32,
        shift: u32,
        size: [u32; 2],
    }

    #[Material in "mesh"]
    struct MaterialUniform {
        base_color: [f32; 4],
        emissive: [f32; 3],
        cutoff: f32,
        metallic: f32,
        roughness: f32,
        translucency: f32,
        color_variation: f32,
        sway: [f32; 3],
        flags: u32,
        imposter_center: [f32; 3],
        imposter_frames: f32,
        imposter_half_height_m: f32,
        imposter_radius_m: f32,
        normal_scale: f32,
        occlusion_strength: f32,
        maps: [[f32; 8]; 5],
    }

    #[MaterialRow in "mesh"]
    struct MaterialRow {
        material: MaterialUniform,
        packed: [u32; 4],
        base_layer: u32,
        other_layers: u32,
        strengths: u32,
        _padding: [[u32; 19]; 3],
    }

    #[Cascade in "shade"]
    struct CascadeUniform {
        offset: [f32; 3],
        scale: f32,
        end_m: f32,
        blend_m: f32,
        texel_m: f32,
        bias_m: f32,
    }

    #[Environment in "shade"]
    struct EnvironmentUniform {
        to_sun: [f32; 3],
        sun_lux: f32,
        to_light: [f32; 3],
        sky_kind: u32,
        light_low_lux: [f32; 3],
        sky_scale: f32,
        light_high_lux: [f32; 3],
        night: f32,
        to_moon: [f32; 3],
        cascade_count: u32,
        moon_lux: [f32; 3],
        shadow_taps: u32,
        fog: [f32; 3],
        shadow_size_px: f32,
        cluster_grid: [u32; 3],
        slices_per_octave: f32,
        cloud_cover: f32,
        has_sun_disc: u32,
        indirect_step_px: u32,
        blend_layers: u32,
        cumulus: [f32; 3],
        mean_cloud_light: f32,
        cumulus_eye_m: [f32; 2],
        cloud_shadows_center: [f32; 2],
        light_axes: [[f32; 4]; 3],
        cascades: [CascadeUniform; MAX_CASCADES],
    }

    #[Light in "shade"]
    struct LightRecord {
        position: [f32; 3],
        range_m: f32,
        intensity_cd: [f32; 3],
        shadow: u32,
        cone_axis: [f32; 3],
        cone_offset: f32,
        half_width: [f32; 3],
        shape: u32,
        half_height: [f32; 3],
        radius_m: f32,
    }

    #[LightShadowMap in "shade"]
    struct LightShadowMap {
        position: [f32; 3],
        near_m: f32,
        forward: [f32; 3],
        focal: f32,
        right: [f32; 3],
        is_cube: u32,
        first_tile: u32,
        tiles_per_edge: u32,
        _padding: [u32; 2],
    }

    #[CacheCascade in "shade"]
    struct CacheCascade {
        origin: [f32; 3],
        cell_m: f32,
        in_coarser: [i32; 3],
        first_word: u32,
        first_probe: [i32; 3],
        first_probe_word: u32,
    }

    #[LightCache in "shade"]
    struct CacheUniform {
        size: [i32; 3],
        count: u32,
        cascades: [CacheCascade; CACHE_LEVELS],
    }

    #[CacheJob in "cache_trace"]
    struct CacheJob {
        level: u32,
        from_word: u32,
        to_word: u32,
        part: u32,
        rays: u32,
        slices: u32,
    }

    #[DepthRange in "depth_range"]
    struct DepthRangeBits {
        inverted_nearest_bits: u32,
        farthest_bits: u32,
    }

    #[Metering in "shade"]
    struct Metering {
        exposure: f32,
        log_luminance: f32,
        unused: [f32; 2],
    }

    #[Adaptation in "exposure"]
    struct Adaptation {
        fixed: f32,
        step: f32,
    }

    #[Prefilter in "prefilter"]
    struct Prefilter {
        roughness: f32,
        size_px: f32,
        samples: u32,
    }

    #[Water in "water"]
    struct WaterConstants {
        extent: [f32; 4],
        level_m: f32,
        trace_steps: u32,
        far_m: f32,
        is_far_below: u32,
        swell: [f32; 3],
        _padding: u32,
    }

    #[Framing in "framing"]
    struct FramingConstants {
        origin_px: [f32; 2],
        scale: [f32; 2],
        border: [f32; 3],
        is_smooth: u32,
        is_linear: u32,
        keeps_border: u32,
        _padding: [u32; 2],
    }

    #[Output in "tone_map"]
    struct ToneConstants {
        bloom_share: f32,
        is_linear: u32,
    }
}

/// Records that shaders read word by word from a draw list.
#[cfg(test)]
mod tests {
    use std::mem::offset_of;

    use timberline_scene::motion::{Record, Skin};
    use timberline_scene::terrain::{Constants, Patch};
    use timberline_shaders::Shader;

    /// Checks that each field's offset in words is the shader's constant `PREFIX_FIELD`.
    macro_rules! assert_offsets {
        ($shader:literal, $prefix:literal, $type:ty: $($field:ident)*) => {$(
            let name = format!("{}_{}", $prefix, stringify!($field).to_uppercase());
            assert_eq!(words($shader, &name) * 4, offset_of!($type, $field), "{name}");
        )*};
    }

    fn words(shader: &'static str, constant: &str) -> usize {
        Shader::builtin(shader).constant(constant).unwrap() as usize
    }

    #[test]
    fn terrain_patches_have_the_shaders_offsets() {
        assert_offsets!("terrain", "PATCH", Patch: origin quad_m first_texel stride morph limit skirt_m thin_m);
        assert_offsets!("terrain", "PATCH", Patch: detail_anchor noise_anchor trees_end_m);
        assert_offsets!("terrain", "PATCH", Patch: canopy_m clearance_px);
        assert_eq!(words("terrain", "PATCH_WORDS") * 4, size_of::<Patch>());
        let (offsets, size) = Shader::builtin("terrain").struct_layout("Ground").unwrap();
        let expected = [
            ("repeats_per_m", offset_of!(Constants, repeats_per_m)),
            ("snow_line_m", offset_of!(Constants, snow_line_m)),
            ("shore_m", offset_of!(Constants, shore_m)),
            ("tree_side_ratio", offset_of!(Constants, tree_side_ratio)),
            ("max_canopy_depth", offset_of!(Constants, max_canopy_depth)),
            ("has_heights", offset_of!(Constants, has_heights)),
            ("has_canopy", offset_of!(Constants, has_canopy)),
            ("has_imagery", offset_of!(Constants, has_imagery)),
            ("has_clearings", offset_of!(Constants, has_clearings)),
            ("has_sinks", offset_of!(Constants, has_sinks)),
            ("is_painted", offset_of!(Constants, is_painted)),
        ];
        assert!(expected.iter().all(|&(name, offset)| offsets.contains(&(name.to_owned(), offset))), "{offsets:?}");
        assert_eq!(size, size_of::<Constants>());
    }

    #[test]
    fn the_canopy_has_the_shaders_layout() {
        use timberline_scene::canopy::{BAND_POINTS, Constants, ELEVATIONS, HEIGHT_BANDS};
        let constants = [("ELEVATIONS", ELEVATIONS), ("HEIGHT_BANDS", HEIGHT_BANDS), ("BAND_POINTS", BAND_POINTS)];
        constants.into_iter().for_each(|(name, value)| assert_eq!(words("canopy", name), value as usize, "{name}"));
        let expected = [
            ("peak_per_m2", offset_of!(Constants, peak_per_m2)),
            ("tallest_m", offset_of!(Constants, tallest_m)),
            ("top_m", offset_of!(Constants, top_m)),
            ("has_clearings", offset_of!(Constants, has_clearings)),
        ];
        let expected = (expected.map(|(name, offset)| (name.to_owned(), offset)).to_vec(), size_of::<Constants>());
        assert_eq!(Shader::builtin("canopy").struct_layout("Canopy").unwrap(), expected);
    }

    #[test]
    fn moving_records_have_the_shaders_offsets() {
        assert_offsets!("moving", "RECORD", Record: position scale rotation guid previous skin);
        assert_offsets!("moving", "SKIN", Skin: influences vertices);
        assert_eq!(words("moving", "SKIN_WORDS") * 4, size_of::<Skin>());
        assert_eq!(words("moving", "JOINT_WORDS"), glam::Affine3A::IDENTITY.to_cols_array().len());
        assert_eq!(words("moving", "RIGID"), Record::RIGID as usize);
    }
}
