//! The penalty on the coefficients of a design, beside the mean half deviance.

use linreg_core::{Matrix, Result};
use linreg_engine::dense::Backend;
use linreg_engine::solve::{Intercept, Moments, PenaltyScale, SlopeUnit};

use crate::limits;
use crate::quadratic::left_singular;

/// The shape of the penalty, for any λ. Coefficient 0 is the intercept.
pub(super) struct Shrinkage {
    /// Each column's root mean square, or zero for a column that is left out.
    pub deviations: Vec<f64>,
    /// What turns each coefficient into the slope that is penalised.
    sizes: Vec<f64>,
    /// Each coefficient's penalty factor, which is zero if a term's own penalty covers it.
    factors: Vec<f64>,
    /// The terms' own penalties, as the sum of the squares of these rows times the coefficients.
    term_rows: Matrix,
    /// The combinations of a term's coefficients that its own penalty leaves free.
    free_in_terms: Vec<Vec<f64>>,
    is_in_a_term: Vec<bool>,
    /// The share of the penalty that is L1, which is zero for ridge.
    pub ratio: f64,
    /// What turns λ into the strength of the squared penalty.
    l2_share: f64,
}

/// The penalty at one λ: Σ l1ⱼ|bⱼ| + ½Σ l2ⱼbⱼ² + ½‖`term_rows`·b‖².
pub(super) struct Costs {
    pub lambda: f64,
    /// An infinite cost holds its coefficient at zero.
    pub l1: Vec<f64>,
    pub l2: Vec<f64>,
    pub term_rows: Matrix,
}

impl Shrinkage {
    /// The penalty of an elastic net with this L1 `ratio`, or of ridge if there is none.
    pub fn new(
        scale: &PenaltyScale,
        ratio: Option<f64>,
        moments: &Moments,
        backend: &Backend,
    ) -> Result<Self> {
        let factor = f64::from(moments.intercept == Intercept::Penalised);
        let units = [vec![SlopeUnit { factor, ..SlopeUnit::ONE }], scale.sizes(moments)].concat();
        let deviation = |j: usize| match moments.norm(j) {
            norm if norm <= moments.tolerance(j) || scale.leaves_out(j) => 0.0,
            norm => norm / moments.weight.hi.sqrt(),
        };
        let of_ones = f64::from(moments.intercept != Intercept::Absent);
        // The loss of ridge is not divided by the sum of the weights.
        let of_ridge = moments.weight.hi.recip() / moments.root_unit().squared();
        let mut shrinkage = Self {
            deviations: [of_ones].into_iter().chain((0..units.len() - 1).map(deviation)).collect(),
            sizes: units.iter().map(|unit| unit.value * unit.power()).collect(),
            factors: units.iter().map(|unit| unit.factor).collect(),
            term_rows: Matrix::zeros(0, units.len()),
            free_in_terms: Vec::new(),
            is_in_a_term: vec![false; units.len()],
            ratio: ratio.unwrap_or(0.0),
            l2_share: ratio.map_or(of_ridge, |ratio| 1.0 - ratio),
        };
        shrinkage.add_terms(scale, backend).map(|()| shrinkage)
    }

    /// Splits each term's own penalty into its eigenvectors.
    fn add_terms(&mut self, scale: &PenaltyScale, backend: &Backend) -> Result<()> {
        const NULL: f64 = 1e-13;
        let (width, mut rows) = (self.sizes.len(), Vec::new());
        limits::check_result(scale.terms.iter().map(|term| term.matrix.ncols()).sum(), width)?;
        for term in &scale.terms {
            // A function that is zero at every row still has a coefficient, which its neighbours set.
            let is_penalised = |&j: &usize| self.factors[j] > 0.0 && self.factors[j].is_finite();
            let own = Vec::from_iter(term.functions().map(|j| j + 1).filter(is_penalised));
            let correlation = |i: usize, j: usize| term.correlation(own[i] - 1, own[j] - 1).hi;
            let (vectors, values) =
                left_singular(&Matrix::from_fn(own.len(), own.len(), correlation), backend)?;
            for (vector, &value) in vectors.columns().zip(&values) {
                let mut row = vec![0.0; width];
                for (&j, entry) in own.iter().zip(vector) {
                    let size = self.sizes[j] * self.factors[j].sqrt();
                    row[j] = if value > NULL { entry * size * value.sqrt() } else { entry / size };
                }
                if value > NULL { rows.push(row) } else { self.free_in_terms.push(row) }
            }
            for j in own {
                (self.factors[j], self.is_in_a_term[j]) = (0.0, true);
                if self.deviations[j] == 0.0 {
                    self.deviations[j] = self.sizes[j];
                }
            }
        }
        self.term_rows = Matrix::from_fn(rows.len(), width, |i, j| rows[i][j]);
        Ok(())
    }

    pub fn has_terms(&self) -> bool {
        self.term_rows.nrows() > 0
    }

    /// The costs at `lambda`. If that is infinite, only the columns with no penalty are left in.
    pub fn at(&self, lambda: f64) -> Costs {
        /// A cost above this acts as infinity.
        const PROHIBITIVE: f64 = 1e300;
        let strength = lambda * self.l2_share;
        let (mut l1, mut l2) = (vec![0.0; self.sizes.len()], vec![0.0; self.sizes.len()]);
        let columns = self.sizes.iter().zip(&self.factors).zip(&self.deviations);
        for (((&size, &factor), &deviation), (l1, l2)) in columns.zip(l1.iter_mut().zip(&mut l2)) {
            if factor > 0.0 && lambda > 0.0 {
                *l1 = lambda * size * factor * self.ratio;
                *l2 = strength * size * size * factor;
            }
            let is_allowed = deviation > 0.0 && *l1 + *l2 < PROHIBITIVE;
            if !is_allowed {
                (*l1, *l2) = (f64::INFINITY, 0.0);
            }
        }
        if lambda.is_infinite() {
            (0..l1.len()).filter(|&j| self.is_in_a_term[j]).for_each(|j| l1[j] = f64::INFINITY);
        }
        let root = if lambda.is_finite() { strength.sqrt() } else { 0.0 };
        Costs { lambda, l1, l2, term_rows: self.term_rows.map(|entry| root * entry) }
    }

    /// The columns that are neither left out nor free, each with its own penalty factor.
    fn penalised(&self) -> impl Iterator<Item = usize> {
        (0..self.sizes.len()).filter(|&j| self.deviations[j] > 0.0 && self.factors[j] > 0.0)
    }

    /// The least λ at which a lasso holds the penalised coefficients at zero against a `gradient`.
    /// An entry within `noise` times its column's deviation counts as zero.
    pub fn threshold(&self, gradient: &[f64], noise: f64) -> f64 {
        let real = self.penalised().filter(|&j| gradient[j].abs() > noise * self.deviations[j]);
        real.map(|j| gradient[j].abs() / (self.sizes[j] * self.factors[j])).fold(0.0, f64::max)
    }

    /// For each penalised column alone, the λ at which ridge halves its slope, if each row has this
    /// `curvature`.
    pub fn halving_strengths(&self, curvature: f64) -> Vec<f64> {
        let of_factor = |j: usize| (j, self.sizes[j] * self.factors[j].sqrt());
        let in_terms = self.term_rows.columns().map(linreg_core::norm).enumerate();
        let lengths = self.penalised().map(of_factor).chain(in_terms.filter(|own| own.1 > 0.0));
        let strength = |(j, length): (usize, f64)| {
            curvature * (self.deviations[j] / length).powi(2) / self.l2_share
        };
        lengths.map(strength).collect()
    }

    /// The features that are in the fit and that no penalty touches at `lambda`.
    pub fn free_columns(&self, lambda: f64) -> Vec<usize> {
        let is_free = |j: usize| lambda == 0.0 || (self.factors[j] == 0.0 && !self.is_in_a_term[j]);
        (1..self.sizes.len()).filter(|&j| self.deviations[j] > 0.0 && is_free(j)).collect()
    }

    /// The combinations of a term's coefficients that no penalty touches at any λ.
    pub fn free_in_terms(&self) -> &[Vec<f64>] {
        &self.free_in_terms
    }
}

impl Costs {
    /// The penalty of `coefficients` that are zero outside the `listed` columns.
    pub fn value(&self, coefficients: &[f64], listed: &[usize]) -> f64 {
        let of_column = |&j: &usize| match coefficients[j].abs() {
            0.0 => 0.0,
            size => size * (self.l1[j] + self.l2[j] * size / 2.0),
        };
        let of_terms: f64 = self.of_terms(coefficients).iter().map(|own| own * own).sum();
        listed.iter().map(of_column).sum::<f64>() + of_terms / 2.0
    }

    /// `term_rows` times the `coefficients`.
    pub fn of_terms(&self, coefficients: &[f64]) -> Vec<f64> {
        if self.term_rows.nrows() == 0 { Vec::new() } else { self.term_rows.times(coefficients) }
    }

    /// The size of what cancels in each entry of [`of_terms`](Self::of_terms).
    pub fn term_sizes(&self, coefficients: &[f64]) -> Vec<f64> {
        let size =
            |i: usize| self.term_rows.row(i).zip(coefficients).map(|(a, b)| (a * b).abs()).sum();
        (0..self.term_rows.nrows()).map(size).collect()
    }
}
