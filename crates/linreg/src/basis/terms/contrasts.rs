//! Decides which categories keep their reference level.

use super::term::{Coding, Part};
use crate::basis::downcast;
use crate::basis::spline::Spline;

/// The rule for categories in interactions, and in models with no intercept.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
pub(crate) struct Contrasts {
    /// Whether to use the rule of fits saved in format 1: a category drops its reference level only
    /// if exactly the other columns form a term, and never if it was added by `indicators`.
    pub needs_exact_margin: bool,
    /// Whether the first category keeps every level, as it does in R with no intercept.
    pub replaces_intercept: bool,
}

/// A term before contrasts are applied: each category of several levels still has a reference.
pub(crate) struct Draft {
    pub parts: Vec<Part>,
    pub is_indicators: bool,
}

impl Draft {
    fn has(&self, column: usize) -> bool {
        self.parts.iter().any(|part| part.column == column)
    }

    fn spans_constant(&self) -> bool {
        match &self.parts[..] {
            [Part { coding: Coding::Category { reference, .. }, .. }] => reference.is_none(),
            [Part { coding: Coding::Curve(basis), .. }] => {
                downcast(&**basis).is_some_and(Spline::spans_constant)
            }
            _ => false,
        }
    }
}

impl Part {
    fn reference_mut(&mut self) -> Option<&mut Option<usize>> {
        match &mut self.coding {
            Coding::Category { reference, .. } => Some(reference),
            _ => None,
        }
    }
}

impl Contrasts {
    /// Clears the reference level of each category that needs an indicator for every level.
    /// Fails with the column of a category whose only level would repeat another term.
    pub fn apply(self, drafts: &mut [Draft]) -> Result<(), usize> {
        // R looks at main effects first, then at interactions of two columns, and so on.
        let mut order: Vec<usize> = (0..drafts.len()).collect();
        order.sort_by_key(|&term| drafts[term].parts.len());
        for (place, &term) in order.iter().enumerate() {
            for k in 0..drafts[term].parts.len() {
                let Some(levels) = drafts[term].parts[k].levels() else { continue };
                let keeps_every_level = match drafts[term].parts.len() {
                    1 => drafts[term].is_indicators,
                    _ if !self.has_margin(drafts, term, k, &order[..place]) => true,
                    _ if levels.names.len() == 1 => return Err(drafts[term].parts[k].column),
                    _ => {
                        self.needs_exact_margin
                            && is_indicators(drafts, drafts[term].parts[k].column)
                    }
                };
                if keeps_every_level {
                    drafts[term].parts[k].reference_mut().map(Option::take);
                }
            }
        }
        if self.replaces_intercept && !drafts.iter().any(Draft::spans_constant) {
            let has_levels =
                |part: &&mut Part| part.levels().is_some_and(|levels| levels.names.len() > 1);
            order.into_iter().find_map(|term| {
                drafts[term].parts.iter_mut().find(has_levels)?.reference_mut().map(Option::take)
            });
        }
        Ok(())
    }

    /// Whether the model has the margin of interaction `term` that omits part `k`. In R, that is
    /// any `earlier` term that has all the other columns.
    fn has_margin(self, drafts: &[Draft], term: usize, k: usize, earlier: &[usize]) -> bool {
        let mut others: Vec<usize> = drafts[term].parts.iter().map(|part| part.column).collect();
        others.remove(k);
        earlier.iter().map(|&other| &drafts[other]).any(|other| {
            others.iter().all(|&column| other.has(column))
                && (!self.needs_exact_margin || other.parts.len() == others.len())
        })
    }
}

/// Whether a column's first main effect was added by `indicators`.
fn is_indicators(drafts: &[Draft], column: usize) -> bool {
    let own = drafts.iter().find(|draft| draft.parts.len() == 1 && draft.has(column));
    own.is_some_and(|draft| draft.is_indicators)
}
