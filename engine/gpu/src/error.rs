//! What can go wrong with a device.

use ash::vk;

const INSTALL: &str = "Install your graphics card's driver. Without a card, install the CPU driver lavapipe: \
    `apt install libvulkan1 mesa-vulkan-drivers` on Debian or Ubuntu. On macOS, install MoltenVK";

/// A failure of Vulkan, or a request that it cannot serve.
#[derive(Debug, thiserror::Error)]
#[non_exhaustive]
pub enum Error {
    /// There is no loader, no driver, or no device that is good enough.
    #[error("no Vulkan 1.3 device: {0}. {INSTALL}")]
    NoDevice(String),
    /// Validation was asked for and cannot be had.
    #[error(
        "the Vulkan validation layer is not installed: `apt install vulkan-validationlayers`, or get the Vulkan SDK"
    )]
    NoValidationLayer,
    /// The validation layer found fault.
    #[error("Vulkan validation reported {} message(s):\n{}", .0.len(), .0.join("\n"))]
    Validation(Vec<String>),
    /// The device was reset or removed, or has stopped answering. Nothing made from it works any more.
    #[error("the graphics device was lost or has stopped answering")]
    DeviceLost,
    /// The device or the host has no memory left.
    #[error("the graphics device is out of memory")]
    OutOfMemory,
    /// The request would pass the limit of its [`Heap`](crate::Heap).
    #[error("the memory budget is full")]
    OverLimit,
    /// The request is beyond this device.
    #[error("{0}")]
    Unsupported(String),
    /// Any other failure of a call.
    #[error("Vulkan failed: {0} ({0:?})")]
    Vulkan(vk::Result),
}

/// The result of anything that touches the device.
pub type Result<T, E = Error> = std::result::Result<T, E>;

impl From<vk::Result> for Error {
    fn from(result: vk::Result) -> Self {
        match result {
            vk::Result::ERROR_DEVICE_LOST | vk::Result::TIMEOUT => Self::DeviceLost,
            vk::Result::ERROR_OUT_OF_DEVICE_MEMORY | vk::Result::ERROR_OUT_OF_HOST_MEMORY => Self::OutOfMemory,
            other => Self::Vulkan(other),
        }
    }
}

impl From<gpu_allocator::AllocationError> for Error {
    fn from(error: gpu_allocator::AllocationError) -> Self {
        match error {
            gpu_allocator::AllocationError::OutOfMemory => Self::OutOfMemory,
            other => Self::Unsupported(format!("cannot allocate device memory: {other}")),
        }
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_wait_that_times_out_is_a_lost_device() {
        assert!(matches!(vk::Result::TIMEOUT.into(), Error::DeviceLost));
        assert!(matches!(vk::Result::ERROR_DEVICE_LOST.into(), Error::DeviceLost));
    }
}
