//! The material table, the texture arrays and the mesh pool: many batches in few calls, within the budget.

use glam::{DAffine3, Vec2, Vec3};
use timberline_lighting::{BufferKind, LightingParser, Shader};
use timberline_scene::*;
use timberline_techniques::MeshTechnique;

use crate::stage::*;

const COLUMNS: u32 = 10;
const CARDS: u32 = 70;

fn color_of(card: u32) -> [u8; 4] {
    [(card * 3) as u8 + 40, 250 - (card * 3) as u8, (card % 2 * 200) as u8 + 40, 255]
}

fn middle_of(card: u32) -> [f64; 3] {
    [f64::from(card % COLUMNS) - 4.5, 0.0, f64::from(card / COLUMNS) - 3.0]
}

/// A wall of cards, each with a mesh, a material and a texture of its own. Also gives the textures.
fn wall(edge_px: impl Fn(u32) -> u32, change: impl Fn(u32, &mut Material)) -> (Stage, Vec<TextureId>) {
    let mut stage = Stage::new([0.0, -8.0, 0.0], [0.0; 3]);
    let mut textures = Vec::new();
    for index in 0..CARDS {
        let mut material = matt(Vec3::ONE);
        let map = material.base_color_map.insert(stage.texture(rgba_texture(edge_px(index), |_, _| color_of(index))));
        textures.push(map.texture);
        change(index, &mut material);
        stage.add(&card(), material, place(middle_of(index), [0.45; 3]));
    }
    (stage, textures)
}

/// Each of these cards shows its own texture.
#[track_caller]
fn assert_own_colors(renderer: &mut LightingParser, stage: &mut Stage, cards: impl Iterator<Item = u32>) {
    let albedo = colors(renderer, stage, BufferKind::Albedo);
    for card in cards {
        // The textures are linear, and the buffer is sRGB.
        let encode = |x: u8| (255.0 * (1.055 * (f32::from(x) / 255.0).powf(1.0 / 2.4) - 0.055)).round() as u8;
        let found = albedo[pixel_of(&stage.camera, middle_of(card))];
        assert_eq!(count_unlike(&[found], &[color_of(card).map(encode)], 2), 0, "card {card} is {found:?}");
    }
}

#[test]
fn materials_share_a_call_for_each_pipeline_and_texture_size_in_whatever_order_they_are_listed() {
    let cut_out = |index: u32, material: &mut Material| {
        material.alpha = if index.is_multiple_of(3) { AlphaMode::Mask(0.5) } else { AlphaMode::Opaque };
    };
    let (mut stage, _) = wall(|index| 4 << (index % 2), cut_out);
    let mut renderer = renderer("");
    assert_own_colors(&mut renderer, &mut stage, 0..CARDS);
    assert_eq!(renderer.stats().draw_calls, 4);

    // Solid casters need no texture, so they are one call in each cascade.
    frame(&mut renderer, &mut stage);
    let stats = renderer.stats();
    assert!(stats.draw_calls == 4 && (3..=9).contains(&stats.shadow_draw_calls), "{stats:?}");
}

#[test]
fn arrays_give_their_free_layers_back_and_materials_follow_the_textures_that_move() {
    let (mut stage, textures) = wall(|_| 64, |_, _| {});
    let mut renderer = renderer("shadows=off");
    assert_own_colors(&mut renderer, &mut stage, 0..CARDS);
    let full_bytes = renderer.stats().usage.reserved_bytes;

    // A withdrawn texture is drawn for as long as a material uses it.
    let is_kept = |card: &u32| card % 7 == 6;
    for card in (0..CARDS).filter(|card| !is_kept(card)) {
        renderer.resources().withdraw(textures[card as usize]);
    }
    assert_own_colors(&mut renderer, &mut stage, 0..CARDS);
    for card in (0..CARDS).filter(|card| !is_kept(card)) {
        renderer.resources().withdraw(stage.material_of(card as usize));
    }
    (0..70).for_each(|_| renderer.draw(&mut stage, [1, 1]).unwrap());
    assert_own_colors(&mut renderer, &mut stage, (0..CARDS).filter(is_kept));
    let bytes = renderer.stats().usage.reserved_bytes;
    assert!(bytes + 60 * 64 * 64 * 4 <= full_bytes, "{bytes} of {full_bytes}");
}

#[test]
fn textures_fill_most_of_a_small_budget_and_never_pass_it() {
    const LIMIT_BYTES: u64 = 3 << 20;
    let (mut stage, _) = wall(|index| 104 + 4 * (index % 4), |_, _| {});
    let mut renderer = renderer("");
    renderer.resources().set_limit(Some(LIMIT_BYTES));
    ids(&mut renderer, &mut stage);
    let stats = renderer.stats();
    assert!(stats.usage.resident_bytes > LIMIT_BYTES * 4 / 5 && stats.peak_reserved_bytes <= LIMIT_BYTES, "{stats:?}");
    assert_own_colors(&mut renderer, &mut stage, 0..CARDS * 2 / 3);
}

#[test]
fn a_shader_of_ones_own_gets_each_standard_material_bound_by_itself() {
    let source = r#"#variants OPAQUE
        #include "instance.wgsl"
        #include "material.wgsl"
        #include "mesh_vertex.wgsl"
        #include "gbuffer.wgsl"
        @vertex fn vertex(in: MeshVertex, @builtin(instance_index) word: u32) -> @builtin(position) vec4f {
            let instance = instance_of(words[word]);
            return project(instance.position + instance.matrix * in.position);
        }
        @fragment fn fragment() -> Output {
            let color = material.base_color.rgb * textureSample(base_color_map, base_color_sampler, vec2f(0.5)).rgb;
            return write_surface(plain_surface(color, vec3f(0.0, 0.0, 1.0)), vec3f(0.0), vec3f(0.0), vec2u(0u));
        }"#;
    let mut renderer = renderer("");
    renderer.register(BatchKind::MESH, MeshTechnique::new(Shader::from_wgsl("own", source))).unwrap();
    assert_own_colors(&mut renderer, &mut wall(|_| 4, |_, _| {}).0, 0..CARDS);
    assert_eq!(renderer.stats().draw_calls, u64::from(CARDS));
}

#[test]
fn a_material_that_ignores_depth_keeps_its_place_in_the_list() {
    let mut on_top = matt(Vec3::ONE);
    on_top.depth_test = false;
    let mut cut_out = matt(Vec3::ONE);
    cut_out.alpha = AlphaMode::Mask(0.5);
    let mut stage = Stage::new([0.0, -8.0, 0.0], [0.0; 3]);
    stage.add(&card(), cut_out, place([-0.5, 0.0, 0.0], [1.0; 3])).add(
        &card(),
        on_top,
        place([0.0, 1.0, 0.0], [1.0; 3]),
    );
    stage.add(&card(), matt(Vec3::ONE), place([1.5, 0.0, 0.0], [1.0; 3]));
    let ids = ids(&mut renderer(""), &mut stage);
    assert_eq!([-1.3, 0.0, 0.7].map(|x| ids[pixel_of(&stage.camera, [x, 0.0, 0.0])]), [1, 2, 3]);
}

/// A sign whose u runs from 0 to 0.9, in a mesh with a road that repeats its texture 40,000 times and has more vertices
/// than 16 bits can name.
#[test]
fn a_huge_uv_range_and_long_indices_leave_the_rest_of_a_mesh_exact() {
    let mut road = Vertex::new(Vec3::Y * 50.0, Vec3::Z);
    road.uv[0] = Vec2::new(40_000.37, -3000.0);
    let mut vertices = vec![road; 70_000];
    vertices.extend(card().vertices().map(|mut vertex| {
        vertex.uv[0].x *= 0.9;
        vertex
    }));
    let mesh = Mesh::new(&vertices, card().indices().map(|index| index + 70_000).collect());

    let mut stage = Stage::new([0.0, -2.0, 0.0], [0.0; 3]);
    let mut material = matt(Vec3::ONE);
    let stripe = |x: u32| if (x / 8).is_multiple_of(2) { [255, 0, 0, 255] } else { [0, 0, 255, 255] };
    material.base_color_map = Some(stage.texture(rgba_texture(64, |x, _| stripe(x))));
    let albedo = colors(&mut renderer(""), stage.add(&mesh, material, DAffine3::IDENTITY), BufferKind::Albedo);
    for texel in (4..56).step_by(8) {
        let x = f64::from(texel) / 64.0 / 0.9 * 2.0 - 1.0;
        assert_eq!(albedo[pixel_of(&stage.camera, [x, 0.0, 0.0])], stripe(texel), "at texel {texel}");
    }
}
