//! One column of a Parquet file, read in batches.

use parquet::basic::{ConvertedType, LogicalType, TimeUnit};
use parquet::column::reader::{ColumnReader, ColumnReaderImpl};
use parquet::data_type::{ByteArray, DataType};
use parquet::errors::{ParquetError, Result};
use parquet::schema::types::ColumnDescPtr;

use super::record::{Value, Values};

/// The values of a batch that are not null.
enum Batch {
    Values(Vec<Value>),
    Bytes(Vec<ByteArray>),
}

pub(super) struct Leaf {
    reader: ColumnReader,
    descriptor: ColumnDescPtr,
    batch: Batch,
    definitions: Vec<i16>,
    repetitions: Vec<i16>,
    next_level: usize,
    next_value: usize,
}

impl Leaf {
    pub fn new(reader: ColumnReader, descriptor: ColumnDescPtr) -> Self {
        Self {
            reader,
            descriptor,
            batch: Batch::Values(Vec::new()),
            definitions: Vec::new(),
            repetitions: Vec::new(),
            next_level: 0,
            next_value: 0,
        }
    }

    /// Reads the next `rows` rows.
    pub fn advance(&mut self, rows: usize) -> Result<()> {
        fn read<T: DataType>(
            reader: &mut ColumnReaderImpl<T>,
            rows: usize,
            levels: [&mut Vec<i16>; 2],
        ) -> Result<Vec<T::T>> {
            let [definitions, repetitions] = levels;
            let mut values = Vec::with_capacity(rows);
            let (read, ..) = reader.read_records(rows, Some(definitions), Some(repetitions), &mut values)?;
            if read == rows { Ok(values) } else { Err(ParquetError::General("a column has too few rows".into())) }
        }
        fn each<T>(values: Vec<T>, value: impl Fn(T) -> Value) -> Batch {
            Batch::Values(values.into_iter().map(value).collect())
        }
        self.definitions.clear();
        self.repetitions.clear();
        self.next_level = 0;
        self.next_value = 0;
        let levels = [&mut self.definitions, &mut self.repetitions];
        let is_unsigned = matches!(self.descriptor.converted_type(), ConvertedType::UINT_32 | ConvertedType::UINT_64);
        self.batch = match &mut self.reader {
            ColumnReader::BoolColumnReader(it) => each(read(it, rows, levels)?, Value::Boolean),
            ColumnReader::Int32ColumnReader(it) if is_unsigned => {
                each(read(it, rows, levels)?, |it| Value::Unsigned(it.cast_unsigned().into()))
            }
            ColumnReader::Int32ColumnReader(it) => each(read(it, rows, levels)?, |it| Value::Integer(it.into())),
            ColumnReader::Int64ColumnReader(it) if is_unsigned => {
                each(read(it, rows, levels)?, |it| Value::Unsigned(it.cast_unsigned()))
            }
            ColumnReader::Int64ColumnReader(it) => each(read(it, rows, levels)?, Value::Integer),
            ColumnReader::Int96ColumnReader(it) => each(read(it, rows, levels)?, |it| Value::Integer(it.to_seconds())),
            ColumnReader::FloatColumnReader(it) => each(read(it, rows, levels)?, Value::Single),
            ColumnReader::DoubleColumnReader(it) => each(read(it, rows, levels)?, Value::Real),
            ColumnReader::ByteArrayColumnReader(it) => Batch::Bytes(read(it, rows, levels)?),
            ColumnReader::FixedLenByteArrayColumnReader(it) => {
                Batch::Bytes(read(it, rows, levels)?.into_iter().map(Into::into).collect())
            }
        };
        Ok(())
    }

    /// The level at which the next entry repeats; 0 if it starts a row, or if there is none.
    pub fn repetition(&self) -> i16 {
        self.repetitions.get(self.next_level).copied().unwrap_or(0)
    }

    /// Takes an entry, and gives the index of its value unless it is null.
    fn take(&mut self) -> Option<usize> {
        let is_null =
            self.definitions.get(self.next_level).is_some_and(|&level| level < self.descriptor.max_def_level());
        self.next_level += 1;
        self.next_value += usize::from(!is_null);
        (!is_null).then(|| self.next_value - 1)
    }

    /// Takes an entry of a column of bytes. A null one is empty.
    pub fn take_bytes(&mut self) -> &[u8] {
        match (self.take(), &self.batch) {
            (Some(index), Batch::Bytes(all)) => all.get(index).map_or(&[], ByteArray::data),
            _ => &[],
        }
    }

    /// Takes an entry of a column of numbers.
    pub fn take_number(&mut self) -> Option<f64> {
        let index = self.take()?;
        self.number(index)
    }

    fn number(&self, index: usize) -> Option<f64> {
        let is_decimal = self.descriptor.converted_type() == ConvertedType::DECIMAL;
        let unscaled = match &self.batch {
            Batch::Values(all) => match all.get(index)? {
                Value::Real(number) => *number,
                Value::Single(number) => (*number).into(),
                Value::Integer(number) => *number as f64,
                Value::Unsigned(number) => *number as f64,
                _ => return None,
            },
            // Two's complement, with the high byte first.
            Batch::Bytes(all) => {
                let (first, rest) = all.get(index).filter(|_| is_decimal)?.data().split_first()?;
                rest.iter().fold(i128::from(first.cast_signed()), |sum, &byte| sum << 8 | i128::from(byte)) as f64
            }
        };
        Some(if is_decimal { unscaled / 10.0_f64.powi(self.descriptor.type_scale()) } else { unscaled })
    }

    /// Takes an entry, and adds it to `values` unless it is null or binary.
    pub fn take_value(&mut self, column: usize, values: &mut Values) {
        let Some(index) = self.take() else { return };
        let (converted, logical) = (self.descriptor.converted_type(), self.descriptor.logical_type_ref());
        match &self.batch {
            _ if converted == ConvertedType::DECIMAL => {
                self.number(index).into_iter().for_each(|it| values.push(column, Value::Real(it)))
            }
            Batch::Values(all) => match (all.get(index), logical) {
                (Some(&Value::Integer(days)), _) if converted == ConvertedType::DATE => {
                    values.push_text(column, date(days).as_bytes())
                }
                (Some(&Value::Integer(ticks)), Some(LogicalType::Timestamp(stamp))) => {
                    let per_second = match stamp.unit {
                        TimeUnit::MILLIS => 1000,
                        TimeUnit::MICROS => 1_000_000,
                        TimeUnit::NANOS => 1_000_000_000,
                    };
                    values.push_text(column, time(ticks.div_euclid(per_second), stamp.is_adjusted_to_u_t_c).as_bytes());
                }
                (value, _) => value.into_iter().for_each(|value| values.push(column, value.clone())),
            },
            Batch::Bytes(all) => match all.get(index).map(ByteArray::data) {
                Some(bytes) if logical == Some(&LogicalType::Uuid) => {
                    let hex = bytes
                        .iter()
                        .enumerate()
                        .map(|(at, byte)| format!("{}{byte:02x}", if matches!(at, 4 | 6 | 8 | 10) { "-" } else { "" }));
                    values.push_text(column, hex.collect::<String>().as_bytes());
                }
                Some(bytes) if str::from_utf8(bytes).is_ok() => values.push_text(column, bytes),
                _ => {}
            },
        }
    }
}

/// The date, as in ISO 8601, so many days after the start of 1970.
fn date(days: i64) -> String {
    // Counted in eras of 400 years from a first of March, so that leap days come last.
    let since_year_0 = days + 719_468;
    let day_of_era = since_year_0.rem_euclid(146_097);
    let year_of_era = (day_of_era - day_of_era / 1460 + day_of_era / 36_524 - day_of_era / 146_096) / 365;
    let day_of_year = day_of_era - (365 * year_of_era + year_of_era / 4 - year_of_era / 100);
    let months = (5 * day_of_year + 2) / 153;
    let year = since_year_0.div_euclid(146_097) * 400 + year_of_era + i64::from(months >= 10);
    format!("{year:04}-{:02}-{:02}", (months + 2) % 12 + 1, day_of_year - (153 * months + 2) / 5 + 1)
}

fn time(seconds: i64, is_utc: bool) -> String {
    let of_day = seconds.rem_euclid(86_400);
    let zone = if is_utc { "Z" } else { "" };
    format!(
        "{}T{:02}:{:02}:{:02}{zone}",
        date(seconds.div_euclid(86_400)),
        of_day / 3600,
        of_day / 60 % 60,
        of_day % 60
    )
}

#[cfg(test)]
mod tests {
    #[test]
    fn dates_are_those_of_the_calendar() {
        assert_eq!([-1, 0, 11_016].map(super::date), ["1969-12-31", "1970-01-01", "2000-02-29"]);
        assert_eq!(super::time(1_700_000_000, true), "2023-11-14T22:13:20Z");
    }
}
