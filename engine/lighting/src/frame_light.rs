//! Group 2 of every lit shader: the frame's light.

use timberline_gpu::{Binding, Buffer, Image, Sampler, Slot};

use crate::stream::Span;

trait Bind {
    fn bind(&self) -> Binding<'_>;
}

impl Bind for Span {
    fn bind(&self) -> Binding<'_> {
        self.binding()
    }
}

impl Bind for Buffer {
    fn bind(&self) -> Binding<'_> {
        Binding::Buffer(self.whole())
    }
}

impl Bind for Image {
    fn bind(&self) -> Binding<'_> {
        Binding::Image(self)
    }
}

impl Bind for Sampler {
    fn bind(&self) -> Binding<'_> {
        Binding::Sampler(self)
    }
}

/// Declares the struct, its layout and its bindings from one list.
macro_rules! frame_light {
    ($($field:ident: $type:ty as $slot:ident,)*) => {
        pub(crate) struct FrameLight {
            $(pub $field: $type,)*
        }

        impl FrameLight {
            pub const SLOTS: &[Slot] = &[$(Slot::$slot),*];

            pub fn bindings(&self) -> [Binding<'_>; Self::SLOTS.len()] {
                [$(self.$field.bind()),*]
            }
        }
    };
}

// In the order of the bindings in `lighting.wgsl` and its includes. The sky's own passes have the first three.
frame_light! {
    environment: Span as Uniform,
    sky: Image as Texture,
    sky_sampler: Sampler as Sampler,
    metering: Buffer as Uniform,
    ambient: Buffer as Uniform,
    sun_shadows: Image as Texture,
    light_shadows: Image as Texture,
    shadow_sampler: Sampler as Sampler,
    lights: Span as Storage,
    clusters: Span as Storage,
    reflections: Image as Texture,
    brdf_table: Image as Texture,
    haze_shadows: Image as Texture,
    light_shadow_maps: Span as Storage,
    cache: Span as Uniform,
    cache_words: Buffer as Storage,
    indirect_light: Image as Texture,
    blend_keys: Buffer as Storage,
    cloud_shadows: Image as Texture,
}
