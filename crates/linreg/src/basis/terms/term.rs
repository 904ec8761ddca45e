//! One term: a product of numeric parts, repeated in each cell of its categorical parts.

use std::cmp::Reverse;
use std::ops::Range;

use linreg_core::MatrixView;
use linreg_engine::simd::Block;

use super::part::{Coding, Part};
use crate::basis::Run;
use crate::basis::polynomial::least_factor;

/// One term: each product of the functions of its numeric parts, in each cell of its categorical
/// parts, and zero elsewhere.
#[derive(Clone, Debug)]
pub(crate) struct Term {
    pub parts: Vec<Part>,
    /// The number of numeric products.
    pub depth: usize,
    /// The number of cells, unless no part is categorical.
    pub cells: Option<usize>,
    /// Each part's index, with the step in the term's functions from one of its own to the next.
    /// The part that varies fastest comes first.
    strides: Vec<(usize, usize)>,
}

impl Term {
    /// In a formula's term the first part varies fastest, as in R. In any other the last numeric
    /// part does, and the first categorical part slowest.
    pub fn new(parts: Vec<Part>) -> Self {
        let count = |is_category: bool| {
            let parts = parts.iter().filter(|part| part.levels().is_some() == is_category);
            parts.map(Part::width).reduce(usize::saturating_mul)
        };
        let mut strides: Vec<(usize, usize)> = (0..parts.len()).map(|index| (index, 1)).collect();
        if parts.iter().all(|part| part.transform.is_none()) {
            strides.sort_by_key(|&(index, _)| (parts[index].levels().is_some(), Reverse(index)));
        }
        let mut next = 1_usize;
        for (index, stride) in &mut strides {
            *stride = next;
            next = next.saturating_mul(parts[*index].width());
        }
        Self { depth: count(false).unwrap_or(1), cells: count(true), strides, parts }
    }

    /// The categorical parts or the numeric ones, fastest first, each with its stride.
    pub fn strided(&self, is_category: bool) -> impl Iterator<Item = (&Part, usize)> {
        let all = self.strides.iter().map(|&(index, stride)| (&self.parts[index], stride));
        all.filter(move |(part, _)| part.levels().is_some() == is_category)
    }

    /// The function that is numeric product `product` in the first cell.
    pub fn function_of(&self, mut product: usize) -> usize {
        let share = |(part, stride): (&Part, usize)| {
            let own = product % part.width();
            product /= part.width();
            own * stride
        };
        self.strided(false).map(share).sum()
    }

    /// The numeric product that a function is, in its cell.
    pub fn product_of(&self, function: usize) -> usize {
        let mut period = 1;
        let share = |(part, stride): (&Part, usize)| {
            let share = function / stride % part.width() * period;
            period *= part.width();
            share
        };
        self.strided(false).map(share).sum()
    }

    pub fn width(&self) -> usize {
        self.depth.saturating_mul(self.cells.unwrap_or(1))
    }

    /// The width of the term as its numeric products, followed by its cell if it has any.
    pub fn compact_width(&self) -> usize {
        self.depth.saturating_add(self.cells.is_some().into())
    }

    pub fn is_same_as(&self, other: &Self) -> bool {
        self.parts.len() == other.parts.len()
            && self.parts.iter().zip(&other.parts).all(|(a, b)| a.is_same_as(b))
    }

    /// The column that the functions copy in their cells, if they are not products or curves.
    pub fn copied_column(&self) -> Option<usize> {
        let mut numeric = self.numeric();
        let only = numeric.next().filter(|part| matches!(part.coding, Coding::Linear))?;
        only.plain_column().filter(|_| numeric.next().is_none())
    }

    pub fn numeric(&self) -> impl Iterator<Item = &Part> {
        self.parts.iter().filter(|part| part.levels().is_none())
    }

    pub fn name(&self, function: usize) -> String {
        let mut names = vec![String::new(); self.parts.len()];
        for &(index, stride) in &self.strides {
            let part = &self.parts[index];
            names[index] = part.function_name(function / stride % part.width());
        }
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
        self.numeric().filter(|part| part.arithmetic().is_none()).map(|part| match &part.coding {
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
        for (part, _) in self.strided(false) {
            let mut factors = out.scratch(part.width());
            part.write(x, rows.clone(), Run { functions: 0..part.width(), index: 0 }, &mut factors);
            for (index, product) in run.indices().zip(run.functions.clone()) {
                out.multiply(index, (&factors, product / period % part.width()));
            }
            period *= part.width();
        }
    }

    /// The first function of each row's cell: −∞ at a reference level, and NaN at a missing or
    /// unseen level.
    pub fn cells_of(&self, x: &MatrixView<'_>, rows: Range<usize>) -> Vec<f64> {
        let mut cells = vec![0.0; rows.len()];
        for (part, stride) in self.strided(true) {
            let Coding::Category { levels, reference } = &part.coding else { continue };
            let (mut cells, reference) = (cells.iter_mut(), reference.unwrap_or(usize::MAX));
            let add = |level: Option<usize>| {
                let share = match level {
                    None => f64::NAN,
                    Some(level) if level == reference => f64::NEG_INFINITY,
                    Some(level) => ((level - usize::from(level > reference)) * stride) as f64,
                };
                cells.next().into_iter().for_each(|cell| *cell += share);
            };
            part.with_values(x, rows.clone(), |values, rows| levels.for_each(values, rows, add));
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
            let product = self.product_of(function);
            let own = (function - self.function_of(product)) as f64;
            let ((high, low), (product_high, product_low)) =
                (out.values_mut(index), products.values(product));
            for (part, product) in [(high, product_high), (low, product_low)] {
                for ((out, &value), &cell) in part.iter_mut().zip(product).zip(&cells) {
                    // Multiplying by zero, rather than writing zero, preserves a NaN.
                    *out = value * if cell.is_nan() { cell } else { f64::from(cell == own) };
                }
            }
        }
    }
}
