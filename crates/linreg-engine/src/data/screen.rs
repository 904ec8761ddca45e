//! The checks of individual cells. Kernels mark suspect rows, and only those are inspected.

use linreg_core::{Error, MatrixView, Missing, Result, Source, WeightKind};

use super::basis::{Basis, Input};
use super::dataset::Dataset;
use crate::simd::{self, Block};

impl Dataset<'_> {
    /// Checks the column types, and refuses an input so small that its basis functions underflow.
    ///
    /// # Errors
    ///
    /// [`Error::BadColumn`] or [`Error::BasisUnderflow`].
    pub fn check_representable(&self) -> Result<()> {
        self.check_columns()?;
        let Some(basis) = self.basis else { return Ok(()) };
        for Input { column, .. } in self.inputs() {
            let least = basis.least_magnitude(column);
            let mut magnitudes = (0..self.nrows()).map(|row| self.x.at(row, column).abs());
            let largest = magnitudes.try_fold(0.0, |largest, value| {
                Some(value.max(largest)).filter(|&largest| largest < least)
            });
            if let Some(largest) = largest.filter(|&largest| largest > 0.0) {
                return Err(Error::BasisUnderflow { column, largest });
            }
        }
        Ok(())
    }

    /// Requires each column in use to be present, with text exactly where the basis takes text.
    ///
    /// # Errors
    ///
    /// [`Error::BadColumn`].
    pub fn check_columns(&self) -> Result<()> {
        let is_plain = |view: &MatrixView<'_>| matches!(view.source, Source::Numbers { .. });
        if is_plain(&self.x) && is_plain(&self.y) && self.basis.is_none() && self.weights.is_none()
        {
            return Ok(());
        }
        for Input { column, is_text } in self.inputs() {
            match self.basis.is_some_and(|basis| basis.is_category(column)) {
                true => self.x.require_labels("x", column, is_text)?,
                false => self.x.require_kind("x", column, is_text)?,
            }
        }
        self.targets.iter().try_for_each(|&j| self.y.require_kind("y", j, false))?;
        self.weights
            .map_or(Ok(()), |(kind, weights)| weights.require_kind(kind.argument(), 0, false))
    }

    /// The columns of `x` that are read.
    pub(super) fn inputs(&self) -> impl Iterator<Item = Input> {
        let some = self.basis.and_then(Basis::inputs);
        let all = 0..if some.is_some() { 0 } else { self.x.ncols() };
        some.into_iter()
            .flatten()
            .copied()
            .chain(all.map(|column| Input { column, is_text: false }))
    }

    /// The error for a dataset that has no usable row.
    pub fn no_usable_rows(&self) -> Error {
        Error::NoUsableRows { nrows: self.nrows(), target: self.first_target_column() }
    }

    /// Marks with NaN the rows in which one of the first `count` values is not finite.
    pub(crate) fn mark(&self, block: &Block, count: usize, marks: &mut [f64]) {
        simd::combine(self.isa, &block.high, std::iter::repeat_n(0.0, count), marks);
    }

    /// Inspects the block's rows that are marked or have a bad weight, and zeroes the weights of
    /// dropped ones. The block starts at row `first`, and `cells` says that it holds every column.
    pub(crate) fn screen(
        &self,
        first: usize,
        marks: &mut [f64],
        block: &mut Block,
        cells: bool,
    ) -> Result<()> {
        let kind = self.weight_kind().unwrap_or(WeightKind::Counts);
        // With no feature, nothing carries a NaN in x to the marks.
        simd::mark_refused(self.isa, marks, block.high.column(0), kind, self.features == 0);
        let block_has_every_cell =
            cells && self.missing == Missing::Drop && !self.has_basis() && self.features > 0;
        for i in simd::marked_rows(marks) {
            let weight = block.high.column(0)[i];
            let is_only_missing = block_has_every_cell
                && kind.allows(weight)
                && !(1..=self.ncols()).any(|j| block.high.column(j)[i].is_infinite());
            if is_only_missing || !self.is_complete(first + i)? {
                block.high.column_mut(0)[i] = 0.0;
            } else if weight > 0.0 {
                self.check_basis(first + i)?;
            }
        }
        Ok(())
    }

    /// Checks a suspect row whose result is `value`. Returns `value`, or NaN if the row is dropped.
    ///
    /// # Errors
    ///
    /// Names an invalid cell of the row, or says that `what` overflowed.
    pub fn check_row(&self, row: usize, value: f64, what: &'static str) -> Result<f64> {
        match self.is_complete(row)? {
            true if value.is_finite() => Ok(value),
            true if self.weights.is_some_and(|(_, weights)| weights.at(row, 0) == 0.0) => {
                Ok(f64::NAN)
            }
            true => self
                .check_basis(row)
                .and(Err(Error::Overflow { what, index: self.x.source_row(row) })),
            false => Ok(f64::NAN),
        }
    }

    /// Checks one row's inputs, targets and weight. Returns `false` if the row is to be dropped.
    fn is_complete(&self, row: usize) -> Result<bool> {
        let excused = |value: f64| value.is_nan() && self.missing == Missing::Drop;
        let is_label = |column: usize| self.basis.is_some_and(|basis| basis.is_category(column));
        let inputs =
            self.inputs().map(|input| ("x", &self.x, input.column, is_label(input.column)));
        let targets = self.targets.iter().map(|&column| ("y", &self.y, column, false));
        let mut complete = true;
        for (argument, view, column, is_label) in inputs.chain(targets) {
            match if is_label { view.label_at(row, column) } else { view.at(row, column) } {
                value if value.is_finite() => {}
                value if excused(value) => complete = false,
                _ => return Err(view.refusal(argument, row, column)),
            }
        }
        match self.weights.map(|(kind, view)| (kind, view, view.at(row, 0))) {
            Some((.., weight)) if excused(weight) => Ok(false),
            Some((kind, view, weight)) if !weight.is_finite() => {
                Err(view.refusal(kind.argument(), row, 0))
            }
            Some((kind, _, weight)) if !kind.allows(weight) => {
                Err(kind.reject(self.x.source_row(row), weight))
            }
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
                    let refusal = self.basis.and_then(|basis| basis.refusal(&self.x, row));
                    let row = self.x.source_row(row);
                    return Err(refusal.unwrap_or(Error::BasisNotFinite { row, function }));
                }
            }
        }
        let of_offset = self.basis.and_then(Basis::offset);
        of_offset.and_then(|offset| offset.refusal(&self.x, row)).map_or(Ok(()), Err)
    }
}
