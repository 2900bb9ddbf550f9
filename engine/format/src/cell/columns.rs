//! Columns of numbers, each packed into as few bits as its range needs.
//!
//! A column is its least number in four bytes, a shift and a width in a byte each, and then every number less the least,
//! shifted down, in so many bits from the lowest on. Eight bytes of zeros follow the last column.

const HEADER_BYTES: usize = 6;
const PADDING_BYTES: usize = 8;

#[derive(Default)]
pub(super) struct ColumnWriter(Vec<u8>);

impl ColumnWriter {
    pub fn push(&mut self, numbers: impl Iterator<Item = u32> + Clone) {
        let first = numbers.clone().next().unwrap_or(0);
        let spread = |(least, most, steps): (u32, u32, u32), number: u32| {
            (least.min(number), most.max(number), steps | number.wrapping_sub(first))
        };
        let (least, most, steps) = numbers.clone().fold((first, first, 0), spread);
        let shift = steps.trailing_zeros() % u32::BITS;
        let width = u32::BITS - ((most - least) >> shift).leading_zeros();
        self.0.extend(least.to_le_bytes());
        self.0.extend([shift as u8, width as u8]);
        if width == 0 {
            return;
        }
        let mut pending = 0_u64;
        let mut bits = 0;
        for number in numbers {
            pending |= u64::from((number - least) >> shift) << bits;
            bits += width;
            if bits >= u32::BITS {
                self.0.extend_from_slice(&(pending as u32).to_le_bytes());
                pending >>= u32::BITS;
                bits -= u32::BITS;
            }
        }
        self.0.extend(&pending.to_le_bytes()[..bits.div_ceil(8) as usize]);
    }

    pub fn finish(mut self) -> Vec<u8> {
        self.0.extend([0; PADDING_BYTES]);
        self.0
    }
}

pub(super) struct ColumnReader<'a>(pub &'a [u8]);

impl<'a> ColumnReader<'a> {
    /// The next column, which has `len` numbers. `None` if it is not whole.
    pub fn next(&mut self, len: usize) -> Option<impl Iterator<Item = u32> + use<'a>> {
        let (&[a, b, c, d, shift, width], bytes) = self.0.split_first_chunk::<HEADER_BYTES>()?;
        let least = u32::from_le_bytes([a, b, c, d]);
        let width = usize::from(width);
        self.0 = bytes.get((len * width).div_ceil(8)..).filter(|rest| rest.len() >= PADDING_BYTES)?;
        (shift < 32 && width <= 32).then(move || {
            (0..len).map(move |index| {
                let bit = index * width;
                let window = u64::from_le_bytes(*bytes[bit / 8..].first_chunk().expect("the padding follows"));
                least.wrapping_add(((window >> (bit % 8) & !(u64::MAX << width)) as u32) << shift)
            })
        })
    }

    /// The same, for numbers of 16 bits.
    pub fn next_short(&mut self, len: usize) -> Option<Vec<u16>> {
        Some(self.next(len)?.map(|number| number as u16).collect())
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn columns_of_every_width_and_shift_read_back() {
        for (width, shift, len) in (0..=32).flat_map(|width| [(width, 0, 67), (width, 32 - width, 8), (width, 0, 0)]) {
            let number =
                |index: u64| ((index.wrapping_mul(0x9e37_79b9_7f4a_7c15) >> 32 >> (32 - width)) << shift) as u32;
            let numbers = (0..len).map(move |index| number(index).saturating_add(5));
            let mut writer = ColumnWriter::default();
            writer.push(numbers.clone());
            writer.push([7, 9].into_iter());
            let bytes = writer.finish();
            assert!(bytes.len() <= 21 + (len as usize * width).div_ceil(8) || shift > 0);
            let mut reader = ColumnReader(&bytes);
            assert!(reader.next(len as usize).unwrap().eq(numbers));
            assert_eq!(reader.next_short(2).unwrap(), [7, 9]);
            assert!(reader.next(1).is_none());
        }
    }
}
