//! What rows add up to, apart from their values.

use std::ops::{Add, AddAssign};

/// What the rows add up to, apart from their values.
#[derive(Clone, Copy, Debug, Default, PartialEq)]
pub struct Tally {
    /// Rows with a positive weight and no missing value.
    pub rows: usize,
    /// The sum of their counts, or else their number.
    pub observations: f64,
    /// Σ ln wₙ, for weights that are precisions or sigmas.
    pub log_precision: f64,
    /// Once rows have been partly forgotten, each counts in those two by what is left of it, d.
    /// This is then the effective number of observations, (Σd)²/Σd².
    pub effective: Option<f64>,
}

impl Tally {
    /// The number of observations that degrees of freedom are counted from.
    pub fn effective(&self) -> f64 {
        self.effective.unwrap_or(self.observations)
    }

    /// Σd²/Σd: what is left of a typical row.
    pub fn retention(&self) -> f64 {
        self.effective.map_or(1.0, |effective| self.observations / effective)
    }
}

impl Add for Tally {
    type Output = Self;
    fn add(mut self, other: Self) -> Self {
        self += other;
        self
    }
}

impl AddAssign for Tally {
    fn add_assign(&mut self, other: Self) {
        if self.effective.or(other.effective).is_some() {
            let total = self.observations + other.observations;
            let part = |tally: &Self| {
                if tally.observations > 0.0 {
                    (tally.observations / total).powi(2) / tally.effective()
                } else {
                    0.0
                }
            };
            self.effective = Some(1.0 / (part(self) + part(&other)));
        }
        self.rows += other.rows;
        self.observations += other.observations;
        self.log_precision += other.log_precision;
    }
}
