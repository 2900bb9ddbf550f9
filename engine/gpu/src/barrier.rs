//! The barrier that each use of a buffer or image needs, derived from the uses before it.

use ash::vk::{self, AccessFlags2 as Flags, ImageLayout, PipelineStageFlags2 as Stages};

/// A way to use a buffer or an image.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
#[non_exhaustive]
pub enum Access {
    /// Read by any draw or dispatch: as a texture or a depth test, or as uniform, storage, vertex, index or indirect
    /// data.
    Read,
    /// Read and written by a compute or fragment shader.
    ComputeWrite,
    /// A colour attachment.
    Color,
    /// A depth attachment.
    Depth,
    /// The source of a copy.
    CopyFrom,
    /// The destination of a copy.
    CopyTo,
    /// Read through its mapping, once the submission is done.
    HostRead,
    /// Shown in a window.
    Present,
}

/// One side of a barrier.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
pub(crate) struct Scope {
    pub stages: Stages,
    pub flags: Flags,
    pub layout: ImageLayout,
}

impl Access {
    pub(crate) fn scope(self) -> Scope {
        let (stages, flags, layout) = match self {
            Self::Read => (
                Stages::DRAW_INDIRECT
                    | Stages::VERTEX_INPUT
                    | Stages::VERTEX_SHADER
                    | Stages::EARLY_FRAGMENT_TESTS
                    | Stages::FRAGMENT_SHADER
                    | Stages::LATE_FRAGMENT_TESTS
                    | Stages::COMPUTE_SHADER,
                Flags::INDIRECT_COMMAND_READ
                    | Flags::INDEX_READ
                    | Flags::VERTEX_ATTRIBUTE_READ
                    | Flags::UNIFORM_READ
                    | Flags::DEPTH_STENCIL_ATTACHMENT_READ
                    | Flags::SHADER_READ,
                ImageLayout::READ_ONLY_OPTIMAL,
            ),
            Self::ComputeWrite => (
                Stages::COMPUTE_SHADER | Stages::FRAGMENT_SHADER,
                Flags::SHADER_READ | Flags::SHADER_WRITE,
                ImageLayout::GENERAL,
            ),
            Self::Color => (
                Stages::COLOR_ATTACHMENT_OUTPUT,
                Flags::COLOR_ATTACHMENT_READ | Flags::COLOR_ATTACHMENT_WRITE,
                ImageLayout::COLOR_ATTACHMENT_OPTIMAL,
            ),
            Self::Depth => (
                Stages::EARLY_FRAGMENT_TESTS | Stages::LATE_FRAGMENT_TESTS,
                Flags::DEPTH_STENCIL_ATTACHMENT_READ | Flags::DEPTH_STENCIL_ATTACHMENT_WRITE,
                ImageLayout::DEPTH_STENCIL_ATTACHMENT_OPTIMAL,
            ),
            Self::CopyFrom => (Stages::ALL_TRANSFER, Flags::TRANSFER_READ, ImageLayout::TRANSFER_SRC_OPTIMAL),
            Self::CopyTo => (Stages::ALL_TRANSFER, Flags::TRANSFER_WRITE, ImageLayout::TRANSFER_DST_OPTIMAL),
            Self::HostRead => (Stages::HOST, Flags::HOST_READ, ImageLayout::GENERAL),
            Self::Present => (Stages::ALL_COMMANDS, Flags::NONE, ImageLayout::PRESENT_SRC_KHR),
        };
        Scope { stages, flags, layout }
    }

    fn writes(self) -> bool {
        matches!(self, Self::ComputeWrite | Self::Color | Self::Depth | Self::CopyTo)
    }
}

/// What has happened to a resource, as far as later uses care.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
pub(crate) struct State {
    /// The last write, and the layout now.
    written: Scope,
    /// The stages that have read since, and so have seen that write.
    readers: Stages,
}

impl State {
    /// An image of which only the layout is known: anything may have been done to it.
    pub fn foreign(layout: ImageLayout) -> Self {
        Self {
            written: Scope { stages: Stages::ALL_COMMANDS, flags: Flags::MEMORY_WRITE, layout },
            readers: Stages::NONE,
        }
    }
}

/// The state after `access`, and the two sides of the barrier that must come before it, if one must.
pub(crate) fn derive(state: State, access: Access, is_image: bool) -> (State, Option<[Scope; 2]>) {
    let mut next = access.scope();
    if !is_image {
        next.layout = ImageLayout::UNDEFINED;
    }
    let moves = next.layout != state.written.layout;
    if access.writes() || moves {
        let before = Scope { stages: state.written.stages | state.readers, ..state.written };
        let after = match access.writes() {
            true => State { written: next, readers: Stages::NONE },
            // A change of layout is a write that the barrier itself makes visible.
            false => State { written: Scope { flags: Flags::NONE, ..next }, readers: next.stages },
        };
        return (after, (moves || !before.stages.is_empty()).then_some([before, next]));
    }
    let unseen = !state.written.stages.is_empty() && !state.readers.contains(next.stages);
    (State { readers: state.readers | next.stages, ..state }, unseen.then_some([state.written, next]))
}

/// The barriers that the next command needs, which are recorded in one call.
#[derive(Default)]
pub(crate) struct PendingBarriers {
    /// All buffers share one memory barrier, which is all that drivers make of a buffer's own.
    memory: Option<vk::MemoryBarrier2<'static>>,
    images: Vec<vk::ImageMemoryBarrier2<'static>>,
}

impl PendingBarriers {
    pub fn add_buffer(&mut self, [from, to]: [Scope; 2]) {
        let memory = self.memory.get_or_insert_default();
        memory.src_stage_mask |= from.stages;
        memory.src_access_mask |= from.flags;
        memory.dst_stage_mask |= to.stages;
        memory.dst_access_mask |= to.flags;
    }

    pub fn add_image(&mut self, image: vk::Image, range: vk::ImageSubresourceRange, [from, to]: [Scope; 2]) {
        let barrier = vk::ImageMemoryBarrier2::default()
            .src_stage_mask(from.stages)
            .src_access_mask(from.flags)
            .old_layout(from.layout)
            .dst_stage_mask(to.stages)
            .dst_access_mask(to.flags)
            .new_layout(to.layout)
            .image(image)
            .subresource_range(range);
        self.images.push(barrier);
    }

    /// The barriers of one call have no order, so a second one for the same image must wait for the next call.
    pub fn has_image(&self, image: vk::Image) -> bool {
        self.images.iter().any(|barrier| barrier.image == image)
    }

    /// Hands what is pending to `record`, if anything is.
    pub fn flush(&mut self, record: impl FnOnce(&vk::DependencyInfo<'_>)) {
        let memory = self.memory.take();
        if memory.is_some() || !self.images.is_empty() {
            record(
                &vk::DependencyInfo::default().memory_barriers(memory.as_slice()).image_memory_barriers(&self.images),
            );
            self.images.clear();
        }
    }
}

#[cfg(test)]
mod tests {
    use super::Access::*;
    use super::*;

    fn barriers<const N: usize>(accesses: [Access; N], is_image: bool) -> [Option<[Scope; 2]>; N] {
        let mut state = State::default();
        accesses.map(|access| {
            let (next, barrier) = derive(state, access, is_image);
            state = next;
            barrier
        })
    }

    #[test]
    fn reads_of_what_the_host_wrote_need_nothing() {
        assert_eq!(barriers([Read, CopyFrom, Read], false), [None; 3]);
    }

    #[test]
    fn each_kind_of_reader_waits_for_a_write_once() {
        let all = barriers([CopyTo, Read, Read, CopyFrom, Read], false);
        assert_eq!(all.map(|barrier| barrier.is_some()), [false, true, false, true, false]);
        assert_eq!(all[3].unwrap()[0].flags, Flags::TRANSFER_WRITE);
    }

    #[test]
    fn a_write_waits_for_the_last_write_and_for_every_reader() {
        let [.., after_reads, after_write] = barriers([CopyTo, Read, HostRead, ComputeWrite, ComputeWrite], false);
        assert!(after_reads.unwrap()[0].stages.contains(Stages::FRAGMENT_SHADER | Stages::HOST));
        assert!(after_write.unwrap()[0].flags.contains(Flags::SHADER_WRITE));
    }

    #[test]
    fn images_change_layout_even_between_reads() {
        let layouts =
            barriers([Color, Read, Read, CopyFrom], true).map(|b| b.map(|[from, to]| (from.layout, to.layout)));
        let [color, read, copy] = [Color, Read, CopyFrom].map(|access| access.scope().layout);
        assert_eq!(layouts, [Some((ImageLayout::UNDEFINED, color)), Some((color, read)), None, Some((read, copy))]);
    }
}
