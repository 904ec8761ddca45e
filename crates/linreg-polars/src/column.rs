//! Converts each type of Polars series to a column of chunks.

use linreg_core::{Chunk, Chunked, Meaning, Number};
use polars_core::prelude::{
    CategoricalMapping, ChunkedArray, DataType, PolarsNumericType, Series, TimeUnit,
};
use polars_core::utils::arrow::array::{Array, BooleanArray, PrimitiveArray, Utf8ViewArray};
use polars_core::utils::arrow::types::NativeType;
use polars_utils::float16::pf16;

pub fn of(series: &Series) -> Chunked<'_> {
    let kind = series.dtype();
    let chunks =
        series.chunks().iter().map(|array| Some(with_nulls(chunk(kind, &**array)?, &**array)));
    let column = match chunks.collect::<Option<Vec<_>>>() {
        Some(chunks) if kind.is_temporal() => Chunked::new(chunks).only_keys(kind),
        Some(chunks) => Chunked::new(chunks),
        None => Chunked::unreadable(series.len(), kind),
    };
    column.with_meaning(meaning(kind))
}

fn meaning(kind: &DataType) -> Meaning {
    let ticks_per_day = match kind {
        DataType::Boolean => return Meaning::Booleans,
        DataType::Enum(levels, _) => {
            return Meaning::Ordered(levels.categories().values_iter().map(String::from).collect());
        }
        DataType::Date => 1.0,
        DataType::Datetime(TimeUnit::Milliseconds, _) => 86_400e3,
        DataType::Datetime(TimeUnit::Microseconds, _) => 86_400e6,
        DataType::Datetime(TimeUnit::Nanoseconds, _) => 86_400e9,
        _ => return Meaning::Plain,
    };
    Meaning::Times { ticks_per_day }
}

pub fn of_numbers<T: PolarsNumericType<Native: Number>>(column: &ChunkedArray<T>) -> Chunked<'_> {
    Chunked::new(
        column
            .downcast_iter()
            .map(|array| with_nulls(Chunk::numbers(array.values().as_slice()), array)),
    )
}

fn with_nulls<'a>(chunk: Chunk<'a>, array: &'a dyn Array) -> Chunk<'a> {
    let bitmap = array.validity().filter(|bitmap| bitmap.unset_bits() > 0);
    chunk.with_validity(
        bitmap.map(|bitmap| bitmap.as_slice()).map(|(bytes, first, _)| (bytes, first)),
    )
}

fn values<T: NativeType>(array: &dyn Array) -> Option<&[T]> {
    Some(array.as_any().downcast_ref::<PrimitiveArray<T>>()?.values().as_slice())
}

fn categories<'a, T: NativeType + Into<u32>>(
    array: &'a dyn Array,
    names: &'a CategoricalMapping,
) -> Option<Chunk<'a>> {
    let codes = values::<T>(array)?;
    Some(Chunk::text(codes.len(), |row| names.cat_to_str(codes[row].into())))
}

fn chunk<'a>(kind: &'a DataType, array: &'a dyn Array) -> Option<Chunk<'a>> {
    Some(match kind {
        DataType::Float64 => Chunk::numbers(values::<f64>(array)?),
        DataType::Float32 => Chunk::numbers(values::<f32>(array)?),
        DataType::Int8 => Chunk::numbers(values::<i8>(array)?),
        DataType::Int16 => Chunk::numbers(values::<i16>(array)?),
        DataType::Int32 | DataType::Date => Chunk::numbers(values::<i32>(array)?),
        DataType::Int64 | DataType::Datetime(..) | DataType::Duration(_) | DataType::Time => {
            Chunk::numbers(values::<i64>(array)?)
        }
        DataType::UInt8 => Chunk::numbers(values::<u8>(array)?),
        DataType::UInt16 => Chunk::numbers(values::<u16>(array)?),
        DataType::UInt32 => Chunk::numbers(values::<u32>(array)?),
        DataType::UInt64 => Chunk::numbers(values::<u64>(array)?),
        DataType::Float16 => {
            let halves = values::<pf16>(array)?;
            Chunk::halves(halves.len(), |row| halves[row].into())
        }
        DataType::Int128 => {
            let wholes = values::<i128>(array)?;
            Chunk::decimals(wholes.len(), 0, |row| wholes[row])
        }
        DataType::UInt128 => {
            let wholes = values::<u128>(array)?;
            wholes.iter().all(|&whole| i128::try_from(whole).is_ok()).then_some(())?;
            Chunk::decimals(wholes.len(), 0, |row| wholes[row].cast_signed())
        }
        DataType::Decimal(_, scale) => {
            let digits = values::<i128>(array)?;
            Chunk::decimals(digits.len(), *scale as i32, |row| digits[row])
        }
        DataType::Boolean => {
            let bits = array.as_any().downcast_ref::<BooleanArray>()?.values();
            Chunk::converted(bits.len(), |row| f64::from(bits.get_bit(row)))
        }
        DataType::Null => Chunk::nulls(array.len()),
        DataType::String => {
            let array = array.as_any().downcast_ref::<Utf8ViewArray>()?;
            Chunk::text(array.len(), |row| Some(array.value(row)))
        }
        DataType::Categorical(_, names) | DataType::Enum(_, names) => {
            categories::<u32>(array, names)
                .or_else(|| categories::<u16>(array, names))
                .or_else(|| categories::<u8>(array, names))?
        }
        _ => return None,
    })
}
