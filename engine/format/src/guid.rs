//! Placements' identities.

use xxhash_rust::xxh3::{xxh3_64, xxh3_64_with_seed};

/// Makes the GUIDs of one source's rows. A GUID is never 0, and depends on nothing but the source's name and the row's
/// id, so it outlives any change of model, position or order.
#[derive(Clone, Copy, Debug)]
pub struct Guids(u64);

impl Guids {
    /// For the source of this name.
    pub fn new(source: &str) -> Self {
        Self(xxh3_64(source.as_bytes()))
    }

    /// Of the row with this id. `repeat` counts the earlier placements with the same id, without gaps: a look-up by id
    /// stops at the first repeat that it cannot find. `12.0` is the same id as `12`, since exporters turn one into the other.
    #[inline]
    pub fn of_id(self, id: &[u8], repeat: u32) -> u64 {
        let id = id.strip_suffix(b".0").filter(|whole| whole.iter().all(u8::is_ascii_digit)).unwrap_or(id);
        Self::repeated(xxh3_64_with_seed(id, self.0).max(1), repeat)
    }

    /// [`of_id`](Self::of_id), from the GUID of the first placement with that id.
    #[inline]
    pub fn repeated(first: u64, repeat: u32) -> u64 {
        if repeat == 0 { first } else { xxh3_64_with_seed(&repeat.to_le_bytes(), first) }.max(1)
    }

    /// Of a row with no id. Its number, in decimal, serves as one.
    #[inline]
    pub fn of_row(self, mut row: u64) -> u64 {
        let mut digits = [0; 20];
        let mut start = 20;
        loop {
            start -= 1;
            digits[start] = b'0' + (row % 10) as u8;
            row /= 10;
            if row == 0 {
                return self.of_id(&digits[start..], 0);
            }
        }
    }
}

/// A Bloom filter over a cell's GUIDs, in 16 bits each. Its false-positive rate is about 1 in 200.
pub(crate) fn filter_of(guids: impl ExactSizeIterator<Item = u64>) -> Vec<u64> {
    let mut words = vec![0; guids.len().div_ceil(4)];
    for guid in guids {
        let (word, bits) = probe(guid, words.len());
        words[word] |= bits;
    }
    words
}

/// False if `guid` was not among those that made the filter.
pub(crate) fn filter_admits(words: &[u64], guid: u64) -> bool {
    let (word, bits) = probe(guid, words.len());
    words.get(word).is_some_and(|word| word & bits == bits)
}

fn probe(guid: u64, words: usize) -> (usize, u64) {
    let hash = xxh3_64(&guid.to_le_bytes());
    (
        (((hash >> 32) * words as u64) >> 32) as usize,
        (0..5).fold(0, |bits, field| bits | 1 << (hash >> (6 * field) & 63)),
    )
}
