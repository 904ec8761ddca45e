//! The sweep: pivoted Cholesky in double-double, which finds the aliased columns as it solves.

use linreg_core::Matrix;

use super::dependence::{Dependence, Relation};
use super::equations::Equations;
use super::factor::{CholeskyFactor, Solved};
use crate::dense::Sweep;
use crate::num::Dd;
use crate::simd::InstructionSet;

pub fn sweep(equations: &dyn Equations, isa: InstructionSet) -> Solved {
    let (size, sides) = (equations.size(), equations.sides());
    let mut matrix = Matrix::zeros(size, size + sides);
    for j in 0..size + sides {
        equations.column(j, matrix.column_mut(j));
    }
    let norms: Vec<f64> = (0..size).map(|j| matrix[(j, j)].hi.max(0.0).sqrt()).collect();
    let tolerances: Vec<f64> = (0..size).map(|j| equations.tolerance(j)).collect();
    let test = RankTest { equations, tolerances: &tolerances, norms: &norms, isa };
    let mut sweep = Sweep::new(matrix, isa);

    let [mut root, mut inverse_root, mut inverse_low] = [(); 3].map(|()| Matrix::zeros(size, size));
    let (mut variances, mut forward_solved) = (vec![0.0; size], Matrix::zeros(size, sides));
    let mut unexplained: Vec<Dd> = (0..sides).map(|k| equations.total(k)).collect();
    let (mut dependence, mut terms) = (Dependence::default(), Vec::with_capacity(size));
    while let Some(pivot) = next_pivot(&sweep, equations) {
        terms.clear();
        terms.extend(sweep.regression(pivot));
        let residual = sweep.residual(pivot).hi;
        if test.is_aliased(pivot, &terms, residual) {
            dependence.relations.push(test.relation(pivot, &terms, &variances));
            sweep.set_aside(pivot);
            continue;
        }
        let inverse_length = Dd::ONE / sweep.residual(pivot).sqrt();
        isa.run(
            #[inline(always)]
            || {
                for (i, entry) in terms
                    .iter()
                    .map(|&(i, coefficient)| (i, -coefficient))
                    .chain([(pivot, Dd::ONE)])
                {
                    let Dd { hi, lo } = entry * inverse_length;
                    (inverse_root[(i, pivot)], inverse_low[(i, pivot)]) = (hi, lo);
                    variances[i] += hi * hi;
                }
            },
        );
        let row = sweep.keep(pivot);
        row[..size].iter().enumerate().for_each(|(j, entry)| root[(pivot, j)] = entry.hi);
        for (k, &half) in row[size..].iter().enumerate() {
            forward_solved[(pivot, k)] = half.hi;
            unexplained[k] -= half * half;
        }
    }

    let solutions = sweep.solutions();
    let factor = CholeskyFactor { root, inverse_root, inverse_low, variances };
    Solved {
        factor,
        solutions,
        forward_solved,
        unexplained,
        measured_error: vec![0.0; sides],
        dependence,
        may_be_aliased: false,
    }
}

/// The first open column, or else the one with the longest residual in raw units. That keeps the
/// coefficients of every dependence small in raw units, where the minimum-norm solution is sought.
fn next_pivot(sweep: &Sweep, equations: &dyn Equations) -> Option<usize> {
    if equations.keeps_order() {
        return sweep.open().next();
    }
    // Positive floats order as their bits do, so rescaling is a subtraction that cannot overflow.
    let length = |j: usize| {
        i128::from(sweep.residual(j).hi.max(0.0).to_bits())
            - (i128::from(2 * equations.exponent(j)) << 52)
    };
    sweep.open().min_by_key(|&j| -length(j))
}

struct RankTest<'a> {
    equations: &'a dyn Equations,
    tolerances: &'a [f64],
    norms: &'a [f64],
    isa: InstructionSet,
}

impl RankTest<'_> {
    /// The longest residual that rounding can explain in the regression of `column` on `terms`.
    fn slack(&self, column: usize, terms: &[(usize, Dd)]) -> f64 {
        self.tolerances[column]
            + terms
                .iter()
                .map(|(k, coefficient)| coefficient.hi.abs() * self.tolerances[*k])
                .sum::<f64>()
    }

    fn is_aliased(&self, column: usize, terms: &[(usize, Dd)], residual_squares: f64) -> bool {
        residual_squares.max(0.0).sqrt() <= self.slack(column, terms)
    }

    /// The dependence of an aliased column, without the terms that are only rounding. Those would
    /// flag unrelated columns, and spoil the minimum-norm solution when units differ.
    fn relation(&self, column: usize, terms: &[(usize, Dd)], variances: &[f64]) -> Relation {
        let slack = self.slack(column, terms);
        let (needed, noise): (Vec<_>, Vec<_>) = terms
            .iter()
            .partition(|(k, coefficient)| coefficient.hi.abs() > slack * variances[*k].sqrt());
        let removed: f64 = noise
            .iter()
            .map(|(k, coefficient): &(usize, Dd)| (coefficient.hi * self.norms[*k]).powi(2))
            .sum();
        let terms = if removed.sqrt() <= slack {
            needed
        } else {
            self.refit(column, &needed).unwrap_or_else(|| terms.to_vec())
        };
        Relation { column, terms, slack }
    }

    /// Regresses `column` on the columns of `terms` alone, if they still explain it. Terms that
    /// are each within rounding can matter together when their columns are nearly collinear.
    fn refit(&self, column: usize, terms: &[(usize, Dd)]) -> Option<Vec<(usize, Dd)>> {
        let mut columns: Vec<usize> = terms.iter().map(|&(k, _)| k).chain([column]).collect();
        columns.sort_unstable();
        let (mut matrix, mut buffer) =
            (Matrix::zeros(columns.len(), columns.len()), vec![Dd::ZERO; self.norms.len()]);
        for (j, &source) in columns.iter().enumerate() {
            let entries = self.equations.column(source, &mut buffer);
            (0..=j).for_each(|i| matrix[(i, j)] = entries[columns[i]]);
        }
        let (mut sweep, own) =
            (Sweep::new(matrix, self.isa), columns.partition_point(|&k| k < column));
        for j in (0..columns.len()).filter(|&j| j != own) {
            sweep.keep(j);
        }
        let terms: Vec<_> =
            sweep.regression(own).map(|(i, coefficient)| (columns[i], coefficient)).collect();
        self.is_aliased(column, &terms, sweep.residual(own).hi).then_some(terms)
    }
}
