//! Why a frame could not be drawn.

use timberline_scene::BatchKind;

/// Why a frame could not be drawn.
#[derive(Debug, thiserror::Error)]
#[non_exhaustive]
pub enum Error {
    /// The device failed, or validation found fault.
    #[error(transparent)]
    Gpu(#[from] timberline_gpu::Error),
    /// A technique's or plugin's shader is wrong.
    #[error(transparent)]
    Shader(#[from] timberline_shaders::ShaderError),
    /// The scene parser emitted a kind of batch that nothing draws.
    #[error("no technique is registered for batches of kind {:?}", .0.name())]
    NoTechnique(BatchKind),
    /// The frame holds more than the renderer can address.
    #[error("{0}")]
    TooMuch(&'static str),
    /// A technique's shader has nothing that a pass could draw with.
    #[error(
        "the shader {0:?} needs an entry point `vertex`, and a line such as `#variants OPAQUE | MOTION | PICK | SHADOW`"
    )]
    DrawsNothing(String),
    /// A picture was asked for before any was drawn.
    #[error("there is no frame to read, since none has been drawn")]
    NothingDrawn,
    /// A frame was asked for with an empty list of views.
    #[error("a frame needs at least one view")]
    NoViews,
    /// Something that the program has added does not implement `release`.
    #[error("cannot go on with another graphics device, since {0} cannot release the old one")]
    CannotMove(String),
    /// A key or a value that [`Settings::set`](crate::Settings::set) does not know.
    #[error("{0}")]
    Setting(String),
}

impl Error {
    /// True if nothing can be drawn until [`LightingParser::recover`](crate::LightingParser::recover) has been called.
    pub fn is_device_lost(&self) -> bool {
        matches!(self, Self::Gpu(timberline_gpu::Error::DeviceLost))
    }
}

/// The result of drawing.
pub type Result<T, E = Error> = std::result::Result<T, E>;
