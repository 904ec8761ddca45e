//! `Terms`: a basis that is described column by column, like a model formula.

pub(crate) mod contrasts;
pub(crate) mod grouping;
pub(crate) mod layout;
pub(crate) mod levels;
pub(crate) mod part;
mod resolve;
pub(crate) mod term;
pub(crate) mod unseen;

use std::collections::BTreeMap;
use std::ops::Range;
use std::sync::Arc;

use linreg_core::{Error, MatrixView, Result};
use linreg_engine::data::{Basis, Input, IntoBasis, Sparse, TermPenalty, Training};
use linreg_engine::simd::Block;

use self::contrasts::Contrasts;
use self::layout::TermLayout;
use self::part::{Coding, Part};
use self::term::Term;
use super::downcast;
use super::formula::Formula;
use super::smooth::Smooth;

/// A column of `x`, by name or by its index from zero.
#[derive(Clone, Debug, PartialEq, Eq)]
pub enum Column {
    /// A name from [`NamedColumns`](crate::NamedColumns) or [`Model::names`](crate::Model::names).
    Name(String),
    /// An index, counting from zero.
    Index(usize),
}

impl From<&str> for Column {
    fn from(name: &str) -> Self {
        Self::Name(name.to_owned())
    }
}

impl From<String> for Column {
    fn from(name: String) -> Self {
        Self::Name(name)
    }
}

impl From<&String> for Column {
    fn from(name: &String) -> Self {
        Self::Name(name.clone())
    }
}

impl From<usize> for Column {
    fn from(index: usize) -> Self {
        Self::Index(index)
    }
}

/// A basis that says how each column enters the model. Columns that it omits are not read.
///
/// ```
/// use linreg::{NamedColumns, Ols, basis::Terms};
///
/// let (area, price) = ([50.0, 70.0, 60.0, 90.0, 80.0], [110.0, 150.0, 160.0, 220.0, 170.0]);
/// let town = ["Ely", "Ely", "York", "York", "Ely"];
/// let table = NamedColumns::new().numbers("area", &area).text("town", &town);
///
/// let fit = Ols::new().basis(Terms::new().linear("area").categorical("town")).fit(&table, &price)?;
/// assert_eq!(fit.names(), ["intercept", "area", "town[York]"]);
/// assert!((fit.coefficient("town[York]").unwrap() - 30.0).abs() < 1e-12);
/// # Ok::<(), linreg::Error>(())
/// ```
#[derive(Clone, Debug, Default)]
#[must_use]
pub struct Terms {
    pub(crate) requests: Vec<TermRequest>,
    pub(crate) references: Vec<(Column, String)>,
    pub(crate) known: Vec<KnownLevels>,
    pub(crate) formula: Option<Formula>,
    pub(crate) contrasts: Contrasts,
    pub(crate) learnt: Option<Arc<TermLayout>>,
}

/// The levels of a column that were given or already learnt, and so need no data.
#[derive(Clone, Debug)]
pub(crate) struct KnownLevels {
    pub(crate) column: Column,
    pub(crate) levels: Vec<String>,
    /// Whether they were learnt from text.
    pub(crate) is_text: bool,
}

#[derive(Clone, Debug)]
pub(crate) enum TermRequest {
    Main(Column, TermKind),
    Interaction(Vec<Column>),
}

#[derive(Clone, Debug)]
pub(crate) enum TermKind {
    Linear,
    Curve(Arc<dyn Basis>),
    Categorical,
    Indicators,
}

impl Terms {
    /// A basis with no terms yet.
    pub fn new() -> Self {
        Self::default()
    }

    fn and(mut self, request: TermRequest) -> Self {
        self.requests.push(request);
        Self { learnt: None, ..self }
    }

    /// Adds a column of numbers as it is.
    pub fn linear(self, column: impl Into<Column>) -> Self {
        self.and(TermRequest::Main(column.into(), TermKind::Linear))
    }

    /// Adds an indicator, named like `firm[IBM]`, for each level of a column of text or of whole
    /// numbers. Levels are sorted, and the first is the reference, which has no indicator. In a
    /// model with no intercept, the first category keeps every level, as in R.
    pub fn categorical(self, column: impl Into<Column>) -> Self {
        self.and(TermRequest::Main(column.into(), TermKind::Categorical))
    }

    /// Like [`categorical`](Self::categorical), but with an indicator for the reference level too,
    /// for a penalty that should treat all levels alike. Interactions of the column are not affected.
    pub fn indicators(self, column: impl Into<Column>) -> Self {
        self.and(TermRequest::Main(column.into(), TermKind::Indicators))
    }

    /// Chooses the reference level of a categorical column.
    pub fn reference(mut self, column: impl Into<Column>, level: impl ToString) -> Self {
        self.references.push((column.into(), level.to_string()));
        Self { learnt: None, ..self }
    }

    /// Gives the levels of a categorical column, and their order, instead of learning them. A
    /// stream needs this if its first batch may lack some levels.
    pub fn with_levels(
        mut self,
        column: impl Into<Column>,
        levels: impl IntoIterator<Item = impl ToString>,
    ) -> Self {
        let levels = levels.into_iter().map(|level| level.to_string()).collect();
        self.known.push(KnownLevels { column: column.into(), levels, is_text: false });
        Self { learnt: None, ..self }
    }

    /// Adds the functions of `basis`, such as a spline, applied to one column.
    pub fn basis(self, column: impl Into<Column>, basis: impl IntoBasis) -> Self {
        self.and(TermRequest::Main(column.into(), TermKind::Curve(basis.into_basis())))
    }

    /// Adds the products of the functions of two columns, named like `value:firm[IBM]`.
    ///
    /// Each column enters as in its first main effect or, if it has none, as linear or categorical
    /// by its type. In `x:g`, the category `g` drops its reference level only if `x` is also in
    /// a term of fewer columns, or in an earlier one of as many. Otherwise every level gets a
    /// slope, as in R.
    pub fn interact(self, first: impl Into<Column>, second: impl Into<Column>) -> Self {
        self.interact_all([first.into(), second.into()])
    }

    /// Adds an interaction of two or more columns, as [`interact`](Self::interact) does for two.
    pub fn interact_all(self, columns: impl IntoIterator<Item = impl Into<Column>>) -> Self {
        self.and(TermRequest::Interaction(columns.into_iter().map(Into::into).collect()))
    }

    /// Adds the terms and the offsets on the right side of a formula, after all other terms, and in
    /// place of any earlier formula. The model's own option decides on the intercept.
    pub fn formula(self, formula: &Formula) -> Self {
        Self { formula: Some(formula.clone()), learnt: None, ..self }
    }

    /// The levels of a categorical column, in the [basis of a fit](crate::Fit::basis).
    pub fn levels(&self, column: impl Into<Column>) -> Option<&[String]> {
        self.parts_of(column.into()).find_map(|part| Some(&part.levels()?.names[..]))
    }

    /// The learnt basis of a column, if it is a `B`, in the [basis of a fit](crate::Fit::basis).
    pub fn basis_of<B: Basis>(&self, column: impl Into<Column>) -> Option<&B> {
        self.parts_of(column.into()).find_map(|part| match &part.coding {
            Coding::Curve(basis) => downcast(&**basis),
            _ => None,
        })
    }

    /// Whether a function is zero outside one level or cell.
    pub(crate) fn is_in_a_cell(&self, function: usize) -> bool {
        self.learnt
            .as_ref()
            .is_some_and(|layout| layout.terms[layout.term_of(function)].cells.is_some())
    }

    /// Finds the category that gains an indicator in `other`, which is these terms learnt with no
    /// intercept. Returns the range of its indicators here, and the index of the new one there.
    pub(crate) fn gained_level(&self, other: &Self) -> Option<(Range<usize>, usize)> {
        let (ours, theirs) = (self.learnt.as_ref()?, other.learnt.as_ref()?);
        let term = ours.terms.iter().zip(&theirs.terms).position(|(a, b)| !a.is_same_as(b))?;
        let indicators = ours.functions_of(term);
        match ours.terms[term].parts[..] {
            [Part { coding: Coding::Category { reference, .. }, .. }] => {
                Some((indicators.clone(), indicators.start + reference?))
            }
            _ => None,
        }
    }

    /// The functions of each term, with its parts' labels, and whether it has a category.
    pub(crate) fn spans(&self) -> impl Iterator<Item = (Range<usize>, Vec<String>, bool)> {
        self.learnt.iter().flat_map(|layout| {
            layout.terms.iter().enumerate().map(|(index, term)| {
                let labels = term.parts.iter().map(|part| part.label().to_owned()).collect();
                (layout.functions_of(index), labels, term.cells.is_some())
            })
        })
    }

    /// These learnt terms with some smooths replaced. `change` is given each smooth's part.
    pub(crate) fn with_smooths(&self, change: impl Fn(&Part, &Smooth) -> Option<Smooth>) -> Self {
        let mut changed = self.clone();
        let Some(layout) = &self.learnt else { return changed };
        let mut with_change = |part: &Part| {
            let Some(smooth) = part.smooth().and_then(|smooth| change(part, smooth)) else {
                return part.clone();
            };
            let coding = Coding::Curve(Arc::new(smooth));
            let learnt = changed.formula.iter_mut().flat_map(|formula| &mut formula.learnt);
            learnt
                .filter(|own| own.label == part.label())
                .for_each(|own| own.coding = coding.clone());
            Part { coding, ..part.clone() }
        };
        let terms = layout
            .terms
            .iter()
            .map(|term| Term::new(term.parts.iter().map(&mut with_change).collect()))
            .collect();
        Self { learnt: Some(Arc::new(TermLayout::new(terms, layout.offset.clone()))), ..changed }
    }

    /// The levels of each categorical column, by its index.
    pub(crate) fn categories(&self) -> foldhash::HashMap<usize, &[String]> {
        let of_groups = self.parts().flat_map(|part| {
            let factors = part.grouping().into_iter().flat_map(|own| &own.factors);
            part.inputs().map(|(input, _)| input.column).zip(factors)
        });
        let categories =
            self.parts().rev().filter_map(|part| part.plain_column().zip(part.levels()));
        of_groups.chain(categories).map(|(column, levels)| (column, &levels.names[..])).collect()
    }

    fn parts(&self) -> impl DoubleEndedIterator<Item = &Part> {
        self.learnt.iter().flat_map(|layout| &layout.terms).flat_map(|term| &term.parts)
    }

    fn parts_of(&self, column: Column) -> impl Iterator<Item = &Part> {
        self.parts().filter(move |part| match &column {
            Column::Name(name) => *name == part.name || name == part.label(),
            Column::Index(index) => Some(*index) == part.plain_column(),
        })
    }
}

impl Basis for Terms {
    fn width(&self, inputs: usize) -> usize {
        let least = |request: &TermRequest| match request {
            TermRequest::Main(_, TermKind::Curve(basis)) => basis.width(1),
            _ => 1,
        };
        let least = || {
            let of_formula = usize::from(self.formula.is_some());
            self.requests.iter().map(least).fold(of_formula, usize::saturating_add)
        };
        self.learnt.as_ref().map_or_else(least, |layout| layout.width(inputs))
    }

    fn name(&self, function: usize, input_name: &dyn Fn(usize) -> String) -> String {
        self.learnt.as_ref().map_or_else(String::new, |layout| layout.name(function, input_name))
    }

    fn expand(
        &self,
        x: &MatrixView<'_>,
        rows: Range<usize>,
        functions: Range<usize>,
        out: &mut Block,
    ) {
        match &self.learnt {
            Some(layout) => layout.expand(x, rows, functions, out),
            None => (0..functions.len()).for_each(|index| out.values_mut(index).0.fill(f64::NAN)),
        }
    }

    fn learn(&self, data: &Training<'_>) -> Result<Option<Arc<dyn Basis>>> {
        let mut contrasts = self.contrasts;
        if let Some(has_intercept) = data.purpose().has_intercept {
            contrasts.replaces_intercept = !has_intercept;
        }
        let (layout, formula) = resolve::layout(self, contrasts, data)?;
        // Store what was learnt in the requests, so that they give this layout with no data.
        let mut terms = Self { known: Vec::new(), contrasts, formula, ..self.clone() };
        for (request, term) in terms.requests.iter_mut().zip(&layout.terms) {
            if let (TermRequest::Main(_, TermKind::Curve(basis)), Coding::Curve(learnt)) =
                (request, &term.parts[0].coding)
            {
                *basis = Arc::clone(learnt);
            }
        }
        let categories = layout
            .terms
            .iter()
            .flat_map(|term| &term.parts)
            .filter(|part| part.transform.is_none())
            .filter_map(|part| Some((&part.name, part.levels()?)));
        for (name, levels) in categories.collect::<BTreeMap<_, _>>() {
            terms.known.push(KnownLevels {
                column: name.into(),
                levels: levels.names.clone(),
                is_text: levels.is_text(),
            });
        }
        Ok(Some(Arc::new(Self { learnt: Some(Arc::new(layout)), ..terms })))
    }

    fn line(&self, input: usize) -> Option<Vec<(usize, f64)>> {
        self.learnt.as_ref()?.line(input)
    }

    fn inputs(&self) -> Option<&[Input]> {
        self.learnt.as_ref()?.inputs()
    }

    fn selection(&self) -> Option<&[usize]> {
        self.learnt.as_ref()?.selection()
    }

    fn refusal(&self, x: &MatrixView<'_>, row: usize) -> Option<Error> {
        self.learnt.as_ref()?.refusal(x, row)
    }

    fn is_unitless(&self, function: usize) -> bool {
        self.learnt.as_ref().is_some_and(|layout| layout.is_unitless(function))
    }

    fn least_magnitude(&self, input: usize) -> f64 {
        self.learnt.as_ref().map_or(0.0, |layout| layout.least_magnitude(input))
    }

    fn is_same_as(&self, other: &dyn Basis) -> bool {
        let theirs = downcast::<Self>(other).and_then(|other| other.learnt.as_ref());
        let target = |terms: &Self| terms.formula.as_ref().map(Formula::learnt_target);
        let is_same_target = downcast(other).is_some_and(|other| target(self) == target(other));
        is_same_target
            && self.learnt.as_ref().zip(theirs).is_some_and(|(ours, theirs)| {
                ours.terms.len() == theirs.terms.len()
                    && ours.offset == theirs.offset
                    && ours.terms.iter().zip(&theirs.terms).all(|(a, b)| a.is_same_as(b))
            })
    }

    fn term_inputs(&self, function: usize) -> Vec<usize> {
        self.learnt.as_ref().map_or_else(Vec::new, |layout| layout.term_inputs(function))
    }

    fn learnt_range(&self, input: usize) -> Option<(f64, f64)> {
        self.learnt.as_ref()?.learnt_range(input)
    }

    fn penalties(&self, inputs: usize) -> Vec<TermPenalty> {
        self.learnt.as_ref().map_or_else(Vec::new, |layout| layout.penalties(inputs))
    }

    fn roughness(&self, line_share: f64) -> Vec<TermPenalty> {
        self.learnt.as_ref().map_or_else(Vec::new, |layout| layout.roughness(line_share))
    }

    fn is_cut_down(&self, input: usize) -> bool {
        self.learnt.as_ref().is_some_and(|layout| layout.is_cut_down(input))
    }

    fn is_category(&self, input: usize) -> bool {
        self.learnt.as_ref().is_some_and(|layout| layout.is_category(input))
    }

    fn copied_input(&self, function: usize) -> Option<usize> {
        self.learnt.as_ref()?.copied_input(function)
    }

    fn offset(&self) -> Option<&dyn Basis> {
        self.learnt.as_ref()?.offset()
    }

    fn sparse(&self) -> Option<&Sparse> {
        self.learnt.as_ref()?.sparse()
    }
}
