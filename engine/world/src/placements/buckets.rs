//! A sort of instances by bucket in one pass.
//!
//! A counting sort would read every placement twice. Here each bucket is a chain of small chunks from one pool, and
//! memory and time follow what is visible, not how many buckets there are.

const CHUNK: usize = 64;

#[derive(Clone, Copy)]
struct Link {
    /// The bucket's chunk before this one.
    previous: u32,
    /// How many words the bucket has before this chunk.
    before: u32,
}

#[derive(Default)]
pub(super) struct Buckets {
    /// For each bucket, where its next word goes; 0 if it is empty.
    cursors: Vec<u32>,
    words: Vec<u32>,
    chains: Chains,
}

#[derive(Default)]
struct Chains {
    links: Vec<Link>,
    filled: Vec<u32>,
}

impl Chains {
    #[cold]
    #[inline(never)]
    fn extend(&mut self, bucket: u32, cursor: usize) -> usize {
        let link = match (cursor / CHUNK).checked_sub(1) {
            Some(full) => Link { previous: full as u32, before: self.links[full].before + CHUNK as u32 },
            None => {
                self.filled.push(bucket);
                Link { previous: 0, before: 0 }
            }
        };
        self.links.push(link);
        (self.links.len() - 1) * CHUNK
    }
}

/// Takes a bounded number of words.
pub(super) struct Sink<'a> {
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
            at = self.chains.extend(bucket, at);
        }
        self.words[at] = word;
        *cursor = at as u32 + 1;
    }
}

impl Buckets {
    /// Empties it, for this many buckets.
    pub fn reset(&mut self, buckets: usize) {
        self.chains.filled.drain(..).for_each(|bucket| self.cursors[bucket as usize] = 0);
        self.chains.links.clear();
        self.cursors.resize(buckets, 0);
    }

    /// Room for `words` more.
    #[inline]
    pub fn sink(&mut self, words: usize) -> Sink<'_> {
        let room = (self.chains.links.len() + words) * CHUNK;
        if self.words.len() < room {
            self.words.resize(room.next_power_of_two(), 0);
        }
        Sink { cursors: &mut self.cursors, words: &mut self.words, chains: &mut self.chains }
    }

    /// The buckets that have any words.
    pub fn filled(&self) -> &[u32] {
        &self.chains.filled
    }

    pub fn len(&self, bucket: u32) -> usize {
        let last = (self.cursors[bucket as usize] as usize).checked_sub(1);
        last.map_or(0, |last| self.chains.links[last / CHUNK].before as usize + last % CHUNK + 1)
    }

    /// Fills `out`, which is as long as the bucket, with its words plus `offset`.
    pub fn copy(&self, bucket: u32, offset: u32, out: &mut [u32]) {
        let mut chunk = (self.cursors[bucket as usize] as usize).saturating_sub(1) / CHUNK;
        for out in out.chunks_mut(CHUNK).rev() {
            let words = &self.words[chunk * CHUNK..][..out.len()];
            out.iter_mut().zip(words).for_each(|(out, word)| *out = word + offset);
            chunk = self.chains.links[chunk].previous as usize;
        }
    }
}
