//! Finds the files that OBJ, FBX and CityJSON name. Their paths are mostly those of the author's machine.

use std::collections::{BTreeSet, HashMap};
use std::path::{Path, PathBuf};

use xxhash_rust::xxh3::Xxh3;

use super::image_file::ImageFile;
use crate::error::{Result, quoted};
use crate::inputs::{Inputs, resolve};

pub(super) struct TextureFiles<'a> {
    model: &'a Path,
    inputs: &'a Inputs,
    pub warnings: &'a mut BTreeSet<String>,
    /// Of all that has been read.
    pub hash: Xxh3,
    opened: HashMap<String, Option<ImageFile>>,
}

impl<'a> TextureFiles<'a> {
    pub fn new(model: &'a Path, inputs: &'a Inputs, warnings: &'a mut BTreeSet<String>) -> Self {
        Self { model, inputs, warnings, hash: Xxh3::new(), opened: HashMap::new() }
    }

    /// The file at a path as written, or else one of that name, in any letter case, beside the model or in a folder for
    /// textures there. One that the path policy forbids is an error, unless there is such a stand-in.
    pub fn find(&self, written: &str) -> Result<Option<PathBuf>> {
        let is_absolute = written.starts_with(['/', '\\']) || written.as_bytes().get(1) == Some(&b':');
        let exact = self.inputs.referred(self.model, written);
        if let Ok(path) = &exact
            && path.is_file()
        {
            return exact.map(Some);
        }
        let name = written.rsplit(['/', '\\']).next().unwrap_or_default();
        let own = self.model.with_file_name(".");
        for folder in [own.clone(), own.join("textures"), own.join("Textures"), self.model.with_extension("fbm")] {
            let spelled = resolve(&folder, name);
            let entries = || folder.read_dir().into_iter().flatten().flatten().map(|entry| entry.path());
            let alike =
                || entries().filter(|path| path.file_name().is_some_and(|it| it.eq_ignore_ascii_case(name))).min();
            self.inputs.note(&spelled);
            if let Some(path) = Some(spelled).filter(|path| path.is_file()).or_else(alike).filter(|path| path.is_file())
            {
                return self.inputs.permitted(self.model, path).map(Some);
            }
        }
        // An absolute path that leads nowhere is only missing.
        let is_refused =
            !is_absolute || !written.starts_with("//") && !written.contains('\\') && Path::new(written).is_file();
        if is_refused { exact.map(|_| None) } else { Ok(None) }
    }

    /// `None`, after a warning, if the image is missing or in a format that is not read.
    pub fn image(&mut self, written: &str, embedded: &[u8]) -> Result<Option<ImageFile>> {
        if let Some(known) = self.opened.get(written).filter(|_| !written.is_empty()) {
            return Ok(known.clone());
        }
        let name = quoted(written.rsplit(['/', '\\']).next().unwrap_or_default());
        let mut image = match embedded {
            [] => self.find(written)?.map(|path| ImageFile::open(&path, self.inputs)).transpose()?,
            bytes => Some(ImageFile::new(bytes.to_vec().into(), self.model, Some(format!("the texture {name}")))),
        };
        if image.is_none() {
            self.warnings.insert(format!("the texture {name} is missing, and is left out; put it beside the model"));
        } else if image.take_if(|image| image.has_alpha().is_none()).is_some() {
            self.warnings.insert(format!("the texture {name} is not PNG, JPEG, WebP, TGA or BMP, and is left out"));
        }
        self.hash.update(&image.as_ref().map_or(0, ImageFile::hash).to_le_bytes());
        self.opened.insert(written.to_owned(), image.clone());
        Ok(image)
    }
}
