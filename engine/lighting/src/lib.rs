//! The lighting parser: it draws whatever a scene parser describes.
