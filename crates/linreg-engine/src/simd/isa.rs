//! Run-time choice of instruction set.

use std::fmt;

use linreg_core::MatrixView;

use super::columns::{self, add_multiple};
use super::read::{ReadRequest, read};
use super::thin::{self, TILE};
use crate::num::Dd;

/// A SIMD instruction set that this processor has.
///
/// All instruction sets meet the same error bounds, but their results differ in the last bits.
#[derive(Clone, Copy)]
pub struct InstructionSet(pub(crate) Isa);

#[derive(Clone, Copy)]
pub(crate) enum Isa {
    #[cfg(target_arch = "x86_64")]
    Avx512(pulp::x86::V4),
    #[cfg(target_arch = "x86_64")]
    Avx2(pulp::x86::V3),
    #[cfg(target_arch = "aarch64")]
    Neon(pulp::aarch64::Neon),
    Portable,
}

/// Compiles `$body` for every instruction set, and runs the one that `$isa` names.
/// Whatever `$body` calls must be `#[inline(always)]` to be compiled likewise.
macro_rules! dispatch {
    ($isa:expr, |$simd:pat_param| $body:expr) => {
        match $isa.0 {
            #[cfg(target_arch = "x86_64")]
            $crate::simd::Isa::Avx512(token) => $crate::simd::dispatch!(@on token, $simd, $body),
            #[cfg(target_arch = "x86_64")]
            $crate::simd::Isa::Avx2(token) => $crate::simd::dispatch!(@on token, $simd, $body),
            #[cfg(target_arch = "aarch64")]
            $crate::simd::Isa::Neon(token) => $crate::simd::dispatch!(@on token, $simd, $body),
            $crate::simd::Isa::Portable => $crate::simd::dispatch!(@on pulp::Scalar, $simd, $body),
        }
    };
    (@on $token:expr, $simd:pat_param, $body:expr) => {
        $crate::simd::run_on($token, #[inline(always)] || {
            let $simd = $token;
            $body
        })
    };
}
pub(crate) use dispatch;

/// Runs `body` with the target features of `simd`. The `FnOnce` bound matters: any other closure is
/// called through a shim that is not inlined, and so is compiled without them.
#[inline(always)]
pub(crate) fn run_on<R>(simd: impl pulp::Simd, body: impl FnOnce() -> R) -> R {
    simd.vectorize(body)
}

impl InstructionSet {
    /// Every instruction set that this processor can run, fastest first.
    pub fn available() -> impl Iterator<Item = Self> {
        [
            #[cfg(target_arch = "x86_64")]
            pulp::x86::V4::try_new().map(Isa::Avx512),
            #[cfg(target_arch = "x86_64")]
            pulp::x86::V3::try_new().map(Isa::Avx2),
            #[cfg(target_arch = "aarch64")]
            pulp::aarch64::Neon::try_new().map(Isa::Neon),
            Some(Isa::Portable),
        ]
        .into_iter()
        .flatten()
        .map(Self)
    }

    /// `"AVX-512"`, `"AVX2"`, `"NEON"` or `"portable"`.
    pub fn name(self) -> &'static str {
        match self.0 {
            #[cfg(target_arch = "x86_64")]
            Isa::Avx512(_) => "AVX-512",
            #[cfg(target_arch = "x86_64")]
            Isa::Avx2(_) => "AVX2",
            #[cfg(target_arch = "aarch64")]
            Isa::Neon(_) => "NEON",
            Isa::Portable => "portable",
        }
    }

    pub(crate) fn lanes(self) -> usize {
        fn of<S: pulp::Simd>(_: S) -> usize {
            S::F64_LANES
        }
        dispatch!(self, |simd| of(simd))
    }

    /// The inner product.
    #[doc(hidden)]
    pub fn dot(self, a: &[f64], b: &[f64]) -> f64 {
        dispatch!(self, |simd| columns::simd_dot(simd, a, b))
    }

    /// The inner products of `a` with each of four vectors that are at least as long.
    #[doc(hidden)]
    pub fn dots(self, a: &[f64], others: [&[f64]; TILE]) -> [f64; TILE] {
        dispatch!(self, |simd| thin::dots(simd, a, others))
    }

    /// Adds `factor * terms` to `sums`, entry by entry.
    #[doc(hidden)]
    pub fn axpy(self, sums: &mut [f64], factor: f64, terms: &[f64]) {
        add_multiple(self, sums, factor, terms);
    }

    /// Transposes the first `nrows` rows of `columns`, which are `stride` apart, into `out`. Each
    /// row there takes `length` numbers: a multiple of 8, and at least the number of columns.
    #[doc(hidden)]
    pub fn write_rows(
        self,
        (columns, stride): (&[f64], usize),
        nrows: usize,
        out: &mut [f64],
        length: usize,
    ) {
        let ncols = columns.len() / stride;
        assert!(nrows <= stride && ncols <= length && length.is_multiple_of(8));
        if let Ok(view) = MatrixView::row_major(columns, ncols, stride) {
            read(
                self,
                &view,
                ReadRequest {
                    rows: 0..ncols,
                    columns: 0..nrows,
                    maps: None,
                    out,
                    stride: length,
                    prefetches: false,
                },
            );
        }
    }

    /// Runs `operation` on this instruction set's vectors.
    #[doc(hidden)]
    pub fn with_simd<Operation: pulp::WithSimd>(self, operation: Operation) -> Operation::Output {
        dispatch!(self, |simd| operation.with_simd(simd))
    }

    /// Runs `body`, compiled for this instruction set if it is `#[inline(always)]`.
    #[doc(hidden)]
    #[inline(always)]
    pub fn run<R>(self, body: impl FnOnce() -> R) -> R {
        dispatch!(self, |_| body())
    }

    /// Adds `factor * terms` to `sums`, entry by entry, in double-double.
    #[doc(hidden)]
    pub fn add_multiple(self, sums: &mut [Dd], factor: Dd, terms: &[Dd]) {
        dispatch!(self, |_| for (sum, &term) in sums.iter_mut().zip(terms) {
            *sum += factor * term;
        });
    }
}

impl Default for InstructionSet {
    /// The fastest instruction set that this processor has.
    fn default() -> Self {
        Self::available().next().unwrap_or(Self(Isa::Portable))
    }
}

impl fmt::Debug for InstructionSet {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.write_str(self.name())
    }
}
