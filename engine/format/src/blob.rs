//! Bulk arrays inside an archive.

use rkyv::rancor::Fallible;
use rkyv::ser::{Writer, WriterExt};
use rkyv::vec::{ArchivedVec, VecResolver};
use rkyv::{Archive, Place, Serialize};

/// Bytes that are archived on a 32-byte boundary, so that a reader can view them in place as any plain array.
/// Checking them costs nothing, however many there are.
pub(crate) struct Blob<'a>(pub &'a [u8]);

impl<'a> Blob<'a> {
    pub(crate) fn of<T: bytemuck::Pod>(items: &'a [T]) -> Self {
        Self(bytemuck::cast_slice(items))
    }
}

impl Archive for Blob<'_> {
    type Archived = ArchivedVec<u8>;
    type Resolver = VecResolver;

    fn resolve(&self, resolver: VecResolver, out: Place<ArchivedVec<u8>>) {
        ArchivedVec::resolve_from_len(self.0.len(), resolver, out);
    }
}

impl<S: Fallible + Writer + ?Sized> Serialize<S> for Blob<'_> {
    fn serialize(&self, serializer: &mut S) -> Result<VecResolver, S::Error> {
        const ALIGNMENT: usize = 32;
        serializer.pad(serializer.pos().next_multiple_of(ALIGNMENT) - serializer.pos())?;
        let position = serializer.pos();
        serializer.write(self.0)?;
        Ok(VecResolver::from_pos(position))
    }
}
