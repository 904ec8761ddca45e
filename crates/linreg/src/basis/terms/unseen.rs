//! Predictions at a level that the fit has not seen, as the average over those that it has.

use std::ops::Range;
use std::sync::Arc;

use foldhash::HashMap;
use linreg_core::{Error, MatrixView};
use linreg_engine::data::{Basis, Input};
use linreg_engine::simd::Block;

use super::grouping::Membership;
use super::layout::TermLayout;
use super::part::{Coding, Part};
use crate::basis::Run;

/// What a prediction is at a level that the fit has not seen.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
#[non_exhaustive]
pub enum Unseen {
    /// An error that names the column, the row and the level.
    #[default]
    Error,
    /// NaN.
    Nan,
    /// The mean of the predictions at all known levels, with equal weights. Intervals allow for the
    /// new level's differing from that mean as much as the known ones do.
    Average,
}

fn levels_of(part: &Part, x: &MatrixView<'_>, rows: Range<usize>) -> Vec<Membership<usize>> {
    if part.grouping().is_some() {
        return part.groups_of(x, rows);
    }
    part.with_values(x, rows, |values, rows| {
        let mut found = Vec::with_capacity(rows.len());
        let take = |level: Option<usize>| {
            found.push(match level {
                Some(level) => Membership::Known(level),
                None if values.label_at(rows.start + found.len(), 0).is_finite() => Membership::New,
                None => Membership::Missing,
            });
        };
        part.levels().inspect(|levels| levels.for_each(values, rows.clone(), take));
        found
    })
}

/// Terms in which the indicator of each of L levels is 1/L at an unseen level. A random
/// term is zero in a new group, as it always is.
#[derive(Debug)]
pub(crate) struct Averaging(pub Arc<TermLayout>);

impl Averaging {
    /// One part for each categorical variable.
    fn categories(&self) -> Vec<&Part> {
        let parts = self.0.terms.iter().flat_map(|term| &term.parts);
        let parts = parts.filter(|part| part.levels().is_some()).map(|part| (part.label(), part));
        let mut parts = Vec::from_iter(parts.collect::<HashMap<_, _>>().into_values());
        parts.sort_unstable_by_key(|part| part.label());
        parts
    }

    /// Whether each row has an unseen level.
    pub fn unseen_rows(&self, x: &MatrixView<'_>) -> Vec<bool> {
        const RUN: usize = 4096;
        let (mut has_unseen, categories) = (vec![false; x.nrows()], self.categories());
        for (first, marks) in (0..).step_by(RUN).zip(has_unseen.chunks_mut(RUN)) {
            for part in &categories {
                let levels = levels_of(part, x, first..first + marks.len());
                marks
                    .iter_mut()
                    .zip(levels)
                    .for_each(|(mark, own)| *mark |= own == Membership::New);
            }
        }
        has_unseen
    }

    /// How far the prediction at a row's new levels may be from the average: a standard deviation,
    /// and its degrees of freedom. Each new level is taken as one more draw like the known ones.
    pub fn deviation(&self, x: &MatrixView<'_>, row: usize, slopes: &[f64]) -> (f64, f64) {
        let mut features = Block::of_rows(1).scratch(slopes.len());
        self.expand(x, row..row + 1, 0..slopes.len(), &mut features);
        let (mut deviation, mut df) = (0.0_f64, f64::INFINITY);
        for category in self.categories() {
            if levels_of(category, x, row..row + 1) != [Membership::New] {
                continue;
            }
            let mut effects = vec![0.0; category.levels().map_or(0, |own| own.names.len())];
            let count = effects.len() as f64;
            for (index, term) in self.0.terms.iter().enumerate() {
                let own = term.strided(true).filter(|(part, _)| part.label() == category.label());
                for (part, stride) in own {
                    for (function, j) in self.0.functions_of(index).enumerate() {
                        let level = part.level_of(function / stride % part.width());
                        effects[level] += count * features.values(j).0[0] * slopes[j];
                    }
                }
            }
            let mean = effects.iter().sum::<f64>() / count;
            let spread = effects.iter().fold(0.0, |sum: f64, effect| sum.hypot(effect - mean));
            deviation = deviation.hypot(spread * ((1.0 + 1.0 / count) / (count - 1.0)).sqrt());
            df = df.min(count - 1.0);
        }
        (deviation, df)
    }
}

impl Basis for Averaging {
    fn width(&self, inputs: usize) -> usize {
        self.0.width(inputs)
    }

    fn name(&self, function: usize, input_name: &dyn Fn(usize) -> String) -> String {
        self.0.name(function, input_name)
    }

    fn expand(
        &self,
        x: &MatrixView<'_>,
        rows: Range<usize>,
        functions: Range<usize>,
        out: &mut Block,
    ) {
        for (index, term) in self.0.terms.iter().enumerate() {
            let Some(run) = Run::of(self.0.functions_of(index), &functions) else { continue };
            let (mut products, mut shares) = (out.scratch(term.depth), out.scratch(1));
            let all = Run { functions: 0..term.depth, index: 0 };
            term.write_products(x, rows.clone(), all, &mut products);
            let with_levels = |(part, stride)| (part, stride, levels_of(part, x, rows.clone()));
            let categories: Vec<_> = term.strided(true).map(with_levels).collect();
            for (index, function) in run.indices().zip(run.functions) {
                shares.values_mut(0).0.fill(1.0);
                for (part, stride, levels) in &categories {
                    let own = part.level_of(function / stride % part.width());
                    let count =
                        part.levels().map_or(f64::INFINITY, |levels| levels.names.len() as f64);
                    for (share, level) in shares.values_mut(0).0.iter_mut().zip(levels) {
                        *share *= match *level {
                            Membership::Known(level) => f64::from(level == own),
                            Membership::New => 1.0 / count,
                            Membership::Missing => f64::NAN,
                        };
                    }
                }
                out.values_mut(index).0.copy_from_slice(shares.values(0).0);
                out.multiply(index, (&products, term.product_of(function)));
            }
        }
    }

    fn inputs(&self) -> Option<&[Input]> {
        self.0.inputs()
    }

    fn refusal(&self, x: &MatrixView<'_>, row: usize) -> Option<Error> {
        let mut parts = self.0.terms.iter().flat_map(|term| &term.parts);
        let of_parts = parts.find_map(|part| match part.coding {
            Coding::Category { .. } => part.arithmetic()?.refusal(x, row),
            _ => part.refusal(x, row),
        });
        of_parts.or_else(|| self.offset()?.refusal(x, row))
    }

    fn is_category(&self, input: usize) -> bool {
        self.0.is_category(input)
    }

    fn offset(&self) -> Option<&dyn Basis> {
        self.0.offset()
    }
}
