//! A window's images.

use std::ffi::CStr;
use std::sync::Arc;

use ash::{khr, vk};
use raw_window_handle::{HasDisplayHandle, HasWindowHandle};

use crate::barrier::State;
use crate::sync::lock;
use crate::{Access, Encoder, Error, Gpu, Image, ImageDesc, Result};

trait Window: HasWindowHandle + HasDisplayHandle + Send + Sync {}

impl<W: HasWindowHandle + HasDisplayHandle + Send + Sync> Window for W {}

/// The images that a window shows. It is rebuilt whenever the window's size has changed, or its surface has been lost.
pub struct Swapchain {
    gpu: Gpu,
    surfaces: khr::surface::Instance,
    swapchains: khr::swapchain::Device,
    surface: vk::SurfaceKHR,
    format: vk::SurfaceFormatKHR,
    raw: vk::SwapchainKHR,
    /// Each image, with the semaphore that its presentation waits for.
    images: Vec<(Image, vk::Semaphore)>,
    acquired: Option<u32>,
    wanted_px: [u32; 2],
    stale: bool,
    /// The surface's size and rotation when the images were made.
    built_for: (vk::Extent2D, vk::SurfaceTransformFlagsKHR),
    is_surface_lost: bool,
    before_present: Arc<dyn Fn() + Send + Sync>,
    window: Arc<dyn Window>,
}

impl Swapchain {
    /// Keeps `window`, usually an `Arc`, for as long as it lives.
    pub fn new<W>(gpu: &Gpu, window: W, size_px: [u32; 2]) -> Result<Self>
    where
        W: HasWindowHandle + HasDisplayHandle + Send + Sync + 'static,
    {
        Self::open(gpu, Arc::new(window), size_px)
    }

    fn open(gpu: &Gpu, window: Arc<dyn Window>, size_px: [u32; 2]) -> Result<Self> {
        let device = &gpu.0;
        let instance = &device.instance;
        let unable = || {
            Error::Unsupported(format!(
                "{} cannot draw to this window; TIMBERLINE_DEVICE names another device",
                device.info.name
            ))
        };
        let (true, Ok(display), Ok(handle)) = (device.presents, window.display_handle(), window.window_handle()) else {
            return Err(unable());
        };
        for &name in ash_window::enumerate_required_extensions(display.as_raw())? {
            // SAFETY: the names are static C strings.
            let name = unsafe { CStr::from_ptr(name) };
            if !instance.extensions.contains(&name) {
                let advice = if name == khr::wayland_surface::NAME { "; unset WAYLAND_DISPLAY to use X11" } else { "" };
                return Err(Error::Unsupported(format!("this window needs {name:?}, which Vulkan lacks here{advice}")));
            }
        }
        // SAFETY: the window outlives the surface, and the instance has the extensions that it needs.
        let surface = unsafe {
            ash_window::create_surface(&instance.entry, &instance.raw, display.as_raw(), handle.as_raw(), None)
        }?;
        let mut swapchain = Self {
            gpu: gpu.clone(),
            surfaces: khr::surface::Instance::new(&instance.entry, &instance.raw),
            swapchains: khr::swapchain::Device::new(&instance.raw, &device.raw),
            surface,
            format: vk::SurfaceFormatKHR::default(),
            raw: vk::SwapchainKHR::null(),
            images: Vec::new(),
            acquired: None,
            wanted_px: size_px,
            stale: true,
            built_for: Default::default(),
            is_surface_lost: false,
            before_present: Arc::new(|| {}),
            window: window.clone(),
        };
        // SAFETY: these calls only read.
        let formats = unsafe {
            if !swapchain.surfaces.get_physical_device_surface_support(device.physical, device.queue_family, surface)? {
                return Err(unable());
            }
            swapchain.surfaces.get_physical_device_surface_formats(device.physical, surface)?
        };
        let plain = |format: &&vk::SurfaceFormatKHR| {
            matches!(format.format, vk::Format::B8G8R8A8_UNORM | vk::Format::R8G8B8A8_UNORM)
                && format.color_space == vk::ColorSpaceKHR::SRGB_NONLINEAR
        };
        swapchain.format = *formats.iter().find(plain).or(formats.first()).ok_or_else(unable)?;
        Ok(swapchain)
    }

    /// Call this on every resize event: some systems never report an old size as out of date. An edge may be 0.
    pub fn resize(&mut self, size_px: [u32; 2]) {
        self.stale |= size_px != self.wanted_px;
        self.wanted_px = size_px;
    }

    /// Has `notify` called just before each image is shown. winit's `pre_present_notify` belongs here, so that Wayland can
    /// pace the frames.
    pub fn before_present(&mut self, notify: impl Fn() + Send + Sync + 'static) {
        self.before_present = Arc::new(notify);
    }

    /// The device that draws to it.
    pub fn gpu(&self) -> &Gpu {
        &self.gpu
    }

    /// From now on `gpu` draws to the window. Nothing happens if it already does.
    pub fn move_to(&mut self, gpu: &Gpu) -> Result<()> {
        if self.gpu == *gpu && !self.is_surface_lost {
            return Ok(());
        }
        // A window can have only one swapchain, and on some systems only one surface.
        self.close()?;
        let mut moved = Self::open(gpu, self.window.clone(), self.wanted_px)?;
        moved.before_present = self.before_present.clone();
        *self = moved;
        Ok(())
    }

    /// Acts as if the window system had taken its surface away, to try out recovery.
    pub fn simulate_surface_loss(&mut self) {
        self.note::<()>(Err(vk::Result::ERROR_SURFACE_LOST_KHR.into())).expect("that is no failure");
    }

    /// Turns what a later [`refresh`](Self::refresh) can mend into `None`.
    fn note<T>(&mut self, result: Result<T>) -> Result<Option<T>> {
        match result {
            Err(Error::Vulkan(vk::Result::ERROR_OUT_OF_DATE_KHR)) => self.stale = true,
            Err(Error::Vulkan(vk::Result::ERROR_SURFACE_LOST_KHR)) => self.is_surface_lost = true,
            other => return other.map(Some),
        }
        Ok(None)
    }

    fn limits(&self) -> Result<vk::SurfaceCapabilitiesKHR> {
        // SAFETY: this call only reads.
        Ok(unsafe { self.surfaces.get_physical_device_surface_capabilities(self.gpu.0.physical, self.surface) }?)
    }

    /// The format of its images.
    pub fn format(&self) -> vk::Format {
        self.format.format
    }

    /// Rebuilds it if it must, and gives the size of its images. `None` while the window has no area.
    /// Call it before [`Frames::begin`](crate::Frames::begin).
    pub fn refresh(&mut self) -> Result<Option<[u32; 2]>> {
        if self.wanted_px.contains(&0) {
            return Ok(None);
        }
        let refreshed = self.move_to(&self.gpu.clone()).and_then(|()| {
            // An image that a failed frame acquired and never showed would be lost for good.
            if self.stale || self.acquired.is_some() { self.rebuild() } else { Ok(()) }
        });
        Ok(self.note(refreshed)?.and(self.images.first()).map(|(image, _)| image.size_px()))
    }

    fn release(&mut self) -> Result<()> {
        let device = &self.gpu.0;
        let semaphores: Vec<_> = self.images.drain(..).map(|(_, semaphore)| semaphore).collect();
        self.stale = true;
        device.drain(true)?;
        // SAFETY: once the queue is idle, no presentation waits for a semaphore or reads an image.
        unsafe {
            semaphores.into_iter().for_each(|semaphore| device.raw.destroy_semaphore(semaphore, None));
            self.swapchains.destroy_swapchain(std::mem::take(&mut self.raw), None);
        }
        self.acquired = None;
        Ok(())
    }

    fn close(&mut self) -> Result<()> {
        self.release()?;
        self.is_surface_lost = true;
        // SAFETY: its swapchain is gone, and destroying a null surface does nothing.
        unsafe { self.surfaces.destroy_surface(std::mem::take(&mut self.surface), None) };
        Ok(())
    }

    fn rebuild(&mut self) -> Result<()> {
        self.release()?;
        let limits = self.limits()?;
        self.built_for = (limits.current_extent, limits.current_transform);
        let device = &self.gpu.0;
        let (min, max) = (limits.min_image_extent, limits.max_image_extent);
        let width = self.wanted_px[0].max(min.width).min(max.width);
        let height = self.wanted_px[1].max(min.height).min(max.height);
        if width == 0 || height == 0 {
            return Ok(());
        }
        let most = if limits.max_image_count == 0 { u32::MAX } else { limits.max_image_count };
        let alphas = limits.supported_composite_alpha.as_raw();
        let mut desc = ImageDesc::target(self.format.format, [width, height]);
        desc.usage = vk::ImageUsageFlags::COLOR_ATTACHMENT;
        let info = vk::SwapchainCreateInfoKHR::default()
            .surface(self.surface)
            .min_image_count((limits.min_image_count + 1).min(most))
            .image_format(self.format.format)
            .image_color_space(self.format.color_space)
            .image_extent(vk::Extent2D { width, height })
            .image_array_layers(1)
            .image_usage(desc.usage)
            .pre_transform(limits.current_transform)
            // The lowest bit, which is `OPAQUE` wherever that is supported.
            .composite_alpha(vk::CompositeAlphaFlagsKHR::from_raw(alphas & alphas.wrapping_neg()))
            .present_mode(vk::PresentModeKHR::FIFO)
            .clipped(true);
        // SAFETY: the surface has no other swapchain, and `release` drops the images before it destroys this one.
        unsafe {
            self.raw = self.swapchains.create_swapchain(&info, None)?;
            for raw in self.swapchains.get_swapchain_images(self.raw)? {
                let image = Image::borrow(&self.gpu, raw, desc, vk::ImageLayout::UNDEFINED)?;
                self.images.push((image, device.raw.create_semaphore(&Default::default(), None)?));
            }
        }
        self.stale = false;
        Ok(())
    }
}

impl Encoder<'_> {
    /// Takes the window's next image, and lends it to `draw`. Then submits, and shows the image.
    /// Gives `None`, and only submits, if the window has no image to give now.
    pub fn present<R, E: From<Error>>(
        mut self,
        swapchain: &mut Swapchain,
        draw: impl FnOnce(&mut Self, &Image) -> Result<R, E>,
    ) -> Result<Option<R>, E> {
        let Some(index) = self.acquire(swapchain)? else { return Ok(self.submit().map(|()| None)?) };
        let (image, rendered) = &swapchain.images[index as usize];
        self.rendered = Some(*rendered);
        *lock(&image.0.state) = State::foreign(vk::ImageLayout::UNDEFINED);
        let drawn = draw(&mut self, image)?;
        self.prepare_image(image, Access::Present);
        self.close()?;

        let waits = [*rendered];
        let swapchains = [swapchain.raw];
        let indices = [index];
        let info =
            vk::PresentInfoKHR::default().wait_semaphores(&waits).swapchains(&swapchains).image_indices(&indices);
        swapchain.acquired = None;
        (swapchain.before_present)();
        // SAFETY: this encoder holds the queue, and has just submitted what signals the semaphore.
        let is_suboptimal = unsafe { swapchain.swapchains.queue_present(*self.queue, &info) };
        // Some systems call every swapchain suboptimal, so a new one is made only if it would differ.
        let limits = is_suboptimal.map_err(Error::from).and_then(|it| it.then(|| swapchain.limits()).transpose());
        if let Some(Some(limits)) = swapchain.note(limits)? {
            swapchain.stale |= swapchain.built_for != (limits.current_extent, limits.current_transform);
        }
        Ok(Some(drawn))
    }

    fn acquire(&mut self, swapchain: &mut Swapchain) -> Result<Option<u32>> {
        // A hidden window may keep its images for ever.
        const TIMEOUT_NS: u64 = 1_000_000_000;
        if swapchain.images.is_empty() {
            return Ok(None);
        }
        let raw = swapchain.raw;
        let semaphore = self.slot.acquired;
        // SAFETY: the submission that last waited for this slot's semaphore is done.
        match unsafe { swapchain.swapchains.acquire_next_image(raw, TIMEOUT_NS, semaphore, vk::Fence::null()) } {
            Err(vk::Result::TIMEOUT | vk::Result::NOT_READY) => {}
            other => swapchain.acquired = swapchain.note(other.map_err(Error::from))?.map(|(index, _)| index),
        }
        Ok(swapchain.acquired)
    }
}

impl Drop for Swapchain {
    fn drop(&mut self) {
        // A hung device's swapchain is leaked.
        let _ = self.close();
    }
}

#[cfg(test)]
mod tests {
    use std::ptr::NonNull;

    use raw_window_handle::{AppKitWindowHandle, DisplayHandle, HandleError, Win32WindowHandle, WindowHandle};

    use super::*;
    use crate::GpuOptions;

    /// A window of another system than this one, whose surface extension no driver here has.
    struct ForeignWindow;

    impl HasDisplayHandle for ForeignWindow {
        fn display_handle(&self) -> Result<DisplayHandle<'_>, HandleError> {
            Ok(if cfg!(windows) { DisplayHandle::appkit() } else { DisplayHandle::windows() })
        }
    }

    impl HasWindowHandle for ForeignWindow {
        fn window_handle(&self) -> Result<WindowHandle<'_>, HandleError> {
            let raw = match cfg!(windows) {
                true => AppKitWindowHandle::new(NonNull::dangling()).into(),
                false => Win32WindowHandle::new(1.try_into().unwrap()).into(),
            };
            // SAFETY: the window is refused before its handle is used.
            Ok(unsafe { WindowHandle::borrow_raw(raw) })
        }
    }

    #[test]
    fn a_window_whose_surface_extension_is_missing_is_an_error_that_names_it() {
        let gpu = Gpu::new(&GpuOptions::default()).unwrap();
        let error = Swapchain::new(&gpu, ForeignWindow, [8, 8]).err().unwrap().to_string();
        assert!(error.contains("_surface\", which Vulkan lacks"), "{error}");
    }
}
