//! Writes Parquet's values as a CSV file would hold them.

use std::fmt::Write;

use jiff::{SignedDuration, Timestamp, civil};
use parquet::basic::{ConvertedType, LogicalType, TimeUnit};
use parquet::data_type::{ByteArray, FixedLenByteArray, Int96};
use parquet::schema::types::ColumnDescriptor;

const SECOND: i128 = 1_000_000_000;

/// What a column's stored values mean. A unit is in nanoseconds.
#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub(super) enum Meaning {
    Plain,
    Unsigned,
    Decimal { scale: i32 },
    Float16,
    Uuid,
    Date,
    TimeOfDay { unit: i128 },
    Timestamp { unit: i128 },
    Duration { unit: i128 },
}

impl Meaning {
    /// `duration` is the unit that the writer's metadata gives to a column of durations.
    pub fn of(column: &ColumnDescriptor, duration: Option<i128>) -> Self {
        match (Self::declared(column), duration) {
            // fastparquet stores a duration as a time of day, in a unit of its own.
            (Self::TimeOfDay { unit }, Some(_)) | (_, Some(unit)) => Self::Duration { unit },
            (meaning, None) => meaning,
        }
    }

    fn declared(column: &ColumnDescriptor) -> Self {
        use ConvertedType::*;
        let nanoseconds = |unit: &TimeUnit| match unit {
            TimeUnit::MILLIS => 1_000_000,
            TimeUnit::MICROS => 1_000,
            TimeUnit::NANOS => 1,
        };
        // Older files have only a converted type.
        match (column.logical_type_ref(), column.converted_type()) {
            (Some(LogicalType::Timestamp(stamp)), _) => Self::Timestamp { unit: nanoseconds(&stamp.unit) },
            (Some(LogicalType::Time(time)), _) => Self::TimeOfDay { unit: nanoseconds(&time.unit) },
            (Some(LogicalType::Float16), _) => Self::Float16,
            (Some(LogicalType::Uuid), _) => Self::Uuid,
            (_, TIMESTAMP_MILLIS) => Self::Timestamp { unit: 1_000_000 },
            (_, TIMESTAMP_MICROS) => Self::Timestamp { unit: 1_000 },
            (_, TIME_MILLIS) => Self::TimeOfDay { unit: 1_000_000 },
            (_, TIME_MICROS) => Self::TimeOfDay { unit: 1_000 },
            (_, DATE) => Self::Date,
            (_, DECIMAL) => Self::Decimal { scale: column.type_scale() },
            (_, UINT_32 | UINT_64) => Self::Unsigned,
            _ if column.physical_type() == parquet::basic::Type::INT96 => Self::Timestamp { unit: 1 },
            _ => Self::Plain,
        }
    }

    pub fn is_time(self) -> bool {
        matches!(self, Self::Date | Self::TimeOfDay { .. } | Self::Timestamp { .. })
    }

    /// A time past the year 9999 is written as nothing.
    fn write_integer(self, value: i128, text: &mut String) {
        let instant = |nanoseconds: i128| {
            let seconds = i64::try_from(nanoseconds.div_euclid(SECOND)).ok()?;
            Timestamp::new(seconds, nanoseconds.rem_euclid(SECOND) as i32).ok()
        };
        let since_epoch = |days: i128| {
            civil::date(1970, 1, 1).checked_add(SignedDuration::from_secs(i64::try_from(days * 86_400).ok()?)).ok()
        };
        // Writing to a string cannot fail.
        let _ = match self {
            Self::Decimal { scale } => write!(text, "{}", format!("{value}e-{scale}").parse().unwrap_or(f64::NAN)),
            Self::Duration { unit } => write!(text, "{}", value.saturating_mul(unit) as f64 / 1e9),
            Self::Date => since_epoch(value).map_or(Ok(()), |date| write!(text, "{date}")),
            Self::Timestamp { unit } => instant(value * unit).map_or(Ok(()), |time| write!(text, "{time}")),
            Self::TimeOfDay { unit } => {
                let time = SignedDuration::from_nanos((value * unit % (86_400 * SECOND)) as i64);
                write!(text, "{}", civil::Time::midnight().wrapping_add(time))
            }
            _ => text.write_str(itoa::Buffer::new().format(value)),
        };
    }
}

/// One of Parquet's physical types.
pub(super) trait Value {
    fn write(&self, meaning: Meaning, text: &mut String);
}

impl Value for bool {
    fn write(&self, _: Meaning, text: &mut String) {
        text.push_str(if *self { "true" } else { "false" });
    }
}

impl Value for i32 {
    fn write(&self, meaning: Meaning, text: &mut String) {
        let value = if meaning == Meaning::Unsigned { self.cast_unsigned().into() } else { i128::from(*self) };
        meaning.write_integer(value, text);
    }
}

impl Value for i64 {
    fn write(&self, meaning: Meaning, text: &mut String) {
        let value = if meaning == Meaning::Unsigned { self.cast_unsigned().into() } else { i128::from(*self) };
        meaning.write_integer(value, text);
    }
}

impl Value for Int96 {
    /// It holds the nanoseconds since midnight and then the Julian day.
    fn write(&self, meaning: Meaning, text: &mut String) {
        const JULIAN_EPOCH: i128 = 2_440_588;
        let [low, high, day] = [0, 1, 2].map(|word| i128::from(self.data()[word]));
        meaning.write_integer((day - JULIAN_EPOCH) * 86_400 * SECOND + (high << 32 | low), text);
    }
}

fn write_float(value: impl zmij::Float, is_nan: bool, text: &mut String) {
    if !is_nan {
        text.push_str(zmij::Buffer::new().format(value));
    }
}

impl Value for f32 {
    fn write(&self, _: Meaning, text: &mut String) {
        write_float(*self, self.is_nan(), text);
    }
}

impl Value for f64 {
    fn write(&self, _: Meaning, text: &mut String) {
        write_float(*self, self.is_nan(), text);
    }
}

impl Value for ByteArray {
    fn write(&self, meaning: Meaning, text: &mut String) {
        match (meaning, self.data(), str::from_utf8(self.data())) {
            (Meaning::Decimal { .. }, bytes @ [first, ..], _) => {
                // The digits are a big-endian integer in two's complement, of any length.
                let top = i128::from(first.cast_signed());
                let digits =
                    bytes[1..].iter().try_fold(top, |sum, byte| Some(sum.checked_mul(256)? + i128::from(*byte)));
                digits.into_iter().for_each(|digits| meaning.write_integer(digits, text));
            }
            (Meaning::Float16, &[low, high], _) => half::f16::from_le_bytes([low, high]).to_f32().write(meaning, text),
            (Meaning::Plain, _, Ok(string)) => text.push_str(string),
            (_, bytes, _) => {
                for (index, byte) in bytes.iter().enumerate() {
                    let dash = if meaning == Meaning::Uuid && matches!(index, 4 | 6 | 8 | 10) { "-" } else { "" };
                    let _ = write!(text, "{dash}{byte:02x}");
                }
            }
        }
    }
}

impl Value for FixedLenByteArray {
    fn write(&self, meaning: Meaning, text: &mut String) {
        ByteArray::write(self, meaning, text);
    }
}
