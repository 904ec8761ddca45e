//! Lays terms out as columns, in full or in the compact form of a sparse design matrix.

use std::collections::{BTreeMap, BTreeSet};
use std::ops::Range;
use std::sync::Arc;

use linreg_core::{Error, MatrixView};
use linreg_engine::data::{Basis, Input, Slot, Sparse, TermPenalty};
use linreg_engine::simd::Block;

use super::levels::Levels;
use super::term::{Coding, Part, Term};
use crate::basis::Run;
use crate::limits::MAX_COEFFICIENTS;

#[derive(Debug)]
pub(crate) struct TermLayout {
    pub terms: Vec<Term>,
    inputs: Vec<Input>,
    /// The index of each term's first function, followed by the total number of functions.
    starts: Vec<usize>,
    /// Whether a categorical term is written as its numeric products and a cell index, not in full.
    is_compact: bool,
    sparse: Option<Sparse>,
    selection: Option<Vec<usize>>,
    /// The magnitude below which a column's functions underflow, for the few columns that have one.
    least_magnitudes: BTreeMap<usize, f64>,
    /// The columns that some term reads as numbers, and those that one transforms or multiplies.
    numbers: BTreeSet<usize>,
    transformed: BTreeSet<usize>,
}

impl TermLayout {
    pub fn new(terms: Vec<Term>) -> Self {
        /// Below this many functions for each compact column, dense kernels are quicker.
        const LEAST_SPARSITY: usize = 6;
        let mut full = Self::of(terms.clone(), false);
        let compact = Self::of(terms, true);
        if (LEAST_SPARSITY.saturating_mul(compact.width(0).saturating_add(2))..=MAX_COEFFICIENTS)
            .contains(&full.width(0))
        {
            full.sparse = Some(full.sparse_form(compact));
        }
        full
    }

    fn of(terms: Vec<Term>, is_compact: bool) -> Self {
        let input = |part: &Part| Input {
            column: part.column,
            is_text: part.levels().is_some_and(Levels::is_text),
        };
        let inputs: BTreeSet<Input> =
            terms.iter().flat_map(|term| &term.parts).map(input).collect();
        let inputs = Vec::from_iter(inputs);
        let mut starts = vec![0_usize];
        for term in &terms {
            let width = if is_compact && term.cells.is_some() {
                term.depth.saturating_add(1)
            } else {
                term.width()
            };
            starts.push(starts[starts.len() - 1].saturating_add(width));
        }
        let mut least_magnitudes = BTreeMap::new();
        for (column, least) in
            terms.iter().flat_map(Term::least_magnitudes).filter(|&(_, least)| least > 0.0)
        {
            least_magnitudes
                .entry(column)
                .and_modify(|most: &mut f64| *most = most.max(least))
                .or_insert(least);
        }
        let column = |term: &Term| match term.parts[..] {
            [Part { column, coding: Coding::Linear, .. }] => Some(column),
            _ => None,
        };
        let selection = terms.iter().map(column).collect();
        let numeric = |term: &Term| term.numeric().map(|part| part.column).collect::<Vec<_>>();
        let numbers = terms.iter().flat_map(numeric).collect();
        let transformed =
            terms.iter().filter(|term| term.copied_column().is_none()).flat_map(numeric).collect();
        Self {
            terms,
            inputs,
            starts,
            is_compact,
            selection,
            sparse: None,
            least_magnitudes,
            numbers,
            transformed,
        }
    }

    fn sparse_form(&self, compact: Self) -> Sparse {
        let (mut fixed, mut moving) = (Vec::new(), Vec::new());
        for ((term, first), column) in self.terms.iter().zip(&self.starts).zip(&compact.starts) {
            for k in 0..term.depth {
                let (first, value) = (first + k, column + k);
                match term.cells {
                    None => fixed.push((first, value)),
                    Some(_) => moving.push(Slot {
                        value,
                        cell: column + term.depth,
                        first,
                        stride: term.depth,
                    }),
                }
            }
        }
        Sparse { compact: Arc::new(compact), fixed, moving }
    }

    /// The functions of a term.
    pub fn functions_of(&self, term: usize) -> Range<usize> {
        self.starts[term]..self.starts[term + 1]
    }

    pub fn term_of(&self, function: usize) -> usize {
        self.starts.partition_point(|&start| start <= function) - 1
    }
}

impl Basis for TermLayout {
    fn width(&self, _: usize) -> usize {
        self.starts[self.terms.len()]
    }

    fn name(&self, function: usize, _: &dyn Fn(usize) -> String) -> String {
        let term = self.term_of(function);
        self.terms[term].name(function - self.starts[term])
    }

    fn expand(
        &self,
        x: &MatrixView<'_>,
        rows: Range<usize>,
        functions: Range<usize>,
        out: &mut Block,
    ) {
        for (term, ends) in self.terms.iter().zip(self.starts.windows(2)) {
            let is_compact = self.is_compact && term.cells.is_some();
            let end = ends[1] - usize::from(is_compact);
            match Run::of(ends[0]..end, &functions) {
                Some(run) if is_compact => term.write_products(x, rows.clone(), run, out),
                Some(run) => term.write(x, rows.clone(), run, out),
                None => {}
            }
            if let Some(run) = Run::of(end..ends[1], &functions) {
                for (out, cell) in
                    out.values_mut(run.index).0.iter_mut().zip(term.cells_of(x, rows.clone()))
                {
                    *out = if cell < 0.0 { -1.0 } else { cell };
                }
            }
        }
    }

    fn inputs(&self) -> Option<&[Input]> {
        Some(&self.inputs)
    }

    fn selection(&self) -> Option<&[usize]> {
        self.selection.as_deref()
    }

    fn refusal(&self, x: &MatrixView<'_>, row: usize) -> Option<Error> {
        self.terms.iter().flat_map(|term| &term.parts).find_map(|part| part.refusal(x, row))
    }

    fn is_unitless(&self, function: usize) -> bool {
        self.terms[self.term_of(function)].is_unitless()
    }

    fn least_magnitude(&self, input: usize) -> f64 {
        self.least_magnitudes.get(&input).copied().unwrap_or(0.0)
    }

    fn line(&self, input: usize) -> Option<Vec<(usize, f64)>> {
        self.terms.iter().zip(&self.starts).find_map(|(term, start)| match &term.parts[..] {
            [Part { column, coding: Coding::Curve(basis), .. }] if *column == input => {
                Some(basis.line(0)?.into_iter().map(|(j, weight)| (start + j, weight)).collect())
            }
            _ => None,
        })
    }

    fn term_inputs(&self, function: usize) -> Vec<usize> {
        self.terms[self.term_of(function)].parts.iter().map(|part| part.column).collect()
    }

    fn learnt_range(&self, input: usize) -> Option<(f64, f64)> {
        let mut parts = self.terms.iter().flat_map(|term| &term.parts);
        parts.find_map(|part| match &part.coding {
            Coding::Curve(basis) if part.column == input => basis.learnt_range(0),
            _ => None,
        })
    }

    /// A curve that interacts with a category has its penalty repeated for each level.
    fn penalties(&self, _: usize) -> Vec<TermPenalty> {
        let mut all = Vec::new();
        for (term, start) in self.terms.iter().zip(&self.starts) {
            if let [Part { coding: Coding::Curve(basis), .. }] =
                term.numeric().collect::<Vec<_>>()[..]
            {
                let own = basis.penalties(1);
                let cells = if own.is_empty() { 0 } else { term.cells.unwrap_or(1) };
                for offset in (0..cells).map(|cell| start + cell * term.depth) {
                    all.extend(
                        own.iter()
                            .map(|one| TermPenalty { first: offset + one.first, ..one.clone() }),
                    );
                }
            }
        }
        all
    }

    fn is_cut_down(&self, input: usize) -> bool {
        let mut parts = self.terms.iter().flat_map(|term| &term.parts);
        parts.any(|part| {
            part.column == input
                && matches!(&part.coding, Coding::Curve(basis) if basis.is_cut_down(0))
        })
    }

    fn is_category(&self, input: usize) -> bool {
        !self.numbers.contains(&input)
    }

    /// Excludes a transformed column: its functions share its rounding, which explains no aliasing.
    fn copied_input(&self, function: usize) -> Option<usize> {
        let column = self.terms[self.term_of(function)].copied_column();
        column.filter(|column| !self.transformed.contains(column))
    }

    fn sparse(&self) -> Option<&Sparse> {
        self.sparse.as_ref()
    }
}
