//! A glTF or GLB file: its JSON, and the buffers and images that it refers to.

use std::collections::BTreeSet;
use std::fmt::Display;
use std::path::{Path, PathBuf};
use std::sync::{Mutex, OnceLock};

use base64::Engine;
use base64::engine::{DecodePaddingMode, GeneralPurpose, GeneralPurposeConfig};
use percent_encoding::percent_decode_str;
use xxhash_rust::xxh3::Xxh3;

use super::compression;
use super::features::{TILE_EXTENSIONS, replace_techniques};
use super::schema::{Buffer, BufferView, Id, Image, Json, fault};
use crate::error::{Error, Result, bail, quoted};
use crate::inputs::{Blob, Inputs, resolve};
use crate::model::image_file::ImageFile;
use crate::{limits, text};

const EXTENSIONS: [&str; 15] = [
    "EXT_mesh_gpu_instancing",
    "EXT_meshopt_compression",
    "EXT_texture_webp",
    "KHR_draco_mesh_compression",
    "KHR_lights_punctual",
    "KHR_materials_emissive_strength",
    "KHR_materials_pbrSpecularGlossiness",
    "KHR_materials_transmission",
    "KHR_materials_unlit",
    "KHR_mesh_quantization",
    "KHR_meshopt_compression",
    "KHR_texture_basisu",
    "KHR_texture_transform",
    "KHR_xmp_json_ld",
    "MSFT_lod",
];

pub(super) struct Container {
    pub path: PathBuf,
    pub json: Json,
    /// Whether it is a tile's content, whose vertices are tagged with their features.
    pub is_tile: bool,
    inputs: Inputs,
    own_hash: u128,
    /// Those that some view lies in. One that cannot be read is an error only once it is used.
    buffers: Vec<Option<Result<Blob>>>,
    images: Vec<OnceLock<Result<ImageFile>>>,
    decompressed_views: Vec<OnceLock<Result<Blob>>>,
    warnings: Mutex<BTreeSet<String>>,
}

impl Container {
    /// `bytes` are the file at `path`, or lie within it.
    pub fn parse(path: &Path, bytes: Blob, inputs: &Inputs, is_tile: bool) -> Result<Self> {
        let (text, binary) = if bytes.starts_with(b"glTF") { split_glb(&bytes)? } else { (bytes.clone(), None) };
        let mut json = serde_json::from_str(text::decode_file(&text).trim_end_matches('\0'))
            .map_err(|cause| Error::new(format!("this is neither glTF nor GLB: {cause}")))?;
        if is_tile {
            replace_techniques(&mut json);
        }
        let json = Json::new(json);
        let root = json.root()?;
        if let Some(version) = root.asset.version.filter(|version| !version.starts_with('2')) {
            return Err(old_version(&version));
        }
        let is_unknown = |name: &&String| {
            !(EXTENSIONS.contains(&name.as_str()) || is_tile && TILE_EXTENSIONS.contains(&name.as_str()))
        };
        if let Some(name) = root.extensions_required.iter().find(is_unknown) {
            let error = fault("extensionsRequired", format!("the file requires {name}, which is not supported"));
            return Err(error.with_hint("export the model without that extension"));
        }
        let ignored = |name: &String| format!("the extension {} is not supported, and is ignored", quoted(name));
        let mut container = Self {
            path: path.to_owned(),
            is_tile,
            inputs: inputs.clone(),
            own_hash: bytes.hash(),
            buffers: vec![None; json.len::<Buffer>()],
            images: vec![OnceLock::new(); json.len::<Image>()],
            decompressed_views: vec![OnceLock::new(); json.len::<BufferView>()],
            warnings: Mutex::new(root.extensions_used.iter().filter(is_unknown).map(ignored).collect()),
            json,
        };
        container.load_buffers(binary)?;
        Ok(container)
    }

    fn load_buffers(&mut self, binary: Option<Blob>) -> Result<()> {
        for view in self.json.all::<BufferView>().flatten() {
            let id = view.extensions.meshopt.as_ref().map_or(view.buffer, |meshopt| meshopt.buffer);
            if self.json.index(id, &view).is_ok_and(|index| self.buffers[index].is_none()) {
                let buffer = self.json.get(id, &view)?;
                self.buffers[buffer.index] = Some(match &buffer.uri {
                    Some(uri) => {
                        let at_uri = |error: Error| error.at(format_args!("{buffer}.uri"));
                        self.load(uri).map_err(at_uri)?.map_err(at_uri)
                    }
                    None => {
                        binary.clone().filter(|_| buffer.index == 0).ok_or_else(|| fault(&buffer, "it has no data"))
                    }
                });
            }
        }
        Ok(())
    }

    /// What a URI holds. The outer error is a refusal by the path policy. The inner one may become a cached warning, so it
    /// names no folder of this machine.
    fn load(&self, uri: &str) -> Result<Result<Blob>> {
        if uri.starts_with("data:") {
            return Ok(decode_data_uri(uri).map(Blob::from));
        }
        // `file:///C:/a.png` is the path `C:/a.png`, and `file:///a.png` is `/a.png`.
        let written = match uri.strip_prefix("file://") {
            Some(path) if path.as_bytes().get(2) == Some(&b':') => path.trim_start_matches('/'),
            Some(path) => path,
            None if uri.contains("://") => {
                let error = Error::new(format!("{} is an address, and only files are read", quoted(uri)));
                return Ok(Err(error.with_hint("put the file beside the model, and give its relative path")));
            }
            None => uri,
        };
        // Exporters forget to escape, so a name with a real percent sign is tried as it stands.
        let unescaped = percent_decode_str(written).decode_utf8_lossy();
        let folder = self.path.parent().unwrap_or(Path::new(""));
        let exists = |path: &str| !path.starts_with(['/', '\\']) && resolve(folder, path).exists();
        let written = if !exists(&unescaped) && exists(written) { written } else { &unescaped };
        let path = self.inputs.referred(&self.path, written)?;
        let shown =
            if Path::new(written).is_absolute() { path.file_name().unwrap_or_default() } else { written.as_ref() };
        Ok(self.inputs.read(&path, limits::ASSET_BYTES).map_err(|error| {
            let unread = Error::new(format!("{}: {}", shown.display(), error.cause()));
            error.hint().into_iter().fold(unread, Error::with_hint)
        }))
    }

    /// Of the file, its buffers, and the images that have been asked for.
    pub fn hash(&self) -> u128 {
        let buffers = self.buffers.iter().flatten().map(|buffer| buffer.as_ref().map_or(0, Blob::hash));
        let images = self.images.iter().filter_map(OnceLock::get).flatten().map(ImageFile::hash);
        let mut hash = Xxh3::new();
        buffers.chain(images).chain([self.own_hash]).for_each(|part| hash.update(&part.to_le_bytes()));
        hash.digest128()
    }

    pub fn buffer_bytes(&self) -> usize {
        self.buffers.iter().flatten().flatten().map(|buffer| buffer.len()).sum()
    }

    pub fn warn(&self, warning: impl Into<String>) {
        self.warnings.lock().unwrap().insert(warning.into());
    }

    pub fn warnings(&self) -> Vec<String> {
        self.warnings.lock().unwrap().iter().cloned().collect()
    }

    /// The bytes of a buffer view, and its stride or 0.
    pub fn view(&self, id: Id<BufferView>, referrer: impl Display) -> Result<(Blob, usize)> {
        let view = self.json.get(id, format_args!("{referrer}.bufferView"))?;
        let range = |buffer, start: usize, length: usize| {
            let buffer = self.buffers[self.json.index(buffer, format_args!("{view}.buffer"))?].clone();
            let buffer = buffer.expect("the buffers of all views are loaded")?;
            buffer.slice(start..start + length).ok_or_else(|| {
                fault(&view, format!("it ends at byte {}, but its buffer has only {}", start + length, buffer.len()))
            })
        };
        let bytes = match &view.extensions.meshopt {
            Some(meshopt) => self.decompressed_views[view.index]
                .get_or_init(|| {
                    let packed = range(meshopt.buffer, meshopt.byte_offset, meshopt.byte_length)?;
                    compression::meshopt_view(meshopt, &packed).map(Blob::from).map_err(|error| error.at(&view))
                })
                .clone()?,
            None => range(view.buffer, view.byte_offset, view.byte_length)?,
        };
        Ok((bytes, view.byte_stride))
    }

    /// An image, which is read the first time that it is asked for.
    pub fn image(&self, id: Id<Image>, referrer: impl Display) -> Result<ImageFile> {
        let load = || {
            let image = self.json.get(id, &referrer)?;
            let bytes = match (&image.uri, image.buffer_view) {
                (Some(uri), _) => self.load(uri).flatten().map_err(|error| error.at(format_args!("{image}.uri")))?,
                (None, Some(view)) => self.view(view, &image)?.0,
                (None, None) => return Err(fault(&image, "it has neither a `uri` nor a `bufferView`")),
            };
            let location = match image.uri.as_ref().filter(|uri| !uri.starts_with("data:")) {
                Some(uri) => format!("{image} ({uri})"),
                None => image.to_string(),
            };
            Ok(ImageFile::new(bytes, &self.path, Some(location)))
        };
        self.images[self.json.index(id, &referrer)?].get_or_init(load).clone()
    }
}

fn old_version(version: &str) -> Error {
    Error::new(format!("this is glTF version {}; only version 2 is read", quoted(version)))
        .with_hint("upgrade it with `gltf-pipeline -i OLD -o model.glb`")
}

/// The JSON chunk and the binary chunk.
fn split_glb(bytes: &Blob) -> Result<(Blob, Option<Blob>)> {
    let word = |at: usize| Some(u32::from_le_bytes(*bytes.get(at..)?.first_chunk()?) as usize);
    if word(4) == Some(1) {
        return Err(old_version("1"));
    }
    let mut at = 12;
    let mut text = None;
    let mut binary = None;
    while let (Some(length), Some(kind), None) = (word(at), bytes.get(at + 4..at + 8), &binary) {
        let Some(chunk) = bytes.slice(at + 8..at + 8 + length) else {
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

fn decode_data_uri(uri: &str) -> Result<Vec<u8>> {
    const BASE64: GeneralPurpose = GeneralPurpose::new(
        &base64::alphabet::STANDARD,
        GeneralPurposeConfig::new()
            .with_decode_padding_mode(DecodePaddingMode::Indifferent)
            .with_decode_allow_trailing_bits(true),
    );
    let Some((header, data)) = uri.split_once(',') else { bail!("the data URI has no comma") };
    let mut data: Vec<u8> = percent_decode_str(data).collect();
    if !header.ends_with("base64") {
        return Ok(data);
    }
    data.retain(|byte| !byte.is_ascii_whitespace());
    BASE64.decode(data).map_err(|cause| Error::new(format!("the data URI is damaged: {cause}")))
}
