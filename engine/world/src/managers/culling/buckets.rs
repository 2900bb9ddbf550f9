//! A sort of instances by bucket in one pass.
//!
//! A counting sort would read every placement twice. Here each bucket is a chain of pieces, and memory and time follow
//! what is visible, not how many buckets there are. A piece is a small chunk of one pool, or one of a cell's groups.

use std::ops::Range;

/// Lists are copied in whole blocks of this many, with no loop over the rest.
pub(crate) const COPY_BLOCK: usize = 32;

const CHUNK: usize = 64;
const NONE: u32 = u32::MAX;

/// A range of a cell's grouped placements.
struct Span {
    /// The bucket's span before this one.
    previous: u32,
    slot: u32,
    address: u32,
    range: Range<u16>,
}

#[derive(Clone, Copy)]
struct Chain {
    first_chunk: u32,
    last_span: u32,
    /// In its spans and in all its chunks but the last.
    words: u32,
}

const EMPTY: Chain = Chain { first_chunk: NONE, last_span: NONE, words: 0 };

#[derive(Default)]
struct Chains {
    chains: Vec<Chain>,
    /// For each chunk, the next of its bucket.
    next_chunks: Vec<u32>,
    spans: Vec<Span>,
    filled: Vec<u32>,
}

impl Chains {
    #[inline]
    fn open(&mut self, bucket: u32) -> &mut Chain {
        let chain = &mut self.chains[bucket as usize];
        if chain.first_chunk == NONE && chain.last_span == NONE {
            self.filled.push(bucket);
        }
        chain
    }

    #[cold]
    #[inline(never)]
    fn add_chunk(&mut self, bucket: u32, cursor: usize) -> usize {
        let chunk = self.next_chunks.len();
        match (cursor / CHUNK).checked_sub(1) {
            Some(full) => {
                self.next_chunks[full] = chunk as u32;
                self.chains[bucket as usize].words += CHUNK as u32;
            }
            None => self.open(bucket).first_chunk = chunk as u32,
        }
        self.next_chunks.push(NONE);
        chunk * CHUNK
    }
}

#[derive(Default)]
pub(crate) struct Buckets {
    /// For each bucket, where its next word goes; 0 if it has no chunk.
    cursors: Vec<u32>,
    words: Vec<u32>,
    chains: Chains,
}

/// Takes a bounded number of words.
pub(crate) struct Sink<'a> {
    cursors: &'a mut [u32],
    words: &'a mut [u32],
    chains: &'a mut Chains,
}

impl Sink<'_> {
    #[inline(always)]
    pub fn push(&mut self, bucket: u32, word: u32) {
        let cursor = &mut self.cursors[bucket as usize];
        let mut at = *cursor as usize;
        if at.is_multiple_of(CHUNK) {
            at = self.chains.add_chunk(bucket, at);
        }
        self.words[at] = word;
        *cursor = at as u32 + 1;
    }
}

impl Buckets {
    /// Empties it, for this many buckets.
    pub fn reset(&mut self, buckets: usize) {
        let Chains { chains, next_chunks, spans, filled } = &mut self.chains;
        for bucket in filled.drain(..) {
            self.cursors[bucket as usize] = 0;
            chains[bucket as usize] = EMPTY;
        }
        next_chunks.clear();
        spans.clear();
        chains.resize(buckets, EMPTY);
        self.cursors.resize(buckets, 0);
    }

    /// Makes space for `words` more.
    #[inline(always)]
    pub fn sink(&mut self, words: usize) -> Sink<'_> {
        let capacity = (self.chains.next_chunks.len() + words) * CHUNK;
        if self.words.len() < capacity {
            self.words.resize(capacity.next_power_of_two(), 0);
        }
        Sink { cursors: &mut self.cursors, words: &mut self.words, chains: &mut self.chains }
    }

    /// Adds a group of the cell in `slot`, whose first placement has `address`.
    #[inline]
    pub fn push_group(&mut self, bucket: u32, slot: u32, address: u32, range: Range<u16>) {
        let span = self.chains.spans.len() as u32;
        let chain = self.chains.open(bucket);
        chain.words += range.len() as u32;
        let previous = std::mem::replace(&mut chain.last_span, span);
        self.chains.spans.push(Span { previous, slot, address, range });
    }

    /// The buckets that have any words.
    pub fn filled(&self) -> &[u32] {
        &self.chains.filled
    }

    pub fn len(&self, bucket: u32) -> usize {
        let last = (self.cursors[bucket as usize] as usize).checked_sub(1);
        self.chains.chains[bucket as usize].words as usize + last.map_or(0, |last| last % CHUNK + 1)
    }

    /// Writes the words that were pushed singly, plus `offset`, to the start of `out`, and says how many.
    #[inline(always)]
    pub fn copy_singles(&self, bucket: u32, offset: u32, out: &mut [u32]) -> usize {
        let (mut chunk, mut done) = (self.chains.chains[bucket as usize].first_chunk, 0);
        while chunk != NONE {
            let (start, next) = (chunk as usize * CHUNK, self.chains.next_chunks[chunk as usize]);
            let len = if next == NONE { self.cursors[bucket as usize] as usize - start } else { CHUNK };
            widen(&self.words[start..], offset, len, &mut out[done..]);
            chunk = next;
            done += len;
        }
        done
    }

    /// The same for its groups, the last one first. `grouped` gives the grouped placements of the cell in a slot.
    #[inline(always)]
    pub fn copy_groups<'a>(
        &self,
        bucket: u32,
        offset: u32,
        grouped: impl Fn(u32) -> &'a [u16],
        out: &mut [u32],
    ) -> usize {
        let (mut span, mut done) = (self.chains.chains[bucket as usize].last_span, 0);
        while let Some(Span { previous, slot, address, range }) = self.chains.spans.get(span as usize) {
            let placements = &grouped(*slot)[range.start.into()..];
            widen(placements, offset + address, range.len(), &mut out[done..]);
            span = *previous;
            done += range.len();
        }
        done
    }
}

/// Writes `len` of `from`, plus `offset`. It may fill more of `out` than that, with anything.
#[inline(always)]
fn widen<T: Copy + Into<u32>>(from: &[T], offset: u32, len: usize, out: &mut [u32]) {
    let rounded = len.next_multiple_of(COPY_BLOCK);
    if let Some((out, from)) = out.get_mut(..rounded).zip(from.get(..rounded)) {
        for (out, from) in out.as_chunks_mut::<COPY_BLOCK>().0.iter_mut().zip(from.as_chunks::<COPY_BLOCK>().0) {
            *out = std::array::from_fn(|lane| from[lane].into().wrapping_add(offset));
        }
    } else {
        out.iter_mut().zip(&from[..len]).for_each(|(out, &from)| *out = from.into() + offset);
    }
}
