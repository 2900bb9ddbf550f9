//! The streamer and the managers that turn a compiled world into draw lists.
