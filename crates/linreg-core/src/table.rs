//! The block reader: basis, weights, missing values and every check on single cells.

use std::ops::{AddAssign, Range};

use crate::kernel::{self, Ahead};
use crate::{
    Affine, Basis, Block, Error, InstructionSet, MatrixView, Observed, ROUNDING_UNIT, Result,
    WeightKind,
};

/// What to do with a row that holds a NaN. An infinity is always an error.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
pub enum Missing {
    /// Fail, and say where it is.
    #[default]
    Error,
    /// Leave the row out, with its weight.
    Drop,
}

/// What the rows add up to, apart from their values.
#[derive(Clone, Copy, Debug, Default, PartialEq)]
pub struct Tally {
    /// Rows with a positive weight and no missing value.
    pub rows: usize,
    /// The sum of their counts, or else their number.
    pub observations: f64,
    /// Σ ln wₙ, for weights that are precisions or sigmas.
    pub log_precision: f64,
}

impl AddAssign for Tally {
    fn add_assign(&mut self, other: Self) {
        self.rows += other.rows;
        self.observations += other.observations;
        self.log_precision += other.log_precision;
    }
}

/// The columns `[Φ | T]`, features and then targets, ready to be read in blocks.
#[derive(Clone, Copy, Debug)]
pub struct Table<'a> {
    x: MatrixView<'a>,
    basis: Option<&'a dyn Basis>,
    features: usize,
    y: MatrixView<'a>,
    /// The columns of `y` in use.
    targets: &'a [usize],
    weights: Option<(WeightKind, MatrixView<'a>)>,
    missing: Missing,
    pub(crate) isa: InstructionSet,
}

impl<'a> Table<'a> {
    /// The features alone.
    ///
    /// # Errors
    ///
    /// [`Error::Empty`] if `x` has no rows or no columns.
    pub fn new(
        x: MatrixView<'a>,
        basis: Option<&'a dyn Basis>,
        missing: Missing,
        isa: InstructionSet,
    ) -> Result<Self> {
        x.require_cells("x")?;
        let basis = basis.filter(|basis| !basis.is_identity());
        let features = basis.map_or(x.ncols(), |basis| basis.width(x.ncols()));
        Ok(Self { x, basis, features, y: x, targets: &[], weights: None, missing, isa })
    }

    /// Adds the weights, and the columns of `y` that `targets` lists.
    ///
    /// # Errors
    ///
    /// [`Error::Empty`] or [`Error::Mismatch`] unless both have a row for each row of `x`.
    pub fn with_targets(self, observed: Observed<'a>, targets: &'a [usize]) -> Result<Self> {
        let Observed { y, weights } = observed;
        y.require_cells("y")?;
        y.require_rows("y", self.nrows())?;
        if let Some((kind, weights)) = weights {
            weights.require_rows(kind.argument(), self.nrows())?;
        }
        Ok(Self { y, targets, weights, ..self })
    }

    /// The number of rows, usable or not.
    pub fn nrows(&self) -> usize {
        self.x.nrows()
    }

    /// The number of columns of Φ.
    pub fn features(&self) -> usize {
        self.features
    }

    /// The number of targets.
    pub fn targets(&self) -> usize {
        self.targets.len()
    }

    /// Features and targets together.
    pub fn ncols(&self) -> usize {
        self.features + self.targets.len()
    }

    /// What the weights mean, if there are any.
    pub fn weight_kind(&self) -> Option<WeightKind> {
        self.weights.map(|(kind, _)| kind)
    }

    /// The largest relative error with which a feature was stored.
    pub fn rounding_unit(&self) -> f64 {
        if self.basis.is_some() { ROUNDING_UNIT } else { self.x.cells.rounding_unit() }
    }

    /// At least `nrows` rows, or all, spread over the table so that sorting does not bias them.
    pub fn sample(&self, nrows: usize) -> Self {
        // An odd step is less likely to fall in with a period of the data.
        let step = ((self.nrows() / nrows).max(1) - 1) | 1;
        let weights = self.weights.map(|(kind, weights)| (kind, weights.every(step)));
        Self { x: self.x.every(step), y: self.y.every(step), weights, ..*self }
    }

    /// Replaces each row's prediction by the first target less it, or by NaN if the row has a
    /// missing value.
    ///
    /// # Errors
    ///
    /// Names the first cell or weight that the table's rules refuse, or a result that overflows.
    pub fn subtract_from_target(&self, predictions: &mut [f64]) -> Result<()> {
        const BLOCK_ROWS: usize = 1024;
        let mut block = Block::new(self.isa, BLOCK_ROWS.min(self.nrows()), 2, false);
        for (first, values) in (0..).step_by(BLOCK_ROWS).zip(predictions.chunks_mut(BLOCK_ROWS)) {
            let rows = first..first + values.len();
            self.read(rows.clone(), self.features..self.features + 1, None, &mut block);
            self.read_weights(rows.clone(), &mut block);
            let cells = block.high.column(0).iter().zip(block.high.column(1));
            for ((row, value), (&weight, target)) in rows.zip(values).zip(cells) {
                *value = target - *value;
                if !value.is_finite() || !self.allows(weight) {
                    *value = self.vet(row, *value, "the residual of row")?;
                }
            }
        }
        Ok(())
    }

    /// Whether blocks need low parts on every route.
    pub(crate) fn has_basis(&self) -> bool {
        self.basis.is_some()
    }

    pub(crate) fn look_ahead(&self, rows: &Range<usize>, ahead: &mut Ahead) {
        ahead.add(&self.x, rows, 0..self.x.ncols());
        if let (Some(&first), Some(&last)) = (self.targets.first(), self.targets.last()) {
            ahead.add(&self.y, rows, first..last + 1);
        }
        if let Some((_, weights)) = &self.weights {
            ahead.add(weights, rows, 0..1);
        }
    }

    /// Copies `columns` to the block's value columns, unchecked. Only a block that is not exact
    /// can be given `maps`, which has one for each column read.
    pub(crate) fn read(
        &self,
        rows: Range<usize>,
        columns: Range<usize>,
        maps: Option<&[Affine]>,
        block: &mut Block,
    ) {
        block.set_rows(rows.len());
        if block.is_exact() {
            (1..=columns.len()).for_each(|j| block.low.column_mut(j).fill(0.0));
        }
        let features = columns.start.min(self.features)..columns.end.min(self.features);
        match self.basis {
            _ if features.is_empty() => {}
            Some(basis) => basis.expand(&self.x, rows.clone(), features.clone(), block),
            None => block.high.read(self.isa, &self.x, (rows.clone(), features.clone()), maps, 1),
        }
        let mut index = features.len();
        let targets = &self.targets[columns.start - features.start..columns.end - features.end];
        for run in targets.chunk_by(|a, b| a + 1 == *b) {
            let cells = (rows.clone(), run[0]..run[0] + run.len());
            block.high.read(self.isa, &self.y, cells, maps.map(|maps| &maps[index..]), index + 1);
            index += run.len();
        }
    }

    /// Copies the weights, or ones, to column 0. Returns whether all are valid and positive.
    pub(crate) fn read_weights(&self, rows: Range<usize>, block: &mut Block) -> bool {
        let Some((_, weights)) = &self.weights else {
            block.high.column_mut(0).fill(1.0);
            return true;
        };
        block.high.read(self.isa, weights, (rows, 0..1), None, 0);
        kernel::all_allowed(self.isa, block.high.column(0))
    }

    /// Reads all columns, with weights in column 0 and zero there for a row that is left out.
    ///
    /// Unless it is `thorough`, this may let a bad cell through, to show up in the sums.
    pub(crate) fn load(
        &self,
        rows: Range<usize>,
        maps: Option<&[Affine]>,
        thorough: bool,
        block: &mut Block,
    ) -> Result<()> {
        self.read(rows.clone(), 0..self.ncols(), maps, block);
        let all_count = self.read_weights(rows.clone(), block);
        if thorough || !all_count || self.missing == Missing::Drop || self.features == 0 {
            let mut marks = vec![0.0; rows.len()];
            self.mark(block, self.ncols(), &mut marks);
            self.screen(rows.start, &marks, block.high.column_mut(0))?;
        }
        block.clear_padding();
        Ok(())
    }

    /// Marks with NaN the rows in which one of the first `count` values is not finite.
    pub(crate) fn mark(&self, block: &Block, count: usize, marks: &mut [f64]) {
        (1..=count).for_each(|j| kernel::mark_non_finite(self.isa, marks, block.high.column(j)));
    }

    /// Inspects the rows from `first` on that are marked or have a bad weight, and sets the
    /// weights of dropped ones to zero.
    pub(crate) fn screen(&self, first: usize, marks: &[f64], weights: &mut [f64]) -> Result<()> {
        for ((row, mark), weight) in (first..).zip(marks).zip(weights) {
            // With no feature, nothing carries a NaN in x to the marks.
            if mark.is_nan() || !self.allows(*weight) || self.features == 0 {
                if !self.is_complete(row)? {
                    *weight = 0.0;
                } else if *weight > 0.0 {
                    self.check_basis(row)?;
                }
            }
        }
        Ok(())
    }

    /// What to report for a suspect row whose result is `value`: that, or NaN if it is dropped.
    pub(crate) fn vet(&self, row: usize, value: f64, what: &'static str) -> Result<f64> {
        match self.is_complete(row)? {
            true if value.is_finite() => Ok(value),
            true => self.check_basis(row).and(Err(Error::Overflow { what, index: row })),
            false => Ok(f64::NAN),
        }
    }

    fn allows(&self, weight: f64) -> bool {
        self.weight_kind().unwrap_or(WeightKind::Counts).allows(weight)
    }

    /// Looks at each input cell of one row: `false` means that the row is dropped.
    fn is_complete(&self, row: usize) -> Result<bool> {
        let excused = |value: f64| value.is_nan() && self.missing == Missing::Drop;
        let inputs = (0..self.x.ncols()).map(|column| ("x", column, self.x.at(row, column)));
        let targets = self.targets.iter().map(|&column| ("y", column, self.y.at(row, column)));
        let mut complete = true;
        for (argument, column, value) in inputs.chain(targets).filter(|cell| !cell.2.is_finite()) {
            complete = false;
            if !excused(value) {
                return Err(Error::NotFinite { argument, row, column, value });
            }
        }
        match self.weights.map(|(kind, weights)| (kind, weights.at(row, 0))) {
            Some((_, weight)) if excused(weight) => Ok(false),
            Some((kind, weight)) if !kind.allows(weight) => Err(kind.reject(row, weight)),
            _ => Ok(complete),
        }
    }

    fn check_basis(&self, row: usize) -> Result<()> {
        const CHUNK: usize = 64;
        let count = if self.has_basis() { self.features } else { 0 };
        for first in (0..count).step_by(CHUNK) {
            let functions = first..self.features.min(first + CHUNK);
            let mut block = Block::new(self.isa, 1, functions.len() + 1, true);
            self.read(row..row + 1, functions.clone(), None, &mut block);
            for (j, function) in (1..).zip(functions) {
                let value = block.high.column(j)[0];
                if !value.is_finite() {
                    return Err(Error::BasisNotFinite { row, function });
                }
            }
        }
        Ok(())
    }
}
