//! Runs of small numbers as Exp-Golomb codes.

#[derive(Default)]
pub(super) struct BitWriter {
    bytes: Vec<u8>,
    pending: u64,
    pending_bits: u32,
}

/// The bits that hold a run's order or its shift.
const FIELD_BITS: u32 = 5;

impl BitWriter {
    /// `count` is at most 56.
    fn put(&mut self, bits: u64, count: u32) {
        self.pending |= bits << self.pending_bits;
        self.pending_bits += count;
        while self.pending_bits >= 8 {
            self.bytes.push(self.pending as u8);
            self.pending >>= 8;
            self.pending_bits -= 8;
        }
    }

    /// A number under 32.
    pub fn field(&mut self, number: u32) {
        self.put(number.into(), FIELD_BITS);
    }

    /// Appends numbers in the order of code that makes them shortest.
    pub fn run(&mut self, numbers: &[u32]) {
        let length = |number: u32, order: u32| (u64::from(number) + (1 << order)).ilog2();
        let total = |order: u32| numbers.iter().map(|&it| u64::from(2 * length(it, order) - order)).sum::<u64>();
        let most = numbers.iter().max().map_or(0, |most| most.max(&1).ilog2());
        let order = (0..=most).min_by_key(|&order| total(order)).unwrap_or(0);
        self.field(order);
        for &number in numbers {
            let length = length(number, order);
            self.put(1 << (length - order), length - order + 1);
            self.put(u64::from(number) + (1 << order) - (1 << length), length);
        }
    }

    pub fn finish(mut self) -> Vec<u8> {
        self.put(0, 7);
        self.bytes
    }
}

pub(super) struct BitReader<'a> {
    bytes: &'a [u8],
    position: usize,
}

impl<'a> BitReader<'a> {
    pub fn new(bytes: &'a [u8]) -> Self {
        Self { bytes, position: 0 }
    }

    /// At least the next 56 bits, with zeros past the end.
    #[inline]
    fn peek(&self) -> u64 {
        let rest = self.bytes.get(self.position / 8..).unwrap_or_default();
        let word = rest.first_chunk().copied().unwrap_or_else(|| std::array::from_fn(|at| *rest.get(at).unwrap_or(&0)));
        u64::from_le_bytes(word) >> (self.position % 8)
    }

    #[inline]
    fn take(&mut self, count: u32) -> u64 {
        let bits = self.peek() & ((1 << count) - 1);
        self.position += count as usize;
        bits
    }

    pub fn field(&mut self) -> u32 {
        self.take(FIELD_BITS) as u32
    }

    /// `None` if the bits end first, or are no codes.
    pub fn run(&mut self, count: usize) -> Option<Vec<u32>> {
        let order = self.field();
        let mut numbers = Vec::with_capacity(count.min(self.bytes.len() * 8));
        for _ in 0..count {
            let zeros = self.peek().trailing_zeros();
            let length = Some(zeros + order).filter(|&length| length <= 32)?;
            self.position += zeros as usize + 1;
            numbers.push((self.take(length) + (1 << length) - (1 << order)) as u32);
        }
        (self.position <= self.bytes.len() * 8).then_some(numbers)
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn runs_come_back_and_cut_ones_are_refused() {
        let runs = [vec![], vec![0; 9], vec![u32::MAX, 0, 1 << 31, 5], (0..300).map(|it| it * it).collect()];
        let mut writer = BitWriter::default();
        runs.iter().for_each(|run| writer.run(run));
        let bytes = writer.finish();
        let read = |bytes| {
            let mut reader = BitReader::new(bytes);
            runs.iter().map(|run| reader.run(run.len())).collect::<Option<Vec<_>>>()
        };
        assert_eq!(read(&bytes).as_deref(), Some(&runs[..]));
        assert!((0..bytes.len()).all(|length| read(&bytes[..length]).is_none()));
    }
}
