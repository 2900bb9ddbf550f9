//! Shared, immutable bytes that can be viewed as arrays of plain data.

use std::fmt;
use std::ops::Deref;

use bytemuck::Pod;

/// A cheaply cloned view of bytes that something else owns, such as a mapped file. The owner lives as long as any view.
#[derive(Clone, Default)]
pub struct Bytes(bytes::Bytes);

struct PodVec<T>(Vec<T>);

impl<T: Pod> AsRef<[u8]> for PodVec<T> {
    fn as_ref(&self) -> &[u8] {
        bytemuck::cast_slice(&self.0)
    }
}

impl Bytes {
    /// All the bytes of `owner`.
    pub fn from_owner(owner: impl AsRef<[u8]> + Send + 'static) -> Self {
        Self(bytes::Bytes::from_owner(owner))
    }

    /// The view of `part`, which was borrowed from this one.
    ///
    /// # Panics
    /// If `part` lies elsewhere.
    #[must_use]
    pub fn share(&self, part: &[u8]) -> Self {
        Self(self.0.slice_ref(part))
    }

    /// The bytes as an array of `T`, or `None` if their length or alignment does not fit.
    #[inline]
    pub fn cast<T: Pod>(&self) -> Option<&[T]> {
        if self.is_empty() { Some(&[]) } else { bytemuck::try_cast_slice(self).ok() }
    }
}

impl<T: Pod + Send> From<Vec<T>> for Bytes {
    fn from(items: Vec<T>) -> Self {
        Self::from_owner(PodVec(items))
    }
}

impl Deref for Bytes {
    type Target = [u8];

    #[inline]
    fn deref(&self) -> &[u8] {
        &self.0
    }
}

impl fmt::Debug for Bytes {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        write!(f, "{} bytes", self.len())
    }
}
