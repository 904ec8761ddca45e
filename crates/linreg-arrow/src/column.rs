//! Converts each type of Arrow array to a chunk of a column.

use std::collections::HashSet;

use arrow_array::cast::AsArray;
use arrow_array::types::*;
use arrow_array::{Array, ArrowPrimitiveType, downcast_dictionary_array, downcast_temporal_array};
use arrow_schema::{DataType, TimeUnit};
use linreg_core::{Chunk, Chunked, Loan, Meaning, Number};

/// Borrows `arrays`, all of type `kind`, as the consecutive chunks of one column.
pub fn of<'a>(kind: &DataType, arrays: &[&'a dyn Array]) -> Chunked<'a> {
    let stored = if let DataType::Dictionary(_, values) = kind { values } else { kind };
    let column = match arrays.iter().map(|&array| chunk(array)).collect::<Option<Vec<_>>>() {
        Some(chunks) if stored.is_temporal() => Chunked::new(chunks).only_keys(kind),
        Some(chunks) => Chunked::new(chunks),
        None => Chunked::unreadable(arrays.iter().map(|array| array.len()).sum(), kind),
    };
    column.with_meaning(meaning(stored))
}

fn meaning(kind: &DataType) -> Meaning {
    let ticks_per_day = match kind {
        DataType::Boolean => return Meaning::Booleans,
        DataType::Date32 => 1.0,
        DataType::Timestamp(TimeUnit::Second, _) => 86_400.0,
        DataType::Timestamp(TimeUnit::Millisecond, _) | DataType::Date64 => 86_400e3,
        DataType::Timestamp(TimeUnit::Microsecond, _) => 86_400e6,
        DataType::Timestamp(TimeUnit::Nanosecond, _) => 86_400e9,
        _ => return Meaning::Plain,
    };
    Meaning::Times { ticks_per_day }
}

/// The labels of dictionaries of text, in the order in which they are first listed.
pub fn labels(arrays: &[&dyn Array]) -> Option<Vec<String>> {
    let (mut labels, mut seen) = (Vec::new(), HashSet::new());
    for array in arrays.iter().filter(|array| !array.data_type().is_null()) {
        let values = Loan::from(Chunked::new([chunk(array.as_any_dictionary_opt()?.values())?]));
        let values = Some(values.view()).filter(|values| values.is_text(0))?;
        let all = (0..values.nrows()).filter_map(|row| values.text(row, 0).map(str::to_owned));
        labels.extend(all.filter(|label| seen.insert(label.clone())));
    }
    Some(labels)
}

fn values<T: ArrowPrimitiveType>(array: &dyn Array) -> &[T::Native] {
    array.as_primitive::<T>().values()
}

fn numbers<T: ArrowPrimitiveType<Native: Number>>(array: &dyn Array) -> Chunk<'_> {
    Chunk::numbers(values::<T>(array))
}

fn decimals<T: ArrowPrimitiveType<Native: Into<i128>>>(array: &dyn Array, scale: i8) -> Chunk<'_> {
    let values = values::<T>(array);
    Chunk::decimals(values.len(), scale.into(), |row| values[row].into())
}

fn chunk(array: &dyn Array) -> Option<Chunk<'_>> {
    let nrows = array.len();
    let chunk = match *array.data_type() {
        DataType::Float64 => numbers::<Float64Type>(array),
        DataType::Float32 => numbers::<Float32Type>(array),
        DataType::Int8 => numbers::<Int8Type>(array),
        DataType::Int16 => numbers::<Int16Type>(array),
        DataType::Int32 => numbers::<Int32Type>(array),
        DataType::Int64 => numbers::<Int64Type>(array),
        DataType::UInt8 => numbers::<UInt8Type>(array),
        DataType::UInt16 => numbers::<UInt16Type>(array),
        DataType::UInt32 => numbers::<UInt32Type>(array),
        DataType::UInt64 => numbers::<UInt64Type>(array),
        DataType::Decimal32(_, scale) => decimals::<Decimal32Type>(array, scale),
        DataType::Decimal64(_, scale) => decimals::<Decimal64Type>(array, scale),
        DataType::Decimal128(_, scale) => decimals::<Decimal128Type>(array, scale),
        DataType::Decimal256(_, scale) => {
            let values = values::<Decimal256Type>(array);
            if values.iter().all(|value| value.to_i128().is_some()) {
                Chunk::decimals(nrows, scale.into(), |row| values[row].as_i128())
            } else {
                Chunk::converted(nrows, move |row| {
                    let (low, high) = values[row].to_parts();
                    let long = || high as f64 * 2_f64.powi(128) + low as f64;
                    values[row].to_i128().map_or_else(long, |short| short as f64)
                        / 10_f64.powi(scale.into())
                })
            }
        }
        DataType::Duration(TimeUnit::Second) => numbers::<DurationSecondType>(array),
        DataType::Duration(TimeUnit::Millisecond) => numbers::<DurationMillisecondType>(array),
        DataType::Duration(TimeUnit::Microsecond) => numbers::<DurationMicrosecondType>(array),
        DataType::Duration(TimeUnit::Nanosecond) => numbers::<DurationNanosecondType>(array),
        DataType::Float16 => {
            let values = values::<Float16Type>(array);
            Chunk::halves(nrows, |row| values[row].to_f64())
        }
        DataType::Boolean => {
            let bits = array.as_boolean().values();
            Chunk::converted(nrows, |row| f64::from(bits.value(row)))
        }
        DataType::Null => Chunk::nulls(nrows),
        DataType::Utf8 => {
            let array = array.as_string::<i32>();
            Chunk::text(nrows, |row| Some(array.value(row)))
        }
        DataType::LargeUtf8 => {
            let array = array.as_string::<i64>();
            Chunk::text(nrows, |row| Some(array.value(row)))
        }
        DataType::Utf8View => {
            let array = array.as_string_view();
            Chunk::text(nrows, |row| Some(array.value(row)))
        }
        DataType::Dictionary(..) => downcast_dictionary_array!(
            array => chunk(array.values())?.indexed(nrows, |row| array.key(row).unwrap_or(0)),
            _ => return None,
        ),
        _ => {
            downcast_temporal_array!(array => Chunk::numbers(&array.values()[..]), _ => return None)
        }
    };
    let nulls = array.nulls().filter(|nulls| nulls.null_count() > 0);
    Some(chunk.with_validity(nulls.map(|nulls| (nulls.validity(), nulls.offset()))))
}
