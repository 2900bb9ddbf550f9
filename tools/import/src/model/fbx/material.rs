//! The materials of FBX and MTL, as metallic-roughness ones.

use glam::{Affine2, Vec2, Vec3};
use timberline_scene::{AlphaMode, Map, Material, Wrap};
use ufbx::{MaterialMap, ShaderType};

use crate::error::Result;
use crate::model::image_file::ImageFile;
use crate::model::picture::{Channel, Picture, with_channel};
use crate::model::texture_files::TextureFiles;

/// A material, and the names of the UV sets that its maps mean by 0 and 1.
pub(super) struct Shading {
    pub material: Material<Picture>,
    pub uv_sets: Vec<String>,
}

/// Neither format says whether back faces show, and the programs that write them show them.
pub(super) fn plain() -> Shading {
    let mut material = Material::default();
    material.double_sided = true;
    Shading { material, uv_sets: Vec::new() }
}

fn number(map: &MaterialMap) -> Option<f32> {
    map.has_value.then_some(map.value_vec4.x as f32).filter(|number| number.is_finite())
}

fn color(map: &MaterialMap) -> Option<Vec3> {
    let color = Vec3::new(map.value_vec4.x as f32, map.value_vec4.y as f32, map.value_vec4.z as f32);
    (map.has_value && color.is_finite()).then(|| color.clamp(Vec3::ZERO, Vec3::splat(1e6)))
}

/// From 0 for clear to 1.
fn opacity(source: &ufbx::Material) -> f32 {
    let property = |name| source.element.props.find_prop(name).map(|it| it.value_vec4.x as f32);
    let opacity = match source.shader_type {
        ShaderType::WavefrontMtl => property("d").or(property("Tr").map(|clear| 1.0 - clear)),
        ShaderType::FbxLambert | ShaderType::FbxPhong | ShaderType::BlenderPhong | ShaderType::Unknown => {
            let tint = color(&source.fbx.transparency_color).map_or(1.0, |it| it.element_sum() / 3.0);
            property("Opacity").or(number(&source.fbx.transparency_factor).map(|factor| 1.0 - factor * tint))
        }
        _ => Some(
            number(&source.pbr.opacity).unwrap_or(1.0)
                * (1.0 - 0.9 * number(&source.pbr.transmission_factor).unwrap_or(0.0)),
        ),
    };
    // Exporters disagree on which way the number runs, and nobody models what cannot be seen.
    opacity.filter(|opacity| (1e-3..1.0).contains(opacity)).unwrap_or(1.0)
}

/// The map of the first of `slots` that has a texture.
fn map(
    slots: &[&MaterialMap],
    files: &mut TextureFiles,
    uv_sets: &mut Vec<String>,
) -> Result<Option<(Map<Picture>, ImageFile)>> {
    let mut textures = slots.iter().filter_map(|slot| slot.texture.as_deref()?.file_textures.iter().next());
    let Some(texture) = textures.next() else { return Ok(None) };
    let written = [&texture.relative_filename, &texture.absolute_filename].into_iter().find(|name| !name.is_empty());
    let Some(image) = files.image(written.map_or("", |name| name), &texture.content)? else { return Ok(None) };
    let mut map = Map::new(Picture::File(image.clone()));
    map.sampler.wrap = [texture.wrap_u, texture.wrap_v]
        .map(|mode| if mode == ufbx::WrapMode::Clamp { Wrap::Clamp } else { Wrap::Repeat });

    // MTL gives the scale and the offset as options.
    let option = |name, default: f32| {
        texture
            .element
            .props
            .find_prop(name)
            .map_or(Vec2::splat(default), |it| Vec2::new(it.value_vec4.x as f32, it.value_vec4.y as f32))
    };
    let own = &texture.texture_to_uv;
    let transform = match texture.has_uv_transform {
        true => Affine2::from_cols_array(&[own.m00, own.m10, own.m01, own.m11, own.m03, own.m13].map(|it| it as f32)),
        false => Affine2::from_scale_angle_translation(
            option("s", 1.0).map(|it| if it == 0.0 { 1.0 } else { it }),
            0.0,
            option("o", 0.0),
        ),
    };
    // In both formats v runs up the image.
    let flip = Affine2::from_scale_angle_translation(Vec2::new(1.0, -1.0), 0.0, Vec2::Y);
    if transform.is_finite() && transform != Affine2::IDENTITY {
        map.uv_transform = flip * transform * flip;
    }
    if uv_sets.len() < 2 && !uv_sets.iter().any(|name| name == &*texture.uv_set) {
        uv_sets.push(texture.uv_set.to_string());
    }
    map.uv_set = u32::from(uv_sets.get(1).is_some_and(|name| name == &*texture.uv_set));
    Ok(Some((map, image)))
}

pub(super) fn read(source: &ufbx::Material, files: &mut TextureFiles) -> Result<Shading> {
    let Shading { mut material, mut uv_sets } = plain();
    let ufbx::Material { pbr, fbx, .. } = source;
    let mut map = |slots: &[&MaterialMap]| map(slots, files, &mut uv_sets);
    let fraction = |map, default: f32| number(map).unwrap_or(default).clamp(0.0, 1.0);

    // A texture replaces its colour, which exporters leave at black or grey.
    let base = map(&[&pbr.base_color, &fbx.diffuse_color])?;
    let own_color = color(&pbr.base_color).unwrap_or(Vec3::splat(0.8)) * fraction(&pbr.base_factor, 1.0);
    material.base_color = if base.is_some() { Vec3::ONE } else { own_color.min(Vec3::ONE) }.extend(opacity(source));
    let cutout = map(&[&pbr.opacity, &fbx.transparency_color, &fbx.transparency_factor])?;
    let has_alpha = base.as_ref().is_some_and(|(_, image)| image.has_alpha() == Some(true));
    material.alpha = match () {
        () if cutout.is_some() || material.base_color.w < 1.0 => AlphaMode::Blend,
        () if has_alpha => AlphaMode::Mask(0.5),
        () => AlphaMode::Opaque,
    };
    let base_hash = base.as_ref().map(|(_, image)| image.hash());
    material.base_color_map = base.map(|(map, _)| map);
    if let Some((own, _)) = cutout.filter(|(_, image)| Some(image.hash()) != base_hash) {
        let alpha = Channel { target: 3, picture: own.texture.clone(), source: None, range: [0.0, 1.0] };
        material.base_color_map = Some(with_channel(material.base_color_map.take(), own, alpha));
    }

    material.roughness = fraction(&pbr.roughness, material.roughness);
    material.metallic = fraction(&pbr.metalness, 0.0);
    // A Phong material's map of shininess is no map of roughness.
    let has_roughness = source.features.pbr.enabled || source.shader_type == ShaderType::BlenderPhong;
    for (slot, target, factor) in
        [(&pbr.roughness, 1, &mut material.roughness), (&pbr.metalness, 2, &mut material.metallic)]
    {
        if has_roughness && let Some((own, _)) = map(&[slot])? {
            let channel = Channel { target, picture: own.texture.clone(), source: Some(0), range: [0.0, 1.0] };
            material.metallic_roughness_map = Some(with_channel(material.metallic_roughness_map.take(), own, channel));
            *factor = 1.0;
        }
    }
    material.normal_map = map(&[&pbr.normal_map, &fbx.normal_map, &fbx.bump])?.map(|(mut map, image)| {
        map.texture = Picture::Relief(image);
        map
    });
    material.occlusion_map = map(&[&pbr.ambient_occlusion])?.map(|(map, _)| map);
    material.emissive_map = map(&[&pbr.emission_color])?.map(|(map, _)| map);
    let glow = if material.emissive_map.is_some() { Vec3::ONE } else { color(&pbr.emission_color).unwrap_or_default() };
    material.emissive = glow * number(&pbr.emission_factor).unwrap_or(1.0).clamp(0.0, 1e3);
    Ok(Shading { material, uv_sets })
}
