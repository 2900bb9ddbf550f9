//! A shader's pipelines, one for each variant that has been asked for.

use timberline_gpu::{Gpu, Layout, Pipeline};
use timberline_shaders::{Code, Shader};

use crate::builder::{LazyPipeline, Recipe};
use crate::{Pipelines, Result};

/// `name` if `is_set`, and else a name that defines nothing.
pub(crate) fn define(name: &'static str, is_set: bool) -> &'static str {
    if is_set { name } else { "" }
}

/// `K` is whatever else a pipeline depends on, such as its target's format.
pub(crate) struct Variants<K> {
    shader: Shader,
    /// The names in the shader's `#variants` lines. A variant is a mask of their indices.
    names: Vec<String>,
    built: Vec<(u64, K, LazyPipeline)>,
}

impl<K: Copy + PartialEq> Variants<K> {
    pub fn new(shader: Shader) -> Self {
        // A shader that does not exist fails when it is first built.
        let mut names: Vec<_> = shader.variants().unwrap_or_default().concat().into_iter().map(String::from).collect();
        names.sort_unstable();
        names.dedup();
        Self { shader, names, built: Vec::new() }
    }

    pub fn get(
        &mut self,
        gpu: &Gpu,
        defines: &[&str],
        key: K,
        recipe: impl FnOnce(Code) -> Recipe,
    ) -> Result<&LazyPipeline> {
        let mask = self.names.iter().fold(0, |mask, name| mask << 1 | u64::from(defines.contains(&name.as_str())));
        let index = self.built.iter().position(|built| built.0 == mask && built.1 == key).unwrap_or(self.built.len());
        if index == self.built.len() {
            self.built.push((mask, key, LazyPipeline::new(gpu, recipe(self.shader.code(defines)?))));
        }
        Ok(&self.built[index].2)
    }

    pub fn shader(&self) -> Shader {
        self.shader.clone()
    }
}

/// A built-in compute shader.
pub(crate) struct Kernel {
    layouts: Vec<Layout>,
    variants: Variants<()>,
}

impl Kernel {
    pub fn new(name: &'static str, layouts: &[&Layout]) -> Self {
        Self { layouts: layouts.iter().copied().cloned().collect(), variants: Variants::new(Shader::builtin(name)) }
    }

    fn lazy(&mut self, gpu: &Gpu, defines: &[&str]) -> Result<&LazyPipeline> {
        let layouts = &self.layouts;
        self.variants.get(gpu, defines, (), |code| Recipe::new(code, &Vec::from_iter(layouts), &[], None))
    }

    pub fn get(&mut self, gpu: &Gpu, defines: &[&str]) -> Result<&Pipeline> {
        self.lazy(gpu, defines)?.get()
    }

    /// Queues each variant that the shader declares and `is_needed` accepts.
    pub fn build_all(&mut self, pipelines: &Pipelines, is_needed: impl Fn(&[&str]) -> bool) -> Result<()> {
        let shader = self.variants.shader();
        for defines in shader.variants()?.iter().filter(|defines| is_needed(defines)) {
            pipelines.queue(self.lazy(pipelines.gpu(), defines)?);
        }
        Ok(())
    }
}
