//! How a game fails.

/// Whatever a scene fails with. It ends the game, once every scene has been finalised.
pub type Error = Box<dyn std::error::Error + Send + Sync>;

/// What a scene's methods give.
pub type Result<T = ()> = std::result::Result<T, Error>;
