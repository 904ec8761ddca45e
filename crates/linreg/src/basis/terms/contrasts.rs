//! Decides which categories keep their reference level.

use foldhash::HashSet;

use super::part::{Coding, Part};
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
    fn has(&self, label: &str) -> bool {
        self.parts.iter().any(|part| part.label() == label)
    }

    /// The sorted labels of the parts, but for the one at `omitted`.
    fn labels(&self, omitted: Option<usize>) -> Vec<&str> {
        let kept = self.parts.iter().enumerate().filter(|&(k, _)| Some(k) != omitted);
        let mut labels: Vec<&str> = kept.map(|(_, part)| part.label()).collect();
        labels.sort_unstable();
        labels
    }

    fn spans_constant(&self) -> bool {
        match &self.parts[..] {
            [Part { coding: Coding::Category { reference, .. }, .. }] => reference.is_none(),
            // R does not notice that a spline spans the constant.
            [Part { coding: Coding::Curve(basis), transform: None, .. }] => {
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
        for (term, k) in self.keeping_every_level(drafts, &order)? {
            drafts[term].parts[k].reference_mut().map(Option::take);
        }
        if self.replaces_intercept && !drafts.iter().any(Draft::spans_constant) {
            let has_levels =
                |part: &&mut Part| part.levels().is_some_and(|levels| levels.names.len() > 1);
            order.retain(|&term| drafts[term].parts.iter().all(|part| part.grouping().is_none()));
            order.into_iter().find_map(|term| {
                drafts[term].parts.iter_mut().find(has_levels)?.reference_mut().map(Option::take)
            });
        }
        Ok(())
    }

    /// The term and the place of each category that keeps every level. In an interaction, R drops
    /// a category's reference level if an earlier term has all the other parts: its *margin*.
    fn keeping_every_level(
        self,
        drafts: &[Draft],
        order: &[usize],
    ) -> Result<Vec<(usize, usize)>, usize> {
        let has_interactions = drafts.iter().any(|draft| draft.parts.len() > 1);
        let (mut found, mut earlier) = (Vec::new(), HashSet::default());
        for (place, &term) in order.iter().enumerate() {
            let draft = &drafts[term];
            for (k, part) in draft.parts.iter().enumerate() {
                let Some(levels) = part.levels() else { continue };
                let margin = draft.labels(Some(k));
                let contains = |&other: &usize| margin.iter().all(|label| drafts[other].has(label));
                let has_margin = || {
                    earlier.contains(&margin)
                        || (!self.needs_exact_margin && order[..place].iter().any(contains))
                };
                let keeps_every_level = match draft.parts.len() {
                    1 => draft.is_indicators,
                    _ if !has_margin() => true,
                    _ if levels.names.len() == 1 => return Err(part.column),
                    _ => self.needs_exact_margin && is_indicators(drafts, part.label()),
                };
                found.extend(keeps_every_level.then_some((term, k)));
            }
            earlier.extend(has_interactions.then(|| draft.labels(None)));
        }
        Ok(found)
    }
}

/// Whether a column's first main effect was added by `indicators`.
fn is_indicators(drafts: &[Draft], label: &str) -> bool {
    let own = drafts.iter().find(|draft| draft.parts.len() == 1 && draft.has(label));
    own.is_some_and(|draft| draft.is_indicators)
}
