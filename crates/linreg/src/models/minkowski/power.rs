//! The derivatives of a power loss that is smoothed at zero, a block of rows at a time.

use std::ops::Range;

use linreg_engine::simd::InstructionSet;

use crate::models::whitened::map_runs;

/// The smoothed loss Σ ((r² + rounding²)/unit²)^(q/2).
#[derive(Clone, Copy)]
pub(super) struct SmoothedPower<'a> {
    /// The rows that get a squared loss, because |r|^q lacks curvature at their zero residuals. It
    /// is empty if none does.
    pub is_exact: &'a [bool],
    pub q: f64,
    pub rounding: f64,
    pub unit: f64,
    pub isa: InstructionSet,
}

/// Applies `powf`, but by square roots for the usual q, since it costs more than the rest of a row.
#[inline(always)]
fn raise(bases: &mut [f64], exponent: f64) {
    #[inline(always)]
    fn each(bases: &mut [f64], power: impl Fn(f64) -> f64) {
        for base in bases {
            *base = power(*base);
        }
    }
    match exponent {
        -0.25 => each(bases, |base| base.sqrt().sqrt().recip()),
        0.25 => each(bases, |base| base.sqrt().sqrt()),
        0.5 => each(bases, f64::sqrt),
        1.0 => {}
        _ => each(bases, |base| base.powf(exponent)),
    }
}

impl SmoothedPower<'_> {
    /// The positions of the exact rows among `count` rows from `first` on.
    fn exact_rows(&self, first: usize, count: usize) -> impl Iterator<Item = usize> {
        let own = self.is_exact.get(first..first + count).unwrap_or_default();
        (0..own.len()).filter(|&i| own[i])
    }

    /// Writes the two derivatives of each row's loss from row `first` on, up to a common factor.
    pub fn derivatives(
        &self,
        first: usize,
        residuals: &[f64],
        firsts: &mut [f64],
        seconds: &mut [f64],
    ) {
        let Self { q, unit, .. } = *self;
        let rounding = (self.rounding / unit).powi(2);
        self.isa.run(
            #[inline(always)]
            || {
                for ((base, bend), r) in firsts.iter_mut().zip(&mut *seconds).zip(residuals) {
                    let square = (r / unit) * (r / unit);
                    *base = square + rounding;
                    *bend = ((q - 1.0) * square + rounding) / *base;
                }
                raise(firsts, q / 2.0 - 1.0);
                for ((weight, bend), r) in firsts.iter_mut().zip(&mut *seconds).zip(residuals) {
                    *bend *= *weight;
                    *weight *= r;
                }
            },
        );
        for i in self.exact_rows(first, residuals.len()) {
            (firsts[i], seconds[i]) = (residuals[i], 1.0);
        }
    }

    /// The number of rows, from `first` on, whose curvature `changes` alter by a large share.
    pub fn strained(&self, first: usize, residuals: &[f64], changes: &[f64]) -> usize {
        const SLIGHT: f64 = 0.3;
        let (share, least) =
            if self.q < 2.0 { (1.0, self.rounding) } else { (0.0, self.unit / self.q) };
        let is_slight = |r: f64, change: f64| change.abs() < SLIGHT * (share * r.abs() + least);
        let all = residuals.iter().zip(changes).filter(|&(&r, &change)| !is_slight(r, change));
        let exact = self.exact_rows(first, residuals.len());
        all.count() - exact.filter(|&i| !is_slight(residuals[i], changes[i])).count()
    }

    /// The rate at which the loss falls, after the residuals have fallen by `distance`·`changes`.
    pub fn fall(&self, residuals: &[f64], changes: &[f64], distance: f64) -> f64 {
        let of_run = |run: Range<usize>| {
            let (mut moved, changes) = (residuals[run.clone()].to_vec(), &changes[run.clone()]);
            self.isa.axpy(&mut moved, -distance, changes);
            let [mut firsts, mut seconds] = [(); 2].map(|()| vec![0.0; run.len()]);
            self.derivatives(run.start, &moved, &mut firsts, &mut seconds);
            self.isa.dot(&firsts, changes)
        };
        map_runs(residuals.len(), 30, of_run).into_iter().sum()
    }
}
