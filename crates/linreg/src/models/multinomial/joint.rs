//! The basis in which the log-odds of all classes are one linear model.

use std::ops::Range;
use std::sync::Arc;

use linreg_core::{Matrix, MatrixView, default_name};
use linreg_engine::data::{Basis, Input};
use linreg_engine::simd::Block;

/// For each class but the first, the constant and the features, times the row's multiplier for it.
#[derive(Debug)]
pub(super) struct JointBasis {
    pub features: Option<Arc<dyn Basis>>,
    pub has_intercept: bool,
    /// The number of functions of one class.
    pub class_width: usize,
    /// A row for each source row, and a column for each class but the first.
    pub multipliers: Matrix,
}

impl Basis for JointBasis {
    fn width(&self, _: usize) -> usize {
        self.class_width * self.multipliers.ncols()
    }

    fn name(&self, function: usize, _: &dyn Fn(usize) -> String) -> String {
        default_name(function)
    }

    fn expand(
        &self,
        x: &MatrixView<'_>,
        rows: Range<usize>,
        functions: Range<usize>,
        out: &mut Block,
    ) {
        let (width, first) = (self.class_width, usize::from(self.has_intercept));
        let mut features = out.scratch(width);
        if self.has_intercept {
            features.values_mut(0).0.fill(1.0);
        }
        features.from_column(first, |block| match &self.features {
            _ if width == first => {}
            Some(basis) => basis.expand(x, rows.clone(), 0..width - first, block),
            None => block.copy_inputs(x, rows.clone(), 0..x.ncols(), 0),
        });
        let mut multipliers = Vec::new();
        for (index, function) in functions.enumerate() {
            if index == 0 || function % width == 0 {
                let column = self.multipliers.column(function / width);
                multipliers = rows
                    .clone()
                    .map(|row| column.get(x.source_row(row)).copied().unwrap_or(0.0))
                    .collect();
            }
            out.values_mut(index).0.copy_from_slice(&multipliers);
            out.multiply(index, (&features, function % width));
        }
    }

    fn inputs(&self) -> Option<&[Input]> {
        self.features.as_ref()?.inputs()
    }

    fn copied_input(&self, function: usize) -> Option<usize> {
        let feature = (function % self.class_width).checked_sub(usize::from(self.has_intercept))?;
        self.features.as_ref().map_or(Some(feature), |own| own.copied_input(feature))
    }
}
