//! The groups of a random term: the combinations of some columns' levels that occur.

use std::ops::Range;

use foldhash::{HashMap, HashSet};
use linreg_core::MatrixView;

use super::levels::Levels;
use crate::language::expression::Operand;
use crate::limits::MAX_COEFFICIENTS;

/// A row's group or level, or the reason that it has none.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(crate) enum Membership<Key> {
    Known(Key),
    /// The row's labels are all there, but no fitted row had them.
    New,
    Missing,
}

#[derive(Clone)]
pub(crate) struct Grouping {
    pub factors: Vec<Levels>,
    /// Each group's levels as one number in mixed radix, in order. It is empty for a lone factor,
    /// whose levels are the groups.
    keys: Vec<u128>,
    index: HashMap<u128, usize>,
}

/// Omits the hash index, whose order is random.
impl std::fmt::Debug for Grouping {
    fn fmt(&self, f: &mut std::fmt::Formatter<'_>) -> std::fmt::Result {
        f.debug_struct("Grouping")
            .field("factors", &self.factors)
            .field("keys", &self.keys)
            .finish()
    }
}

impl Grouping {
    /// The grouping by some factors, which knows none of their combinations yet. `None` if they
    /// have too many levels.
    pub fn new(factors: Vec<Levels>) -> Option<Self> {
        let mut counts = factors.iter().map(|own| own.names.len());
        counts.try_fold(1_u128, |product, count| {
            product.checked_mul(count as u128).filter(|_| count <= MAX_COEFFICIENTS)
        })?;
        (!factors.is_empty()).then(|| Self { factors, keys: Vec::new(), index: HashMap::default() })
    }

    /// Adds the key of each row of `x` whose levels are known to `seen`.
    pub fn collect_keys(&self, operands: &[Operand], x: &MatrixView<'_>, seen: &mut HashSet<u128>) {
        const RUN: usize = 4096;
        for first in (0..x.nrows()).step_by(RUN) {
            for key in self.keys_of(operands, x, first..x.nrows().min(first + RUN)) {
                if let Membership::Known(key) = key {
                    seen.insert(key);
                }
            }
        }
    }

    pub fn with_keys(self, keys: impl IntoIterator<Item = u128>) -> Self {
        let mut keys = Vec::from_iter(keys);
        keys.sort_unstable();
        Self { index: keys.iter().copied().zip(0..).collect(), keys, ..self }
    }

    #[cfg(feature = "serde")]
    pub fn keys(&self) -> &[u128] {
        &self.keys
    }

    pub fn count(&self) -> usize {
        if let [only] = &self.factors[..] { only.names.len() } else { self.keys.len() }
    }

    /// A group's levels, joined by colons.
    pub fn name(&self, group: usize) -> String {
        let mut key = self.keys.get(group).copied().unwrap_or(group as u128);
        let mut names = Vec::new();
        for factor in self.factors.iter().rev() {
            let count = factor.names.len() as u128;
            names.insert(0, &factor.names[(key % count) as usize][..]);
            key /= count;
        }
        names.join(":")
    }

    pub fn is_same_as(&self, other: &Self) -> bool {
        let (ours, theirs) = (self.factors.iter(), other.factors.iter());
        self.keys == other.keys
            && ours.len() == theirs.len()
            && ours.zip(theirs).all(|(a, b)| a.is_same_as(b))
    }

    /// The group of each row. `operands` are the columns of the factors.
    pub fn groups_of(
        &self,
        operands: &[Operand],
        x: &MatrixView<'_>,
        rows: Range<usize>,
    ) -> Vec<Membership<usize>> {
        let group = |key| match key {
            Membership::Known(key) if self.factors.len() == 1 => Membership::Known(key as usize),
            Membership::Known(key) => {
                self.index.get(&key).map_or(Membership::New, |&group| Membership::Known(group))
            }
            Membership::New => Membership::New,
            Membership::Missing => Membership::Missing,
        };
        self.keys_of(operands, x, rows).into_iter().map(group).collect()
    }

    fn keys_of(
        &self,
        operands: &[Operand],
        x: &MatrixView<'_>,
        rows: Range<usize>,
    ) -> Vec<Membership<u128>> {
        let mut keys = vec![Membership::Known(0); rows.len()];
        for (operand, factor) in operands.iter().zip(&self.factors) {
            operand.with_labels(x, rows.clone(), |labels, rows| {
                let mut keys = rows.clone().zip(&mut keys);
                factor.for_each(labels, rows, |level| {
                    let Some((row, key)) = keys.next() else { return };
                    *key = match (*key, level) {
                        (Membership::Known(key), Some(level)) => {
                            Membership::Known(key * factor.names.len() as u128 + level as u128)
                        }
                        (earlier, Some(_)) | (earlier @ Membership::Missing, _) => earlier,
                        _ if labels.label_at(row, 0).is_finite() => Membership::New,
                        _ => Membership::Missing,
                    };
                });
            });
        }
        keys
    }
}
