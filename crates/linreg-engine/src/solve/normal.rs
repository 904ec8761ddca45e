//! The M × M normal equations of a summary, and the fit that they give.

use linreg_core::{Matrix, ROUNDING_UNIT, Result, Route, dot, norm};

use super::bound::{Direction, Errors, Residual, Sensitivity};
use super::equations::Equations;
use super::factor::{self, Solved};
use super::method::Method;
use super::moments::Moments;
use super::solution::{ColumnSizes, ErrorScales, Estimate, Factorization, Sample, Solution, gap};
use super::{Aliasing, Attempt, Centring, Factoring, Intercept, Objective, Problem, rank};
use crate::data::Shape;
use crate::num::{Dd, times_power_of_two, tolerance};
use crate::pass::Rounding;
use crate::source::RowSource;
use crate::summary::ScaledSums;

/// No fit that leaves more than this share of the target unexplained is called perfect.
const PERFECT: f64 = 1e-12;

/// The normal equations. Their right-hand sides are the targets, then the features' means.
pub(super) struct NormalEquations<'a> {
    problem: Problem<'a>,
    shape: &'a Shape,
    sums: &'a ScaledSums,
    features: usize,
    /// A bound on the rounding error of the sums.
    pub rounding: Rounding,
    centring: Centring,
    /// Σw times the share of the means that the intercept leaves in the equations.
    uncentred: Dd,
    /// Each column's exponent. A feature's is below the scaling's if its penalty would overflow.
    exponents: Vec<i32>,
    /// Each column's multiplier from the scaling's units to `exponents`; empty if all are 1.
    rescales: Vec<f64>,
    /// The diagonal of the penalty in scaled units; empty if there is no penalty.
    penalties: Vec<f64>,
    /// The entries (i, j) of the penalty above its diagonal that are not zero, sorted by j.
    couplings: Vec<(usize, usize, Dd)>,
    means: Vec<Dd>,
    /// Each column's norm in the equations, without its penalty.
    spreads: Vec<f64>,
    /// Each column's norm as it was summed and factored, which its rounding is relative to.
    norms: Vec<f64>,
}

impl<'a> NormalEquations<'a> {
    pub fn new(problem: Problem<'a>, shape: &'a Shape, sums: &'a ScaledSums) -> Self {
        let Problem { objective, penalty_scale, .. } = problem;
        let scaling = &sums.scaling;
        let (features, columns) = (shape.features, 0..shape.features + shape.targets);
        let centring = objective.centring(sums.weight(), scaling.root_exponent());
        let mut exponents: Vec<i32> = columns.clone().map(|j| scaling.exponent(j)).collect();
        let mut penalties = Vec::new();
        if objective.lambda > 0.0 || penalty_scale.leaves_columns_out() {
            let sizes = penalty_scale.sizes(&Moments::of(sums, shape.clone(), objective.intercept));
            for (exponent, size) in exponents.iter_mut().zip(sizes) {
                if size.factor == f64::INFINITY {
                    // To drop the column, shrink it far below any rounding and give it penalty 1.
                    *exponent -= 300;
                    penalties.push(1.0);
                    continue;
                }
                let own = Objective {
                    lambda: (objective.lambda * size.factor).min(f64::MAX),
                    ..objective
                };
                let limited = own.limit_exponent(size.exponent, scaling.root_exponent());
                penalties
                    .push(own.penalty(limited, scaling.root_exponent()) * size.value * size.value);
                *exponent += limited - size.exponent;
            }
        }
        let coupled = |(i, j, correlation): (usize, usize, Dd)| {
            (i, j, correlation * Dd::from(penalties[i]).sqrt() * Dd::from(penalties[j]).sqrt())
        };
        let couplings = penalty_scale
            .couplings()
            .filter(|&(i, j, _)| [i, j].iter().all(|&k| penalties.get(k) > Some(&0.0)))
            .map(coupled)
            .collect();
        let rescaled =
            !penalties.is_empty() && columns.clone().any(|j| exponents[j] != scaling.exponent(j));
        let rescale = |j: usize| times_power_of_two(1.0, exponents[j] - scaling.exponent(j));
        let rescales = if rescaled { columns.clone().map(rescale).collect() } else { Vec::new() };
        let uncentred = sums.weight() * centring.left;
        let (means, spreads, norms) = (Vec::new(), Vec::new(), Vec::new());
        let mut normal = Self {
            problem,
            shape,
            sums,
            features,
            rounding: sums.products.rounding,
            centring,
            uncentred,
            exponents,
            rescales,
            penalties,
            couplings,
            means,
            spreads,
            norms,
        };

        normal.means = columns.clone().map(|j| sums.mean(j).scaled(normal.rescale(j))).collect();
        let with_mean = |j: usize, squares: f64| {
            squares * normal.rescale(j).powi(2) + uncentred.hi * normal.means[j].hi.powi(2)
        };
        let penalty = |j: usize| if j < features { normal.penalty(j) } else { 0.0 };
        let spreads = columns
            .clone()
            .map(|j| with_mean(j, sums.centred_squares(j).hi.max(0.0)).sqrt())
            .collect();
        let norms =
            columns.map(|j| (with_mean(j, sums.shifted_squares(j)) + penalty(j)).sqrt()).collect();
        Self { spreads, norms, ..normal }
    }

    fn rescale(&self, j: usize) -> f64 {
        self.rescales.get(j).copied().unwrap_or(1.0)
    }

    pub fn attempt(&self, factoring: Factoring<'_>) -> Option<Attempt> {
        self.attempt_beside(factoring, None).map(|(attempt, _)| attempt)
    }

    /// Solves, and also returns the errors that the same solution would have with `other` rounding.
    pub fn attempt_beside(
        &self,
        factoring: Factoring<'_>,
        other: Option<Rounding>,
    ) -> Option<(Attempt, Errors)> {
        let rounding = match factoring {
            Factoring::Backend(Method::Cholesky, _) => self.rounding_in_f64(),
            _ => self.rounding,
        };
        Some(self.assess(
            factor::solve(self, factoring, self.problem.engine)?,
            false,
            rounding,
            other,
        ))
    }

    /// The sums' rounding, raised to cover an `f64` factorization, which a merge's bound omits.
    fn rounding_in_f64(&self) -> Rounding {
        let rounding = self.rounding;
        Rounding { products: rounding.products.max(16.0 * ROUNDING_UNIT), ..rounding }
    }

    /// Whether a Cholesky factor in `f64` keeps ten digits of every sum of squares.
    pub fn keeps_ten_digits(&self, solved: &Solved) -> bool {
        let (rounding, sensitivity) = (
            self.rounding_in_f64(),
            Sensitivity::new(&solved.factor, &self.norms[..self.features]),
        );
        let keeps_rss = |k: usize| {
            self.residual_direction(solved, k).error(rounding) <= 1e-10 * solved.unexplained[k].hi
        };
        !solved.may_be_aliased
            && sensitivity.of_inverse(rounding) <= 1e-11
            && (0..self.shape.targets).all(keeps_rss)
    }

    /// Sets each residual sum of squares that is within its own rounding to zero.
    pub fn clear_exact_fits(&self, solved: &mut Solved) {
        for k in 0..self.shape.targets {
            if solved.unexplained[k].hi <= self.residual_direction(solved, k).error(self.rounding) {
                solved.unexplained[k] = Dd::ZERO;
            }
        }
    }

    /// The combination of columns that is a target's residual.
    fn residual_direction(&self, solved: &Solved, target: usize) -> Direction {
        let energy = solved.unexplained[target].hi.max(0.0).sqrt();
        Direction::new(
            solved.solutions.column(target),
            &self.norms,
            self.norms[self.features + target],
            energy,
        )
    }

    /// The trace of the hat matrix: each coefficient counts 1, less its penalty times its variance.
    fn effective_dof(&self, solved: &Solved) -> f64 {
        let shrunk: f64 = self
            .penalties
            .iter()
            .zip(&solved.factor.variances)
            .map(|(penalty, variance)| penalty * variance)
            .sum();
        let inverse = &solved.factor.inverse_root;
        let covariance =
            |i: usize, j: usize| inverse.columns().map(|column| column[i] * column[j]).sum::<f64>();
        let shrunk = shrunk
            + self
                .couplings
                .iter()
                .map(|&(i, j, entry)| 2.0 * entry.hi * covariance(i, j))
                .sum::<f64>();
        let whitened_means = norm(solved.forward_solved.column(self.sides() - 1));
        let of_intercept =
            self.centring.absorbed.hi * (1.0 - self.uncentred.hi * whitened_means * whitened_means);
        ((self.features - solved.dependence.relations.len()) as f64 - shrunk + of_intercept)
            .max(0.0)
    }

    /// Solves in double-double. If even that is near its limit, one step of iterative refinement on
    /// the rows of `source` takes the squared condition number out of the slopes' error.
    pub fn last_attempt(&self, source: Option<&dyn RowSource>) -> Result<Attempt> {
        const NEAR_THE_LIMIT: f64 = 1e-13;
        let mut solved = rank::sweep(self, self.problem.engine.isa);
        let magnification: f64 = solved
            .factor
            .variances
            .iter()
            .zip(&self.norms)
            .map(|(variance, norm)| variance * norm * norm)
            .sum();
        let source = source.filter(|_| self.rounding.products * magnification > NEAR_THE_LIMIT);
        if let Some(source) = source {
            self.refine(source, &mut solved)?;
        }
        Ok(self.assess(solved, source.is_some(), self.rounding, None).0)
    }

    fn refine(&self, source: &dyn RowSource, solved: &mut Solved) -> Result<()> {
        let dataset = source.dataset();
        let Self { sums, features, .. } = *self;
        let mut residuals = Matrix::zeros(dataset.ncols() + 1, dataset.targets());
        for k in 0..dataset.targets() {
            let slopes: Vec<Dd> =
                (0..features).map(|j| solved.solutions[(j, k)].scaled(self.rescale(j))).collect();
            residuals[(0, k)] = -gap(sums.offsets[features + k], &slopes, &sums.offsets);
            slopes.iter().enumerate().for_each(|(j, &slope)| residuals[(j + 1, k)] = -slope);
            residuals[(features + k + 1, k)] = Dd::ONE;
        }
        for (k, products) in sums.times_rows(source, &residuals)?.columns().enumerate() {
            let slopes = solved.solutions.column_mut(k);
            let gap = gap(self.means[features + k], slopes, &self.means);
            let pull = self.uncentred * gap;
            let squares: Dd = products
                .iter()
                .zip(residuals.column(k))
                .map(|(&product, &factor)| product * factor)
                .sum();
            solved.unexplained[k] = squares + pull * gap + self.slope_penalty(slopes);
            let shrinkage = self.penalty_times(slopes);
            let centred = |j: usize| {
                (products[j + 1] - products[0] * sums.offsets[j]).scaled(self.rescale(j))
            };
            let gradient = |j: usize| (centred(j) + pull * self.means[j] - shrinkage[j]).hi;
            let gradient: Vec<f64> = (0..features).map(gradient).collect();
            for column in solved.factor.inverse_root.columns() {
                let along = dot(column, &gradient);
                solved.unexplained[k] -= Dd::from(along * along);
                slopes
                    .iter_mut()
                    .zip(column)
                    .for_each(|(slope, entry)| *slope += Dd::from(along * entry));
            }
        }
        Ok(())
    }

    fn assess(
        &self,
        solved: Solved,
        refined: bool,
        rounding: Rounding,
        other: Option<Rounding>,
    ) -> (Attempt, Errors) {
        let (features, targets) = (self.features, self.shape.targets);
        let sensitivity = Sensitivity::new(&solved.factor, &self.norms[..features]);
        let mut shortest = solved.solutions.clone();
        if !self.keeps_order() {
            solved.dependence.project(
                &mut shortest,
                |j| self.exponents[j],
                self.problem.engine.isa,
            );
        }

        for j in (0..features).filter(|&j| self.problem.penalty_scale.leaves_out(j)) {
            (0..targets).for_each(|k| shortest[(j, k)] = Dd::ZERO);
        }

        let dof = self.effective_dof(&solved);
        let (mut errors, mut other_errors) = (Errors::default(), Errors::default());
        let estimates = (0..targets).map(|k| {
            let (mut estimate, error_scales) = self.scales(k).estimate(shortest.column(k).to_vec());
            let residual =
                Residual { refined, ..self.residual(&solved, k, sensitivity, error_scales) };
            let own = residual.errors(rounding);
            errors = errors.union(own);
            other_errors =
                other.map_or(other_errors, |other| other_errors.union(residual.errors(other)));
            estimate.rss = residual.rss;
            estimate.error = own.slopes;
            if residual.rss <= residual.rss_error(rounding).min(PERFECT * estimate.total) {
                self.make_perfect(&mut estimate, &residual.error_scales);
            }
            estimate
        });
        let estimates = estimates.collect();

        let (dependence, may_be_aliased) = (solved.dependence.clone(), solved.may_be_aliased);
        let factorization = self.factorization(solved);
        let log_determinant = |rounding: Rounding| {
            let error = sensitivity.of_log_determinant(rounding);
            // Dividing by the log-determinant only shrinks the error, so skip it if that is small.
            let size =
                if error < 1e-10 { 1.0 } else { factorization.log_determinant().abs().max(1.0) };
            Errors { statistics: error / size, ..Errors::default() }
        };
        errors = errors.union(log_determinant(rounding));
        other_errors =
            other.map_or(other_errors, |other| other_errors.union(log_determinant(other)));
        (
            Attempt {
                solution: Solution { factorization, estimates, dof },
                errors,
                dependence,
                may_be_aliased,
            },
            other_errors,
        )
    }

    fn scales(&self, target: usize) -> ColumnSizes<'_> {
        let (j, features) = (self.features + target, ..self.features);
        ColumnSizes {
            exponent: self.exponents[j],
            mean: self.means[j],
            squares: self.sums.centred_squares(j).hi.max(0.0),
            weight: self.sums.weight().hi,
            centring: self.centring,
            exponents: &self.exponents[features],
            means: &self.means[features],
            spreads: &self.spreads[features],
        }
    }

    fn residual(
        &self,
        solved: &Solved,
        target: usize,
        sensitivity: Sensitivity,
        error_scales: ErrorScales,
    ) -> Residual {
        let (slopes, j) = (solved.solutions.column(target), self.features + target);
        let mut penalty = Dd::ZERO;
        if self.problem.objective.lambda > 0.0 {
            let gap = gap(self.means[j], slopes, &self.means);
            penalty =
                self.slope_penalty(slopes) + self.uncentred * self.centring.absorbed * gap * gap;
        }
        let objective = solved.unexplained[target];
        let widths = solved
            .factor
            .variances
            .iter()
            .zip(&self.spreads)
            .map(|(variance, spread)| variance * spread * spread);
        Residual {
            rss: (objective - penalty).hi.max(0.0),
            penalty: penalty.hi,
            direction: self.residual_direction(solved, target),
            measured_error: solved.measured_error[target],
            refined: false,
            slope_width: widths.fold(0.0, f64::max).sqrt(),
            intercept_width: self.centring.absorbed.hi * self.intercept_width(solved),
            sensitivity,
            error_scales,
        }
    }

    fn slope_penalty(&self, slopes: &[Dd]) -> Dd {
        self.penalty_times(slopes)
            .iter()
            .zip(slopes)
            .map(|(&product, &slope)| product * slope)
            .sum()
    }

    /// The penalty matrix times some slopes.
    fn penalty_times(&self, slopes: &[Dd]) -> Vec<Dd> {
        let diagonal =
            slopes.iter().enumerate().map(|(j, &slope)| Dd::from(self.penalty(j)) * slope);
        let mut products: Vec<Dd> = diagonal.collect();
        for &(i, j, entry) in &self.couplings {
            products[i] += entry * slopes[j];
            products[j] += entry * slopes[i];
        }
        products
    }

    /// √(1/Σw + x̄ᵀVx̄), the intercept's standard error for noise of unit variance.
    fn intercept_width(&self, solved: &Solved) -> f64 {
        (norm(solved.forward_solved.column(self.sides() - 1)).powi(2) + 1.0 / self.sums.weight().hi)
            .sqrt()
    }

    /// Marks a fit whose residuals are within rounding of zero as exact. Zeroes the RSS and, if
    /// there is no penalty, any coefficient that is only double-double noise.
    fn make_perfect(&self, estimate: &mut Estimate, error_scales: &ErrorScales) {
        const NOISE: f64 = 1e-24;
        estimate.rss = 0.0;
        if self.problem.objective.lambda > 0.0 {
            return;
        }
        let slopes = estimate
            .slopes
            .iter_mut()
            .zip(&self.spreads)
            .map(|(slope, spread)| (slope, error_scales.slopes / spread));
        for (value, size) in slopes.chain([(&mut estimate.intercept, error_scales.intercept)]) {
            if value.hi.abs() < NOISE * size {
                *value = Dd::ZERO;
            }
        }
    }

    fn factorization(&self, solved: Solved) -> Factorization {
        let (shape, objective) = (self.shape, self.problem.objective);
        let first_slope = usize::from(objective.intercept != Intercept::Absent);
        let mut aliased = vec![false; first_slope + self.features];
        for relation in &solved.dependence.relations {
            aliased[first_slope + relation.column] = true;
            if self.keeps_order() {
                continue;
            }
            relation.terms.iter().for_each(|&(k, _)| aliased[first_slope + k] = true);
            // The intercept is aliased too if the dependence leaves a constant in the raw columns.
            if first_slope == 1
                && relation.defect(&self.means).hi.abs()
                    > relation.slack * self.intercept_width(&solved)
            {
                aliased[0] = true;
            }
        }
        Factorization {
            sample: Sample {
                intercept: objective.intercept,
                route: Route::Plain,
                nrows: shape.nrows,
                tally: self.sums.tally,
                weight_kind: shape.weight_kind,
                weight: self.sums.weight(),
                root_exponent: self.sums.scaling.root_exponent(),
                exponents: self.exponents[..self.features].to_vec(),
                means: self.means[..self.features].to_vec(),
            },
            lambda: objective.lambda,
            rank: self.features - solved.dependence.relations.len(),
            aliased,
            is_reduced: self.keeps_order(),
            whitened_means: solved.forward_solved.column(self.sides() - 1).to_vec(),
            factor: solved.factor,
            dependence: solved.dependence,
        }
    }
}

impl Equations for NormalEquations<'_> {
    fn size(&self) -> usize {
        self.features
    }

    fn sides(&self) -> usize {
        self.shape.targets + 1
    }

    fn unpenalised_column(&self, j: usize, out: &mut [Dd]) {
        if j == self.means.len() {
            return out.copy_from_slice(&self.means[..self.features]);
        }
        self.sums.centred_products(j, self.problem.engine, out);
        if !self.rescales.is_empty() {
            out.iter_mut().enumerate().for_each(|(i, entry)| {
                *entry = entry.scaled(self.rescale(i)).scaled(self.rescale(j))
            });
        }
        let own = &self.couplings[self.couplings.partition_point(|entry| entry.1 < j)..];
        for &(i, _, entry) in own.iter().take_while(|entry| entry.1 == j) {
            out[i] += entry;
        }
        if self.uncentred != Dd::ZERO {
            self.problem.engine.isa.add_multiple(out, self.uncentred * self.means[j], &self.means);
        }
    }

    fn penalty(&self, j: usize) -> f64 {
        self.penalties.get(j).copied().unwrap_or(0.0)
    }

    fn total(&self, k: usize) -> Dd {
        let j = self.features + k;
        self.means
            .get(j)
            .map_or(Dd::ZERO, |&mean| self.sums.centred_squares(j) + self.uncentred * mean * mean)
    }

    fn tolerance(&self, j: usize) -> f64 {
        let stored = (self.spreads[j].powi(2)
            + (self.sums.weight().hi - self.uncentred.hi) * self.means[j].hi.powi(2))
        .sqrt();
        // A penalty matrix was rounded as a square, which blurs its null space by the root of that.
        let is_coupled =
            self.problem.penalty_scale.terms.iter().any(|term| term.functions().contains(&j));
        let of_penalty = if is_coupled { (ROUNDING_UNIT * self.penalty(j)).sqrt() } else { 0.0 };
        tolerance(self.shape.rounding_unit_of(j), stored, self.norms[j]) + of_penalty
    }

    fn exponent(&self, j: usize) -> i32 {
        self.exponents[j]
    }

    fn keeps_order(&self) -> bool {
        self.problem.aliasing == Aliasing::DropLater
    }

    fn root_rows(&self) -> Option<Matrix> {
        // Without its first row and column, the triangle is that of the centred columns.
        let (triangle, root) = (self.sums.products.triangle.as_ref()?, self.uncentred.sqrt());
        Some(Matrix::from_fn(triangle.nrows(), self.means.len(), |i, j| match i {
            0 => (root * self.means[j]).hi,
            _ => triangle[(i, j + 1)] * self.rescale(j),
        }))
    }
}
