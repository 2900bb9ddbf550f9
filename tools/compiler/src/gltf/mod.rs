//! Reads glTF and GLB files into plain geometry, materials and transforms, still in glTF's own axes.

mod accessor;
mod compression;
mod json;
mod material;
mod primitive;
mod rig;
mod scene;

use std::collections::BTreeSet;
use std::path::{Path, PathBuf};
use std::sync::{Arc, Mutex, OnceLock};

use base64::Engine;
use base64::engine::{DecodePaddingMode, GeneralPurpose, GeneralPurposeConfig};
use xxhash_rust::xxh3::Xxh3;

use self::json::Json;
pub(crate) use self::rig::Rigged;
pub(crate) use self::scene::{MeshNode, Scene};
use crate::bake::ImageFile;
use crate::error::{bail, quoted};
use crate::inputs::{self, Inputs};
use crate::{Error, Result, limits};

const EXTENSIONS: [&str; 14] = [
    "EXT_mesh_gpu_instancing",
    "EXT_meshopt_compression",
    "EXT_texture_webp",
    "KHR_draco_mesh_compression",
    "KHR_lights_punctual",
    "KHR_materials_emissive_strength",
    "KHR_materials_pbrSpecularGlossiness",
    "KHR_materials_unlit",
    "KHR_mesh_quantization",
    "KHR_meshopt_compression",
    "KHR_texture_basisu",
    "KHR_texture_transform",
    "KHR_xmp_json_ld",
    "MSFT_lod",
];

/// A glTF file with all the files that it names.
pub(crate) struct Document {
    pub path: PathBuf,
    /// Of the contents of all those files.
    pub hash: u128,
    json: serde_json::Value,
    /// A buffer or an image that cannot be read is an error only once it is used.
    buffers: Vec<Result<Vec<u8>>>,
    image_files: Vec<Option<Result<Arc<[u8]>>>>,
    images: Vec<OnceLock<Result<Arc<ImageFile>>>>,
    decompressed_views: Vec<OnceLock<Result<Vec<u8>>>>,
    warnings: Mutex<BTreeSet<String>>,
}

/// Says how to convert a model in a format that is not read.
pub(crate) fn refuse_other_formats(path: &Path) -> Result<()> {
    let extension = inputs::extension(path);
    let tool = match extension.as_str() {
        "obj" => "`obj2gltf -i model.obj -o model.glb`",
        "fbx" => "`FBX2glTF --binary model.fbx`",
        "dae" | "stl" | "ply" | "3ds" | "blend" | "usd" | "usdz" => "`assimp export MODEL model.glb`",
        _ => return Ok(()),
    };
    let error = Error::new(format!("{} files are not read; models must be glTF", extension.to_uppercase()));
    Err(error.in_file(path).with_hint(format!("convert it in Blender (File > Export > glTF 2.0), or with {tool}")))
}

impl Document {
    pub fn open(path: &Path, inputs: &Inputs) -> Result<Self> {
        refuse_other_formats(path)?;
        let bytes = inputs.read(path, limits::ASSET_BYTES)?;
        Self::parse(path, &bytes, inputs).map_err(|error| error.in_file(path))
    }

    fn parse(path: &Path, bytes: &[u8], inputs: &Inputs) -> Result<Self> {
        let (text, binary) = if bytes.starts_with(b"glTF") { split_glb(bytes)? } else { (bytes, None) };
        let text = inputs::decode_file(text);
        let json = serde_json::from_str(text.trim_end_matches('\0'))
            .map_err(|cause| Error::new(format!("this is neither glTF nor GLB: {cause}")))?;
        let root = Json::root(&json);
        let version = root.required("asset")?.text_of("version").unwrap_or("2.0");
        if !version.starts_with('2') {
            return Err(old_version(version));
        }
        for required in root.items("extensionsRequired")? {
            if !EXTENSIONS.contains(&required.text()?) {
                let error = required.error(format!("the file requires {}, which is not supported", required.text()?));
                return Err(error.with_hint("export the model without that extension"));
            }
        }

        let mut hash = Xxh3::new();
        hash.update(bytes);
        let mut load = |uri: Json| {
            let loaded = load_uri(&uri, path, inputs);
            hash.update(&loaded.as_ref().map_or(0, |bytes| xxhash_rust::xxh3::xxh3_128(bytes)).to_le_bytes());
            loaded
        };
        let buffers = root.items("buffers")?.into_iter().enumerate().map(|(index, buffer)| match buffer.get("uri") {
            Some(uri) => load(uri),
            None => binary.filter(|_| index == 0).map(<[u8]>::to_vec).ok_or_else(|| buffer.error("it has no data")),
        });
        let buffers = buffers.collect();
        let images = root.items("images")?.into_iter();
        let image_files = images.map(|image| Some(load(image.get("uri")?).map(Arc::from))).collect();
        let images = root.items("images")?.iter().map(|_| OnceLock::new()).collect();
        let decompressed_views = root.items("bufferViews")?.iter().map(|_| OnceLock::new()).collect();

        let mut warnings = BTreeSet::new();
        for used in root.items("extensionsUsed")? {
            if !EXTENSIONS.contains(&used.text()?) {
                warnings.insert(format!("the extension {} is not supported, and is ignored", quoted(used.text()?)));
            }
        }
        let (path, hash, warnings) = (path.to_owned(), hash.digest128(), Mutex::new(warnings));
        Ok(Self { path, hash, json, buffers, image_files, images, decompressed_views, warnings })
    }

    fn root(&self) -> Json<'_> {
        Json::root(&self.json)
    }

    pub fn warn(&self, warning: impl Into<String>) {
        self.warnings.lock().unwrap().insert(warning.into());
    }

    /// The warnings so far, sorted. They do not name the file, so they can be cached wherever it lies.
    pub fn warnings(&self) -> Vec<String> {
        self.warnings.lock().unwrap().iter().cloned().collect()
    }

    /// The stretch of a buffer that `range` gives with its `buffer`, `byteOffset` and `byteLength`.
    fn buffer_range(&self, range: &Json) -> Result<&[u8]> {
        let reference = range.required("buffer")?;
        self.root().item("buffers", &reference)?;
        let buffer = self.buffers[reference.index()?].as_ref().map_err(Error::clone)?;
        let (start, length) = (range.index_or("byteOffset", 0)?, range.required("byteLength")?.index()?);
        buffer.get(start..start + length).ok_or_else(|| {
            range.error(format!("it ends at byte {}, but its buffer has only {}", start + length, buffer.len()))
        })
    }

    /// The bytes of a buffer view, and its stride or 0.
    fn view(&self, reference: &Json) -> Result<(&[u8], usize)> {
        let view = self.root().item("bufferViews", reference)?;
        let bytes = match view.extension("EXT_meshopt_compression").or(view.extension("KHR_meshopt_compression")) {
            Some(packed) => self.decompressed_views[reference.index()?]
                .get_or_init(|| compression::meshopt_view(&packed, self.buffer_range(&packed)?))
                .as_ref()
                .map_err(Error::clone)?,
            None => self.buffer_range(&view)?,
        };
        Ok((bytes, view.index_or("byteStride", 0)?))
    }
}

fn old_version(version: &str) -> Error {
    Error::new(format!("this is glTF version {}; only version 2 is read", quoted(version)))
        .with_hint("upgrade it with `gltf-pipeline -i OLD -o model.glb`")
}

/// The JSON chunk and the binary chunk.
fn split_glb(bytes: &[u8]) -> Result<(&[u8], Option<&[u8]>)> {
    let word = |at: usize| Some(u32::from_le_bytes(*bytes.get(at..)?.first_chunk()?) as usize);
    if word(4) == Some(1) {
        return Err(old_version("1"));
    }
    let (mut at, mut text, mut binary) = (12, None, None);
    while let (Some(length), Some(kind), None) = (word(at), bytes.get(at + 4..at + 8), binary) {
        let Some(chunk) = bytes[at + 8..].get(..length) else {
            bail!("the file is cut off: the chunk at byte {at} should have {length} bytes");
        };
        match kind {
            b"JSON" => text = text.or(Some(chunk)),
            b"BIN\0" => binary = Some(chunk),
            _ => {}
        }
        at += 8 + length;
    }
    Ok((text.ok_or_else(|| Error::new("the GLB file has no JSON chunk"))?, binary))
}

fn load_uri(uri: &Json, document: &Path, inputs: &Inputs) -> Result<Vec<u8>> {
    const BASE64: GeneralPurpose = GeneralPurpose::new(
        &base64::alphabet::STANDARD,
        GeneralPurposeConfig::new()
            .with_decode_padding_mode(DecodePaddingMode::Indifferent)
            .with_decode_allow_trailing_bits(true),
    );
    let text = uri.text()?;
    if text.starts_with("data:") {
        let (header, data) = text.split_once(',').ok_or_else(|| uri.error("the data URI has no comma"))?;
        let mut data: Vec<u8> = percent_encoding::percent_decode_str(data).collect();
        if !header.ends_with("base64") {
            return Ok(data);
        }
        data.retain(|byte| !byte.is_ascii_whitespace());
        return BASE64.decode(data).map_err(|cause| uri.error(format!("the data URI is damaged: {cause}")));
    } else if text.contains("://") {
        let error = uri.error(format!("{} is an address, and only files are read", quoted(text)));
        return Err(error.with_hint("put the file beside the model, and give its relative path"));
    }
    // Exporters forget to escape, so a name with a real percent sign is tried as it stands.
    let folder = document.parent().unwrap_or(Path::new(""));
    let unescaped = inputs::resolve(folder, &percent_encoding::percent_decode_str(text).decode_utf8_lossy());
    let literal = inputs::resolve(folder, text);
    let path = if !unescaped.exists() && literal.exists() { literal } else { unescaped };
    inputs.read(&path, limits::ASSET_BYTES).map_err(|error| uri.error(error.to_warning()))
}
