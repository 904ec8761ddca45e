//! The element types that inputs may hold.

use super::chunked::Cell;
use super::design::Row;
use super::view::{Layout, MatrixView};
use crate::error::Result;

/// Keeps [`Number`] from being implemented outside this crate.
pub trait Sealed {}

/// An element of an input: `f64`, `f32` or an integer that `f64` holds exactly.
pub trait Number: Sealed + Copy + Send + Sync + 'static {
    #[doc(hidden)]
    fn to_f64(self) -> f64;

    /// Whether this is an integer of magnitude 2⁵³ or more, which `f64` may round.
    #[doc(hidden)]
    #[inline(always)]
    fn may_round(self) -> bool {
        size_of::<Self>() == 8
            && matches!(self.to_cell(), Cell::Integer(_))
            && self.to_f64().abs() >= (1_u64 << 53) as f64
    }

    /// The value as an `f64`, or infinity for an integer that would round: see [`Cell::number`].
    #[doc(hidden)]
    #[inline(always)]
    fn to_exact(self) -> f64 {
        if self.may_round() { Cell::number(Some(self.to_cell())) } else { self.to_f64() }
    }

    #[doc(hidden)]
    fn to_cell(self) -> Cell<'static>;

    #[doc(hidden)]
    fn erase(layout: Layout<'_, Self>) -> Cells<'_>;
}

macro_rules! numbers {
    ($($variant:ident($type:ty)),*) => {
        /// A layout of any element type.
        #[derive(Clone, Copy, Debug)]
        #[doc(hidden)]
pub enum Cells<'a> {
            $($variant(Layout<'a, $type>)),*
        }

        $(impl Sealed for $type {}

        impl Number for $type {
            #[inline(always)]
            fn to_f64(self) -> f64 {
                self as f64
            }

            #[inline(always)]
            fn to_cell(self) -> Cell<'static> {
                let is_integer = 0.5 as $type == 0 as $type;
                if is_integer { Cell::Integer(self as i128) } else { Cell::Float(self as f64) }
            }

            fn erase(layout: Layout<'_, Self>) -> Cells<'_> {
                Cells::$variant(layout)
            }
        }

        impl Row for $type {
            fn stack<'a>(rows: &'a [Self], _: &'static str) -> Result<MatrixView<'a>> {
                MatrixView::column_major(rows, rows.len(), 1)
            }
        })*
    };
}

numbers!(
    F64(f64),
    F32(f32),
    U8(u8),
    U16(u16),
    U32(u32),
    U64(u64),
    Usize(usize),
    I8(i8),
    I16(i16),
    I32(i32),
    I64(i64),
    Isize(isize)
);

/// Evaluates `$body` with `$layout` bound to the typed layout inside `$cells`.
#[doc(hidden)]
#[macro_export]
macro_rules! with_cells {
    ($cells:expr, |$layout:ident| $body:expr) => {
        $crate::with_cells!($cells, $layout, $body, F64 F32 U8 U16 U32 U64 Usize I8 I16 I32 I64 Isize)
    };
    ($cells:expr, $layout:ident, $body:expr, $($variant:ident)*) => {
        match $cells {
            $($crate::Cells::$variant($layout) => $body),*
        }
    };
}

impl Cells<'_> {
    /// The largest relative error with which these numbers were stored.
    pub(crate) fn rounding_unit(&self) -> f64 {
        match self {
            Self::F32(_) => f64::from(f32::EPSILON) / 2.0,
            _ => ROUNDING_UNIT,
        }
    }
}

/// u = 2⁻⁵³, the largest relative error of rounding to `f64`.
pub const ROUNDING_UNIT: f64 = f64::EPSILON / 2.0;
