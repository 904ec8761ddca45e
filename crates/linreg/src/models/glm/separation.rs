//! Finds separation: a direction of the coefficients that fits some rows ever better, and changes
//! no other row's prediction.
//!
//! Rows that are plainly not separated pin the direction to their null space, which the rank test
//! finds in double-double. That space is usually empty, and otherwise small. Within it, the
//! direction must move no suspect row the wrong way, which makes a cone.

use linreg_core::{Matrix, MatrixView, Missing, Observed, Result};
use linreg_engine::data::Dataset;
use linreg_engine::num::{Dd, Unit};
use linreg_engine::solve::{
    Aliasing, Estimate, Factorization, Intercept, Method, Problem, Relation, Solution, Summary,
};

use super::cone;
use crate::limits;
use crate::optimize::{Newton, Objective};

/// A row may violate a linear dependence by this many times the dependence's rounding error.
const LENIENCY: f64 = 64.0;

/// Newton's method needs fewer steps than this unless rows are separated, or nearly so.
pub(crate) const STEPS_BETWEEN_CHECKS: usize = 12;

/// After those steps, the fitted mean of a separated row is nearer its target than this.
pub(crate) const SUSPICIOUS: f64 = 1e-2;

/// A linear predictor of this size gives a mean within rounding of the end of its range.
pub(super) const AS_GOOD_AS_INFINITE: f64 = 40.0;

/// The source rows that are separated, and the coefficients that run to infinity, each in order.
#[derive(Default)]
pub(crate) struct Separated {
    pub rows: Vec<usize>,
    pub infinite: Vec<usize>,
}

impl Separated {
    pub fn add(&mut self, rows: Vec<usize>, infinite: Vec<usize>) {
        for (all, more) in [(&mut self.rows, rows), (&mut self.infinite, infinite)] {
            all.extend(more);
            all.sort_unstable();
            all.dedup();
        }
    }

    /// Takes the standard errors from the infinite coefficients of the rows that are left.
    pub fn mark(&self, information: &mut Factorization) {
        self.infinite.iter().for_each(|&index| information.aliased[index] = true);
        // No one column of a separating combination can stand for the others.
        information.is_reduced &= self.infinite.is_empty();
    }
}

/// A separating direction that is exactly null on the other rows.
pub(crate) struct Ray {
    direction: Estimate,
    /// The indices of the coefficients that the other rows leave free.
    pub infinite: Vec<usize>,
}

impl Ray {
    /// The estimate that goes along the ray from `finite` until the `separated` rows are predicted
    /// perfectly.
    pub fn followed<L: Objective + ?Sized>(
        &self,
        newton: &Newton<'_, L>,
        finite: &Estimate,
        separated: &[Suspects<'_>],
    ) -> Result<Estimate> {
        let mut distance = 0.0_f64;
        for Suspects { dataset, sides } in separated {
            let starts = finite.form(newton.sample).predict(dataset)?;
            let rates = self.direction.form(newton.sample).evaluate(dataset)?;
            let needed =
                |i: usize| (AS_GOOD_AS_INFINITE * f64::from(sides[i]) - starts[i]) / rates[i];
            distance = (0..sides.len()).map(needed).fold(distance, f64::max);
        }
        Ok(Estimate { cancels: true, ..newton.moved(finite, &self.direction, distance) })
    }
}

/// Rows that may be separated, each with the sign of the infinite prediction that fits it.
pub(crate) struct Suspects<'a> {
    pub dataset: Dataset<'a>,
    pub sides: Vec<i8>,
}

impl<'a> Suspects<'a> {
    /// Rows that a prediction of +∞ would fit.
    pub fn leading(dataset: Dataset<'a>) -> Self {
        Self { sides: vec![1; dataset.nrows()], dataset }
    }
}

/// A direction along which the likelihood rises for ever.
pub(crate) struct Recession<'a> {
    /// Whether the direction moves each of the suspect rows, in order.
    pub is_separated: Vec<bool>,
    direction: Estimate,
    /// The factorization of all rows, in whose units the direction is.
    all: Factorization,
    problem: Problem<'a>,
}

/// Least squares that drops the later of dependent columns, so that more rows keep more columns.
fn reduced(summary: &Summary, problem: Problem<'_>) -> Result<(Factorization, Estimate)> {
    let Solution { factorization, mut estimates, .. } =
        summary.solve(Problem { aliasing: Aliasing::DropLater, ..problem }, None)?;
    let zero = Estimate {
        exponent: Unit::ONE.exponent(),
        intercept: Dd::ZERO,
        slopes: vec![Dd::ZERO; factorization.sample.means.len()],
        cancels: true,
        ..estimates.swap_remove(0)
    };
    Ok((factorization, zero))
}

/// A direction that moves none of some rows.
struct NullVector {
    /// The dependent column, whose slope is 1.
    column: usize,
    direction: Estimate,
    /// The largest move of a row that rounding could explain.
    floor: f64,
}

/// The dependences that hold among `some` rows but not among `all`, in the units of `all`.
fn null_vectors(some: &Factorization, all: &Factorization, zero: &Estimate) -> Vec<NullVector> {
    let sample = &some.sample;
    let is_new = |relation: &&Relation| all.dependence.columns().all(|own| own != relation.column);
    let vector = |relation @ Relation { column, terms, slack }: &Relation| {
        let mut vector = zero.clone();
        vector.slopes[*column] = Dd::ONE;
        terms.iter().for_each(|&(j, share)| vector.slopes[j] = -share);
        let (defect, size) = (
            relation.defect(&sample.means),
            terms.iter().map(|(j, share)| (share.hi * sample.means[*j].hi).abs()),
        );
        let noise = 1e-13 * size.sum::<f64>() + slack / sample.weight.hi.sqrt();
        if sample.has_intercept() && defect.hi.abs() > noise {
            vector.intercept = -defect;
        }
        // A column that is zero in these rows has an arbitrary unit, which must not reach the others.
        let unit = all.sample.unit(*column) / sample.unit(*column);
        NullVector {
            column: *column,
            direction: Estimate {
                exponent: zero.exponent,
                ..vector.converted(sample, &all.sample, unit)
            },
            floor: LENIENCY * slack / unit,
        }
    };
    some.dependence.relations.iter().filter(is_new).map(vector).collect()
}

/// The estimate whose intercept and slopes are these `coefficients`.
fn estimate_of(coefficients: &[Dd], zero: &Estimate) -> Estimate {
    Estimate { intercept: coefficients[0], slopes: coefficients[1..].to_vec(), ..*zero }
}

impl<'a> Recession<'a> {
    /// A direction that separates some of the `suspects`, if there is one that moves none of the
    /// `pinned` rows. Those and the suspects together are the rows that `all` sums.
    pub fn find(
        all: &Summary,
        pinned: &[Dataset<'_>],
        suspects: &[Suspects<'_>],
        problem: Problem<'a>,
    ) -> Result<Option<Self>> {
        if suspects.is_empty() {
            return Ok(None);
        }
        let (engine, (all, zero)) = (problem.engine, reduced(all, problem)?);
        let summaries =
            pinned.iter().map(|rows| Summary::of(rows, engine)).collect::<Result<Vec<_>>>()?;
        let (free, floors) =
            match summaries.into_iter().reduce(|total, own| total.merged(&own, engine)) {
                Some(summary) => {
                    let (some, _) = reduced(&summary, problem)?;
                    let vectors = null_vectors(&some, &all, &zero);
                    let free = Matrix::from_fn(zero.slopes.len() + 1, vectors.len(), |j, k| {
                        vectors[k].direction.coefficient(j)
                    });
                    (free, Vec::from_iter(vectors.iter().map(|own| own.floor)))
                }
                None => (all.directions(), Vec::new()),
            };
        if free.ncols() == 0 {
            return Ok(None);
        }
        let moves = signed_moves(&all, &zero, &free, &floors, suspects, problem)?;
        let (whitened, whitening) = whitened(moves, problem)?;
        let Some((along, is_separated)) = cone::interior_point(whitened, engine.isa) else {
            return Ok(None);
        };
        let along = Matrix::from_fn(along.len(), 1, |k, _| Dd::from(along[k]));
        let direction = engine.isa.product(&free, &engine.isa.product(&whitening, &along));
        Ok(Some(Self {
            is_separated,
            direction: estimate_of(direction.column(0), &zero),
            all,
            problem,
        }))
    }

    /// The direction within the null space of the `kept` rows, unless that is empty.
    pub fn within(&self, kept: &Summary) -> Result<Option<Ray>> {
        let (some, zero) = reduced(kept, self.problem)?;
        let (mut direction, mut infinite) = (vec![Dd::ZERO; zero.slopes.len() + 1], Vec::new());
        let first = usize::from(!some.sample.has_intercept());
        for NullVector { column, direction: vector, .. } in null_vectors(&some, &self.all, &zero) {
            let share = self.direction.slopes[column];
            for j in (first..direction.len()).filter(|&j| vector.coefficient(j).hi != 0.0) {
                direction[j] += share * vector.coefficient(j);
                infinite.push(j - first);
            }
        }
        Ok((!infinite.is_empty())
            .then(|| Ray { direction: estimate_of(&direction, &zero), infinite }))
    }
}

/// How far each of the `free` directions moves each suspect row towards its side. A move within the
/// direction's entry of `floors` is rounding, and counts as none.
fn signed_moves(
    all: &Factorization,
    zero: &Estimate,
    free: &Matrix<Dd>,
    floors: &[f64],
    suspects: &[Suspects<'_>],
    problem: Problem<'_>,
) -> Result<Matrix> {
    let count = suspects.iter().map(|own| own.sides.len()).sum();
    limits::check_copy(count, 2 * free.ncols())?;
    let (mut moves, mut first) = (Matrix::zeros(count, free.ncols()), 0);
    for Suspects { dataset, sides } in suspects {
        let (weighted, roots) =
            all.projection(free, zero).collect(dataset, problem.engine, free.ncols())?;
        for (k, column) in weighted.columns().enumerate() {
            let (out, floor) =
                (&mut moves.column_mut(k)[first..], floors.get(k).copied().unwrap_or(0.0));
            for (i, value) in column.iter().zip(&roots).map(|(own, root)| own / root).enumerate() {
                out[i] = if value.abs() > floor { value * f64::from(sides[i]) } else { 0.0 };
            }
        }
        first += sides.len();
    }
    Ok(moves)
}

/// The matrix with orthonormal columns, and what `moves` was multiplied by for that.
fn whitened(moves: Matrix, problem: Problem<'_>) -> Result<(Matrix, Matrix<Dd>)> {
    let (engine, zeros) = (problem.engine, vec![0.0; moves.nrows()]);
    let x = MatrixView::column_major(moves.as_slice(), moves.nrows(), moves.ncols())?;
    let observed = Observed { y: MatrixView::of_slice(&zeros), weights: None };
    let dataset =
        Dataset::new(x, None, Missing::Error, engine.isa)?.with_targets(observed, &[0])?;
    let Solution { factorization, estimates, .. } =
        Problem::least_squares(Intercept::Absent, engine).solve_tall(&dataset, Method::Auto)?;
    let (directions, sample) = (factorization.directions(), &factorization.sample);
    let (whitened, _) = factorization.projection(&directions, &estimates[0]).collect(
        &dataset,
        engine,
        directions.ncols(),
    )?;
    Ok((
        whitened,
        Matrix::from_fn(moves.ncols(), directions.ncols(), |j, k| {
            directions[(j + 1, k)] / sample.unit(j)
        }),
    ))
}
