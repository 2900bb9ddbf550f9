//! Fitting a design resolution to a window.

use glam::{DVec2, UVec2};
use timberline_lighting::Framing;

/// How the picture is sized and placed. A pixel-perfect one scales by a whole number, and shows pixels as blocks.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
#[non_exhaustive]
pub enum Policy {
    /// The picture has the window's size.
    #[default]
    None,
    /// The design is stretched over the window, whatever that does to its shape.
    ExactFit,
    /// The design fills the window, and two of its sides may be cut off.
    NoBorder,
    /// The same, at the least whole scale that fills the window.
    NoBorderPixelPerfect,
    /// All of the design is shown, and two sides of the window may be left bare.
    ShowAll,
    /// The same, at the greatest whole scale that fits.
    ShowAllPixelPerfect,
    /// The picture has the design's height, and whatever width fills the window.
    FixedHeight,
    /// The same, at the greatest whole scale at which that height fits.
    FixedHeightPixelPerfect,
    /// The picture has the design's width, and whatever height fills the window.
    FixedWidth,
    /// The same, at the greatest whole scale at which that width fits.
    FixedWidthPixelPerfect,
    /// As `NoBorder`, but no more than the bleed is cut off. Past that, sides of the window are left bare.
    BestFit,
}

/// The size that a game is designed for, and how to fit it.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
#[non_exhaustive]
pub struct Resolution {
    /// How.
    pub policy: Policy,
    /// Width and height.
    pub design_px: [u32; 2],
    /// For [`Policy::BestFit`]: how much of the width and of the height may be cut off, both sides together.
    pub bleed_px: [u32; 2],
    /// The sRGB colour of what is left bare.
    pub letterbox: [u8; 3],
}

/// Where the picture lies in a window.
#[derive(Clone, Copy, Debug, PartialEq)]
#[non_exhaustive]
pub struct Layout {
    /// The picture's own width and height, which the overlay and the pointer go by.
    pub size_px: [u32; 2],
    /// Its top left corner in the window.
    pub origin_px: DVec2,
    /// The window's pixels to one of its own.
    pub scale: DVec2,
}

impl Layout {
    /// Converts a position from the window's pixels to the picture's.
    pub fn to_picture(&self, window_px: DVec2) -> DVec2 {
        (window_px - self.origin_px) / self.scale
    }
}

impl Resolution {
    /// A resolution with no bleed, and a black letterbox.
    pub fn new(policy: Policy, design_px: [u32; 2]) -> Self {
        Self { policy, design_px, ..Self::default() }
    }

    /// Where the picture lies in a window of this size.
    pub fn layout(&self, window_px: [u32; 2]) -> Layout {
        let [window, design] = [window_px, self.design_px].map(|size| UVec2::from(size).max(UVec2::ONE).as_dvec2());
        let fit = window / design;
        let whole = |scale: f64| scale.floor().max(1.0);
        let scale = match self.policy {
            Policy::None => DVec2::ONE,
            Policy::ExactFit => fit,
            Policy::NoBorder => DVec2::splat(fit.max_element()),
            Policy::NoBorderPixelPerfect => DVec2::splat(fit.max_element().ceil()),
            Policy::ShowAll => DVec2::splat(fit.min_element()),
            Policy::ShowAllPixelPerfect => DVec2::splat(whole(fit.min_element())),
            Policy::FixedHeight => DVec2::splat(fit.y),
            Policy::FixedHeightPixelPerfect => DVec2::splat(whole(fit.y)),
            Policy::FixedWidth => DVec2::splat(fit.x),
            Policy::FixedWidthPixelPerfect => DVec2::splat(whole(fit.x)),
            Policy::BestFit => {
                let safe = (design - UVec2::from(self.bleed_px).as_dvec2()).max(DVec2::ONE);
                DVec2::splat(fit.max_element().min((window / safe).min_element()))
            }
        };
        // A window that is a sliver must not ask for a picture that no device can make.
        let filling = (window / scale - 1e-9).ceil().clamp(DVec2::ONE, DVec2::splat(16_384.0));
        let size = match self.policy {
            Policy::None => window,
            Policy::FixedHeight | Policy::FixedHeightPixelPerfect => design.with_x(filling.x),
            Policy::FixedWidth | Policy::FixedWidthPixelPerfect => design.with_y(filling.y),
            _ => design,
        };
        Layout { size_px: size.as_uvec2().into(), origin_px: ((window - size * scale) * 0.5 + 1e-9).floor(), scale }
    }

    /// What the renderer needs to draw that.
    pub fn framing(&self, window_px: [u32; 2]) -> Option<Framing> {
        use Policy::*;
        let Layout { size_px, origin_px, scale } = self.layout(window_px);
        let mut framing = Framing::new(size_px, origin_px.as_vec2(), scale.as_vec2());
        framing.border = self.letterbox;
        framing.is_smooth = !matches!(
            self.policy,
            NoBorderPixelPerfect | ShowAllPixelPerfect | FixedHeightPixelPerfect | FixedWidthPixelPerfect
        );
        (self.policy != None).then_some(framing)
    }
}
