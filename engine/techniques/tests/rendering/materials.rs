//! Each field of a material.

use glam::{Affine2, DAffine3, DVec3, Vec2, Vec3};
use timberline_gpu::{Gpu, GpuOptions};
use timberline_lighting::BufferKind;
use timberline_scene::*;

use crate::stage::*;

fn facing_card() -> Stage {
    Stage::new([0.0, -2.0, 0.0], [0.0; 3]).in_studio(50.0, 0.0)
}

/// The middles of the card's quarters, in reading order.
fn quarters<T: Copy>(stage: &Stage, pixels: &[T]) -> [T; 4] {
    [[-0.5, 0.5], [0.5, 0.5], [-0.5, -0.5], [0.5, -0.5]].map(|[x, z]| pixels[pixel_of(&stage.camera, [x, 0.0, z])])
}

const CORNERS: [[u8; 4]; 4] = [[255, 0, 0, 255], [0, 255, 0, 255], [0, 0, 255, 255], [255; 4]];

fn corner_map(stage: &mut Stage) -> Map {
    let mut map = stage.texture(rgba_texture(2, |x, y| CORNERS[(y * 2 + x) as usize]));
    map.sampler.nearest = true;
    map
}

#[test]
fn maps_follow_their_uv_set_transform_and_wrapping() {
    let mut renderer = renderer("");
    let shifted = Affine2::from_translation(Vec2::new(1.0, 0.0));
    let turned = Affine2::from_cols_array(&[0.0, 1.0, -1.0, 0.0, 1.0, 0.0]);
    for (uv_set, uv_transform, wrap, expected) in [
        (0, shifted, Wrap::Repeat, [0, 1, 2, 3]),
        (0, shifted, Wrap::Mirror, [1, 0, 3, 2]),
        (0, shifted, Wrap::Clamp, [1, 1, 3, 3]),
        (1, Affine2::IDENTITY, Wrap::Repeat, [3, 2, 1, 0]),
        (0, turned, Wrap::Repeat, [1, 3, 0, 2]),
    ] {
        for has_all_maps in [false, true] {
            let mut stage = facing_card();
            let mut material = matt(Vec3::ONE);
            let mut map = corner_map(&mut stage);
            map.uv_set = uv_set;
            map.uv_transform = uv_transform;
            map.sampler.wrap[0] = wrap;
            material.base_color_map = Some(map);
            material.occlusion_map = has_all_maps.then_some(map);
            let albedo = colors(&mut renderer, stage.add(&card(), material, DAffine3::IDENTITY), BufferKind::Albedo);
            assert_eq!(quarters(&stage, &albedo), expected.map(|corner: usize| CORNERS[corner]));
        }
    }
}

#[test]
fn a_distant_palette_keeps_its_colours_and_a_distant_tiling_blends() {
    // Stripes of red and green, 16 to a side, which the mips from 8 texels down have lost.
    let mip = |edge: u32| {
        (0..edge * edge).map(move |i| if edge < 16 { [0, 0, 255, 255] } else { CORNERS[(i * 16 / edge % 2) as usize] })
    };
    let texels: Vec<_> = (0..7).flat_map(|level| mip(64 >> level)).collect();
    let mut renderer = renderer("");
    for (repeats, blue) in [(1.0, 0), (4.0, 255)] {
        let mut stage = facing_card();
        let mut material = matt(Vec3::ONE);
        let mut map = stage.texture(Texture::new(TextureFormat::Rgba8, [64; 2], 7, texels.clone().into()).unwrap());
        map.uv_transform = Affine2::from_scale(Vec2::splat(repeats));
        material.base_color_map = Some(map);
        let albedo =
            colors(&mut renderer, stage.add(&card(), material, place([0.0; 3], [0.03; 3])), BufferKind::Albedo);
        assert_eq!(albedo[pixel_of(&stage.camera, [0.0; 3])][2], blue);
    }
}

#[test]
fn a_normal_map_tilts_towards_u_and_up_also_when_mirrored() {
    let mut renderer = renderer("");
    for x in [1.0, -1.0] {
        let mut stage = facing_card();
        let mut material = matt(Vec3::ONE);
        material.normal_map = Some(stage.texture(rgba_texture(1, |_, _| [191, 166, 0, 255])));
        let normals =
            colors(&mut renderer, stage.add(&card(), material, place([0.0; 3], [x, 1.0, 1.0])), BufferKind::Normal);
        assert_eq!(
            count_unlike(&quarters(&stage, &normals), &[[if x > 0.0 { 191 } else { 64 }, 24, 166, 255]; 4], 1),
            0
        );
    }
}

#[test]
fn occlusion_metal_and_emission_come_from_their_channels() {
    let mut renderer = renderer("");
    let mut light_with = |change: &dyn Fn(&mut Material, Option<Map>), sky_luminance, sun_lux| {
        let mut stage = facing_card().in_studio(sky_luminance, sun_lux);
        let mut material = finish(Vec3::ONE, 1.0, 1.0);
        stage.lighting.set_sun(180.0, 60.0);
        change(&mut material, Some(corner_map(&mut stage)));
        let light = luminances(&mut renderer, stage.add(&card(), material, DAffine3::IDENTITY));
        quarters(&stage, &light)
    };
    let occluded = light_with(&|material, map| material.occlusion_map = map, 50.0, 0.0);
    assert_eq!(occluded.map(|light| light.y.round()), [50.0, 0.0, 0.0, 50.0]);
    let glowing =
        light_with(&|material, map| (material.emissive_map, material.emissive) = (map, Vec3::splat(2.0)), 0.0, 0.0);
    assert_eq!(glowing.map(|light| (light / 120.0).round()), [Vec3::X, Vec3::Y, Vec3::Z, Vec3::ONE].map(|c| c * 2.0));
    // Only the blue quarter is a mirror, which shows nothing of a sun off to the side.
    let finished = light_with(&|material, map| material.metallic_roughness_map = map, 0.0, 300.0);
    assert_eq!(finished.map(|light| light.y < 1.0), [false, false, true, false]);
}

#[test]
fn unlit_and_emissive_colours_show_as_authored_in_any_light() {
    let mut renderer = renderer("");
    for (elevation_deg, operator) in [(40.0, ToneOperator::AgX), (-30.0, ToneOperator::PbrNeutral)] {
        let mut stage = Stage::new([0.0, -3.0, 0.0], [0.0; 3]);
        stage.lighting.set_sun(0.0, elevation_deg);
        stage.tone.operator = operator;
        let mut unlit = matt(Vec3::new(1.0, 0.2158, 0.0));
        let mut emissive = finish(Vec3::ZERO, 0.5, 1.0);
        unlit.unlit = true;
        emissive.emissive = unlit.base_color.truncate();
        stage.add(&card(), unlit, place([-1.0, 0.0, 0.0], [1.0; 3])).add(
            &card(),
            emissive,
            place([1.0, 0.0, 0.0], [1.0; 3]),
        );
        let picture = colors(&mut renderer, &mut stage, BufferKind::Color);
        assert_eq!(
            count_unlike(&quarters(&stage, &picture), &[[255, 128, 0, 255]; 4], 3),
            0,
            "{:?}",
            quarters(&stage, &picture)
        );
    }
}

#[test]
fn exposure_adapts_by_day_and_leaves_night_dark_and_neutral_keeps_base_colours() {
    let mut renderer = renderer("");
    let mut grey_under = |sky_luminance, exposure, operator| {
        let mut stage = facing_card().in_studio(sky_luminance, 0.0);
        stage.tone.exposure = exposure;
        stage.tone.operator = operator;
        let picture = colors(
            &mut renderer,
            stage.add(&card(), finish(Vec3::splat(0.22), 1.0, 0.0), place([0.0; 3], [3.0; 3])),
            BufferKind::Color,
        );
        quarters(&stage, &picture)[0][1]
    };
    let [noon, overcast, night] =
        [40_000.0, 10_000.0, 0.05].map(|light| grey_under(light, Exposure::Auto, ToneOperator::AgX));
    assert!(
        (115..145).contains(&noon) && noon.abs_diff(overcast) < 8 && (15..60).contains(&night),
        "{noon} {overcast} {night}"
    );
    // Neutral takes off the 4% that a dielectric's coat adds to a smooth surface.
    assert!(grey_under(120.0, Exposure::Ev100(100f32.log2()), ToneOperator::PbrNeutral).abs_diff(121) <= 2);
}

#[test]
fn blended_surfaces_are_sorted_and_mixed_by_their_mode() {
    let mut renderer = renderer("");
    let veil = |color: Vec3, alpha| {
        let mut material = matt(Vec3::ONE);
        material.base_color = color.extend(0.5);
        material.alpha = alpha;
        material.unlit = true;
        material
    };
    for (alpha, red, expected) in [
        (AlphaMode::Blend, 1.0, Vec3::new(0.5, 0.25, 0.25)),
        (AlphaMode::Premultiplied, 0.25, Vec3::new(0.25, 0.25, 0.25)),
        (AlphaMode::Additive, 1.0, Vec3::new(0.5, 0.5, 0.5)),
    ] {
        let mut stage = facing_card();
        stage.lighting.sky = Sky::Uniform(Vec3::Z * 120.0);
        stage.add(&card(), veil(Vec3::X * red, alpha), DAffine3::IDENTITY);
        stage.add(&card(), veil(Vec3::Y, AlphaMode::Blend), place([0.0, 0.5, 0.0], [2.0; 3]));
        let light = luminances(&mut renderer, &mut stage);
        assert!(
            quarters(&stage, &light)[0].abs_diff_eq(expected * 120.0, 0.5),
            "{alpha:?}: {}",
            quarters(&stage, &light)[0]
        );
    }
    for depth_test in [true, false] {
        let mut stage = facing_card().in_studio(0.0, 0.0);
        let mut hidden = veil(Vec3::ONE, AlphaMode::Blend);
        hidden.depth_test = depth_test;
        stage.add(&card(), matt(Vec3::ZERO), DAffine3::IDENTITY).add(&card(), hidden, place([0.0, 0.5, 0.0], [2.0; 3]));
        let light = luminances(&mut renderer, &mut stage);
        assert_eq!(quarters(&stage, &light)[0].y > 50.0, !depth_test);
    }
}

#[test]
fn light_passes_through_a_translucent_leaf() {
    let mut renderer = renderer("");
    let [opaque, leaf] = [0.0, 0.5].map(|translucency| {
        let mut stage = facing_card().in_studio(0.0, 300.0);
        let mut material = matt(Vec3::new(0.05, 0.2, 0.02));
        stage.lighting.set_sun(0.0, 30.0);
        material.translucency = translucency;
        let light = luminances(&mut renderer, stage.add(&card(), material, DAffine3::IDENTITY));
        quarters(&stage, &light)[0]
    });
    assert!(opaque == Vec3::ZERO && (5.0..30.0).contains(&leaf.y) && leaf.y > 4.0 * leaf.x, "{opaque} {leaf}");
}

#[test]
fn a_device_without_bc_shows_the_same_textures() {
    let mut options = GpuOptions::validating(true);
    options.without_bc = true;
    let mut renderers = [renderer(""), renderer_on(&Gpu::new(&options).unwrap(), "")];
    for format in [TextureFormat::Bc1Srgb, TextureFormat::Bc3, TextureFormat::Bc5] {
        let [native, decoded] = renderers.each_mut().map(|renderer| {
            // A few rows a frame, of an odd size, with every mip.
            renderer.settings.upload_bytes_per_frame = 4096;
            let length = (0..7).map(|mip| format.image_bytes([(102 >> mip).max(1), (90 >> mip).max(1)])).sum::<usize>();
            let mut bytes: Vec<u8> = (0..length as u32).map(|i| (i.wrapping_mul(0x9e37_79b1) >> 24) as u8).collect();
            // With the first endpoint the greater, as encoders write colour blocks.
            bytes.chunks_mut(8).for_each(|block| (block[1], block[3]) = (block[1] | 0x80, block[3] & 0x7f));
            let mut stage = facing_card();
            let mut material = matt(Vec3::ONE);
            material.base_color_map = Some(stage.texture(Texture::new(format, [102, 90], 7, bytes.into()).unwrap()));
            colors(renderer, stage.add(&card(), material, DAffine3::IDENTITY), BufferKind::Albedo)
        });
        assert!(count_unlike(&native, &decoded, 8) < 20 && count_unlike(&native, &native[1..], 8) > 5000, "{format:?}");
    }
}

/// Two meshes with different UV ranges and vertex colours, in one material.
#[derive(Default)]
struct Pair(Vec<(MeshId, MeshPart)>, Option<(MaterialId, InstancesId, TextureId)>);

impl ISceneParser for Pair {
    fn camera(&self) -> Camera {
        facing_card().camera
    }

    fn prepare_scene(&mut self, frame: &mut Frame<'_>) {
        self.1.get_or_insert_with(|| {
            for (u, green) in [(0.1, 0.5), (0.6, 0.2158)] {
                let card = card();
                let mut vertices: Vec<_> = card.vertices().collect();
                for vertex in &mut vertices {
                    vertex.uv[0] = vertex.uv[0] * 0.1 + Vec2::new(u, 0.1);
                    vertex.color.y = green;
                }
                self.0.push((frame.resources.add_mesh(Mesh::new(&vertices, card.indices().collect())), card.whole()));
            }
            let mut stage = facing_card();
            let mut material = matt(Vec3::ONE);
            let mut block = InstancesBuilder::default();
            let map = *material.base_color_map.insert(corner_map(&mut stage));
            frame.resources.offer(stage.offers.remove(0));
            [-1.0, 1.0].into_iter().for_each(|x| block.push(1, &place([x, 0.0, 0.0], [1.0; 3]), 1.0));
            (frame.resources.add_material(material), frame.resources.add_instances(block.finish()), map.texture)
        });
    }

    fn execute_scene(&mut self, _: &SceneParseSettings, list: &mut DrawList) {
        let (material, block, _) = self.1.unwrap();
        let base = list.use_block(block, DVec3::ZERO, 2).unwrap();
        for (index, &(mesh, part)) in (0..).zip(&self.0) {
            let words = list.push_instances([base.instance(index)]);
            list.push(Batch::mesh(mesh, part, material, words));
        }
    }
}

#[test]
fn meshes_of_one_material_are_one_draw_and_follow_a_replaced_texture() {
    let mut renderer = renderer("");
    let mut pair = Pair::default();
    let albedo = quarters(&facing_card(), &colors(&mut renderer, &mut pair, BufferKind::Albedo));
    assert_eq!(count_unlike(&albedo, &[CORNERS[0], [0, 128, 0, 255]], 1), 0);
    assert_eq!((renderer.stats().draw_calls, renderer.stats().triangles), (1, 4));
    renderer.resources().offer(Payload::Texture(pair.1.unwrap().2, rgba_texture(1, |_, _| CORNERS[2])));
    assert_eq!(quarters(&facing_card(), &colors(&mut renderer, &mut pair, BufferKind::Albedo)), [CORNERS[2]; 4]);
}

/// A grey wall behind a blue pane behind a red pane, whose right half is wholly clear.
fn panes() -> Stage {
    let mut stage = Stage::new([0.0, -3.0, 0.0], [0.0; 3]).in_studio(50.0, 0.0);
    let pane = |color: Vec3| {
        let mut pane = matt(color);
        pane.base_color.w = 0.5;
        pane.alpha = AlphaMode::Blend;
        pane
    };
    let mut red = pane(Vec3::X);
    red.base_color_map = Some(stage.texture(rgba_texture(8, |x, _| [255, 255, 255, if x < 4 { 255 } else { 0 }])));
    let mut glow = pane(Vec3::Y);
    glow.alpha = AlphaMode::Additive;
    stage.add(&card(), red, place([0.0; 3], [1.0; 3])).add(&card(), pane(Vec3::Z), place([0.0, 1.0, 0.0], [1.0; 3]));
    stage.add(&card(), matt(Vec3::splat(0.5)), place([0.0, 2.0, 0.0], [9.0; 3]));
    stage.add(&card(), glow, place([0.0, -1.0, 0.0], [0.5; 3]));
    stage
}

#[test]
fn glass_shows_in_depth_and_ids_but_its_clear_parts_and_glows_do_not() {
    let mut renderer = renderer("");
    for misfiles in [false, true] {
        let mut stage = panes();
        stage.misfiles = misfiles;
        let ids = ids(&mut renderer, &mut stage);
        let depths = still(&mut renderer, &mut stage, BufferKind::Depth);
        for (x, id, depth_m) in [(-0.5, 1, 3.0), (0.5, 2, 4.0), (1.5, 3, 5.0)] {
            let pixel = pixel_of(&stage.camera, [x, 0.0, 0.0]);
            assert_eq!(ids[pixel], id);
            assert_near(depths.depths().unwrap()[pixel], depth_m, 1e-4);
        }
    }
}

#[test]
fn a_blended_material_in_the_opaque_list_is_blended_in_order() {
    let mut renderer = renderer("");
    let mut stage = panes();
    let expected = luminances(&mut renderer, &mut stage);
    stage.misfiles = true;
    assert!(expected == luminances(&mut renderer, &mut stage));
}

/// One cube in a custom material.
struct Custom(MeshId, MaterialId, InstancesId);

impl ISceneParser for Custom {
    fn camera(&self) -> Camera {
        Camera::look_at(glam::DVec3::new(0.0, -2.0, 0.5), glam::DVec3::Z * 0.5)
    }

    fn execute_scene(&mut self, _: &SceneParseSettings, list: &mut DrawList) {
        let base = list.use_block(self.2, glam::DVec3::ZERO, 1).unwrap();
        let words = list.push_instances([base.instance(0)]);
        list.push(Batch::mesh(self.0, MeshPart { first_index: 0, index_count: 36 }, self.1, words));
    }
}

#[test]
fn a_custom_material_gives_its_shader_its_constants_and_textures() {
    let source = r#"#variants OPAQUE
        #include "instance.wgsl"
        #include "mesh_vertex.wgsl"
        #include "gbuffer.wgsl"
        @group(1) @binding(0) var<uniform> tint: vec4f;
        @group(1) @binding(1) var map: texture_2d<f32>;
        @group(1) @binding(17) var map_sampler: sampler;
        @vertex fn vertex(in: MeshVertex, @builtin(instance_index) word: u32) -> @builtin(position) vec4f {
            return project(fetch_instance(word).position + in.position);
        }
        @fragment fn fragment() -> Output {
            let color = tint.rgb * textureSample(map, map_sampler, vec2f(0.5)).rgb;
            return write_surface(plain_surface(color, vec3f(0.0, 0.0, 1.0)), vec3f(0.0), vec3f(0.0), vec2u(0u));
        }"#;
    let mut renderer = renderer("");
    let technique = timberline_techniques::MeshTechnique::new(timberline_lighting::Shader::from_wgsl("custom", source));
    renderer.register(BatchKind::MESH, technique).unwrap();
    let resources = renderer.resources();
    let yellow = resources.add_texture(rgba_texture(2, |_, _| [255, 255, 0, 255]));
    let material = CustomMaterial::new(vec![(yellow, Sampler::default())], vec![0f32, 1.0, 1.0, 1.0].into());
    let mut cube = InstancesBuilder::default();
    cube.push(1, &glam::DAffine3::IDENTITY, 1.0);
    let mut scene = Custom(
        resources.add_mesh(Mesh::cube()),
        resources.add_custom_material(material),
        resources.add_instances(cube.finish()),
    );
    let pixel = pixel_of(&scene.camera(), [0.0, 0.0, 0.5]);
    assert_eq!(colors(&mut renderer, &mut scene, BufferKind::Albedo)[pixel], [0, 255, 0, 255]);
}
