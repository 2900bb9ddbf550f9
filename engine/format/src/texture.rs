//! Texture and sky files.

use rkyv::{Archive, Serialize};
use timberline_scene::{SkyImage, Texture, TextureFormat};

use crate::blob::Blob;
use crate::{CheckedFile, EncodedFile, Error, FileKind};

/// A texture inside any archive.
#[derive(Archive, Serialize)]
pub(crate) struct StoredTexture<'a> {
    format: u32,
    size_px: [u32; 2],
    mips: u32,
    data: Blob<'a>,
}

impl<'a> From<&'a Texture> for StoredTexture<'a> {
    fn from(texture: &'a Texture) -> Self {
        Self { format: texture.format as u32, size_px: texture.size_px, mips: texture.mips, data: Blob(&texture.data) }
    }
}

impl ArchivedStoredTexture<'_> {
    pub(crate) fn read(&self, file: &CheckedFile) -> Result<Texture, Error> {
        let format =
            TextureFormat::from_code(self.format.into()).ok_or_else(|| file.invalid("unknown texel format"))?;
        Texture::new(format, self.size_px.map(u32::from), self.mips.into(), file.share(&self.data))
            .ok_or_else(|| file.invalid("a texture's size does not match its texels"))
    }
}

/// The file for a texture.
pub fn encode_texture(texture: &Texture) -> EncodedFile {
    EncodedFile::new(FileKind::Texture, &StoredTexture::from(texture))
}

/// The texture in a file, without a copy.
pub fn read_texture(file: &CheckedFile) -> Result<Texture, Error> {
    file.access::<ArchivedStoredTexture>()?.read(file)
}

#[derive(Archive, Serialize)]
struct SkyFile<'a> {
    size_px: [u32; 2],
    luminance_scale: f32,
    texels: Blob<'a>,
}

/// The file for a panorama.
pub fn encode_sky(sky: &SkyImage) -> EncodedFile {
    let file = SkyFile { size_px: sky.size_px, luminance_scale: sky.luminance_scale, texels: Blob(&sky.texels) };
    EncodedFile::new(FileKind::Sky, &file)
}

/// The panorama in a file, without a copy.
pub fn read_sky(file: &CheckedFile) -> Result<SkyImage, Error> {
    let sky = file.access::<ArchivedSkyFile>()?;
    SkyImage::new(sky.size_px.map(u32::from), file.share(&sky.texels), sky.luminance_scale.into())
        .ok_or_else(|| file.invalid("the panorama's size does not match its texels"))
}
