//! From a still's images on the device to its pixels on the host.

use glam::{DVec4, Vec2, Vec2Swizzles};
use half::f16;
use timberline_gpu::{Buffer, Encoder, Image};
use timberline_scene::Camera;

use crate::frame::Recorded;
use crate::uniforms::Metering;
use crate::{BufferKind, Pixels, Result, Target};

/// Decodes the base colour from word 0 of `pack_surface`.
fn albedo(surface: &[u32; 4]) -> [u8; 3] {
    let [r, g, b, _] = surface[0].to_le_bytes().map(|root| (f32::from(root) / 255.0).powi(2));
    let encode = |x: f32| if x < 0.0031308 { x * 12.92 } else { 1.055 * x.powf(1.0 / 2.4) - 0.055 };
    [r, g, b].map(|x| (encode(x) * 255.0).round() as u8)
}

/// Decodes the normal from word 1.
fn normal(surface: &[u32; 4]) -> [u8; 3] {
    let flat = Vec2::new(f32::from(surface[1] as i16), f32::from((surface[1] >> 16) as i16)) / 32767.0;
    let z = 1.0 - flat.abs().element_sum();
    let normal = if z >= 0.0 { flat } else { (1.0 - flat.yx().abs()).copysign(flat) }.extend(z).normalize();
    normal.to_array().map(|x| (x * 127.5 + 127.5).round() as u8)
}

/// Turns a depth buffer into metres along the view axis.
fn distances_m(depths: &[f32], camera: &Camera, [width, height]: [u32; 2]) -> Vec<f32> {
    let from_clip = camera.clip_from_eye_offset(f64::from(width) / f64::from(height)).inverse().transpose();
    let along_axis = from_clip * camera.forward.extend(0.0);
    let ndc = |pixel: u32, edge: u32| (f64::from(pixel) + 0.5) / f64::from(edge) * 2.0 - 1.0;
    let columns: Vec<f64> = (0..width).map(|x| ndc(x, width)).collect();
    let mut distances_m = Vec::with_capacity(depths.len());
    for (y, row) in (0..).zip(depths.chunks(columns.len())) {
        let y = ndc(y, height);
        distances_m.extend(columns.iter().zip(row).map(|(&x, &depth)| {
            let clip = DVec4::new(x, y, depth.into(), 1.0);
            if depth > 0.0 {
                (along_axis.dot(clip) / from_clip.w_axis.dot(clip).max(0.0)) as f32
            } else {
                f32::INFINITY
            }
        }));
    }
    distances_m
}

/// One buffer on its way to the host.
pub(crate) struct Readback {
    kind: BufferKind,
    texels: Buffer,
    /// For surfaces the depth buffer, which tells them from the sky. For luminance, the metering.
    companion: Option<Buffer>,
}

impl Readback {
    /// `target` gives the view's images.
    pub fn record(
        encoder: &mut Encoder<'_>,
        kind: BufferKind,
        recorded: &Recorded,
        target: &mut dyn FnMut(Target) -> Result<Image>,
    ) -> Result<Self> {
        let (image, companion) = match kind {
            BufferKind::Color | BufferKind::Id => (recorded.image.clone(), None),
            BufferKind::Depth => (target(Target::EXACT_DEPTHS)?, None),
            BufferKind::Luminance => {
                let metering = recorded.metering.as_ref().expect("luminance is read from a lit view");
                (recorded.image.clone(), Some(encoder.download_buffer(metering.whole())?))
            }
            BufferKind::Albedo | BufferKind::Normal | BufferKind::Class => {
                (target(Target::SURFACES)?, Some(encoder.download_image(&target(Target::DEPTHS)?)?))
            }
        };
        Ok(Self { kind, texels: encoder.download_image(&image)?, companion })
    }

    /// Once its submission has finished.
    pub fn decode(self, camera: &Camera, size_px: [u32; 2]) -> Pixels {
        self.texels.read(|texels| match &self.companion {
            Some(companion) => companion.read(|companion| decode(self.kind, texels, companion, camera, size_px)),
            None => decode(self.kind, texels, &[], camera, size_px),
        })
    }
}

fn decode(kind: BufferKind, texels: &[u8], companion: &[u8], camera: &Camera, size_px: [u32; 2]) -> Pixels {
    let depths = || bytemuck::cast_slice::<u8, f32>(companion);
    let from_surfaces = |read: fn(&[u32; 4]) -> [u8; 3]| {
        let pixels = bytemuck::cast_slice(texels).iter().zip(depths());
        let colors = pixels.map(|(surface, &depth)| if depth > 0.0 { read(surface) } else { [0; 3] });
        Pixels::Rgba8(colors.flat_map(|[r, g, b]| [r, g, b, u8::MAX]).collect())
    };
    match kind {
        BufferKind::Color => Pixels::Rgba8(texels.to_vec()),
        BufferKind::Albedo => from_surfaces(albedo),
        BufferKind::Normal => from_surfaces(normal),
        BufferKind::Depth => Pixels::Depth(distances_m(bytemuck::cast_slice(texels), camera, size_px)),
        BufferKind::Id => Pixels::Id(bytemuck::pod_collect_to_vec(texels)),
        BufferKind::Class => {
            let pixels = bytemuck::cast_slice::<u8, [u32; 4]>(texels).iter().zip(depths());
            Pixels::Class(pixels.map(|(surface, &depth)| if depth > 0.0 { surface[3] as u16 } else { 0 }).collect())
        }
        BufferKind::Luminance => {
            let exposure = bytemuck::pod_read_unaligned::<Metering>(companion).exposure;
            let texels = bytemuck::cast_slice::<u8, [f16; 4]>(texels).iter();
            Pixels::Luminance(texels.map(|&[r, g, b, _]| [r, g, b].map(|x| x.to_f32() / exposure)).collect())
        }
    }
}
