//! What the user may choose, and the presets behind it.

use glam::Vec2;
use timberline_gpu::DeviceInfo;
use timberline_scene::{Camera, Exposure, Resources, ToneOperator};

use crate::{Error, Result};

/// A preset.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
#[non_exhaustive]
pub enum Quality {
    /// Sun, sky, shadows, indirect light and water. The default on CPU devices.
    Low,
    /// Adds ambient occlusion, reflections, temporal anti-aliasing, bloom and clouds.
    Medium,
    /// The same with finer shadows and more samples. The default on graphics cards.
    High,
}

/// Where single objects are tested against a view, and given their LODs. The picture is the same.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
#[non_exhaustive]
pub enum Culling {
    /// In the scene parser. The default on CPU devices.
    Cpu,
    /// In compute shaders, from the ranges that the scene parser hands over. The default on graphics cards.
    Gpu,
}

/// Colours that show how the picture was made.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
#[non_exhaustive]
pub enum DebugView {
    /// Each level of detail, from red for the full model through yellow and green to blue.
    Lods,
    /// Imposters in magenta, and meshes in green.
    Imposters,
    /// The brighter, the more opaque surfaces lie along a pixel's ray.
    Overdraw,
    /// The sun's cascades, in the colours of the LODs.
    Cascades,
}

/// A picture of a size of its own, scaled into what is shown. Stills and [`RenderView`](crate::RenderView)s do not use it.
#[derive(Clone, Copy, Debug, PartialEq)]
#[non_exhaustive]
pub struct Framing {
    /// The width and height at which the scene and the overlay are drawn.
    pub size_px: [u32; 2],
    /// Where the picture's top left corner lies. It may be outside.
    pub origin_px: Vec2,
    /// How wide and tall each of its pixels is shown.
    pub scale: Vec2,
    /// Whether pixels are blended, or shown as blocks.
    pub is_smooth: bool,
    /// The sRGB colour of what it does not cover.
    pub border: [u8; 3],
}

impl Framing {
    /// Smooth, with a black border.
    pub fn new(size_px: [u32; 2], origin_px: Vec2, scale: Vec2) -> Self {
        Self { size_px, origin_px, scale, is_smooth: true, border: [0; 3] }
    }
}

/// How to draw. `None` leaves a choice to the preset, the device or the scene.
#[derive(Clone, Debug, PartialEq)]
#[non_exhaustive]
pub struct Settings {
    /// The preset.
    pub quality: Option<Quality>,
    /// Whether anything casts shadows.
    pub shadows: bool,
    /// Whether plants and water move.
    pub wind: bool,
    /// Whether the surroundings hide the sky and bounce light.
    pub indirect: bool,
    /// Off asks the scene for its ground truth.
    pub lod: bool,
    /// Where objects are culled.
    pub culling: Option<Culling>,
    /// Whether hidden objects are left out. By default they are in moving pictures, and not in stills.
    pub occlusion: Option<bool>,
    /// Culls and streams for this camera while drawing from the scene's, to show what it would have drawn. Of several
    /// views, it holds for the first.
    pub cull_camera: Option<Camera>,
    /// The picture is the middle of one that is this many times as wide and as tall. Shadows and indirect light are fitted to that
    /// one, so that the part looks as it does in the whole.
    pub crop_factor: f64,
    /// Colours over the picture.
    pub debug_view: Option<DebugView>,
    /// Without one, the picture has the size of what it is shown in.
    pub framing: Option<Framing>,
    /// In place of the scene's.
    pub exposure: Option<Exposure>,
    /// In place of the scene's.
    pub tone: Option<ToneOperator>,
    /// How many samples a still takes of each pixel's colour.
    pub samples: Option<u32>,
    /// Ambient occlusion.
    pub ambient_occlusion: Option<bool>,
    /// Screen-space reflections on glossy surfaces.
    pub reflections: Option<bool>,
    /// Temporal anti-aliasing of moving pictures.
    pub antialiasing: Option<bool>,
    /// Bloom.
    pub bloom: Option<bool>,
    /// The scene's clouds. By default every preset shows its cumulus.
    pub clouds: Option<bool>,
    /// The most that one frame uploads.
    pub upload_bytes_per_frame: u64,
}

impl Default for Settings {
    fn default() -> Self {
        Self {
            quality: None,
            shadows: true,
            wind: true,
            indirect: true,
            lod: true,
            culling: None,
            occlusion: None,
            cull_camera: None,
            crop_factor: 1.0,
            debug_view: None,
            framing: None,
            exposure: None,
            tone: None,
            samples: None,
            ambient_occlusion: None,
            reflections: None,
            antialiasing: None,
            bloom: None,
            clouds: None,
            upload_bytes_per_frame: Resources::UPLOAD_BYTES_PER_FRAME,
        }
    }
}

impl Settings {
    /// The keys that [`set`](Self::set) takes.
    pub const KEYS: &[&str] = &[
        "quality",
        "shadows",
        "wind",
        "indirect",
        "lod",
        "culling",
        "occlusion",
        "exposure",
        "tone",
        "samples",
        "ao",
        "reflections",
        "taa",
        "bloom",
        "clouds",
        "debug",
    ];

    /// The most samples of a still.
    pub const MAX_SAMPLES: u32 = 256;

    /// The camera of the whole picture.
    pub(crate) fn uncropped(&self, mut camera: Camera) -> Camera {
        if self.crop_factor > 1.0 {
            camera.fov_deg = 2.0 * (camera.tan_half_fov() * self.crop_factor).atan().to_degrees();
            camera.ortho_height_m = camera.ortho_height_m.map(|height_m| height_m * self.crop_factor);
        }
        camera
    }

    /// Sets one choice from text, as in `--set quality=high`.
    pub fn set(&mut self, key: &str, value: &str) -> Result<()> {
        let wrong = |choices: &str| Error::Setting(format!("{key} is {choices}, not {value:?}"));
        let switch = || match value {
            "on" | "off" => Ok(value == "on"),
            _ => Err(wrong("on or off")),
        };
        match (key, value) {
            ("quality", "low") => self.quality = Some(Quality::Low),
            ("quality", "medium") => self.quality = Some(Quality::Medium),
            ("quality", "high") => self.quality = Some(Quality::High),
            ("quality", _) => return Err(wrong("low, medium or high")),
            ("culling", "cpu") => self.culling = Some(Culling::Cpu),
            ("culling", "gpu") => self.culling = Some(Culling::Gpu),
            ("culling", _) => return Err(wrong("cpu or gpu")),
            ("occlusion", _) => self.occlusion = Some(switch()?),
            ("debug", "off") => self.debug_view = None,
            ("debug", "lods") => self.debug_view = Some(DebugView::Lods),
            ("debug", "imposters") => self.debug_view = Some(DebugView::Imposters),
            ("debug", "overdraw") => self.debug_view = Some(DebugView::Overdraw),
            ("debug", "cascades") => self.debug_view = Some(DebugView::Cascades),
            ("debug", _) => return Err(wrong("off, lods, imposters, overdraw or cascades")),
            ("tone", "agx") => self.tone = Some(ToneOperator::AgX),
            ("tone", "neutral") => self.tone = Some(ToneOperator::PbrNeutral),
            ("tone", _) => return Err(wrong("agx or neutral")),
            ("exposure", "auto") => self.exposure = Some(Exposure::Auto),
            ("exposure", _) => {
                let ev100 = value.parse().ok().filter(|ev100| (-20.0..=30.0).contains(ev100));
                self.exposure = Some(Exposure::Ev100(ev100.ok_or_else(|| wrong("auto or an EV100 from -20 to 30"))?));
            }
            ("samples", _) => {
                let samples = value.parse().ok().filter(|samples| (1..=Self::MAX_SAMPLES).contains(samples));
                self.samples = Some(samples.ok_or_else(|| wrong(&format!("from 1 to {}", Self::MAX_SAMPLES)))?);
            }
            ("shadows", _) => self.shadows = switch()?,
            ("wind", _) => self.wind = switch()?,
            ("indirect", _) => self.indirect = switch()?,
            ("lod", _) => self.lod = switch()?,
            ("ao", _) => self.ambient_occlusion = Some(switch()?),
            ("reflections", _) => self.reflections = Some(switch()?),
            ("taa", _) => self.antialiasing = Some(switch()?),
            ("clouds", _) => self.clouds = Some(switch()?),
            ("bloom", _) => self.bloom = Some(switch()?),
            _ => return Err(Error::Setting(format!("unknown setting {key:?}; there are {}", Self::KEYS.join(", ")))),
        }
        Ok(())
    }

    pub(crate) fn preset(&self, device: &DeviceInfo) -> Preset {
        let quality = self.quality.unwrap_or(Quality::default_for(device));
        let level = quality as usize;
        let on = |choice: Option<bool>| choice.unwrap_or(quality != Quality::Low);
        Preset {
            takes_ranges: self.culling.map_or(!device.is_cpu, |culling| culling == Culling::Gpu),
            occlusion_culling: if self.cull_camera.is_some() { Some(false) } else { self.occlusion },
            shadows: self.shadows,
            cascades: [3, 4, 4][level],
            terrain_cascades: [1, 2, 2][level],
            shadow_size_px: [1024, 1536, 2048][level],
            shadow_taps: [2, 2, 3][level],
            light_views: [6, 12, 24][level],
            light_shadow_size_px: [256, 512, 512][level],
            occlusion_taps: if on(self.ambient_occlusion) { [6, 6, 10][level] } else { 0 },
            haze_steps: [[7, 10], [12, 17], [24, 34]][level],
            indirect: self.indirect,
            cache_probes: [[40, 40, 24], [40, 40, 24], [48, 48, 32]][level],
            cache_rays: [28, 44, 60][level],
            cache_steps_per_frame: if device.is_cpu { 1 } else { 3 },
            small_step_px: [4, 3, 2][level],
            air_steps: [16, 24, 40][level],
            blend_layers: [4, 6, 8][level],
            max_binding_bytes: device.max_binding_bytes,
            cumulus: self.clouds != Some(false),
            reflects: on(self.reflections),
            trace_steps: [16, 24, 48][level],
            temporal: on(self.antialiasing),
            bloom: on(self.bloom),
            clouds: on(self.clouds),
            samples: self.samples.unwrap_or([4, 8, 16][level]).clamp(1, Self::MAX_SAMPLES),
            // lavapipe's anisotropic filter is slow, and differs from version to version.
            anisotropy: if device.is_cpu { 1 } else { [4, 8, 16][level] },
            subpixel_bits: device.subpixel_bits,
        }
    }
}

/// What the settings come to on one device.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
pub(crate) struct Preset {
    pub takes_ranges: bool,
    pub occlusion_culling: Option<bool>,
    pub shadows: bool,
    pub cascades: u32,
    pub terrain_cascades: u32,
    pub shadow_size_px: u32,
    pub shadow_taps: u32,
    pub light_views: usize,
    pub light_shadow_size_px: u32,
    /// 0 for no ambient occlusion.
    pub occlusion_taps: u32,
    /// The steps to one distance, and to √2 times that.
    pub haze_steps: [u32; 2],
    pub indirect: bool,
    /// The probes along each edge of a cascade of the light cache: multiples of 8, up to 80.
    pub cache_probes: [i32; 3],
    pub cache_rays: u32,
    pub cache_steps_per_frame: u32,
    /// The pixels a side that a texel stands for in the small pictures of indirect light, fog and clouds.
    pub small_step_px: u32,
    /// The steps through fog and clouds.
    pub air_steps: u32,
    pub blend_layers: u32,
    pub max_binding_bytes: u64,
    pub cumulus: bool,
    pub reflects: bool,
    pub trace_steps: u32,
    pub temporal: bool,
    pub bloom: bool,
    pub clouds: bool,
    pub samples: u32,
    pub anisotropy: u32,
    pub subpixel_bits: u32,
}

impl Quality {
    /// `Low` on a CPU device, `Medium` on an integrated one, and `High` on a card.
    pub fn default_for(device: &DeviceInfo) -> Self {
        match (device.is_cpu, device.shares_host_memory) {
            (true, _) => Self::Low,
            (false, true) => Self::Medium,
            (false, false) => Self::High,
        }
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_wrong_setting_names_its_choices_and_changes_nothing() {
        let mut settings = Settings::default();
        for key in Settings::KEYS {
            let message = settings.set(key, "NaN").unwrap_err().to_string();
            assert!(message.starts_with(&format!("{key} is ")) && message.ends_with("not \"NaN\""), "{message}");
        }
        assert!(settings.set("qualty", "low").unwrap_err().to_string().contains("quality"));
        assert_eq!(settings, Settings::default());
        settings.set("exposure", "-2.5").unwrap();
        assert_eq!(settings.exposure, Some(Exposure::Ev100(-2.5)));
    }
}
