//! Shared, immutable bytes.

use std::fmt;
use std::ops::{Deref, Range};
use std::sync::Arc;

use bytemuck::Pod;

/// A cheaply cloned view of bytes that something else owns, such as a mapped file. The owner lives as long as any view.
#[derive(Clone)]
pub struct Bytes {
    owner: Arc<dyn AsRef<[u8]> + Send + Sync>,
    range: Range<usize>,
}

struct PodVec<T>(Vec<T>);

impl<T: Pod> AsRef<[u8]> for PodVec<T> {
    fn as_ref(&self) -> &[u8] {
        bytemuck::cast_slice(&self.0)
    }
}

impl Bytes {
    /// All the bytes of `owner`.
    pub fn from_owner(owner: impl AsRef<[u8]> + Send + Sync + 'static) -> Self {
        let range = 0..owner.as_ref().len();
        Self { owner: Arc::new(owner), range }
    }

    /// A part of this view.
    ///
    /// # Panics
    /// If `range` reaches past the end.
    #[must_use]
    pub fn slice(&self, range: Range<usize>) -> Self {
        assert!(range.start <= range.end && range.end <= self.range.len(), "{range:?} is outside {self:?}");
        Self { owner: self.owner.clone(), range: self.range.start + range.start..self.range.start + range.end }
    }

    /// The view of `part`, which was borrowed from this one.
    ///
    /// # Panics
    /// If `part` lies elsewhere.
    #[must_use]
    pub fn share(&self, part: &[u8]) -> Self {
        if part.is_empty() {
            return self.slice(0..0);
        }
        let start = part.as_ptr().addr().wrapping_sub(self.as_ptr().addr());
        self.slice(start..start.saturating_add(part.len()))
    }

    /// The bytes as an array of `T`, or `None` if their length or alignment does not fit.
    #[inline]
    pub fn cast<T: Pod>(&self) -> Option<&[T]> {
        if self.range.is_empty() { Some(&[]) } else { bytemuck::try_cast_slice(self).ok() }
    }
}

impl<T: Pod + Send + Sync> From<Vec<T>> for Bytes {
    fn from(items: Vec<T>) -> Self {
        Self::from_owner(PodVec(items))
    }
}

impl Default for Bytes {
    fn default() -> Self {
        Vec::<u8>::new().into()
    }
}

impl Deref for Bytes {
    type Target = [u8];

    #[inline]
    fn deref(&self) -> &[u8] {
        &(*self.owner).as_ref()[self.range.clone()]
    }
}

impl fmt::Debug for Bytes {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        write!(f, "{} bytes", self.range.len())
    }
}
