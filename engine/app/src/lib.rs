//! An optional host: a window, its loop, and a camera to fly with. The engine never needs it to own the main loop.

#![forbid(unsafe_code)]

mod fly;
mod input;
mod window;

pub use fly::FlyCamera;
pub use input::{Input, InputEvent, Key, MouseButton};
pub use window::{App, Error, Tick, WindowOptions, run};
pub use winit;
