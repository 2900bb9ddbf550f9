//! Copies: uploads from staging buffers, and readbacks.

use std::ops::Range;

use ash::vk;

use crate::{Access, Buffer, BufferSlice, Encoder, Image, ImageDesc, Memory, Result, format};

fn block_of(image: &Image) -> (u32, u64) {
    let format = image.desc().format;
    format::block(format).unwrap_or_else(|| panic!("images of {format:?} cannot be copied"))
}

/// The size of some tightly packed rows of one mip.
fn packed_bytes(image: &Image, mip: u32, rows: u32) -> u64 {
    let (edge, block_bytes) = block_of(image);
    u64::from(image.desc().mip_size_px(mip)[0].div_ceil(edge)) * u64::from(rows.div_ceil(edge)) * block_bytes
}

fn region(image: &Image, offset: u64, layer: u32, mip: u32, rows: Range<u32>) -> [vk::BufferImageCopy; 1] {
    assert!(layer < image.desc().layers.unwrap_or(1), "the image has no layer {layer}");
    assert!(mip < image.desc().mips, "the image has no mip {mip}");
    let [width, height] = image.desc().mip_size_px(mip);
    assert!(rows.start < rows.end && rows.end <= height, "rows {rows:?} are outside");
    let aspect_mask = image.desc().whole().aspect_mask;
    [vk::BufferImageCopy::default()
        .buffer_offset(offset)
        .image_subresource(vk::ImageSubresourceLayers {
            aspect_mask,
            mip_level: mip,
            base_array_layer: layer,
            layer_count: 1,
        })
        .image_offset(vk::Offset3D { x: 0, y: rows.start as i32, z: 0 })
        .image_extent(vk::Extent3D { width, height: rows.end - rows.start, depth: 1 })]
}

impl Encoder<'_> {
    /// Copies into another buffer.
    pub fn copy_buffer(&mut self, from: BufferSlice<'_>, to: &Buffer, offset: u64) {
        assert!(from.buffer != to && offset.checked_add(from.size).is_some_and(|end| end <= to.size_bytes()));
        self.prepare_buffer(from.buffer, Access::CopyFrom);
        self.prepare_buffer(to, Access::CopyTo);
        self.flush_barriers();
        let region = [vk::BufferCopy { src_offset: from.offset, dst_offset: offset, size: from.size }];
        // SAFETY: recording, and both ranges lie in their buffers.
        unsafe { self.gpu.0.raw.cmd_copy_buffer(self.slot.commands, from.buffer.0.raw, to.0.raw, &region) };
    }

    /// Writes small pieces, each at its offset, with no staging buffer. They must not overlap.
    ///
    /// # Panics
    /// Unless each is whole words, at most 64 KiB, and lies in the buffer.
    pub fn update_buffer<'b>(&mut self, to: &Buffer, pieces: impl IntoIterator<Item = (u64, &'b [u8])>) {
        self.prepare_buffer(to, Access::CopyTo);
        self.flush_barriers();
        for (offset, bytes) in pieces {
            assert!(offset.is_multiple_of(4) && bytes.len().is_multiple_of(4) && (1..=65_536).contains(&bytes.len()));
            assert!(offset.checked_add(bytes.len() as u64).is_some_and(|end| end <= to.size_bytes()));
            // SAFETY: recording, and the piece is aligned and lies in the buffer.
            unsafe { self.gpu.0.raw.cmd_update_buffer(self.slot.commands, to.0.raw, offset, bytes) };
        }
    }

    /// Fills whole words with zeros.
    pub fn clear_buffer(&mut self, words: BufferSlice<'_>) {
        assert!(words.offset.is_multiple_of(4) && words.size.is_multiple_of(4));
        self.prepare_buffer(words.buffer, Access::CopyTo);
        self.flush_barriers();
        // SAFETY: recording, and the range is aligned and lies in the buffer.
        unsafe { self.gpu.0.raw.cmd_fill_buffer(self.slot.commands, words.buffer.0.raw, words.offset, words.size, 0) };
    }

    /// Fills some rows of one mip from tightly packed texels.
    ///
    /// # Panics
    /// Unless the rows lie in the mip and are whole blocks, and `from` is aligned to a block and holds them all.
    pub fn copy_to_image(&mut self, from: BufferSlice<'_>, to: &Image, mip: u32, rows: Range<u32>) {
        self.copy_to_layer(from, to, 0, mip, rows);
    }

    /// As [`copy_to_image`](Self::copy_to_image), for one layer of an array.
    pub fn copy_to_layer(&mut self, from: BufferSlice<'_>, to: &Image, layer: u32, mip: u32, rows: Range<u32>) {
        let region = region(to, from.offset, layer, mip, rows.clone());
        let (edge, block_bytes) = block_of(to);
        let ends_a_block = rows.end.is_multiple_of(edge) || rows.end == to.desc().mip_size_px(mip)[1];
        assert!(rows.start.is_multiple_of(edge) && ends_a_block, "rows {rows:?} split a block");
        assert!(from.offset.is_multiple_of(block_bytes), "the texels are not aligned");
        let needed = packed_bytes(to, mip, rows.end - rows.start);
        assert!(from.size >= needed, "rows {rows:?} take {needed} bytes, and the buffer has {}", from.size);
        self.prepare_buffer(from.buffer, Access::CopyFrom);
        let layout = self.prepare_image(to, Access::CopyTo);
        self.flush_barriers();
        // SAFETY: recording, and the rows lie in the image and in the buffer.
        unsafe {
            self.gpu.0.raw.cmd_copy_buffer_to_image(self.slot.commands, from.buffer.0.raw, to.0.raw, layout, &region)
        };
    }

    /// Copies the first mip of an image to another of the same format and size.
    pub fn copy_image(&mut self, from: &Image, to: &Image) {
        self.copy_mips(from, to, 1, [(0, 0)]);
    }

    /// Copies layers with all their mips to another array of the same format, size and mips. Each pair is a layer of
    /// `from` and where it goes in `to`.
    pub fn copy_layers(&mut self, from: &Image, to: &Image, layers: impl IntoIterator<Item = (u32, u32)>) {
        self.copy_mips(from, to, from.desc().mips, layers);
    }

    fn copy_mips(&mut self, from: &Image, to: &Image, mips: u32, layers: impl IntoIterator<Item = (u32, u32)>) {
        assert_eq!((from.desc().format, from.size_px()), (to.desc().format, to.size_px()));
        let layouts = [self.prepare_image(from, Access::CopyFrom), self.prepare_image(to, Access::CopyTo)];
        self.flush_barriers();
        for (from_layer, to_layer) in layers {
            for mip in 0..mips {
                let rows = 0..from.desc().mip_size_px(mip)[1];
                let [source] = region(from, 0, from_layer, mip, rows.clone());
                let [target] = region(to, 0, to_layer, mip, rows);
                let region = [vk::ImageCopy::default()
                    .src_subresource(source.image_subresource)
                    .dst_subresource(target.image_subresource)
                    .extent(source.image_extent)];
                let commands = self.slot.commands;
                // SAFETY: recording, the images are alike, and `region` has checked the layers and the mip.
                unsafe {
                    self.gpu.0.raw.cmd_copy_image(commands, from.0.raw, layouts[0], to.0.raw, layouts[1], &region)
                };
            }
        }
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
        let staging = self.gpu.heap().buffer(bytes.len() as u64, Memory::Staging)?;
        staging.write(0, bytes);
        Ok(staging)
    }

    /// Copies the first mip of an image to a buffer that can be [read](Buffer::read) once this submission is done.
    pub fn download_image(&mut self, image: &Image) -> Result<Buffer> {
        let height = image.size_px()[1];
        let buffer = self.gpu.heap().buffer(packed_bytes(image, 0, height), Memory::Readback)?;
        let layout = self.prepare_image(image, Access::CopyFrom);
        self.prepare_buffer(&buffer, Access::CopyTo);
        self.flush_barriers();
        let region = region(image, 0, 0, 0, 0..height);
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
    use std::panic::{AssertUnwindSafe, catch_unwind};

    use super::*;
    use crate::{Attachment, Error, Frames, Gpu, GpuOptions, Load, RenderDesc};

    #[test]
    fn copies_are_sized_by_the_format_and_refused_if_they_would_overrun() {
        let gpu = Gpu::new(&GpuOptions::validating(true)).unwrap();
        let mut frames = Frames::new(&gpu).unwrap();
        let mut encoder = frames.begin().unwrap();
        let staging = gpu.heap().buffer(4096, Memory::Upload).unwrap();
        let formats =
            [(vk::Format::R8_UNORM, 120), (vk::Format::R32G32B32A32_UINT, 1920), (vk::Format::BC3_UNORM_BLOCK, 144)];
        for (format, bytes) in formats {
            let mut desc = ImageDesc::texture(format, [10, 12], 1);
            desc.usage |= vk::ImageUsageFlags::TRANSFER_SRC;
            let image = gpu.heap().image(desc).unwrap();
            let mut is_accepted = |from: Range<u64>, mip, rows| {
                catch_unwind(AssertUnwindSafe(|| encoder.copy_to_image(staging.slice(from), &image, mip, rows))).is_ok()
            };
            assert!(is_accepted(0..bytes, 0, 0..12));
            assert!(
                !is_accepted(0..bytes - 1, 0, 0..12)
                    && !is_accepted(0..4096, 1, 0..4)
                    && !is_accepted(0..4096, 0, 0..16)
            );
            assert_eq!(is_accepted(0..4096, 0, 2..12), format != vk::Format::BC3_UNORM_BLOCK);
            assert_eq!(encoder.download_image(&image).unwrap().size_bytes(), bytes);
        }
        encoder.submit().unwrap();
        gpu.check_validation().unwrap();
    }

    /// Layers before 1.4 do not follow dynamic rendering, so `tools/dev` runs this under the newer one alone.
    #[test]
    #[ignore = "needs the newer validation layer"]
    fn newer_validation_catches_a_deliberate_hazard_after_a_render_pass() {
        let gpu = Gpu::new(&GpuOptions::validating(true)).unwrap();
        let mut frames = Frames::new(&gpu).unwrap();
        let mut encoder = frames.begin().unwrap();
        let image = gpu.heap().image(ImageDesc::target(vk::Format::R8_UNORM, [4, 4])).unwrap();
        let colors = [Attachment::new(&image, Load::Clear)];
        let desc = RenderDesc { name: "clear", colors: &colors, depth: None, groups: &[] };
        drop(encoder.render(&desc).unwrap());
        drop(encoder.render(&desc).unwrap());
        gpu.check_validation().unwrap();
        // Without its last writer, the image gets a barrier that waits for nothing.
        *image.0.state.lock().unwrap() = Default::default();
        drop(encoder.render(&desc).unwrap());
        assert!(matches!(gpu.check_validation(), Err(Error::Validation(messages)) if messages[0].contains("WRITE")));
    }

    /// The newer layer follows shaders' accesses only with the heuristic that `tools/dev` turns on.
    #[test]
    #[ignore = "needs the newer validation layer"]
    fn newer_validation_catches_a_deliberate_hazard_after_a_dispatch() {
        use crate::{Binding, Group, Layout, Pipeline, Slot};
        let gpu = Gpu::new(&GpuOptions::validating(true)).unwrap();
        let source = "@group(0) @binding(0) var<storage, read_write> word: u32;
            @compute @workgroup_size(1) fn compute() { word = 1u; }";
        let code = timberline_shaders::Shader::from_wgsl("writer", source).code(&[]).unwrap();
        let layout = Layout::new(&gpu, &[Slot::StorageMut]).unwrap();
        let pipeline = Pipeline::compute(&gpu, &code.compute, &[&layout]).unwrap();
        let mut frames = Frames::new(&gpu).unwrap();
        for forgets in [false, true] {
            let mut encoder = frames.begin().unwrap();
            let buffer = gpu.heap().buffer(256, Memory::Device).unwrap();
            let groups = [Group { index: 0, layout: &layout, bindings: &[Binding::Buffer(buffer.whole())] }];
            encoder.dispatch(&pipeline, &groups, &(), [1; 3]).unwrap();
            if forgets {
                *buffer.0.state.lock().unwrap() = Default::default();
            }
            encoder.download_buffer(buffer.whole()).unwrap();
            assert_eq!(gpu.check_validation().is_err(), forgets);
        }
    }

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
