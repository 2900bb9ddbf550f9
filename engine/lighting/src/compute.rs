//! Compute shaders with variants, and the buffers that they work in.

use timberline_gpu::{Buffer, Gpu, Layout, Memory, Pipeline};

use crate::{Error, Result, Shader};

/// A built-in compute shader, and those of its variants that have been built.
pub(crate) struct Kernel {
    shader: Shader,
    layouts: Vec<Layout>,
    built: Vec<([&'static str; 2], Pipeline)>,
}

impl Kernel {
    pub fn new(name: &'static str, layouts: &[&Layout]) -> Self {
        Self { shader: Shader::builtin(name), layouts: layouts.iter().copied().cloned().collect(), built: Vec::new() }
    }

    /// Builds it the first time. An empty name defines nothing.
    pub fn variant(&mut self, gpu: &Gpu, defines: [&'static str; 2]) -> Result<&Pipeline> {
        let index = self.built.iter().position(|built| built.0 == defines).unwrap_or(self.built.len());
        if index == self.built.len() {
            let layouts: Vec<_> = self.layouts.iter().collect();
            self.built.push((defines, Pipeline::compute(gpu, &self.shader.code(&defines)?.compute, &layouts)?));
        }
        Ok(&self.built[index].1)
    }
}

/// A device buffer that grows to fit, and loses its contents when it does.
#[derive(Default)]
pub(crate) struct Scratch(Option<Buffer>);

impl Scratch {
    pub fn at_least(&mut self, gpu: &Gpu, size_bytes: u64) -> Result<Buffer> {
        if size_bytes > Buffer::MAX_BINDING_BYTES {
            return Err(Error::TooMuch(
                "one view has too many objects to cull on the GPU in 128 MiB; set culling=cpu and occlusion=off, or a far plane",
            ));
        }
        Ok(match &mut self.0 {
            Some(buffer) if buffer.size_bytes() >= size_bytes => buffer,
            outgrown => outgrown.insert(gpu.heap().buffer(size_bytes.max(4096).next_power_of_two(), Memory::Device)?),
        }
        .clone())
    }
}
