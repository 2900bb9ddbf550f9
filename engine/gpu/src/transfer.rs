//! Copies: uploads from staging buffers, and readbacks.

use std::ops::Range;

use ash::vk;

use crate::{Access, Buffer, BufferSlice, Encoder, Image, ImageDesc, Memory, Result};

fn region(image: &Image, offset: u64, mip: u32, rows: Range<u32>) -> [vk::BufferImageCopy; 1] {
    let [width, height] = image.desc().mip_size_px(mip);
    assert!(mip < image.desc().mips && rows.start < rows.end && rows.end <= height, "rows {rows:?} are outside");
    let aspect_mask = image.desc().whole().aspect_mask;
    [vk::BufferImageCopy::default()
        .buffer_offset(offset)
        .image_subresource(vk::ImageSubresourceLayers {
            aspect_mask,
            mip_level: mip,
            base_array_layer: 0,
            layer_count: 1,
        })
        .image_offset(vk::Offset3D { x: 0, y: rows.start as i32, z: 0 })
        .image_extent(vk::Extent3D { width, height: rows.end - rows.start, depth: 1 })]
}

impl Encoder<'_> {
    /// Copies into another buffer.
    pub fn copy_buffer(&mut self, from: BufferSlice<'_>, to: &Buffer, offset: u64) {
        assert!(from.buffer != to && offset + from.size <= to.size_bytes());
        self.prepare_buffer(from.buffer, Access::CopyFrom);
        self.prepare_buffer(to, Access::CopyTo);
        let region = [vk::BufferCopy { src_offset: from.offset, dst_offset: offset, size: from.size }];
        // SAFETY: recording, and both ranges lie in their buffers.
        unsafe { self.gpu.0.raw.cmd_copy_buffer(self.slot.commands, from.buffer.0.raw, to.0.raw, &region) };
    }

    /// Fills whole words with zeros.
    pub fn clear_buffer(&mut self, words: BufferSlice<'_>) {
        assert!(words.offset.is_multiple_of(4) && words.size.is_multiple_of(4));
        self.prepare_buffer(words.buffer, Access::CopyTo);
        // SAFETY: recording, and the range is aligned and lies in the buffer.
        unsafe { self.gpu.0.raw.cmd_fill_buffer(self.slot.commands, words.buffer.0.raw, words.offset, words.size, 0) };
    }

    /// Fills some rows of one mip from tightly packed texels.
    pub fn copy_to_image(&mut self, from: BufferSlice<'_>, to: &Image, mip: u32, rows: Range<u32>) {
        self.prepare_buffer(from.buffer, Access::CopyFrom);
        let layout = self.prepare_image(to, Access::CopyTo);
        let region = region(to, from.offset, mip, rows);
        // SAFETY: recording, and the rows lie in the image.
        unsafe {
            self.gpu.0.raw.cmd_copy_buffer_to_image(self.slot.commands, from.buffer.0.raw, to.0.raw, layout, &region)
        };
    }

    /// Copies the first mip of an image to another of the same format and size.
    pub fn copy_image(&mut self, from: &Image, to: &Image) {
        assert_eq!((from.desc().format, from.size_px()), (to.desc().format, to.size_px()));
        let layouts = [self.prepare_image(from, Access::CopyFrom), self.prepare_image(to, Access::CopyTo)];
        let [all] = region(from, 0, 0, 0..from.size_px()[1]);
        let layers = all.image_subresource;
        let region =
            [vk::ImageCopy::default().src_subresource(layers).dst_subresource(layers).extent(all.image_extent)];
        // SAFETY: recording, and the images are alike.
        unsafe {
            self.gpu.0.raw.cmd_copy_image(self.slot.commands, from.0.raw, layouts[0], to.0.raw, layouts[1], &region)
        };
    }

    /// A device buffer outside any budget, filled through a staging buffer of its own and ready to be read.
    pub fn upload_buffer(&mut self, bytes: &[u8]) -> Result<Buffer> {
        let buffer = self.gpu.heap().buffer(bytes.len() as u64, Memory::Device)?;
        let staging = self.stage(bytes)?;
        self.copy_buffer(staging.whole(), &buffer, 0);
        self.prepare_buffer(&buffer, Access::Read);
        Ok(buffer)
    }

    /// As [`upload_buffer`](Self::upload_buffer), for a texture with the bytes of each mip.
    pub fn upload_image(&mut self, format: vk::Format, size_px: [u32; 2], mips: &[&[u8]]) -> Result<Image> {
        let desc = ImageDesc::texture(format, size_px, mips.len() as u32);
        let image = self.gpu.heap().image(desc)?;
        for (mip, bytes) in (0..).zip(mips) {
            let staging = self.stage(bytes)?;
            self.copy_to_image(staging.whole(), &image, mip, 0..desc.mip_size_px(mip)[1]);
        }
        self.prepare_image(&image, Access::Read);
        Ok(image)
    }

    fn stage(&self, bytes: &[u8]) -> Result<Buffer> {
        let staging = self.gpu.heap().buffer(bytes.len() as u64, Memory::Upload)?;
        staging.write(0, bytes);
        Ok(staging)
    }

    /// Copies the first mip of an image to a buffer that can be [read](Buffer::read) once this submission is done.
    pub fn download_image(&mut self, image: &Image, texel_bytes: u64) -> Result<Buffer> {
        let [width, height] = image.size_px();
        let buffer = self.gpu.heap().buffer(u64::from(width) * u64::from(height) * texel_bytes, Memory::Readback)?;
        let layout = self.prepare_image(image, Access::CopyFrom);
        self.prepare_buffer(&buffer, Access::CopyTo);
        let region = region(image, 0, 0, 0..height);
        // SAFETY: recording, and the buffer was made to hold the image.
        unsafe {
            self.gpu.0.raw.cmd_copy_image_to_buffer(self.slot.commands, image.0.raw, layout, buffer.0.raw, &region)
        };
        self.prepare_buffer(&buffer, Access::HostRead);
        Ok(buffer)
    }

    /// As [`download_image`](Self::download_image), for part of a buffer.
    pub fn download_buffer(&mut self, from: BufferSlice<'_>) -> Result<Buffer> {
        let buffer = self.gpu.heap().buffer(from.size, Memory::Readback)?;
        self.copy_buffer(from, &buffer, 0);
        self.prepare_buffer(&buffer, Access::HostRead);
        Ok(buffer)
    }
}

#[cfg(test)]
mod tests {
    use crate::{Error, Frames, Gpu, GpuOptions, Memory};

    #[test]
    fn validation_catches_a_deliberate_hazard() {
        let gpu = Gpu::new(&GpuOptions::validating(true)).unwrap();
        let mut frames = Frames::new(&gpu).unwrap();
        for forgets in [false, true] {
            let mut encoder = frames.begin().unwrap();
            let [a, b, c] = [(); 3].map(|()| gpu.heap().buffer(256, Memory::Device).unwrap());
            encoder.copy_buffer(a.whole(), &b, 0);
            if forgets {
                *b.0.state.lock().unwrap() = Default::default();
            }
            encoder.copy_buffer(b.whole(), &c, 0);
            encoder.submit().unwrap();
            match gpu.check_validation() {
                Err(Error::Validation(messages)) => assert!(forgets && messages[0].contains("READ"), "{messages:?}"),
                other => assert!(!forgets && other.is_ok()),
            }
        }
    }

    #[test]
    fn a_lost_device_is_an_error_and_dropping_it_does_not_wait() {
        let gpu = Gpu::new(&GpuOptions::default()).unwrap();
        let mut frames = Frames::new(&gpu).unwrap();
        // As after a failed submission: the timeline will never reach the newest value.
        gpu.0.newest.fetch_add(1, std::sync::atomic::Ordering::Relaxed);
        gpu.0.lost.store(true, std::sync::atomic::Ordering::Relaxed);
        assert!(matches!(frames.begin(), Err(Error::DeviceLost)));
        assert!(matches!(gpu.wait_idle(), Err(Error::DeviceLost)));
    }
}
