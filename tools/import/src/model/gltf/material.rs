//! Materials, with their images still encoded.

use std::fmt::Display;

use glam::{Affine2, Vec3, Vec4};
use timberline_scene::{AlphaMode, Map, Material, Wrap};

use super::container::Container;
use super::schema::{self, Entry, Id, TextureInfo, Triple, fault};
use crate::error::Result;
use crate::model::picture::{Channel, Picture, convert_specular, with_channel};
use crate::model::specular::SpecularGlossiness;

/// A primitive's material, and which of the file's UV sets its maps mean by 0 and 1.
pub(super) fn read(
    file: &Container,
    id: Option<Id<schema::Material>>,
    primitive: impl Display,
) -> Result<(Material<Picture>, Vec<usize>)> {
    let mut material = Material::default();
    let Some(id) = id else { return Ok((material, Vec::new())) };
    let json = file.json.get(id, format_args!("{primitive}.material"))?;
    let mut uv_sets = Vec::new();
    let mut map = |info: &Option<TextureInfo>| info.as_ref().map_or(Ok(None), |it| map(file, &json, it, &mut uv_sets));
    let fraction = |number: Option<f32>| number.unwrap_or(1.0).clamp(0.0, 1.0);
    let color = |color: Option<[f32; 4]>| color.map_or(Vec4::ONE, Vec4::from).max(Vec4::ZERO);
    let vector = |Triple(vector)| vector.as_vec3();

    material.metallic = 1.0;
    material.roughness = 1.0;
    if let Some(old) = &json.extensions.specular_glossiness {
        let factors = SpecularGlossiness {
            diffuse: color(old.diffuse_factor),
            specular: old.specular_factor.map_or(Vec3::ONE, vector),
            glossiness: fraction(old.glossiness_factor),
        };
        convert_specular(factors, map(&old.diffuse_texture)?, map(&old.specular_glossiness_texture)?, &mut material);
    } else if let Some(pbr) = &json.pbr_metallic_roughness {
        material.base_color = color(pbr.base_color_factor);
        material.metallic = fraction(pbr.metallic_factor);
        material.roughness = fraction(pbr.roughness_factor);
        material.base_color_map = map(&pbr.base_color_texture)?;
        material.metallic_roughness_map = map(&pbr.metallic_roughness_texture)?;
    }
    material.normal_map = map(&json.normal_texture)?;
    material.occlusion_map = map(&json.occlusion_texture)?;
    material.emissive_map = map(&json.emissive_texture)?;
    material.normal_scale = json.normal_texture.as_ref().and_then(|info| info.scale).unwrap_or(1.0);
    material.occlusion_strength = fraction(json.occlusion_texture.as_ref().and_then(|info| info.strength));
    let strength = json.extensions.emissive.as_ref().and_then(|it| it.emissive_strength).unwrap_or(1.0);
    material.emissive =
        (json.emissive_factor.map_or(Vec3::ZERO, vector) * strength).clamp(Vec3::ZERO, Vec3::splat(1e9));
    material.alpha = match json.alpha_mode.as_deref().unwrap_or("OPAQUE").to_uppercase().as_str() {
        "OPAQUE" => AlphaMode::Opaque,
        "MASK" => AlphaMode::Mask(json.alpha_cutoff.unwrap_or(0.5).max(0.0)),
        "BLEND" => AlphaMode::Blend,
        _ => return Err(fault(format_args!("{json}.alphaMode"), "expected OPAQUE, MASK or BLEND")),
    };
    if let Some(given) = json.extensions.transmission.as_ref().filter(|it| it.transmission_factor > Some(0.0)) {
        transmit(fraction(given.transmission_factor), map(&given.transmission_texture)?, &mut material);
    }
    material.double_sided = json.double_sided;
    material.unlit = json.extensions.unlit.is_some();
    Ok((material, uv_sets))
}

/// Stands in for transmission by blending. Tinted, frosted and metallic glass lets less through.
fn transmit(factor: f32, map: Option<Map<Picture>>, material: &mut Material<Picture>) {
    // What a clean pane lets through, after the reflections at its two faces.
    const CLEAR: f32 = 0.92;
    // Beside a map, the factors are only its upper bounds.
    let (metallic, roughness) =
        if material.metallic_roughness_map.is_some() { (0.0, 0.0) } else { (material.metallic, material.roughness) };
    let tint = material.base_color.truncate().dot(Vec3::new(0.2126, 0.7152, 0.0722)).min(1.0);
    let passed = factor * CLEAR * (1.0 - metallic) * (1.0 - 0.5 * roughness) * tint.sqrt();
    if passed <= 0.0 {
        return;
    }
    material.alpha = AlphaMode::Blend;
    match map {
        None => material.base_color.w *= 1.0 - passed,
        Some(map) => {
            let opacity =
                Channel { target: 3, source: Some(0), picture: map.texture.clone(), range: [1.0, 1.0 - passed] };
            material.base_color_map = Some(with_channel(material.base_color_map.take(), map, opacity));
        }
    }
}

fn map(
    file: &Container,
    material: &Entry<schema::Material>,
    info: &TextureInfo,
    uv_sets: &mut Vec<usize>,
) -> Result<Option<Map<Picture>>> {
    let texture = file.json.get(info.index, material)?;
    // WebP and Basis come last: where they have a fallback, it has been through less compression.
    let Some(source) = texture.source.or(texture.extensions.webp.source).or(texture.extensions.basis.source) else {
        file.warn(format!("{texture} has no image, and is left out"));
        return Ok(None);
    };
    let mut map = Map::new(Picture::File(file.image(source, format_args!("{texture}.source"))?));
    if let Some(sampler) = texture.sampler {
        let sampler = file.json.get(sampler, format_args!("{texture}.sampler"))?;
        map.sampler.wrap = [sampler.wrap_s, sampler.wrap_t].map(|code| match code {
            33071 => Wrap::Clamp,
            33648 => Wrap::Mirror,
            _ => Wrap::Repeat,
        });
        map.sampler.nearest = sampler.mag_filter == 9728;
    }
    let mut set = info.tex_coord;
    if let Some(transform) = &info.extensions.transform {
        set = transform.tex_coord.unwrap_or(set);
        // The angle is counter-clockwise as the image is seen, where v runs down.
        map.uv_transform = Affine2::from_scale_angle_translation(
            transform.scale.unwrap_or([1.0; 2]).into(),
            -transform.rotation,
            transform.offset.into(),
        );
    }
    if !uv_sets.contains(&set) && uv_sets.len() < 2 {
        uv_sets.push(set);
    }
    let Some(slot) = uv_sets.iter().position(|&used| used == set) else {
        file.warn(format!("{material} needs a third UV set for {texture}, which is left out"));
        return Ok(None);
    };
    map.uv_set = slot as u32;
    Ok(Some(map))
}
