//! Steps that are measured in multiples of a robust scale, so that no square leaves `f64`.

use linreg_core::{Result, norm};
use linreg_engine::pass::{Order, RowTerms, WhitenedSums};

use crate::models::whitened::{NewtonStep, WhitenedRows, sum_terms};

/// A residual within this many times the rounding of the targets is on an exact fit.
const ON_THE_FIT: f64 = 1e3;

/// Rows whose residuals follow each step, and are read again only when rounding has built up.
pub(super) struct Walk<'a> {
    pub rows: WhitenedRows<'a>,
    /// The scale of the residuals, or zero if most rows are fitted exactly.
    pub scale: f64,
    /// The scale at or below which a fit counts as exact.
    pub floor: f64,
    /// Z times the direction that was last aimed at.
    changes: Vec<f64>,
    /// The length of the steps since the residuals were last read.
    drift: f64,
}

impl<'a> Walk<'a> {
    pub fn new(rows: WhitenedRows<'a>) -> Self {
        let floor = rows.target_rounding().max(1e-300);
        Self { scale: rows.typical_residual(), floor, changes: Vec::new(), drift: 0.0, rows }
    }

    /// The length of a step that changes a typical residual by the scale.
    pub fn reach(&self) -> f64 {
        self.rows.observations().sqrt()
    }

    /// The scale that `rule` finds, from residuals whose rounding is small beside it.
    pub fn measure(&mut self, rule: impl Fn(&Self) -> f64) -> Result<f64> {
        let scale = rule(self);
        if self.drift <= 1e2 * scale * self.reach() {
            return Ok(scale);
        }
        self.drift = 0.0;
        self.rows.read_residuals().map(|()| rule(self))
    }

    /// The sums of a pass, where `derivatives` gives a row's multipliers from its residual and its
    /// entry of `others`, both over the scale.
    pub fn sums_beside(
        &self,
        others: &[f64],
        derivatives: impl Fn(f64, f64) -> (f64, f64) + Sync,
    ) -> Result<WhitenedSums> {
        let (rows, inverse) = (&self.rows, self.scale.recip());
        let work = |RowTerms { rows: block, firsts, seconds, .. }: RowTerms<'_>| {
            let pairs = rows.residuals[block.clone()].iter().zip(&others[block.clone()]);
            rows.engine.isa.run(
                #[inline(always)]
                || {
                    for ((first, second), (r, other)) in
                        firsts.iter_mut().zip(&mut *seconds).zip(pairs)
                    {
                        (*first, *second) = derivatives(r * inverse, other * inverse);
                    }
                },
            );
            let counts = rows.counts().map_or(&[][..], |counts| &counts[block]);
            for ((first, second), count) in firsts.iter_mut().zip(seconds).zip(counts) {
                *first *= count;
                *second *= count;
            }
        };
        rows.design.pass(None, Order::Second, &mut [], &work)
    }

    /// The sums of a pass, where `derivatives` gives a row's multipliers from u.
    pub fn sums(&self, derivatives: impl Fn(f64) -> (f64, f64) + Sync) -> Result<WhitenedSums> {
        self.sums_beside(&self.rows.residuals, |u, _| derivatives(u))
    }

    /// Sums, over the observations, the `terms` of each of `residuals` over the scale.
    pub fn sum_of<const N: usize>(
        &self,
        residuals: &[f64],
        terms: impl Fn(f64) -> [f64; N] + Sync,
    ) -> [f64; N] {
        let (isa, inverse) = (self.rows.engine.isa, self.scale.recip());
        sum_terms(isa, (residuals, residuals), self.rows.counts(), |r, _| terms(r * inverse))
    }

    /// Finds how a step in this `direction` would change each u.
    pub fn aim(&mut self, direction: &[f64]) -> Result<()> {
        self.rows.design.times(direction, &mut self.changes)
    }

    /// Sums, over the observations, a `term` of u and of its fall in the direction aimed at.
    pub fn sum_along(&self, term: impl Fn(f64, f64) -> f64 + Sync) -> f64 {
        let (rows, inverse) = (&self.rows, self.scale.recip());
        let pairs = (&rows.residuals[..], &self.changes[..]);
        sum_terms(rows.engine.isa, pairs, rows.counts(), |r, change| [term(r * inverse, change)])[0]
    }

    /// Goes `distance` times the `direction` that was aimed at.
    pub fn go(&mut self, direction: &[f64], distance: f64) {
        let factor = distance * self.scale;
        self.rows.step(&Vec::from_iter(direction.iter().map(|entry| factor * entry)));
        self.rows.engine.isa.axpy(&mut self.rows.residuals, -factor, &self.changes);
        self.drift += factor * norm(direction);
    }

    /// The length of a step that rounding alone could give.
    pub fn noise(&self, step: &NewtonStep) -> f64 {
        step.noise * self.rows.magnification()
    }

    /// Records that a step of this `length` may remain, beside the effect of rounded residuals.
    pub fn stop(&mut self, length: f64, last: &NewtonStep) {
        let of_residuals = self.rows.residual_noise() + 1e2 * f64::EPSILON * self.drift;
        self.rows.uncertainty =
            2.0 * (length + self.noise(last)) * self.scale + last.compliance.sqrt() * of_residuals;
    }

    /// The largest residual of a row that is on an exact fit.
    pub fn tolerance(&self) -> f64 {
        ON_THE_FIT * self.floor
    }

    /// Finishes a fit whose scale is zero, by least squares on the rows that lie on it.
    pub fn finish_exact_fit(&mut self) -> Result<()> {
        const REFINEMENTS: usize = 2;
        self.scale = self.tolerance();
        self.rows.read_residuals()?;
        for _ in 0..REFINEMENTS {
            let sums = self.sums(|u| if u.abs() <= 1.0 { (u, 1.0) } else { (0.0, 0.0) })?;
            let Some(step) = NewtonStep::of(&sums, self.rows.engine) else { break };
            self.rows.step(&Vec::from_iter(step.direction.iter().map(|entry| self.scale * entry)));
            self.rows.read_residuals()?;
            self.rows.uncertainty = self.floor * self.reach() * step.compliance.sqrt();
        }
        self.scale = 0.0;
        Ok(())
    }
}
