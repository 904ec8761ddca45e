//! One term: a product of numeric parts, repeated in each cell of its categorical parts.

use std::ops::Range;
use std::sync::Arc;

use linreg_core::{Error, MatrixView};
use linreg_engine::data::Basis;
use linreg_engine::simd::Block;

use super::levels::Levels;
use crate::basis::polynomial::least_factor;
use crate::basis::{Run, are_same};

/// How one column enters a term.
#[derive(Clone, Debug)]
pub(crate) struct Part {
    pub column: usize,
    pub name: String,
    pub coding: Coding,
}

#[derive(Clone, Debug)]
pub(crate) enum Coding {
    Linear,
    Curve(Arc<dyn Basis>),
    Category { levels: Arc<Levels>, reference: Option<usize> },
}

impl Part {
    fn width(&self) -> usize {
        match &self.coding {
            Coding::Linear => 1,
            Coding::Curve(basis) => basis.width(1),
            Coding::Category { levels, reference } => {
                levels.names.len() - usize::from(reference.is_some())
            }
        }
    }

    pub fn levels(&self) -> Option<&Levels> {
        match &self.coding {
            Coding::Category { levels, .. } => Some(levels),
            _ => None,
        }
    }

    fn is_same_as(&self, other: &Self) -> bool {
        let is_coded_alike = match (&self.coding, &other.coding) {
            (Coding::Linear, Coding::Linear) => true,
            (Coding::Curve(ours), Coding::Curve(theirs)) => are_same(ours, theirs),
            (
                Coding::Category { levels, reference },
                Coding::Category { levels: their_levels, reference: their_reference },
            ) => {
                reference == their_reference
                    && levels.names == their_levels.names
                    && levels.is_text() == their_levels.is_text()
            }
            _ => false,
        };
        self.column == other.column && is_coded_alike
    }

    fn function_name(&self, function: usize) -> String {
        match &self.coding {
            Coding::Linear => self.name.clone(),
            Coding::Curve(basis) => basis.name(function, &|_| self.name.clone()),
            Coding::Category { levels, reference } => {
                let level = function
                    + usize::from(reference.is_some_and(|reference| function >= reference));
                format!("{}[{}]", self.name, levels.names[level])
            }
        }
    }

    fn write(&self, x: &MatrixView<'_>, rows: Range<usize>, run: Run, out: &mut Block) {
        match &self.coding {
            Coding::Curve(basis) => {
                out.from_column(run.index, |out| {
                    basis.expand(&x.column(self.column), rows, run.functions, out)
                });
            }
            _ => _ = out.copy_input(x, rows, self.column, run.index),
        }
    }

    pub fn refusal(&self, x: &MatrixView<'_>, row: usize) -> Option<Error> {
        match &self.coding {
            Coding::Linear => None,
            Coding::Category { levels, .. } => {
                levels.refusal(x.column(self.column), row, &self.name)
            }
            Coding::Curve(basis) => {
                basis.refusal(&x.column(self.column), row).map(|error| match error {
                    Error::BadValue { row, value, expected, .. } => {
                        Error::BadValue { column: self.name.clone(), row, value, expected }
                    }
                    other => other,
                })
            }
        }
    }
}

/// One term. Its function `cell·depth + k` is numeric product k in that cell, and zero elsewhere.
#[derive(Clone, Debug)]
pub(crate) struct Term {
    pub parts: Vec<Part>,
    /// The number of numeric products.
    pub depth: usize,
    /// The number of cells, unless no part is categorical.
    pub cells: Option<usize>,
}

impl Term {
    pub fn new(parts: Vec<Part>) -> Self {
        let count = |is_category: bool| {
            let parts = parts.iter().filter(|part| part.levels().is_some() == is_category);
            parts.map(Part::width).reduce(usize::saturating_mul)
        };
        Self { depth: count(false).unwrap_or(1), cells: count(true), parts }
    }

    pub fn width(&self) -> usize {
        self.depth.saturating_mul(self.cells.unwrap_or(1))
    }

    pub fn is_same_as(&self, other: &Self) -> bool {
        self.parts.len() == other.parts.len()
            && self.parts.iter().zip(&other.parts).all(|(a, b)| a.is_same_as(b))
    }

    /// The column that the functions copy in their cells, if they are not products or curves.
    pub fn copied_column(&self) -> Option<usize> {
        let mut numeric = self.numeric();
        let only = numeric.next().filter(|part| matches!(part.coding, Coding::Linear))?;
        numeric.next().is_none().then_some(only.column)
    }

    pub fn numeric(&self) -> impl DoubleEndedIterator<Item = &Part> {
        self.parts.iter().filter(|part| part.levels().is_none())
    }

    pub fn name(&self, function: usize) -> String {
        let (mut cell, mut product) = (function / self.depth, function % self.depth);
        let name = |part: &Part| {
            let digits = if part.levels().is_some() { &mut cell } else { &mut product };
            let own = *digits % part.width();
            *digits /= part.width();
            part.function_name(own)
        };
        let mut names: Vec<String> = self.parts.iter().rev().map(name).collect();
        names.reverse();
        names.join(":")
    }

    pub fn is_unitless(&self) -> bool {
        self.numeric().next().is_some()
            && self
                .numeric()
                .all(|part| matches!(&part.coding, Coding::Curve(basis) if basis.is_unitless(0)))
    }

    /// Each numeric column, with the magnitude below which its functions underflow.
    pub fn least_magnitudes(&self) -> impl Iterator<Item = (usize, f64)> {
        self.numeric().map(|part| match &part.coding {
            Coding::Curve(basis) => (part.column, basis.least_magnitude(0)),
            _ => (part.column, least_factor(self.numeric().count())),
        })
    }

    /// Writes the numeric products in `run`, ignoring the categorical parts.
    pub fn write_products(
        &self,
        x: &MatrixView<'_>,
        rows: Range<usize>,
        run: Run,
        out: &mut Block,
    ) {
        if let [part] = self.numeric().collect::<Vec<_>>()[..] {
            return part.write(x, rows, run, out);
        }
        run.indices().for_each(|index| out.values_mut(index).0.fill(1.0));
        let mut period = 1;
        for part in self.numeric().rev() {
            let mut factors = out.scratch(part.width());
            part.write(x, rows.clone(), Run { functions: 0..part.width(), index: 0 }, &mut factors);
            for (index, product) in run.indices().zip(run.functions.clone()) {
                out.multiply(index, (&factors, product / period % part.width()));
            }
            period *= part.width();
        }
    }

    /// Each row's cell index: −∞ at a reference level, and NaN at a missing or unseen level.
    pub fn cells_of(&self, x: &MatrixView<'_>, rows: Range<usize>) -> Vec<f64> {
        let mut cells = vec![0.0; rows.len()];
        for part in &self.parts {
            let Coding::Category { levels, reference } = &part.coding else { continue };
            let width = part.width() as f64;
            for (cell, level) in
                cells.iter_mut().zip(levels.find(x.column(part.column), rows.clone()))
            {
                *cell = *cell * width
                    + match (level, *reference) {
                        (None, _) => f64::NAN,
                        (Some(level), Some(reference)) if level == reference => f64::NEG_INFINITY,
                        (Some(level), Some(reference)) if level > reference => (level - 1) as f64,
                        (Some(level), _) => level as f64,
                    };
            }
        }
        cells
    }

    /// Writes the term's functions in `run`.
    pub fn write(&self, x: &MatrixView<'_>, rows: Range<usize>, run: Run, out: &mut Block) {
        if self.cells.is_none() {
            return self.write_products(x, rows, run, out);
        }
        let (mut products, cells) = (out.scratch(self.depth), self.cells_of(x, rows.clone()));
        self.write_products(x, rows, Run { functions: 0..self.depth, index: 0 }, &mut products);
        for (index, function) in run.indices().zip(run.functions) {
            let (own, (high, low)) = ((function / self.depth) as f64, out.values_mut(index));
            let (product_high, product_low) = products.values(function % self.depth);
            for (part, product) in [(high, product_high), (low, product_low)] {
                for ((out, &value), &cell) in part.iter_mut().zip(product).zip(&cells) {
                    // Multiplying by zero, rather than writing zero, preserves a NaN.
                    *out = value * if cell.is_nan() { cell } else { f64::from(cell == own) };
                }
            }
        }
    }
}
