//! Sines and cosines of a period and its harmonics.

use std::f64::consts::TAU;
use std::ops::Range;
use std::sync::Arc;

use linreg_core::{MatrixView, Result};
use linreg_engine::data::{Basis, Training};
use linreg_engine::simd::Block;

use super::{Run, downcast};
use crate::check;

/// sin(2πkx/period) and cos(2πkx/period) for k = 1, 2, …, for each input column in turn.
///
/// x is reduced modulo the period exactly, so large timestamps lose no precision.
///
/// ```
/// use linreg::{Ols, basis::Fourier};
///
/// let month: Vec<f64> = (0..36).map(f64::from).collect();
/// let sales: Vec<f64> = month.iter().map(|m| 50.0 + 8.0 * (m * std::f64::consts::TAU / 12.0).cos()).collect();
/// let fit = Ols::new().basis(Fourier::new(12.0, 2)).names(["month"]).fit(&month, &sales)?;
/// assert!((fit.coefficient("cos(2π·month/12)").unwrap() - 8.0).abs() < 1e-12);
/// # Ok::<(), linreg::Error>(())
/// ```
#[derive(Clone, Copy, Debug, PartialEq)]
pub struct Fourier {
    pub(crate) period: f64,
    pub(crate) harmonics: usize,
}

impl Fourier {
    /// A sine and a cosine for each of the first `harmonics` multiples of the frequency.
    pub fn new(period: f64, harmonics: usize) -> Self {
        Self { period, harmonics }
    }

    /// The sine of a harmonic at `x`, advanced by `quarters_later` quarter turns: 1 gives a cosine.
    #[inline(always)]
    fn wave(&self, x: f64, harmonic: f64, quarters_later: i64) -> f64 {
        let periods = (x / self.period).round();
        let turns = harmonic * ((-periods).mul_add(self.period, x) / self.period);
        let quarters = (4.0 * turns).round();
        // A wave that is sampled only at its zeros must be exactly zero, not rounding noise.
        let (rest, rounding) =
            (turns - quarters / 4.0, f64::EPSILON * harmonic * (x / self.period).abs());
        let angle = if rest.abs() <= rounding.min(1e-9) { 0.0 } else { TAU * rest };
        match (quarters as i64).wrapping_add(quarters_later) & 3 {
            0 => angle.sin(),
            1 => angle.cos(),
            2 => -angle.sin(),
            _ => -angle.cos(),
        }
    }
}

impl Basis for Fourier {
    fn width(&self, inputs: usize) -> usize {
        inputs.saturating_mul(self.harmonics).saturating_mul(2)
    }

    fn name(&self, function: usize, input_name: &dyn Fn(usize) -> String) -> String {
        let (wave, harmonic) = (["sin", "cos"][function % 2], function / 2 % self.harmonics + 1);
        let times = if harmonic > 1 { format!("{harmonic}·") } else { String::new() };
        format!("{wave}(2π·{times}{}/{})", input_name(function / self.width(1)), self.period)
    }

    fn is_same_as(&self, other: &dyn Basis) -> bool {
        downcast(other) == Some(self)
    }

    fn term_inputs(&self, function: usize) -> Vec<usize> {
        vec![function / self.width(1)]
    }

    fn learn(&self, _: &Training<'_>) -> Result<Option<Arc<dyn Basis>>> {
        check::positive("period", self.period).map(|()| None)
    }

    fn expand(
        &self,
        x: &MatrixView<'_>,
        rows: Range<usize>,
        functions: Range<usize>,
        out: &mut Block,
    ) {
        out.isa().run(
            #[inline(always)]
            || {
                for (input, run) in Run::by_input(self.width(1), functions) {
                    for (index, function) in run.indices().zip(run.functions) {
                        for value in out.copy_input(x, rows.clone(), input, index) {
                            *value =
                                self.wave(*value, (function / 2 + 1) as f64, function as i64 % 2);
                        }
                    }
                }
            },
        );
    }
}
