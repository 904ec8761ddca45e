//! More slopes than rows: solve (ΦΦᵀ + λI)α = t, and the slopes are Φᵀα.

use linreg_core::{Matrix, Result, Route, dot, norm};

use super::bound::{Direction, Errors, Sensitivity};
use super::dependence::Dependence;
use super::equations::Equations;
use super::factor::{self, Solved};
use super::method::Method;
use super::solution::{ColumnSizes, Factorization, Sample, Solution};
use super::{Attempt, Centring, Factoring, Intercept, Problem, rank, solve_by};
use crate::data::Dataset;
use crate::num::{Dd, exponent_of, ratio, times_power_of_two, tolerance};
use crate::pass::{CrossProducts, Summation};
use crate::simd::Affine;
use crate::source::{ColumnMoments, WideRows};

/// Up to this many slopes, the normal equations can take over where the dual fails.
pub const MOST_PRIMAL_FALLBACK_SLOPES: usize = 2048;

/// Solves the dual. `None` if the columns' scales are so far apart that ΦΦᵀ loses the small ones.
pub fn solve(
    problem: Problem<'_>,
    dataset: &Dataset<'_>,
    method: Method,
) -> Result<Option<Solution>> {
    let rows = WideRows::new(dataset)?;
    let moments = rows.moments()?;
    let mut dual = Dual::new(problem, &rows, &moments, Units::Raw);
    let Some((attempt, route)) = dual.best_attempt(method)? else { return Ok(None) };
    if attempt.dependence.is_empty() {
        return Ok(Some(attempt.by(route)));
    }

    // The rank must not depend on units, so test it again with each feature at its own scale.
    let balanced = Dual::new(problem, &rows, &moments, Units::Balanced);
    let sums = balanced.sum(Summation::Extended)?;
    let dependent = rank::sweep(&balanced.equations(&sums, &balanced.targets), problem.engine.isa)
        .dependence
        .relations
        .len();
    if dependent >= attempt.dependence.relations.len() {
        return Ok(Some(attempt.by(route)));
    }
    // The rounding of one large column hid the others, so take the values as exact.
    dual.stored_unit = 0.0;
    let agrees = |found: usize| found == dependent || (found == 0 && dual.penalty > 0.0);
    let second = dual
        .best_attempt(method)?
        .filter(|(attempt, _)| agrees(attempt.dependence.relations.len()));
    Ok(second.map(|(attempt, route)| attempt.by(route)))
}

#[derive(Clone, Copy, PartialEq)]
enum Units {
    /// One scale for all features, as the penalty and the minimum-norm solution need.
    Raw,
    /// Each feature at its own scale, and no penalty. Used only to find the rank.
    Balanced,
}

struct Dual<'a> {
    problem: Problem<'a>,
    rows: &'a WideRows<'a>,
    moments: &'a [ColumnMoments],
    weight: Dd,
    centring: Centring,
    penalty: f64,
    /// The relative rounding of the values, for the rank test.
    stored_unit: f64,
    /// For each column: its exponent, its mean, and the map that scales and centres it.
    exponents: Vec<i32>,
    means: Vec<Dd>,
    maps: Vec<Affine>,
    spreads: Vec<f64>,
    /// The norm of the features' shifts, which is the distance from a raw row to its centred form.
    offset: f64,
    targets: Matrix<Dd>,
}

impl<'a> Dual<'a> {
    fn new(
        problem: Problem<'a>,
        rows: &'a WideRows<'a>,
        moments: &'a [ColumnMoments],
        units: Units,
    ) -> Self {
        let (dataset, objective) = (rows.dataset, problem.objective);
        let (features, weight, shape) = (dataset.features(), rows.weight(), dataset.shape());
        let centring = objective.centring(weight, rows.root_exponent);
        // Centring the rows by this share of the means eliminates the intercept.
        let share = Dd::ONE - centring.left.sqrt();
        let spread = |column: &ColumnMoments| {
            (column.squares + weight.hi * centring.left.hi * column.mean.hi.powi(2)).sqrt()
        };
        let varies = |j: usize, column: &ColumnMoments| {
            let stored = (column.squares + weight.hi * column.mean.hi.powi(2)).sqrt();
            spread(column) > tolerance(shape.rounding_unit_of(j), stored, 0.0)
        };
        let own_exponent =
            |column: &ColumnMoments| exponent_of(column.scale) - exponent_of(spread(column));
        let largest = moments[..features]
            .iter()
            .enumerate()
            .filter(|(j, column)| varies(*j, column))
            .map(|(_, column)| own_exponent(column))
            .min()
            .unwrap_or(0);
        let common = objective.limit_exponent(largest.min(1000), rows.root_exponent);

        let (mut exponents, mut means, mut maps, mut spreads) = (vec![], vec![], vec![], vec![]);
        for (j, column) in moments.iter().enumerate() {
            let flat = j < features && !varies(j, column);
            let exponent = match units {
                _ if j >= features || flat => exponent_of(column.scale),
                Units::Raw => common,
                Units::Balanced => own_exponent(column).min(1000),
            };
            let change = exponent - exponent_of(column.scale);
            let mean = column.mean.times_power_of_two(change);
            let map = Affine { scale: times_power_of_two(1.0, exponent), offset: -share * mean };
            maps.push(if flat { Affine { scale: 0.0, offset: Dd::ZERO } } else { map });
            spreads.push(if flat { 0.0 } else { times_power_of_two(spread(column), change) });
            exponents.push(exponent);
            means.push(mean);
        }
        let offset = maps[..features].iter().map(|map| map.offset.hi.powi(2)).sum::<f64>().sqrt();
        let penalty =
            if units == Units::Raw { objective.penalty(common, rows.root_exponent) } else { 0.0 };
        let targets = rows.columns(features..dataset.ncols(), &maps);
        Self {
            problem,
            rows,
            moments,
            weight,
            centring,
            penalty,
            stored_unit: shape.rounding_unit,
            exponents,
            means,
            maps,
            spreads,
            offset,
            targets,
        }
    }

    fn best_attempt(&self, method: Method) -> Result<Option<(Attempt, Route)>> {
        if method != Method::Auto {
            let attempt = solve_by(
                method,
                |summation| self.sum(summation),
                |sums, factoring| self.attempt(sums, factoring),
            )?;
            return Ok(Some((attempt, method.route())));
        }
        let independent = Dependence::default();
        let plain = self.attempt(
            &self.sum(Summation::Plain)?,
            Factoring::Backend(Method::Cholesky, &independent),
        );
        if let Some(attempt) = plain.filter(Attempt::is_enough) {
            return Ok(Some((attempt, Route::Plain)));
        }
        let is_last_resort = self.rows.dataset.features() > MOST_PRIMAL_FALLBACK_SLOPES;
        let will_do = |attempt: &Attempt| {
            attempt.is_enough() || (is_last_resort && attempt.errors.leave_a_digit())
        };
        let extended = self.attempt(&self.sum(Summation::Extended)?, Factoring::Sweep);
        Ok(extended.filter(will_do).map(|attempt| (attempt, Route::Extended)))
    }

    fn sum(&self, summation: Summation<'_>) -> Result<CrossProducts> {
        // Centred rows add up to zero. A constant feature of typical size fills that direction,
        // and changes no solution because the targets are centred too.
        let typical = norm(&self.spreads[..self.rows.dataset.features()])
            / (self.weight.hi * self.rows.roots.len() as f64).sqrt();
        let constant = match self.problem.objective.intercept {
            Intercept::Free if typical > 0.0 => typical,
            Intercept::Free => 1.0,
            _ => 0.0,
        };
        self.rows.row_products(&self.maps, constant, summation, self.problem.engine)
    }

    fn equations<'b>(
        &'b self,
        sums: &'b CrossProducts,
        targets: &'b Matrix<Dd>,
    ) -> DualEquations<'b> {
        DualEquations { dual: self, sums, targets }
    }

    /// Solves for the targets' projection on the column space of Φ, and returns the projection too.
    fn reach(
        &self,
        sums: &CrossProducts,
        factoring: Factoring<'_>,
    ) -> Option<(Solved, Matrix<Dd>)> {
        let engine = self.problem.engine;
        let solved = factor::solve(&self.equations(sums, &self.targets), factoring, engine)?;
        let mut reachable = self.targets.clone();
        if solved.dependence.is_empty() {
            return Some((solved, reachable));
        }
        solved.dependence.project(&mut reachable, |_| 0, engine.isa);
        Some((factor::solve(&self.equations(sums, &reachable), factoring, engine)?, reachable))
    }

    fn attempt(&self, sums: &CrossProducts, factoring: Factoring<'_>) -> Option<Attempt> {
        let (solved, reachable) = self.reach(sums, factoring)?;
        let features = self.rows.dataset.features();
        let norms: Vec<f64> =
            (0..sums.width()).map(|i| (sums.column(i)[i].hi + self.penalty).sqrt()).collect();
        let sensitivity = Sensitivity::new(&solved.factor, &norms);
        let slopes = self.rows.times(&self.maps, &solved.solutions).ok()?;
        let widest = self.spreads[..features].iter().copied().fold(0.0, f64::max);

        let mut errors =
            Errors { inverse: sensitivity.of_inverse(sums.rounding), ..Errors::default() };
        let dof = self.effective_dof(&solved);
        let estimates = solved.solutions.columns().enumerate().map(|(k, duals)| {
            let (mut estimate, error_scales) = self.scales(k).estimate(slopes.column(k).to_vec());
            let direction =
                Direction::new(duals, &norms, 0.0, norm(solved.forward_solved.column(k)));
            // The energy norm of an error in α equals the length of the error in the slopes.
            let disturbance =
                sensitivity.disturbance(sums.rounding, direction) + solved.measured_error[k];
            estimate.error = ratio(widest * disturbance, error_scales.slopes);
            let intercept = ratio(self.offset * disturbance, error_scales.intercept);
            errors =
                errors.union(Errors { slopes: estimate.error, intercept, ..Errors::default() });
            estimate.rss = self.rss(k, duals, reachable.column(k));
            estimate
        });
        let estimates = estimates.collect();
        let (dependence, may_be_aliased) = (solved.dependence.clone(), solved.may_be_aliased);
        Some(Attempt {
            solution: Solution { factorization: self.factorization(solved), estimates, dof },
            errors,
            dependence,
            may_be_aliased,
        })
    }

    /// The trace of the hat matrix, which is I − λV apart from the intercept's term.
    fn effective_dof(&self, solved: &Solved) -> f64 {
        let roots: Vec<f64> = self.rows.roots.iter().map(|root| root.hi).collect();
        let along: f64 =
            solved.factor.inverse_root.columns().map(|column| dot(column, &roots).powi(2)).sum();
        let trace = solved.factor.variances.iter().sum::<f64>()
            - self.centring.absorbed.hi * along / self.weight.hi;
        ((roots.len() - solved.dependence.relations.len()) as f64 - self.penalty * trace).max(0.0)
    }

    /// A target's RSS. The residuals are λα, plus the target's part outside the column space of Φ.
    fn rss(&self, target: usize, duals: &[Dd], reachable: &[Dd]) -> f64 {
        let unreached =
            self.targets.column(target).iter().zip(reachable).map(|(&all, &part)| all - part);
        let residuals: Vec<Dd> = unreached
            .zip(duals)
            .map(|(unreached, &dual)| unreached + Dd::from(self.penalty) * dual)
            .collect();
        // Along the constant, those residuals also hold a penalised intercept's penalty.
        let along: Dd =
            residuals.iter().zip(&self.rows.roots).map(|(&residual, &root)| residual * root).sum();
        let squares: Dd = residuals.iter().map(|&residual| residual * residual).sum();
        let has_penalty = self.problem.objective.intercept == Intercept::Penalised;
        let penalty = if has_penalty {
            self.centring.absorbed * along * along / self.weight
        } else {
            Dd::ZERO
        };
        (squares - penalty).hi.max(0.0)
    }

    fn scales(&self, target: usize) -> ColumnSizes<'_> {
        let features = self.rows.dataset.features();
        ColumnSizes {
            exponent: self.exponents[features + target],
            mean: self.means[features + target],
            squares: self.moments[features + target].squares,
            weight: self.weight.hi,
            centring: self.centring,
            exponents: &self.exponents[..features],
            means: &self.means[..features],
            spreads: &self.spreads[..features],
        }
    }

    fn factorization(&self, solved: Solved) -> Factorization {
        let (dataset, objective) = (self.rows.dataset, self.problem.objective);
        let (features, intercepts) =
            (dataset.features(), usize::from(objective.intercept != Intercept::Absent));
        let independent_rows = self.rows.roots.len() - solved.dependence.relations.len();
        Factorization {
            sample: Sample {
                intercept: objective.intercept,
                route: Route::Plain,
                nrows: dataset.nrows(),
                tally: self.rows.tally,
                weight_kind: dataset.weight_kind(),
                weight: self.weight,
                root_exponent: self.rows.root_exponent,
                exponents: self.exponents[..features].to_vec(),
                means: self.means[..features].to_vec(),
            },
            lambda: objective.lambda,
            rank: independent_rows.saturating_sub(intercepts),
            aliased: vec![objective.lambda == 0.0; intercepts + features],
            is_reduced: false,
            factor: solved.factor,
            dependence: Dependence::default(),
            whitened_means: Vec::new(),
        }
    }
}

struct DualEquations<'a> {
    dual: &'a Dual<'a>,
    sums: &'a CrossProducts,
    targets: &'a Matrix<Dd>,
}

impl Equations for DualEquations<'_> {
    fn size(&self) -> usize {
        self.sums.width()
    }

    fn sides(&self) -> usize {
        self.targets.ncols()
    }

    fn unpenalised_column(&self, j: usize, out: &mut [Dd]) {
        out.copy_from_slice(
            j.checked_sub(self.size())
                .map_or_else(|| self.sums.column(j), |k| self.targets.column(k)),
        );
    }

    fn penalty(&self, _: usize) -> f64 {
        self.dual.penalty
    }

    fn total(&self, _: usize) -> Dd {
        Dd::ZERO
    }

    fn tolerance(&self, i: usize) -> f64 {
        let summed = self.sums.column(i)[i].hi.sqrt();
        tolerance(
            self.dual.stored_unit,
            summed + self.dual.rows.roots[i].hi * self.dual.offset,
            summed,
        )
    }

    fn root_rows(&self) -> Option<Matrix> {
        self.sums.triangle.clone()
    }
}
