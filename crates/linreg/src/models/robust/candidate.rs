//! The local improvement of one candidate for the S-estimate, on a sample of the rows.

use linreg_core::Matrix;
use linreg_core::Operand::Plain;
use linreg_engine::dense::Engine;

use super::loss::Bisquare;
use super::scale::ScaleEquation;
use super::subsets::Subsets;
use super::weighted::WeightedProblem;

/// The sampled rows. Residuals and steps are in multiples of the scale of the median fit.
pub(super) struct SampledRows<'a> {
    pub z: Matrix,
    /// The residuals of the median fit.
    pub residuals: Vec<f64>,
    pub subsets: Subsets,
    /// Its counts are the numbers of observations that the rows stand for.
    pub equation: ScaleEquation<'a>,
    pub engine: &'a Engine,
}

pub(super) struct Candidate<'a> {
    rows: &'a SampledRows<'a>,
    /// The step from the median fit.
    pub step: Vec<f64>,
    pub residuals: Vec<f64>,
    pub scale: f64,
}

impl<'a> Candidate<'a> {
    /// The median fit, with a guess of its `scale`.
    pub fn new(rows: &'a SampledRows<'a>, scale: f64) -> Self {
        Self { rows, step: vec![0.0; rows.z.ncols()], residuals: rows.residuals.clone(), scale }
    }

    pub fn advance(&mut self, step: &[f64]) {
        let isa = self.rows.engine.isa;
        isa.axpy(&mut self.step, 1.0, step);
        for (column, length) in self.rows.z.columns().zip(step) {
            isa.axpy(&mut self.residuals, -length, column);
        }
    }

    /// Finds the scale of the residuals, to about the square of `tolerance`.
    pub fn measure(&mut self, tolerance: f64) {
        self.scale = self.rows.equation.solve(&self.residuals, self.scale, tolerance);
    }

    /// The weight of each row in the equations of the S-estimate, beside its frequency.
    fn weights(&self) -> Vec<f64> {
        let mut weights = self.residuals.clone();
        let inverse = self.scale.max(self.rows.equation.floor).recip();
        self.rows.engine.isa.run(
            #[inline(always)]
            || {
                for r in &mut weights {
                    *r = Bisquare::RESISTANT.weight(*r * inverse);
                }
            },
        );
        weights
    }

    fn problem(&self, mut weights: Vec<f64>) -> WeightedProblem<'_> {
        let SampledRows { z, equation, engine, .. } = self.rows;
        let frequencies = equation.counts.unwrap_or_default();
        weights.iter_mut().zip(frequencies).for_each(|(weight, frequency)| *weight *= frequency);
        WeightedProblem { z, residuals: &self.residuals, weights, engine }
    }

    /// Moves to the weighted least-squares fit. `scratch` has the shape of the sample.
    pub fn fit_weighted(&mut self, weights: Vec<f64>, scratch: &mut Matrix) {
        let step = self.problem(weights).solve(scratch);
        self.advance(step.as_slice());
    }

    /// Takes one step of reweighted least squares.
    pub fn reweight(&mut self, scratch: &mut Matrix) {
        if self.scale > 0.0 {
            self.fit_weighted(self.weights(), scratch);
        }
    }

    /// Improves the fit until its scale has all but stopped falling.
    pub fn settle(&mut self, scratch: &mut Matrix) {
        const MOST_STEPS: usize = 100;
        self.measure(1e-3);
        for _ in 0..MOST_STEPS {
            let before = self.scale;
            self.readmit();
            self.reweight(scratch);
            self.measure(1e-3);
            if self.scale >= (1.0 - 1e-4) * before && !self.escape(scratch) {
                break;
            }
        }
    }

    /// Where only rejected rows determine a direction, as in a category whose rows all have zero
    /// weight, moves along it to fit one of them. That can only lower the scale.
    fn readmit(&mut self) {
        let weights = self.weights();
        let rows = 0..weights.len();
        let kept = rows.clone().filter(|&row| weights[row] > 0.0).map(|row| (row, 0.0));
        let rejected =
            rows.filter(|&row| weights[row] == 0.0).map(|row| (row, self.residuals[row]));
        let step = self.rows.subsets.fit(kept.chain(rejected));
        if step.iter().any(|&entry| entry != 0.0) {
            self.advance(&step);
        }
    }

    /// Where a row or two hold a direction on their own, tries the rejected rows there instead. A
    /// rare category could otherwise stay on an outlier, as it barely changes the scale. Returns
    /// whether the fit moved.
    fn escape(&mut self, scratch: &mut Matrix) -> bool {
        const HIGH_LEVERAGE: f64 = 0.3;
        if self.scale == 0.0 {
            return false;
        }
        let (SampledRows { z, engine, .. }, problem) = (self.rows, self.problem(self.weights()));
        let inverse_root = engine.backend.invert_triangle(&problem.triangle(scratch).0);
        let rewhitened = engine.backend.product(Plain(z), Plain(&inverse_root));
        let (lengths, weights) = (rewhitened.row_lengths(), problem.weights);
        let mut has_moved = false;
        for row in (0..z.nrows()).filter(|&row| weights[row] * lengths[row].powi(2) > HIGH_LEVERAGE)
        {
            // This direction moves the fit at the row, and least at the others that have weight.
            let direction = inverse_root.times(&Vec::from_iter(rewhitened.row(row)));
            let changes = engine.isa.times(z, &direction);
            let is_rival =
                |&other: &usize| weights[other] == 0.0 && changes[other].abs() > 0.5 * changes[row];
            let rivals: Vec<usize> = (0..z.nrows()).filter(is_rival).collect();
            if let Some(distance) = self.best_jump(&changes, &rivals) {
                self.advance(&Vec::from_iter(direction.iter().map(|entry| distance * entry)));
                has_moved = true;
            }
        }
        has_moved
    }

    /// Of some distances at which `changes` fit one of `rivals`, the best, if it beats staying.
    fn best_jump(&self, changes: &[f64], rivals: &[usize]) -> Option<f64> {
        const MOST_TRIED: usize = 8;
        /// A jump must gain this share of one rejected row's loss.
        const LEAST_GAIN: f64 = 0.05;
        let loss_at = |distance: f64| {
            let mut moved = self.residuals.clone();
            self.rows.engine.isa.axpy(&mut moved, -distance, changes);
            self.rows.equation.loss(&moved, self.scale)
        };
        let tried = rivals.iter().step_by(1 + rivals.len() / MOST_TRIED);
        let distances = tried.map(|&row| self.residuals[row] / changes[row]);
        let (least, distance) =
            distances.map(|own| (loss_at(own), own)).min_by(|a, b| a.0.total_cmp(&b.0))?;
        (least < loss_at(0.0) - LEAST_GAIN).then_some(distance)
    }
}
