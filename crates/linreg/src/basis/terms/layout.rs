//! Lays terms out as columns, in full or in the compact form of a sparse design matrix.

use std::collections::{BTreeMap, BTreeSet};
use std::ops::Range;
use std::sync::Arc;

use linreg_core::{Error, Matrix, MatrixView};
use linreg_engine::data::{Basis, Input, Slot, Sparse, TermPenalty};
use linreg_engine::simd::Block;

use super::part::{Coding, Part};
use super::term::Term;
use crate::basis::Run;
use crate::language::Transform;
use crate::limits::MAX_COEFFICIENTS;

#[derive(Debug)]
pub(crate) struct TermLayout {
    pub terms: Vec<Term>,
    pub offset: Option<Arc<Transform>>,
    inputs: Vec<Input>,
    /// The index of each term's first function, followed by the total number of functions.
    starts: Vec<usize>,
    /// Whether a term that moves is written in its compact form, not in full.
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
    pub fn new(terms: Vec<Term>, offset: Option<Arc<Transform>>) -> Self {
        /// Below this many functions for each compact column, dense kernels are quicker.
        const LEAST_SPARSITY: usize = 6;
        const LEAST_BAND_SPARSITY: usize = 2;
        let mut full = Self::of(terms, offset, false);
        let break_even = |term: &Term| {
            let is_only_banded = term.is_moving() && term.cells.is_none();
            term.compact_width().saturating_mul(if is_only_banded {
                LEAST_BAND_SPARSITY
            } else {
                LEAST_SPARSITY
            })
        };
        let break_even =
            full.terms.iter().map(break_even).fold(2 * LEAST_SPARSITY, usize::saturating_add);
        let least_width = if full.has_strengths() { 0 } else { break_even };
        if (least_width..=MAX_COEFFICIENTS).contains(&full.width(0)) {
            let compact = Self::of(full.terms.clone(), full.offset.clone(), true);
            full.sparse = Some(full.sparse_form(compact));
        }
        full
    }

    fn of(terms: Vec<Term>, offset: Option<Arc<Transform>>, is_compact: bool) -> Self {
        let of_parts = terms.iter().flat_map(|term| &term.parts).flat_map(Part::inputs);
        let mut read =
            Vec::from_iter(of_parts.chain(offset.iter().flat_map(|own| own.inputs_as_labels())));
        read.sort_unstable();
        let as_numbers = read.iter().filter(|(_, is_label)| !is_label);
        let numbers = as_numbers.map(|(input, _)| input.column).collect();
        let mut inputs: Vec<Input> = read.into_iter().map(|(input, _)| input).collect();
        inputs.dedup();
        let mut starts = vec![0_usize];
        for term in &terms {
            let width = if is_compact { term.compact_width() } else { term.width() };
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
        let column = |term: &Term| term.copied_column().filter(|_| term.cells.is_none());
        let selection =
            terms.iter().map(column).collect::<Option<_>>().filter(|_| offset.is_none());
        let changed = terms.iter().filter(|term| term.copied_column().is_none());
        let transformed = changed.flat_map(Term::numeric).flat_map(Part::inputs);
        let transformed = transformed.map(|(input, _)| input.column).collect();
        Self {
            terms,
            offset,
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
            let depth = term.compact_depth();
            for k in 0..depth {
                let (first, value) = (first + term.function_of(k, Part::compact_width), column + k);
                match term.is_moving() {
                    false => fixed.push((first, value)),
                    true => moving.push(Slot { value, cell: column + depth, first }),
                }
            }
        }
        Sparse { compact: Arc::new(compact), fixed, moving }
    }

    /// Whether any term is smooth or random.
    pub fn has_strengths(&self) -> bool {
        self.terms.iter().any(Term::has_strength)
    }

    /// The groups of the random terms that have the most functions, and the number of those.
    pub fn largest_grouping(&self) -> Option<(&Part, usize)> {
        let mut widths = BTreeMap::new();
        for (groups, term) in self.terms.iter().filter_map(|term| Some((term.groups()?, term))) {
            let (_, width) = widths.entry(&groups.name).or_insert((groups, 0_usize));
            *width = width.saturating_add(term.width());
        }
        widths.into_values().max_by_key(|&(_, width)| width)
    }

    /// The penalties of each curve. One that interacts with a category has them for each level.
    fn penalties_of_curves(
        &self,
        penalties: impl Fn(&dyn Basis) -> Vec<TermPenalty>,
    ) -> Vec<TermPenalty> {
        let mut all = Vec::new();
        for (term, &start) in self.terms.iter().zip(&self.starts) {
            let [(Part { coding: Coding::Curve(basis), .. }, stride)] =
                Vec::from_iter(term.strided(false))[..]
            else {
                continue;
            };
            let own = penalties(&**basis);
            // A penalty covers consecutive functions, so levels that alternate share one.
            for offset in (start..start + term.width())
                .step_by(stride * term.depth)
                .take_while(|_| !own.is_empty())
            {
                all.extend(own.iter().map(|TermPenalty { first, matrix }| {
                    let entry = |i: usize, j: usize| {
                        if i % stride == j % stride {
                            matrix[(i / stride, j / stride)]
                        } else {
                            0.0
                        }
                    };
                    let size = stride * matrix.ncols();
                    TermPenalty {
                        first: offset + stride * first,
                        matrix: Matrix::from_fn(size, size, entry),
                    }
                }));
            }
        }
        all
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
            match Run::of(ends[0]..ends[1], &functions) {
                None => {}
                Some(run) if !(self.is_compact && term.is_moving()) => {
                    term.write(x, rows.clone(), run, out)
                }
                Some(run) if run.functions.len() == ends[1] - ends[0] => {
                    out.from_column(run.index, |out| term.write_compact(x, rows.clone(), out));
                }
                Some(run) => {
                    let mut whole = out.scratch(ends[1] - ends[0]);
                    term.write_compact(x, rows.clone(), &mut whole);
                    for (index, function) in run.indices().zip(run.functions) {
                        out.values_mut(index).0.fill(1.0);
                        out.multiply(index, (&whole, function));
                    }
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
        let mut parts = self.terms.iter().flat_map(|term| &term.parts);
        parts.find_map(|part| part.refusal(x, row)).or_else(|| self.offset()?.refusal(x, row))
    }

    fn offset(&self) -> Option<&dyn Basis> {
        Some(self.offset.as_deref()?)
    }

    fn is_unitless(&self, function: usize) -> bool {
        self.terms[self.term_of(function)].is_unitless()
    }

    fn least_magnitude(&self, input: usize) -> f64 {
        self.least_magnitudes.get(&input).copied().unwrap_or(0.0)
    }

    fn line(&self, input: usize) -> Option<Vec<(usize, f64)>> {
        self.terms.iter().zip(&self.starts).find_map(|(term, start)| match &term.parts[..] {
            [part @ Part { coding: Coding::Curve(basis), .. }]
                if part.plain_column() == Some(input) =>
            {
                Some(basis.line(0)?.into_iter().map(|(j, weight)| (start + j, weight)).collect())
            }
            _ => None,
        })
    }

    fn term_inputs(&self, function: usize) -> Vec<usize> {
        let parts = self.terms[self.term_of(function)].parts.iter();
        parts.flat_map(Part::inputs).map(|(input, _)| input.column).collect()
    }

    fn learnt_range(&self, input: usize) -> Option<(f64, f64)> {
        let mut parts = self.terms.iter().flat_map(|term| &term.parts);
        parts.find_map(|part| match &part.coding {
            Coding::Curve(basis) if part.plain_column() == Some(input) => basis.learnt_range(0),
            _ => None,
        })
    }

    fn penalties(&self, _: usize) -> Vec<TermPenalty> {
        self.penalties_of_curves(|basis| basis.penalties(1))
    }

    fn roughness(&self, line_share: f64) -> Vec<TermPenalty> {
        self.penalties_of_curves(|basis| basis.roughness(line_share))
    }

    fn is_cut_down(&self, input: usize) -> bool {
        let mut parts = self.terms.iter().flat_map(|term| &term.parts);
        parts.any(|part| {
            part.plain_column() == Some(input)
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
