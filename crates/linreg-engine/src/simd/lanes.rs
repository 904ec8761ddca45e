//! The few vector operations that `pulp` has no portable form of.

use bytemuck::Zeroable;
use linreg_core::Number;
use pulp::Simd;

/// The most lanes that any instruction set has.
pub const MOST_LANES: usize = 8;

pub trait Lanes: Simd {
    /// Whether there are 32 vector registers, which allows larger tiles.
    const HAS_32_REGISTERS: bool = Self::REGISTER_COUNT >= 32;

    /// Transposes the square made of the first `F64_LANES` vectors.
    fn transpose(self, square: &mut [Self::f64s; MOST_LANES]);

    /// Converts up to one vector's worth of numbers to `f64`. Missing lanes are zero.
    #[inline(always)]
    fn widen<T: Number>(self, values: &[T]) -> Self::f64s {
        let mut vector = [Self::f64s::zeroed()];
        for (lane, value) in bytemuck::cast_slice_mut::<_, f64>(&mut vector).iter_mut().zip(values)
        {
            *lane = value.to_exact();
        }
        vector[0]
    }

    /// `widen` for `f64`, as a masked load where the instruction set has one.
    #[inline(always)]
    fn load_f64(self, values: &[f64]) -> Self::f64s {
        self.widen(values)
    }

    /// `widen` for `f32`, as a masked load where the instruction set has one.
    #[inline(always)]
    fn load_f32(self, values: &[f32]) -> Self::f64s {
        self.widen(values)
    }

    /// `widen` for `i32`, as a masked load where the instruction set has one.
    #[inline(always)]
    fn load_i32(self, values: &[i32]) -> Self::f64s {
        self.widen(values)
    }

    /// `widen` for `i64`, as a masked load where the instruction set has one.
    #[inline(always)]
    fn load_i64(self, values: &[i64]) -> Self::f64s {
        self.widen(values)
    }
}

/// An element type with SIMD loads.
pub trait Loadable: Number {
    /// Loads up to one vector's worth of `values` as `f64`. Missing lanes are zero.
    fn load_up_to<S: Lanes>(simd: S, values: &[Self]) -> S::f64s;

    #[inline(always)]
    fn load_whole<S: Lanes>(simd: S, values: &[Self]) -> S::f64s {
        simd.widen(&values[..S::F64_LANES])
    }
}

impl Loadable for i32 {
    #[inline(always)]
    fn load_up_to<S: Lanes>(simd: S, values: &[i32]) -> S::f64s {
        simd.load_i32(values)
    }
}

impl Loadable for i64 {
    #[inline(always)]
    fn load_up_to<S: Lanes>(simd: S, values: &[i64]) -> S::f64s {
        simd.load_i64(values)
    }

    #[inline(always)]
    fn load_whole<S: Lanes>(simd: S, values: &[i64]) -> S::f64s {
        simd.load_i64(&values[..S::F64_LANES])
    }
}

impl Loadable for f64 {
    #[inline(always)]
    fn load_up_to<S: Lanes>(simd: S, values: &[f64]) -> S::f64s {
        simd.load_f64(values)
    }
}

impl Loadable for f32 {
    #[inline(always)]
    fn load_up_to<S: Lanes>(simd: S, values: &[f32]) -> S::f64s {
        simd.load_f32(values)
    }
}

/// Returns `pointer`, hidden from the optimiser. The optimiser would otherwise keep a pointer for
/// each column of a tile, and spend a fifth of the loop's instructions on advancing them.
#[inline(always)]
pub fn opaque<T>(pointer: *const T) -> *const T {
    #[cfg(target_arch = "x86_64")]
    let pointer = pointer.map_addr(|mut address| {
        // SAFETY: the assembly is only a comment.
        unsafe { std::arch::asm!("/* {0} */", inout(reg) address, options(pure, nomem, nostack, preserves_flags)) };
        address
    });
    pointer
}

#[inline(always)]
pub fn vectors<S: Simd>(_: S, values: &[f64]) -> &[S::f64s] {
    S::as_simd_f64s(values).0
}

#[inline(always)]
pub fn vectors_mut<S: Simd>(_: S, values: &mut [f64]) -> &mut [S::f64s] {
    S::as_mut_simd_f64s(values).0
}

impl Lanes for pulp::Scalar {
    #[inline(always)]
    fn transpose(self, _: &mut [f64; MOST_LANES]) {}
}

#[cfg(target_arch = "aarch64")]
impl Lanes for pulp::aarch64::Neon {
    #[inline(always)]
    fn transpose(self, square: &mut [pulp::f64x2; MOST_LANES]) {
        let (top, bottom) = (square[0], square[1]);
        square[0] = pulp::f64x2(top.0, bottom.0);
        square[1] = pulp::f64x2(top.1, bottom.1);
    }
}

#[cfg(target_arch = "x86_64")]
mod x86 {
    use std::arch::x86_64::*;

    use bytemuck::cast;
    use pulp::x86::{V3, V4};

    use super::{Lanes, MOST_LANES};

    #[inline(always)]
    fn first_lanes(count: usize) -> u8 {
        ((1_u32 << count.min(8)) - 1) as u8
    }

    impl Lanes for V4 {
        #[inline(always)]
        fn transpose(self, square: &mut [pulp::f64x8; MOST_LANES]) {
            const EVEN_PAIRS: i32 = 0b10_00_10_00;
            const ODD_PAIRS: i32 = 0b11_01_11_01;
            let avx = self.avx512f;
            let mut v: [__m512d; 8] = cast(*square);
            for i in [0, 2, 4, 6] {
                let (a, b) = (v[i], v[i + 1]);
                (v[i], v[i + 1]) = (avx._mm512_unpacklo_pd(a, b), avx._mm512_unpackhi_pd(a, b));
            }
            for (i, j) in [(0, 2), (1, 3), (4, 6), (5, 7), (0, 4), (1, 5), (2, 6), (3, 7)] {
                let (a, b) = (v[i], v[j]);
                v[i] = avx._mm512_shuffle_f64x2::<EVEN_PAIRS>(a, b);
                v[j] = avx._mm512_shuffle_f64x2::<ODD_PAIRS>(a, b);
            }
            *square = cast(v);
        }

        #[inline(always)]
        fn load_f64(self, values: &[f64]) -> pulp::f64x8 {
            // SAFETY: `self` proves AVX-512, and the mask reads no lane past the slice.
            cast(unsafe { _mm512_maskz_loadu_pd(first_lanes(values.len()), values.as_ptr()) })
        }

        #[inline(always)]
        fn load_f32(self, values: &[f32]) -> pulp::f64x8 {
            let mask = first_lanes(values.len());
            // SAFETY: `self` proves AVX-512, and the mask reads no lane past the slice.
            cast(unsafe { _mm512_cvtps_pd(_mm256_maskz_loadu_ps(mask, values.as_ptr())) })
        }

        #[inline(always)]
        fn load_i32(self, values: &[i32]) -> pulp::f64x8 {
            let mask = first_lanes(values.len());
            // SAFETY: `self` proves AVX-512, and the mask reads no lane past the slice.
            cast(unsafe { _mm512_cvtepi32_pd(_mm256_maskz_loadu_epi32(mask, values.as_ptr())) })
        }

        #[inline(always)]
        fn load_i64(self, values: &[i64]) -> pulp::f64x8 {
            // SAFETY: `self` proves AVX-512, and the mask reads no lane past the slice.
            let (numbers, may_round) = unsafe {
                let whole = _mm512_maskz_loadu_epi64(first_lanes(values.len()), values.as_ptr());
                (
                    _mm512_cvtepi64_pd(whole),
                    _mm512_cmpgt_epu64_mask(_mm512_abs_epi64(whole), _mm512_set1_epi64(1 << 53)),
                )
            };
            if may_round == 0 { cast(numbers) } else { self.widen(values) }
        }
    }

    #[inline(always)]
    fn lane_mask(simd: V3, count: usize) -> __m128i {
        simd.sse2._mm_cmpgt_epi32(cast([count.min(4) as i32; 4]), cast([0, 1, 2, 3]))
    }

    impl Lanes for V3 {
        #[inline(always)]
        fn transpose(self, square: &mut [pulp::f64x4; MOST_LANES]) {
            let avx = self.avx;
            let mut v: [__m256d; 8] = cast(*square);
            for i in [0, 2] {
                let (a, b) = (v[i], v[i + 1]);
                (v[i], v[i + 1]) = (avx._mm256_unpacklo_pd(a, b), avx._mm256_unpackhi_pd(a, b));
            }
            for i in [0, 1] {
                let (a, b) = (v[i], v[i + 2]);
                v[i] = avx._mm256_permute2f128_pd::<0x20>(a, b);
                v[i + 2] = avx._mm256_permute2f128_pd::<0x31>(a, b);
            }
            *square = cast(v);
        }

        #[inline(always)]
        fn load_f64(self, values: &[f64]) -> pulp::f64x4 {
            let mask = lane_mask(self, values.len());
            // SAFETY: `self` proves AVX2, and the mask reads no lane past the slice.
            cast(unsafe { _mm256_maskload_pd(values.as_ptr(), _mm256_cvtepi32_epi64(mask)) })
        }

        #[inline(always)]
        fn load_f32(self, values: &[f32]) -> pulp::f64x4 {
            let mask = lane_mask(self, values.len());
            // SAFETY: `self` proves AVX2, and the mask reads no lane past the slice.
            cast(unsafe { _mm256_cvtps_pd(_mm_maskload_ps(values.as_ptr(), mask)) })
        }

        #[inline(always)]
        fn load_i32(self, values: &[i32]) -> pulp::f64x4 {
            let mask = lane_mask(self, values.len());
            // SAFETY: `self` proves AVX2, and the mask reads no lane past the slice.
            cast(unsafe { _mm256_cvtepi32_pd(_mm_maskload_epi32(values.as_ptr(), mask)) })
        }
    }
}
