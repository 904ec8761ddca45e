//! Finds the columns that terms mention, and learns their levels and bases.

use std::cell::LazyCell;
use std::sync::Arc;

use foldhash::{HashMap, HashSet};
use linreg_core::{Error, Result};
use linreg_engine::data::{Input, Training};

use super::contrasts::{Contrasts, Draft};
use super::layout::TermLayout;
use super::levels::Levels;
use super::part::{Coding, Part};
use super::term::Term;
use super::{Column, KnownLevels, TermKind, TermRequest, Terms};
use crate::basis::downcast;
use crate::basis::formula::{Binding, Formula};
use crate::language::Scope;
use crate::{check, text};

/// A requested term, with its columns resolved to indices.
struct Found<'a> {
    columns: Vec<usize>,
    /// `None` for an interaction.
    kind: Option<&'a TermKind>,
}

/// The layout of `terms`, and their formula with all that it learnt.
pub(super) fn layout<'a>(
    terms: &'a Terms,
    contrasts: Contrasts,
    data: &Training<'_>,
) -> Result<(TermLayout, Option<Formula>)> {
    let names = data.names();
    let scope = LazyCell::new(|| Scope::of_names(&names));
    let find = |column: &Column| {
        let (found, name) = match column {
            Column::Name(name) => (scope.position(name), format!("{name:?}")),
            Column::Index(index) => {
                (Some(*index).filter(|&index| index < names.len()), index.to_string())
            }
        };
        found.ok_or_else(|| Error::Unknown { what: "column", name, known: text::list(&names) })
    };
    let found = |request: &'a TermRequest| match request {
        TermRequest::Main(column, kind) => {
            Ok(Found { columns: vec![find(column)?], kind: Some(kind) })
        }
        TermRequest::Interaction(columns) => {
            check::count(
                "the number of columns in an interaction",
                columns.len(),
                2..=64,
                "to multiply",
            )?;
            Ok(Found { columns: columns.iter().map(find).collect::<Result<_>>()?, kind: None })
        }
    };
    let requests = terms.requests.iter().map(found).collect::<Result<Vec<_>>>()?;
    let references =
        terms.references.iter().map(|(column, level)| Ok((find(column)?, level.as_str())));
    let references = references.collect::<Result<HashMap<_, _>>>()?;

    let of_all_rows = data.purpose().whole.and_then(downcast::<Terms>);
    let known = of_all_rows
        .unwrap_or(terms)
        .known
        .iter()
        .map(|known| Ok((find(&known.column)?, known)))
        .collect::<Result<HashMap<_, _>>>()?;
    let is_text = |column: usize| {
        data.is_text(column) || known.get(&column).is_some_and(|known| known.is_text)
    };
    let is_text: Vec<bool> = (0..names.len()).map(is_text).collect();

    let mut inputs = Vec::new();
    for Found { columns, kind } in &requests {
        let takes_text = !matches!(kind, Some(TermKind::Linear | TermKind::Curve(_)));
        inputs.extend(
            columns.iter().map(|&column| Input { column, is_text: takes_text && is_text[column] }),
        );
    }
    let mut is_category = only_categories(&requests, names.len());
    let whole_formula = of_all_rows.and_then(|terms| terms.formula.as_ref());
    let bind = |formula| Binding::of_fit(formula, whole_formula, &names, data);
    let mut binding = terms.formula.as_ref().map(bind).transpose()?;
    for (input, is_label) in binding.iter().flat_map(Binding::inputs) {
        inputs.push(input);
        *is_category[input.column].get_or_insert(true) &= is_label;
    }
    inputs.sort_unstable();
    inputs.dedup();
    let by_default = |column: usize| is_text[column] || known.contains_key(&column);
    let categories = (0..names.len()).filter(|&j| is_category[j].unwrap_or_else(|| by_default(j)));
    let data = &data.reading_categories(&inputs, categories.collect());
    binding.iter_mut().try_for_each(|binding| binding.learn(data))?;

    let resolver =
        Resolver { data, names: &names, requests: &requests, references, known, is_text };
    let terms = resolver.terms(contrasts, binding.iter().flat_map(Binding::drafts))?;
    let Some(binding) = binding else { return Ok((TermLayout::new(terms, None), None)) };
    if terms.is_empty() && contrasts.replaces_intercept {
        return Err(binding.fault("this leaves nothing to fit; expected a term or an intercept"));
    }
    Ok((TermLayout::new(terms, binding.offset()), Some(binding.into_formula())))
}

/// Whether each column is a category in all its main effects, or `None` if it has none.
fn only_categories(requests: &[Found<'_>], ncols: usize) -> Vec<Option<bool>> {
    let mut is_category = vec![None; ncols];
    for Found { columns, kind } in requests {
        if let Some(kind) = kind {
            *is_category[columns[0]].get_or_insert(true) &=
                matches!(kind, TermKind::Categorical | TermKind::Indicators);
        }
    }
    is_category
}

struct Resolver<'a> {
    data: &'a Training<'a>,
    names: &'a [String],
    requests: &'a [Found<'a>],
    references: HashMap<usize, &'a str>,
    known: HashMap<usize, &'a KnownLevels>,
    is_text: Vec<bool>,
}

impl Resolver<'_> {
    fn terms(
        &self,
        contrasts: Contrasts,
        of_formula: impl Iterator<Item = Draft>,
    ) -> Result<Vec<Term>> {
        let main = |request: &Found<'_>| {
            request.kind.map(|kind| self.part(request.columns[0], kind)).transpose()
        };
        let mains = self.requests.iter().map(main).collect::<Result<Vec<_>>>()?;
        let mut drafts = Vec::new();
        for (request, main) in self.requests.iter().zip(&mains) {
            let parts = match main {
                Some(part) => vec![part.clone()],
                None => request
                    .columns
                    .iter()
                    .map(|&column| self.factor(column, &mains))
                    .collect::<Result<_>>()?,
            };
            drafts.push(Draft {
                parts,
                is_indicators: matches!(request.kind, Some(TermKind::Indicators)),
            });
        }
        drafts.extend(of_formula);
        contrasts.apply(&mut drafts).map_err(|column| {
            self.bad(column, "has only one level, so its interaction would repeat another term")
        })?;
        let terms: Vec<Term> = drafts.into_iter().map(|draft| Term::new(draft.parts)).collect();
        let is_category = |column: usize| {
            terms.iter().flat_map(|term| &term.parts).any(|part| {
                part.column == column && part.levels().is_some() && part.transform.is_none()
            })
        };
        if let Some(&column) = self.references.keys().filter(|&&column| !is_category(column)).min()
        {
            return Err(self.bad(column, "has a reference level, but is not categorical"));
        }
        if let Some(&column) = self.known.keys().filter(|&&column| !is_category(column)).min() {
            return Err(self.bad(column, "was given levels, but is not categorical"));
        }
        let mut names = HashSet::default();
        match terms.iter().find(|term| !names.insert(term.name(0))) {
            Some(term) => Err(self.bad(
                term.parts[0].column,
                "is in two terms whose coefficients would have the same name",
            )),
            None => Ok(terms),
        }
    }

    fn part(&self, column: usize, kind: &TermKind) -> Result<Part> {
        let name = [self.names[column].clone()];
        let coding = match kind {
            TermKind::Linear => Coding::Linear,
            TermKind::Curve(basis) => {
                let basis = basis
                    .learn(&self.data.column(column, &name)?)?
                    .unwrap_or_else(|| Arc::clone(basis));
                if basis.width(1) == 0 {
                    return Err(self.bad(column, "has a basis with no functions"));
                }
                Coding::Curve(basis)
            }
            TermKind::Categorical | TermKind::Indicators => {
                let levels = match self.known.get(&column) {
                    Some(known) => {
                        Levels::given(known.levels.clone(), self.is_text[column], &name[0])?
                    }
                    None => Levels::of(&self.data.rows_for_levels()?.column(column), &name[0])?,
                };
                let reference =
                    self.references.get(&column).map_or(Ok(0), |level| levels.position(level))?;
                Coding::category(levels, reference)
            }
        };
        let [name] = name;
        Ok(Part { column, name, coding, transform: None })
    }

    /// How a column enters an interaction: as in its first main effect, or else by its type.
    fn factor(&self, column: usize, mains: &[Option<Part>]) -> Result<Part> {
        match mains.iter().flatten().find(|part| part.column == column) {
            Some(part) => Ok(part.clone()),
            None if self.is_text[column] || self.known.contains_key(&column) => {
                self.part(column, &TermKind::Categorical)
            }
            None => self.part(column, &TermKind::Linear),
        }
    }

    fn bad(&self, column: usize, problem: &'static str) -> Error {
        Error::BadColumn { name: self.names[column].clone(), problem }
    }
}
