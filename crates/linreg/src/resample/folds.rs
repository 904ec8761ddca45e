//! Ways to cut rows into folds.

use std::cmp::Reverse;
use std::collections::BinaryHeap;
use std::ops::Range;
use std::sync::Arc;

use linreg_core::{Missing, Result};
use linreg_engine::data::{Factor, Keys};
use rand::SeedableRng;
use rand::rngs::Xoshiro256PlusPlus;
use rand::seq::SliceRandom;

use crate::{check, limits};

/// How cross-validation splits the usable rows into folds. A row with a count weight stays whole.
#[derive(Clone, Debug, PartialEq)]
pub struct Folds {
    pub(crate) count: usize,
    pub(crate) kind: FoldKind,
}

#[derive(Clone, Debug, PartialEq)]
pub(crate) enum FoldKind {
    Shuffled { seed: u64, may_be_fewer: bool },
    Grouped(Arc<Factor>),
    Forward,
}

impl Default for Folds {
    /// Ten shuffled folds, or one for each row if there are fewer.
    fn default() -> Self {
        Self { count: 10, kind: FoldKind::Shuffled { seed: 0, may_be_fewer: true } }
    }
}

impl Folds {
    /// Assigns rows at random to `count` folds of nearly equal size.
    pub fn shuffled(count: usize, seed: u64) -> Self {
        Self { count, kind: FoldKind::Shuffled { seed, may_be_fewer: false } }
    }

    /// Keeps rows with the same id in one fold. Each group, from the largest down, joins the fold
    /// with the fewest rows. A row with no id is an error, or under [`Missing::Drop`] is left out.
    pub fn grouped<A>(ids: &(impl Keys<A> + ?Sized), count: usize) -> Self {
        Self { count, kind: FoldKind::Grouped(Arc::new(ids.groups("ids"))) }
    }

    /// Expanding-window folds, for rows in time order. They are cut into `count + 1` equal runs,
    /// with the remainder in the first, and each later run is predicted from all before it.
    pub fn forward(count: usize) -> Self {
        Self { count, kind: FoldKind::Forward }
    }

    /// The training rows and the test rows of each fold, if all of `nrows` are usable.
    ///
    /// # Errors
    ///
    /// If there are too few folds, more folds than rows or groups, or not one id for each row.
    pub fn split(&self, nrows: usize) -> Result<Vec<(Vec<usize>, Vec<usize>)>> {
        limits::check_result(nrows, self.count.clamp(1, nrows.max(1)))?;
        let parts = self.parts((0..nrows).collect(), nrows, Missing::Error)?;
        Ok(self
            .tested(parts.len())
            .map(|k| (self.training_rows(&parts, k), parts[k].clone()))
            .collect())
    }

    /// Whether the folds are random samples, which all cover the same range of each column.
    pub(crate) fn are_shuffled(&self) -> bool {
        matches!(self.kind, FoldKind::Shuffled { .. })
    }

    /// The ids of the rows that stay together, if any do.
    pub(crate) fn clusters(&self) -> &[Factor] {
        match &self.kind {
            FoldKind::Grouped(groups) => std::slice::from_ref(groups),
            _ => &[],
        }
    }

    pub(super) fn is_forward(&self) -> bool {
        self.kind == FoldKind::Forward
    }

    /// The indices of the parts that are held out in turn: all but the first, for forward folds.
    pub(crate) fn tested(&self, parts: usize) -> Range<usize> {
        usize::from(self.is_forward())..parts
    }

    pub(crate) fn training_rows(&self, parts: &[Vec<usize>], tested: usize) -> Vec<usize> {
        let later = if self.is_forward() { &[] } else { &parts[tested + 1..] };
        let mut rows = [parts[..tested].concat(), later.concat()].concat();
        rows.sort();
        rows
    }

    /// Splits `rows`, a subset of the caller's `nrows` rows, into parts that keep their order.
    pub(crate) fn parts(
        &self,
        mut rows: Vec<usize>,
        nrows: usize,
        missing: Missing,
    ) -> Result<Vec<Vec<usize>>> {
        let labels = match &self.kind {
            FoldKind::Forward => {
                check::count(
                    "folds",
                    self.count,
                    1..=rows.len().saturating_sub(1),
                    "one fewer than the usable rows",
                )?;
                let length = rows.len() / (self.count + 1);
                let (first, rest) = rows.split_at(rows.len() - self.count * length);
                return Ok([first]
                    .into_iter()
                    .chain(rest.chunks(length))
                    .map(<[usize]>::to_vec)
                    .collect());
            }
            &FoldKind::Shuffled { seed, may_be_fewer } => {
                let count =
                    if may_be_fewer { self.count.min(rows.len()).max(2) } else { self.count };
                check::count("folds", count, 2..=rows.len(), "the number of usable rows")?;
                let mut labels: Vec<u32> = (0..count as u32).cycle().take(rows.len()).collect();
                labels.shuffle(&mut Xoshiro256PlusPlus::seed_from_u64(seed));
                labels
            }
            FoldKind::Grouped(groups) => {
                groups.check("ids", nrows, missing)?;
                rows.retain(|&row| groups.of_row[row] != Factor::NONE);
                let folds = self.fold_of_each(groups, &rows)?;
                rows.iter().map(|&row| folds[groups.of_row[row]]).collect()
            }
        };
        let count = self.count.min(rows.len());
        let mut parts: Vec<Vec<usize>> =
            (0..count).map(|_| Vec::with_capacity(rows.len() / count + 1)).collect();
        rows.into_iter().zip(labels).for_each(|(row, label)| parts[label as usize].push(row));
        Ok(parts)
    }

    fn fold_of_each(&self, groups: &Factor, rows: &[usize]) -> Result<Vec<u32>> {
        let mut sizes = vec![0_usize; groups.count];
        rows.iter().for_each(|&row| sizes[groups.of_row[row]] += 1);
        let mut order: Vec<usize> = (0..groups.count).filter(|&group| sizes[group] > 0).collect();
        check::count("folds", self.count, 2..=order.len(), "the number of groups")?;
        order.sort_by_key(|&group| Reverse(sizes[group]));

        let mut lightest: BinaryHeap<_> =
            (0..self.count as u32).map(|fold| Reverse((0, fold))).collect();
        let mut folds = vec![0; groups.count];
        for group in order {
            if let Some(mut top) = lightest.peek_mut() {
                let Reverse((size, fold)) = &mut *top;
                (*size, folds[group]) = (*size + sizes[group], *fold);
            }
        }
        Ok(folds)
    }
}
