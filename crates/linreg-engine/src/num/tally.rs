//! Counts of rows and observations.

use std::ops::{Add, AddAssign};

/// The counts of rows and observations in some data, and the sum of their log precisions.
#[derive(Clone, Copy, Debug, Default, PartialEq)]
pub struct Tally {
    /// The number of rows with a positive weight and no missing value.
    pub rows: usize,
    /// The sum of those rows' frequency weights, or their number if the weights are not counts.
    pub observations: f64,
    /// Σ ln wₙ over the precisions wₙ, which are 1/sₙ² for sigmas. Zero for counts or no weights.
    pub log_precision: f64,
    /// Under forgetting, the effective number of observations (Σd)²/Σd², where d is a row's decay
    /// factor. Each row then counts d times in `observations` and `log_precision`.
    pub effective: Option<f64>,
}

impl Tally {
    /// The number of observations that degrees of freedom are counted from.
    pub fn effective(&self) -> f64 {
        self.effective.unwrap_or(self.observations)
    }

    /// Σd²/Σd, the typical decay factor d of a row under forgetting, or 1 without forgetting.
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
