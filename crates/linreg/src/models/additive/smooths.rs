//! A smooth term as its modes: free ones with a flat prior, and curved ones that are shrunk.

use std::ops::Range;

use linreg_core::Operand::{Plain, Transposed};
use linreg_core::{Matrix, dot};
use linreg_engine::dense::Backend;
use linreg_engine::num::{Dd, Unit};

use super::flat::Candidate;
use super::structure::SmoothTerm;
use super::sums::{Combination, Sums};
use crate::basis::smooth::Modes;

/// The share of a mode's length below which it counts as rounding error.
const DEPENDENT: f64 = 1e-10;

#[derive(Clone)]
pub(super) struct SmoothModes {
    columns: Range<usize>,
    /// The unit in which the term's functions have a mean square near 1.
    pub unit: Unit,
    /// The Gram matrix of the term's functions.
    pub gram: Matrix,
    /// The coefficients of the products of constants and lines. The constant is first.
    free: Matrix,
    curved: Matrix,
    /// For each margin, the roughness of each curved mode along it.
    pub roughness: Vec<Vec<f64>>,
    /// For each free mode, whether no earlier column spans it.
    pub is_kept: Vec<bool>,
    /// If the term is centred, the squared norm of the constant that was taken out.
    pub centred_weight: Option<f64>,
    /// Whether the term was centred although no other flat column has its mean.
    pub lacks_mean: bool,
}

impl SmoothModes {
    /// The modes of a tensor product are the products of those of its `margins`.
    pub fn new(term: &SmoothTerm, margins: &[&Modes], sums: &Sums) -> Self {
        let columns = term.functions.start + 1..term.functions.end + 1;
        let size = |column: usize| sums.moments.stored_norm(column - 1) * sums.unit(column);
        let largest = columns.clone().map(size).fold(0.0, f64::max);
        let unit = Unit::near(largest / sums.moments.weight.hi.sqrt());

        let roughness_of = |mode: usize| {
            Vec::from_iter(
                digits(mode, margins, Matrix::ncols).map(|(margin, own)| margin.roughness[own]),
            )
        };
        let count = margins.iter().map(|margin| margin.coefficients.ncols()).product();
        let (free, curved): (Vec<usize>, Vec<usize>) =
            (0..count).partition(|&mode| roughness_of(mode).iter().all(|&own| own == 0.0));
        let coefficients = |modes: &[usize]| {
            Matrix::from_fn(columns.len(), modes.len(), |function, k| {
                let both = digits(function, margins, Matrix::nrows).zip(digits(
                    modes[k],
                    margins,
                    Matrix::ncols,
                ));
                both.map(|((margin, i), (_, j))| margin.coefficients[(i, j)]).product()
            })
        };
        let along = |margin: usize| curved.iter().map(|&mode| roughness_of(mode)[margin]).collect();
        Self {
            gram: gram_of_functions(&columns, unit, sums),
            roughness: (0..margins.len()).map(along).collect(),
            free: coefficients(&free),
            curved: coefficients(&curved),
            is_kept: vec![true; free.len()],
            centred_weight: None,
            lacks_mean: false,
            columns,
            unit,
        }
    }

    /// The same modes, over rows that have other weights.
    pub fn reweighted(&self, sums: &Sums) -> Self {
        let mut modes =
            Self { gram: gram_of_functions(&self.columns, self.unit, sums), ..self.clone() };
        modes.centred_weight = self.centred_weight.map(|_| modes.size().powi(2));
        modes
    }

    /// The coefficients of each free mode that no earlier column spans.
    pub fn kept_free(&self) -> impl Iterator<Item = &[f64]> {
        self.free.columns().zip(&self.is_kept).filter(|(_, is_kept)| **is_kept).map(|own| own.0)
    }

    fn combination(&self, coefficients: &[f64], sums: &Sums) -> Combination {
        sums.of_raw(
            self.columns.clone().zip(coefficients.iter().map(|&own| Dd::from(own))),
            self.unit,
        )
    }

    pub fn free_count(&self) -> usize {
        self.free.ncols()
    }

    /// The norm of the constant mode.
    fn size(&self) -> f64 {
        self.gram.as_slice().iter().sum::<f64>().max(0.0).sqrt()
    }

    pub fn candidates<'a>(
        &'a self,
        sums: &'a Sums,
    ) -> impl ExactSizeIterator<Item = Candidate> + 'a {
        let tolerance = DEPENDENT * self.size();
        self.free
            .columns()
            .map(move |mode| Candidate { combination: self.combination(mode, sums), tolerance })
    }

    pub fn curved_combinations<'a>(
        &'a self,
        sums: &'a Sums,
    ) -> impl ExactSizeIterator<Item = Combination> + 'a {
        self.curved.columns().map(|mode| self.combination(mode, sums))
    }

    /// Leaves each free mode that `is_dropped` to the earlier columns that span it, by making the
    /// other modes orthogonal to it over the rows. Dropping the constant centres the term.
    /// The rows are those of the Gram matrix `over`, or else the term's own.
    pub fn project_out(&mut self, is_dropped: &[bool], over: Option<&Matrix>, backend: &Backend) {
        self.centred_weight = Some(self.size().powi(2)).filter(|_| is_dropped[0]);
        let gram = over.unwrap_or(&self.gram);
        let least = (1e3 * DEPENDENT).powi(2) * gram.as_slice().iter().sum::<f64>();
        for dropped in (0..is_dropped.len()).filter(|&k| is_dropped[k]) {
            let mode = Matrix::from_fn(self.free.nrows(), 1, |i, _| self.free[(i, dropped)]);
            let image = backend.product(Plain(gram), Plain(&mode));
            let squares = dot(image.column(0), mode.column(0));
            for others in [&mut self.free, &mut self.curved].into_iter().filter(|_| squares > least)
            {
                let overlaps = backend.product(Transposed(&image), Plain(others));
                backend.add_product(others, -1.0 / squares, Plain(&mode), Plain(&overlaps));
            }
        }
    }

    /// For each margin, a variance at which about a third of the curved modes would be fitted.
    pub fn starting_variances(&self, backend: &Backend) -> Vec<f64> {
        let images = backend.product(Plain(&self.gram), Plain(&self.curved));
        let squares =
            Vec::from_iter(images.columns().zip(self.curved.columns()).map(|(a, b)| dot(a, b)));
        let of_margin = |roughness: &Vec<f64>| {
            let logs = roughness.iter().zip(&squares).map(|(own, squares)| (own / squares).ln());
            let logs = Vec::from_iter(logs.filter(|log| log.is_finite()));
            (logs.iter().sum::<f64>() / logs.len().max(1) as f64).exp()
        };
        self.roughness.iter().map(of_margin).collect()
    }
}

/// The Gram matrix of the raw functions in some `columns`, each over `unit`.
fn gram_of_functions(columns: &Range<usize>, unit: Unit, sums: &Sums) -> Matrix {
    Matrix::from_fn(columns.len(), columns.len(), |i, j| {
        sums.raw_product(columns.start + i, columns.start + j, unit).hi
    })
}

/// Splits an index into one for each margin, which has as many as `count` of its coefficients says.
fn digits<'a>(
    mut index: usize,
    margins: &'a [&'a Modes],
    count: fn(&Matrix) -> usize,
) -> impl Iterator<Item = (&'a Modes, usize)> {
    margins.iter().map(move |&margin| {
        let own = index % count(&margin.coefficients);
        index /= count(&margin.coefficients);
        (margin, own)
    })
}
