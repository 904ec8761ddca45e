//! All that an additive model needs of its rows.

use linreg_core::{Matrix, Missing, Result, WeightKind};
use linreg_engine::data::{Basis, Dataset};
use linreg_engine::dense::Engine;
use linreg_engine::num::{Dd, Unit};
use linreg_engine::parallel::{for_each_chunk, map_if_worthwhile};
use linreg_engine::pass::LevelSums;
use linreg_engine::solve::{Intercept, Moments, Summary};

use super::structure::{RandomFactor, Structure};
use crate::basis::terms::grouping::Membership;
use crate::basis::terms::layout::TermLayout;
use crate::basis::terms::term::Term;
use crate::fit::Options;

/// A linear combination of the Gram matrix's columns, which are shifted and scaled.
pub(super) type Combination = Vec<(usize, Dd)>;

pub(super) struct Sums {
    /// The summary of every function but those of the eliminated factor.
    pub summary: Summary,
    pub moments: Moments,
    /// The Gram matrix of the ones, those functions and the target.
    pub gram: Matrix<Dd>,
    pub levels: Option<LevelSums>,
    /// Whether the weights are the precisions themselves, and not only in proportion to them.
    pub is_noise_known: bool,
}

/// The factor that is summed level by level, for some usable rows.
pub(super) struct Elimination<'a> {
    factor: &'a RandomFactor,
    /// The terms of all other functions.
    rest: TermLayout,
    /// The level of each row.
    levels: Vec<u32>,
}

impl<'a> Elimination<'a> {
    /// `None` if the structure eliminates no factor.
    pub fn of(
        usable: &Dataset<'_>,
        options: &Options,
        structure: &'a Structure,
    ) -> Result<Option<Self>> {
        let Some((factor, layout)) = structure.eliminated_factor().zip(options.layout()) else {
            return Ok(None);
        };
        let is_kept =
            |term: &&Term| term.groups().is_none_or(|groups| groups.name != factor.name());
        let rest = TermLayout::new(
            layout.terms.iter().filter(is_kept).cloned().collect(),
            layout.offset.clone(),
        );
        Ok(Some(Self { factor, rest, levels: levels_of(usable, factor)? }))
    }
}

/// The source rows that a fit uses, unless it uses them all.
pub(super) fn usable_rows(dataset: &Dataset<'_>) -> Result<Option<Vec<usize>>> {
    let may_drop = dataset.missing() == Missing::Drop || dataset.weight_kind().is_some();
    let usable = may_drop.then(|| dataset.usable_rows()).transpose()?;
    Ok(usable.filter(|own| own.len() < dataset.nrows()))
}

impl Sums {
    pub fn of_rows(
        dataset: &Dataset<'_>,
        options: &Options,
        structure: &Structure,
    ) -> Result<Self> {
        let nrows = dataset.nrows();
        let usable = if structure.eliminated.is_some() { usable_rows(dataset)? } else { None };
        let dataset = usable.as_ref().map_or(*dataset, |rows| dataset.pick(rows));
        let elimination = Elimination::of(&dataset, options, structure)?;
        Self::of_usable(&dataset, elimination.as_ref(), options, |rows| {
            let mut summary = Summary::extended(rows, &options.engine)?;
            summary.shape.nrows = nrows;
            Ok(summary)
        })
    }

    /// Sums the rows of an `elimination`. `summarise` sums the functions that are not eliminated.
    pub fn of_usable(
        dataset: &Dataset<'_>,
        elimination: Option<&Elimination<'_>>,
        options: &Options,
        summarise: impl FnOnce(&Dataset<'_>) -> Result<Summary>,
    ) -> Result<Self> {
        let Some(Elimination { factor, rest, levels }) = elimination else {
            return Ok(Self::of_summary(summarise(dataset)?, options));
        };
        let dataset = dataset.with_basis(Some(rest as &dyn Basis));
        let summary = summarise(&dataset)?;
        let scaling = &summary.sums.scaling;
        let levels = LevelSums::of(&dataset, levels, factor.levels(), &factor.basis, scaling)?;
        Ok(Self { levels: Some(levels), ..Self::of_summary(summary, options) })
    }

    pub fn of_summary(summary: Summary, options: &Options) -> Self {
        let intercept = if options.intercept { Intercept::Free } else { Intercept::Absent };
        let products = &summary.sums.products;
        let gram = Matrix::from_fn(products.width(), products.width(), |i, j| {
            products.column(i.max(j))[i.min(j)]
        });
        let moments = Moments::of(&summary.sums, summary.shape.clone(), intercept);
        let is_noise_known = match options.family {
            Some(family) => !family.estimates_dispersion(),
            None => summary.shape.weight_kind == Some(WeightKind::Sigmas),
        };
        Self { summary, moments, gram, levels: None, is_noise_known }
    }

    /// The target's column.
    pub fn target(&self) -> usize {
        self.moments.means.len()
    }

    pub fn unit(&self, column: usize) -> Unit {
        column.checked_sub(1).map_or(Unit::ONE, |j| self.moments.unit(j))
    }

    pub fn shift(&self, column: usize) -> f64 {
        column.checked_sub(1).map_or(0.0, |j| self.summary.sums.scaling.shift(j))
    }

    /// The unit of the weighted residuals.
    pub fn noise_unit(&self) -> Unit {
        self.unit(self.target()) * self.moments.root_unit()
    }

    /// The combination that equals these multiples of the raw functions, over `unit`.
    pub fn of_raw(&self, multiples: impl Iterator<Item = (usize, Dd)>, unit: Unit) -> Combination {
        let multiples = multiples.filter(|(_, multiple)| multiple.hi != 0.0);
        let mut combination = Vec::from_iter(
            multiples.map(|(column, multiple)| (column, multiple * (self.unit(column) / unit))),
        );
        let shift: Dd =
            combination.iter().map(|&(column, weight)| weight * Dd::from(self.shift(column))).sum();
        combination.extend((shift.hi != 0.0).then_some((0, shift)));
        combination
    }

    /// The inner product of two raw functions, each over `unit`.
    pub fn raw_product(&self, i: usize, j: usize, unit: Unit) -> Dd {
        let (gram, [shift_i, shift_j]) = (&self.gram, [i, j].map(|own| Dd::from(self.shift(own))));
        let unshifted = gram[(i, j)]
            + shift_i * gram[(0, j)]
            + shift_j * (gram[(i, 0)] + shift_i * gram[(0, 0)]);
        unshifted * (self.unit(i) / unit) * (self.unit(j) / unit)
    }

    /// Turns the Gram matrix into that within the levels of the eliminated factor.
    pub fn remove_levels(&mut self) {
        let Some(levels) = &self.levels else { return };
        let width = self.gram.nrows();
        for_each_chunk(self.gram.as_mut_slice(), width, 8 * width * width, |(j, column)| {
            column.iter_mut().enumerate().for_each(|(i, sum)| *sum -= levels.between(i, j));
        });
    }
}

/// The Gram matrix of some combinations of the columns that have this `gram`.
pub(super) fn gram_of(
    combinations: &[Combination],
    gram: &Matrix<Dd>,
    engine: &Engine,
) -> Matrix<Dd> {
    let weights: usize = combinations.iter().map(Vec::len).sum();
    let times_combinations = |matrix: &Matrix<Dd>| {
        let mut product = Matrix::zeros(matrix.nrows(), combinations.len());
        for_each_chunk(
            product.as_mut_slice(),
            matrix.nrows().max(1),
            2 * weights * matrix.nrows(),
            |(k, sums)| {
                for &(column, weight) in &combinations[k] {
                    engine.isa.add_multiple(sums, weight, matrix.column(column));
                }
            },
        );
        product
    };
    times_combinations(&times_combinations(gram).transpose())
}

/// The level of each row.
fn levels_of(dataset: &Dataset<'_>, factor: &RandomFactor) -> Result<Vec<u32>> {
    const RUN: usize = 4096;
    let (x, nrows) = (dataset.x(), dataset.nrows());
    let levels_from = |first: usize| {
        let groups = factor.groups.groups_of(&x, first..nrows.min(first + RUN));
        let level = |(row, group)| match group {
            Membership::Known(level) => Ok(level as u32),
            Membership::New => Err(factor.groups.unlearnt_group(&x, row)),
            Membership::Missing => dataset
                .check_row(row, f64::NAN, "the group of row")
                .and(Err(dataset.no_usable_rows())),
        };
        (first..).zip(groups).map(level).collect::<Result<Vec<u32>>>()
    };
    let runs = map_if_worthwhile((0..nrows).step_by(RUN).collect(), 20 * nrows, levels_from);
    Ok(runs.into_iter().collect::<Result<Vec<_>>>()?.concat())
}
