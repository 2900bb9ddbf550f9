//! Rectangles, sprites, text and debug lines over the picture.
