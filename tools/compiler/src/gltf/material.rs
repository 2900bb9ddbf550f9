//! Materials, with their images still encoded.

use std::sync::Arc;

use glam::{Affine2, Vec3, Vec4};
use timberline_scene::{AlphaMode, Map, Material, Wrap};

use super::Document;
use super::json::Json;
use crate::bake::{ImageFile, Picture, SpecularGlossiness};
use crate::{Error, Result};

impl Document {
    /// The material, and which of the file's UV sets its maps mean by 0 and 1.
    pub(super) fn material(&self, reference: Option<Json>) -> Result<(Material<Picture>, Vec<usize>)> {
        let mut material = Material::default();
        let Some(reference) = reference else { return Ok((material, Vec::new())) };
        let json = self.root().item("materials", &reference)?;
        let mut uv_sets = Vec::new();
        let mut map = |owner: &Json, key| owner.get(key).map_or(Ok(None), |info| self.map(&info, &mut uv_sets));
        let fraction = |owner: &Json, key| owner.number_or(key, 1.0).map(|number| number.clamp(0.0, 1.0));
        let color = |owner: &Json, key| owner.floats_or(key, [1.0; 4]).map(|color| Vec4::from(color).max(Vec4::ZERO));

        (material.metallic, material.roughness) = (1.0, 1.0);
        if let Some(old) = json.extension("KHR_materials_pbrSpecularGlossiness") {
            let factors = SpecularGlossiness {
                diffuse: color(&old, "diffuseFactor")?,
                specular: old.floats_or("specularFactor", [1.0; 3])?.into(),
                glossiness: fraction(&old, "glossinessFactor")?,
            };
            factors.convert(map(&old, "diffuseTexture")?, map(&old, "specularGlossinessTexture")?, &mut material);
        } else if let Some(pbr) = json.get("pbrMetallicRoughness") {
            material.base_color = color(&pbr, "baseColorFactor")?;
            material.metallic = fraction(&pbr, "metallicFactor")?;
            material.roughness = fraction(&pbr, "roughnessFactor")?;
            material.base_color_map = map(&pbr, "baseColorTexture")?;
            material.metallic_roughness_map = map(&pbr, "metallicRoughnessTexture")?;
        }
        material.normal_map = map(&json, "normalTexture")?;
        material.occlusion_map = map(&json, "occlusionTexture")?;
        material.emissive_map = map(&json, "emissiveTexture")?;
        material.normal_scale = json.get("normalTexture").map_or(Ok(1.0), |info| info.number_or("scale", 1.0))?;
        material.occlusion_strength =
            json.get("occlusionTexture").map_or(Ok(1.0), |info| fraction(&info, "strength"))?;
        let strength = json.extension("KHR_materials_emissive_strength");
        let strength = strength.map_or(Ok(1.0), |extension| extension.number_or("emissiveStrength", 1.0))?;
        let emissive = Vec3::from(json.floats_or("emissiveFactor", [0.0; 3])?) * strength;
        material.emissive = emissive.clamp(Vec3::ZERO, Vec3::splat(1e9));
        material.alpha = match json.text_of("alphaMode").unwrap_or("OPAQUE").to_uppercase().as_str() {
            "OPAQUE" => AlphaMode::Opaque,
            "MASK" => AlphaMode::Mask(json.number_or("alphaCutoff", 0.5)?.max(0.0)),
            "BLEND" => AlphaMode::Blend,
            _ => return Err(json.required("alphaMode")?.error("expected OPAQUE, MASK or BLEND")),
        };
        material.double_sided = json.flag("doubleSided");
        material.unlit = json.extension("KHR_materials_unlit").is_some();
        Ok((material, uv_sets))
    }

    fn map(&self, info: &Json, uv_sets: &mut Vec<usize>) -> Result<Option<Map<Picture>>> {
        let texture = self.root().item("textures", &info.required("index")?)?;
        // WebP and Basis come last: where they have a fallback, it has been through less compression.
        let extended = |name| texture.extension(name)?.get("source");
        let source =
            texture.get("source").or_else(|| extended("EXT_texture_webp")).or_else(|| extended("KHR_texture_basisu"));
        let Some(source) = source else {
            self.warn(format!("{} has no image, and is left out", texture.path));
            return Ok(None);
        };
        let mut map = Map::new(Picture::File(self.image(&source)?));
        if let Some(sampler) = texture.get("sampler") {
            let sampler = self.root().item("samplers", &sampler)?;
            for (wrap, key) in map.sampler.wrap.iter_mut().zip(["wrapS", "wrapT"]) {
                *wrap = match sampler.index_or(key, 0)? {
                    33071 => Wrap::Clamp,
                    33648 => Wrap::Mirror,
                    _ => Wrap::Repeat,
                };
            }
            map.sampler.nearest = sampler.index_or("magFilter", 0)? == 9728;
        }
        let mut set = info.index_or("texCoord", 0)?;
        if let Some(transform) = info.extension("KHR_texture_transform") {
            set = transform.index_or("texCoord", set)?;
            // The angle is counter-clockwise as the image is seen, where v runs down.
            map.uv_transform = Affine2::from_scale_angle_translation(
                transform.floats_or("scale", [1.0; 2])?.into(),
                -transform.number_or("rotation", 0.0)?,
                transform.floats_or("offset", [0.0; 2])?.into(),
            );
        }
        if !uv_sets.contains(&set) && uv_sets.len() < 2 {
            uv_sets.push(set);
        }
        let Some(slot) = uv_sets.iter().position(|&used| used == set) else {
            self.warn(format!("{} needs a third UV set, and is left out", info.path));
            return Ok(None);
        };
        map.uv_set = slot as u32;
        Ok(Some(map))
    }

    fn image(&self, reference: &Json) -> Result<Arc<ImageFile>> {
        let (image, index) = (self.root().item("images", reference)?, reference.index()?);
        let file = self.images[index].get_or_init(|| {
            let bytes = match &self.image_files[index] {
                Some(file) => file.clone()?,
                None => self.view(&image.required("bufferView")?)?.0.into(),
            };
            let place = match image.text_of("uri").filter(|uri| !uri.starts_with("data:")) {
                Some(uri) => format!("{} ({uri})", image.path),
                None => image.path.clone(),
            };
            Ok(Arc::new(ImageFile::new(bytes, &self.path, Some(place))))
        });
        file.as_ref().cloned().map_err(Error::clone)
    }
}
