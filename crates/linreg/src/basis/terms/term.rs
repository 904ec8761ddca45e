//! One term: a product of numeric parts, repeated in each cell of its categorical parts.

use std::cmp::Reverse;
use std::ops::Range;

use linreg_core::MatrixView;
use linreg_engine::simd::Block;

use super::grouping::Membership;
use super::part::{Coding, Part};
use crate::basis::Run;
use crate::basis::cubic::Banded;
use crate::basis::polynomial::least_factor;
use crate::basis::smooth::Smooth;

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
    /// part does, and the first categorical part slowest. Smooths always vary fastest, and the groups
    /// of a random term slowest.
    pub fn new(parts: Vec<Part>) -> Self {
        let count = |is_category: bool| {
            let parts = parts.iter().filter(|part| part.is_categorical() == is_category);
            parts.map(Part::width).reduce(usize::saturating_mul)
        };
        let mut strides: Vec<(usize, usize)> = (0..parts.len()).map(|index| (index, 1)).collect();
        if parts.iter().all(|part| part.transform.is_none()) {
            strides.sort_by_key(|&(index, _)| (parts[index].levels().is_some(), Reverse(index)));
        }
        strides.sort_by_key(|&(index, _)| {
            (parts[index].smooth().is_none(), parts[index].grouping().is_some())
        });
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
        all.filter(move |(part, _)| part.is_categorical() == is_category)
    }

    /// The function that is numeric product `product` in the first cell, where each part has as many
    /// functions as `width` says.
    pub fn function_of(&self, mut product: usize, width: fn(&Part) -> usize) -> usize {
        let share = |(part, stride): (&Part, usize)| {
            let own = product % width(part);
            product /= width(part);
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

    /// Whether it depends on the row which of the term's functions may not be zero.
    pub fn is_moving(&self) -> bool {
        self.cells.is_some() || self.parts.iter().any(|part| part.banded().is_some())
    }

    /// The number of the term's functions that may not be zero in one row.
    pub fn compact_depth(&self) -> usize {
        self.numeric().map(Part::compact_width).fold(1, usize::saturating_mul)
    }

    /// The width of the term as those functions, followed by the first of them if it moves.
    pub fn compact_width(&self) -> usize {
        self.compact_depth().saturating_add(self.is_moving().into())
    }

    /// The groups, if this is a random term.
    pub fn groups(&self) -> Option<&Part> {
        self.parts.iter().find(|part| part.grouping().is_some())
    }

    /// The smooth parts, fastest first.
    pub fn margins(&self) -> impl Iterator<Item = (&Part, &Smooth)> {
        self.strided(false).filter_map(|(part, _)| Some((part, part.smooth()?)))
    }

    /// Whether this is a smooth or a random term, whose prior has a strength to be estimated.
    pub fn has_strength(&self) -> bool {
        self.groups().is_some() || self.margins().next().is_some()
    }

    /// The term with only the parts that `is_kept` accepts.
    pub fn only(&self, is_kept: impl Fn(&Part) -> bool) -> Self {
        Self::new(self.parts.iter().filter(|part| is_kept(part)).cloned().collect())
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
        self.parts.iter().filter(|part| !part.is_categorical())
    }

    pub fn name(&self, function: usize) -> String {
        let mut names = vec![String::new(); self.parts.len()];
        for &(index, stride) in &self.strides {
            let part = &self.parts[index];
            names[index] = part.function_name(function / stride % part.width());
        }
        // The groups of a random term are named last, wherever the formula first had its effect.
        let groups = self.parts.iter().position(|part| part.grouping().is_some());
        groups.into_iter().for_each(|index| names[index..].rotate_left(1));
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

    /// Writes the compact form of a term that moves: the products that may not be zero, and then how
    /// far along they are, or −1 if all are zero.
    pub fn write_compact(&self, x: &MatrixView<'_>, rows: Range<usize>, out: &mut Block) {
        let depth = self.compact_depth();
        let write_bands = |part: &Part, basis: &dyn Banded, out: &mut Block| {
            part.with_values(x, rows.clone(), |values, rows| basis.write_bands(values, rows, out));
        };
        if let [part] = &self.parts[..]
            && let Some(basis) = part.banded()
        {
            return write_bands(part, basis, out);
        }
        let mut cells = self.cells_of(x, rows.clone());
        if self.parts.iter().all(|part| part.banded().is_none()) {
            self.write_products(x, rows, Run { functions: 0..depth, index: 0 }, out);
        } else {
            (0..depth).for_each(|index| out.values_mut(index).0.fill(1.0));
            let mut period = 1;
            for (part, stride) in self.strided(false) {
                let width = part.compact_width();
                let mut factors = out.scratch(width + 1);
                match part.banded() {
                    Some(basis) => write_bands(part, basis, &mut factors),
                    None => part.write(
                        x,
                        rows.clone(),
                        Run { functions: 0..width, index: 0 },
                        &mut factors,
                    ),
                }
                out.isa().axpy(&mut cells, stride as f64, factors.values(width).0);
                (0..depth)
                    .for_each(|index| out.multiply(index, (&factors, index / period % width)));
                period *= width;
            }
        }
        for (out, cell) in out.values_mut(depth).0.iter_mut().zip(cells) {
            *out = if cell < 0.0 { -1.0 } else { cell };
        }
    }

    /// The first function of each row's cell: −∞ at a reference level or in a new group, and NaN
    /// at a missing or unseen level.
    pub fn cells_of(&self, x: &MatrixView<'_>, rows: Range<usize>) -> Vec<f64> {
        let mut cells = vec![0.0; rows.len()];
        for (part, stride) in self.strided(true) {
            for (cell, group) in cells.iter_mut().zip(part.groups_of(x, rows.clone())) {
                *cell += match group {
                    Membership::Known(group) => (group * stride) as f64,
                    Membership::New => f64::NEG_INFINITY,
                    Membership::Missing => f64::NAN,
                };
            }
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
            let own = (function - self.function_of(product, Part::width)) as f64;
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
