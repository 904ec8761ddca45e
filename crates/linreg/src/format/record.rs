//! Converts between working types and their records.

use std::sync::Arc;

use linreg_core::{Matrix, Missing, Route, WeightKind};
use linreg_engine::num::{Dd, Unit};
use serde::{Deserialize, Serialize, Serializer};

/// The saved form of a `T`.
pub trait Record<T>: Sized {
    fn of(value: &T) -> Self;

    /// Rebuilds the value, or gives `None` if a later call on it could panic. The checksum has
    /// already caught corruption, so this does not check that the numbers are right.
    fn restore(self) -> Option<T>;
}

/// Declares records whose fields correspond to those of a working type.
///
/// `saved = working: Type` gives a field another name in the record. Fields that are not saved
/// follow `..` with their values, and `if` adds a check of the restored value.
macro_rules! records {
    () => {};
    (
        $(#[$meta:meta])* struct $record:ident for $working:ty {
            $($(#[$attribute:meta])* $field:ident $(= $source:tt)?: $type:ty,)*
            $(..{ $($unsaved:ident: $default:expr),* })?
        } $(if $check:expr)?;
        $($rest:tt)*
    ) => {
        $(#[$meta])*
        #[derive(serde::Serialize, serde::Deserialize)]
        pub struct $record { $($(#[$attribute])* pub(super) $field: $type),* }

        impl Record<$working> for $record {
            fn of(value: &$working) -> Self {
                Self { $($field: Record::of(records!(@get value, $field $($source)?))),* }
            }

            fn restore(self) -> Option<$working> {
                type Working = $working;
                let value = records!(@make self [] $($field $(= $source)?,)* ; $($($unsaved: $default),*)?);
                Some(value)$(.filter($check))?
            }
        }
        records!($($rest)*);
    };
    (
        enum $record:ident for $working:ident {
            $($variant:ident $(($($item:ident: $type:ty),*))? $({ $($field:ident: $own:ty),* })?,)*
        }; $($rest:tt)*
    ) => {
        #[derive(serde::Serialize, serde::Deserialize)]
        #[allow(clippy::large_enum_variant, reason = "a record lives only while it is saved or loaded")]
        pub enum $record { $($variant $(($($type),*))? $({ $($field: $own),* })?),* }

        impl Record<$working> for $record {
            fn of(value: &$working) -> Self {
                match value {$(
                    $working::$variant $(($($item),*))? $({ $($field),* })? =>
                        Self::$variant $(($(Record::of($item)),*))? $({ $($field: Record::of($field)),* })?
                ),*}
            }

            fn restore(self) -> Option<$working> {
                Some(match self {$(
                    Self::$variant $(($($item),*))? $({ $($field),* })? =>
                        $working::$variant $(($($item.restore()?),*))? $({ $($field: $field.restore()?),* })?
                ),*})
            }
        }
        records!($($rest)*);
    };
    (@get $value:ident, $field:ident) => { &$value.$field };
    (@get $value:ident, $_saved:ident $source:tt) => { &$value.$source };
    (@make $this:ident [$($done:tt)*] ; $($unsaved:tt)*) => { Working { $($done)* $($unsaved)* } };
    (@make $this:ident [$($done:tt)*] $field:ident = $source:tt, $($rest:tt)*) => {
        records!(@make $this [$($done)* $source: $this.$field.restore()?,] $($rest)*)
    };
    (@make $this:ident [$($done:tt)*] $field:ident, $($rest:tt)*) => {
        records!(@make $this [$($done)* $field: $this.$field.restore()?,] $($rest)*)
    };
}
pub(crate) use records;

/// Implements `Serialize` and `Deserialize` for public types by way of their records.
macro_rules! serde_by_record {
    ($($type:ty: $record:ty),* $(,)?) => {$(
        impl serde::Serialize for $type {
            fn serialize<S: serde::Serializer>(&self, serializer: S) -> Result<S::Ok, S::Error> {
                <$record as Record<Self>>::of(self).serialize(serializer)
            }
        }

        impl<'de> serde::Deserialize<'de> for $type {
            fn deserialize<D: serde::Deserializer<'de>>(deserializer: D) -> Result<Self, D::Error> {
                let restored = <$record as Record<Self>>::restore(<$record>::deserialize(deserializer)?);
                restored.ok_or_else(|| serde::de::Error::custom("its parts are inconsistent"))
            }
        }
    )*};
}
pub(crate) use serde_by_record;

macro_rules! own_records {
    ($($type:ty),*) => {$(
        impl Record<$type> for $type {
            fn of(value: &Self) -> Self {
                Clone::clone(value)
            }

            fn restore(self) -> Option<Self> {
                Some(self)
            }
        }
    )*};
}
own_records!(bool, i32, u32, u64, usize, f64, String, Matrix, Missing, Route, WeightKind);

/// A unit is saved as the exponent of the power of 2 that values were multiplied by.
impl Record<Unit> for i32 {
    fn of(unit: &Unit) -> Self {
        unit.exponent()
    }

    fn restore(self) -> Option<Unit> {
        are_exponents([&self]).then(|| Unit::of_scaled(self))
    }
}

/// A saved double-double: the high part, then the low part.
pub type DdRecord = [f64; 2];

impl Record<Dd> for DdRecord {
    fn of(value: &Dd) -> Self {
        [value.hi, value.lo]
    }

    fn restore(self) -> Option<Dd> {
        Some(Dd { hi: self[0], lo: self[1] })
    }
}

impl Record<Matrix<Dd>> for Matrix<DdRecord> {
    fn of(value: &Matrix<Dd>) -> Self {
        value.map(|Dd { hi, lo }| [hi, lo])
    }

    fn restore(self) -> Option<Matrix<Dd>> {
        Some(self.map(|[hi, lo]| Dd { hi, lo }))
    }
}

impl<T, R: Record<T>> Record<Vec<T>> for Vec<R> {
    fn of(values: &Vec<T>) -> Self {
        values.iter().map(R::of).collect()
    }

    fn restore(self) -> Option<Vec<T>> {
        self.into_iter().map(R::restore).collect()
    }
}

impl<T, R: Record<T>> Record<Arc<[T]>> for Vec<R> {
    fn of(values: &Arc<[T]>) -> Self {
        values.iter().map(R::of).collect()
    }

    fn restore(self) -> Option<Arc<[T]>> {
        self.into_iter().map(R::restore).collect()
    }
}

impl<T, R: Record<T>> Record<Option<T>> for Option<R> {
    fn of(value: &Option<T>) -> Self {
        value.as_ref().map(R::of)
    }

    fn restore(self) -> Option<Option<T>> {
        self.map_or(Some(None), |record| record.restore().map(Some))
    }
}

impl<T, R: Record<T>> Record<Arc<T>> for R {
    fn of(value: &Arc<T>) -> Self {
        <R as Record<T>>::of(value)
    }

    fn restore(self) -> Option<Arc<T>> {
        <R as Record<T>>::restore(self).map(Arc::new)
    }
}

macro_rules! tuples {
    ($(($($type:ident $record:ident $index:tt),*)),*) => {$(
        impl<$($type, $record: Record<$type>),*> Record<($($type),*)> for ($($record),*) {
            fn of(value: &($($type),*)) -> Self {
                ($(<$record as Record<$type>>::of(&value.$index)),*)
            }

            fn restore(self) -> Option<($($type),*)> {
                Some(($(self.$index.restore()?),*))
            }
        }
    )*};
}
tuples!((A P 0, B Q 1), (A P 0, B Q 1, C R 2));

/// A placeholder for a closure or a user's type. Serializing it fails with its message.
#[derive(Deserialize)]
pub struct Code(String);

impl Code {
    pub(super) fn new(what: impl std::fmt::Display, advice: &str) -> Self {
        Self(format!("{what} cannot be saved, because it is code; {advice}"))
    }
}

impl Serialize for Code {
    fn serialize<S: Serializer>(&self, _: S) -> Result<S::Ok, S::Error> {
        Err(serde::ser::Error::custom(&self.0))
    }
}

/// The largest count of rows that is loaded, so that sums of a few cannot overflow.
pub(super) const MOST_ROWS: usize = usize::MAX / 8;

/// Whether these binary exponents are small enough that sums of a few cannot overflow.
pub(super) fn are_exponents<'a>(exponents: impl IntoIterator<Item = &'a i32>) -> bool {
    exponents.into_iter().all(|exponent| (-5000..=5000).contains(exponent))
}

pub(super) fn is_square<T: Copy + Default>(matrix: &Matrix<T>, size: usize) -> bool {
    matrix.shape() == (size, size)
}
