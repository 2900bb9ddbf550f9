//! What both managers keep of a frame: their material on the renderer, and the views.

use timberline_scene::{AlphaMode, Camera, Frame, Material, MaterialId, Payload, RendererHandle, View};

pub(crate) struct Look {
    pub id: MaterialId,
    pub camera: Camera,
    pub views: Vec<View>,
    material: Material,
    /// Those that the material was offered to.
    renderers: Vec<RendererHandle>,
}

impl Look {
    /// A material that does not blend is made to.
    pub fn new(mut material: Material) -> Self {
        if !material.alpha.is_blended() {
            material.alpha = AlphaMode::Blend;
        }
        Self { id: MaterialId::unique(), camera: Camera::default(), views: Vec::new(), material, renderers: Vec::new() }
    }

    /// 1 if the shader is to soften edges, since no map does.
    pub fn softness(&self) -> f32 {
        self.material.base_color_map.is_none().into()
    }

    pub fn prepare(&mut self, frame: &mut Frame<'_>) {
        self.camera = frame.camera;
        frame.views.clone_into(&mut self.views);
        if !self.renderers.contains(frame.resources.handle()) {
            frame.resources.offer(Payload::Material(self.id, Box::new(self.material.clone())));
            self.renderers.push(frame.resources.handle().clone());
        }
    }
}

impl Drop for Look {
    fn drop(&mut self) {
        self.renderers.iter().for_each(|renderer| renderer.withdraw(self.id));
    }
}
