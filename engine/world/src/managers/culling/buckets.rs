//! A counting sort of instances by bucket. Its time and memory follow what is visible, not how many buckets there are.
//!
//! Its loops take several entries at a time, and load them all before they store any. Where a processor may not run loads
//! ahead of earlier stores, as in most virtual machines, that is over twice as fast.

use std::ops::Range;

/// Neighbouring buckets that are tested for being empty at once: a cache line of counts.
const LINE: usize = 16;

/// Entries are written in whole vectors, so this many more than count may be.
const SPARE: usize = 8;

/// Entries that all go into one bucket.
struct Group {
    bucket: u32,
    entries: Range<u32>,
}

/// A bucket that has words, and where they lie once sorted.
#[derive(Clone, Debug, PartialEq)]
pub(crate) struct Filled {
    pub bucket: u32,
    pub words: Range<u32>,
}

/// Pairs of a bucket and a word, in two arrays.
#[derive(Default)]
pub(super) struct Entries {
    buckets: Vec<u32>,
    words: Vec<u32>,
    len: usize,
}

impl Entries {
    /// The buckets and words of the next `count` entries, with some to spare. [`keep`](Self::keep) says how many count.
    #[inline(always)]
    pub fn next(&mut self, count: usize) -> (&mut [u32], &mut [u32]) {
        let end = self.len + count + SPARE;
        if self.words.len() < end {
            grow(&mut self.buckets, end);
            grow(&mut self.words, end);
        }
        (&mut self.buckets[self.len..end], &mut self.words[self.len..end])
    }

    #[inline(always)]
    pub fn keep(&mut self, count: usize) {
        self.len += count;
    }
}

/// Words that all go into one bucket, and so need no sorting.
#[derive(Default)]
pub(super) struct Pile {
    bucket: u32,
    words: Vec<u32>,
    len: usize,
}

impl Pile {
    /// Places for the next `count` words. [`keep`](Self::keep) says how many count.
    #[inline(always)]
    pub fn next(&mut self, count: usize) -> &mut [u32] {
        if self.words.len() < self.len + count {
            grow(&mut self.words, self.len + count);
        }
        &mut self.words[self.len..self.len + count]
    }

    #[inline(always)]
    pub fn keep(&mut self, count: usize) {
        self.len += count;
    }
}

#[cold]
fn grow(array: &mut Vec<u32>, len: usize) {
    array.reserve_exact(len + len / 2 - array.len());
    array.resize(len + len / 2, 0);
}

/// Takes entries, is [finished](Self::finish), and then [writes](Self::write) their words in order of bucket. Within a bucket
/// entries keep their order, and a pile comes after them.
#[derive(Default)]
pub(crate) struct Buckets {
    pub(super) entries: Entries,
    groups: Vec<Group>,
    /// The first `used_piles` count.
    pub(super) piles: Vec<Pile>,
    used_piles: usize,
    /// For each bucket its count, and later where its next word goes. It is 0 for all that are not in `filled`.
    cursors: Vec<u32>,
    filled: Vec<Filled>,
    /// The words, after [`sort`](Self::sort).
    sorted: Vec<u32>,
}

impl Buckets {
    /// Empties it, for this many buckets.
    pub fn reset(&mut self, buckets: usize) {
        for filled in self.filled.drain(..) {
            self.cursors[filled.bucket as usize] = 0;
        }
        self.cursors.resize(buckets.next_multiple_of(LINE), 0);
        self.entries.len = 0;
        self.groups.clear();
        self.used_piles = 0;
    }

    /// The index of a bucket's pile.
    pub(super) fn pile_of(&mut self, bucket: u32) -> usize {
        self.piles[..self.used_piles].iter().position(|pile| pile.bucket == bucket).unwrap_or_else(|| {
            self.piles.resize_with(self.piles.len().max(self.used_piles + 1), Pile::default);
            self.piles[self.used_piles].bucket = bucket;
            self.piles[self.used_piles].len = 0;
            self.used_piles += 1;
            self.used_piles - 1
        })
    }

    /// Adds the instances `items` of the block at `address`. `groups` gives each stretch of them in turn, as its bucket and
    /// its length.
    #[inline(always)]
    pub fn push_groups(&mut self, address: u32, items: &[u16], groups: impl Iterator<Item = (u32, u32)>) {
        let mut start = self.entries.len as u32;
        let (_, words) = self.entries.next(items.len());
        words.iter_mut().zip(items).for_each(|(word, &item)| *word = address + u32::from(item));
        self.entries.keep(items.len());
        self.groups.extend(groups.map(|(bucket, len)| {
            start += len;
            Group { bucket, entries: start - len..start }
        }));
    }

    /// Finds where each bucket's words go.
    pub fn finish(&mut self) {
        // Looking through all buckets is the quicker way to find the filled ones, unless they far outnumber the entries.
        let scans = self.cursors.len() / LINE <= self.entries.len;
        let mut start = 0;
        for group in &self.groups {
            let singles = &self.entries.buckets[start..group.entries.start as usize];
            count(singles, &mut self.cursors, &mut self.filled, scans);
            count_many(group.bucket, group.entries.len(), &mut self.cursors, &mut self.filled, scans);
            start = group.entries.end as usize;
        }
        count(&self.entries.buckets[start..self.entries.len], &mut self.cursors, &mut self.filled, scans);
        for pile in self.piles[..self.used_piles].iter().filter(|pile| pile.len > 0) {
            count_many(pile.bucket, pile.len, &mut self.cursors, &mut self.filled, scans);
        }
        if scans { self.lay_out_all() } else { self.lay_out_filled() }
    }

    fn lay_out_all(&mut self) {
        let mut end = 0;
        for (first, line) in (0..).step_by(LINE).zip(self.cursors.as_chunks::<LINE>().0) {
            if line.iter().fold(0, |any, count| any | count) != 0 {
                let mask = (0..LINE).fold(0, |mask, lane| mask | u32::from(line[lane] != 0) << lane);
                for lane in timberline_spatial::set_bits(mask.into()) {
                    let start = end;
                    end += line[lane as usize % LINE];
                    self.filled.push(Filled { bucket: first + lane, words: start..end });
                }
            }
        }
    }

    fn lay_out_filled(&mut self) {
        self.filled.sort_unstable_by_key(|filled| filled.bucket);
        let mut end = 0;
        for filled in &mut self.filled {
            filled.words = end..end + self.cursors[filled.bucket as usize];
            end = filled.words.end;
        }
    }

    /// The buckets that have any words, in order.
    pub fn filled(&self) -> &[Filled] {
        &self.filled
    }

    /// The words in all buckets.
    pub fn len(&self) -> usize {
        self.filled.last().map_or(0, |last| last.words.end as usize)
    }

    fn rewind(&mut self) {
        self.filled.iter().for_each(|filled| self.cursors[filled.bucket as usize] = filled.words.start);
    }

    /// Writes every word, plus `offset`, to its place in `out`.
    pub fn write(&mut self, offset: u32, out: &mut [u32]) {
        self.rewind();
        let Entries { buckets, words, len } = &self.entries;
        let mut start = 0;
        for group in &self.groups {
            let entries = group.entries.start as usize..group.entries.end as usize;
            if start < entries.start {
                scatter(&buckets[start..entries.start], &words[start..entries.start], offset, &mut self.cursors, out);
            }
            start = entries.end;
            append(&words[entries], offset, &mut self.cursors[group.bucket as usize], out);
        }
        scatter(&buckets[start..*len], &words[start..*len], offset, &mut self.cursors, out);
        for pile in self.piles[..self.used_piles].iter().filter(|pile| pile.len > 0) {
            append(&pile.words[..pile.len], offset, &mut self.cursors[pile.bucket as usize], out);
        }
    }

    /// Finishes it, and writes the words to an array of its own.
    pub fn sort(&mut self) {
        self.finish();
        let mut sorted = std::mem::take(&mut self.sorted);
        sorted.resize(sorted.len().max(self.len()), 0);
        self.write(0, &mut sorted);
        self.sorted = sorted;
    }

    /// One bucket's words, after [`sort`](Self::sort).
    pub fn words(&self, filled: &Filled) -> &[u32] {
        &self.sorted[filled.words.start as usize..filled.words.end as usize]
    }

    /// As [`finish`](Self::finish), for those buckets of some sorted `parts` that `keeps`, in place of its own entries.
    pub fn finish_merged<'a>(&mut self, parts: impl Iterator<Item = &'a Self>, keeps: impl Fn(u32) -> bool) {
        for Filled { bucket, words } in parts.flat_map(Self::filled).filter(|filled| keeps(filled.bucket)) {
            count_many(*bucket, words.len(), &mut self.cursors, &mut self.filled, false);
        }
        self.lay_out_filled();
    }

    /// As [`write`](Self::write), after [`finish_merged`](Self::finish_merged). Each part comes with its offset.
    pub fn write_merged<'a>(
        &mut self,
        parts: impl Iterator<Item = (&'a Self, u32)>,
        keeps: impl Fn(u32) -> bool,
        out: &mut [u32],
    ) {
        self.rewind();
        for (part, offset) in parts {
            for filled in part.filled.iter().filter(|filled| keeps(filled.bucket)) {
                append(part.words(filled), offset, &mut self.cursors[filled.bucket as usize], out);
            }
        }
    }
}

/// Unless the caller `scans` for them, it also lists the buckets that get their first entry.
#[inline]
fn count(buckets: &[u32], counts: &mut [u32], filled: &mut Vec<Filled>, scans: bool) {
    let (eights, rest) = if scans { buckets.as_chunks::<8>() } else { (&[][..], buckets) };
    for &eight in eights {
        eight.into_iter().for_each(|bucket| counts[bucket as usize] += 1);
    }
    for &bucket in rest {
        if !scans && counts[bucket as usize] == 0 {
            filled.push(Filled { bucket, words: 0..0 });
        }
        counts[bucket as usize] += 1;
    }
}

/// The same for so many words of one bucket.
#[inline(always)]
fn count_many(bucket: u32, words: usize, counts: &mut [u32], filled: &mut Vec<Filled>, scans: bool) {
    if !scans && counts[bucket as usize] == 0 {
        filled.push(Filled { bucket, words: 0..0 });
    }
    counts[bucket as usize] += words as u32;
}

#[inline(always)]
fn append(words: &[u32], offset: u32, cursor: &mut u32, out: &mut [u32]) {
    out[*cursor as usize..][..words.len()].iter_mut().zip(words).for_each(|(out, word)| *out = word + offset);
    *cursor += words.len() as u32;
}

/// Finds the places of some entries, and only then stores their words, so that no store's address waits for another's.
#[inline(never)]
fn scatter(buckets: &[u32], words: &[u32], offset: u32, cursors: &mut [u32], out: &mut [u32]) {
    const BATCH: usize = 256;
    let mut take = |bucket: u32| {
        let cursor = &mut cursors[bucket as usize];
        std::mem::replace(cursor, *cursor + 1)
    };
    let (buckets, last_buckets) = buckets.as_chunks::<4>();
    let (words, last_words) = words.as_chunks::<4>();
    let mut places = [[0; 4]; BATCH / 4];
    for (buckets, words) in buckets.chunks(BATCH / 4).zip(words.chunks(BATCH / 4)) {
        for (places, &[a, b, c, d]) in places.iter_mut().zip(buckets) {
            *places = [take(a), take(b), take(c), take(d)];
        }
        for (&places, &words) in places.iter().zip(words) {
            (0..4).for_each(|lane| out[places[lane] as usize] = words[lane] + offset);
        }
    }
    last_buckets.iter().zip(last_words).for_each(|(&bucket, word)| out[take(bucket) as usize] = word + offset);
}
