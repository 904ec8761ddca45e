//! Which columns of the file a fit uses, and for what.

use std::collections::{BTreeMap, BTreeSet};

use anyhow::{Result, anyhow};
use linreg::io::{Reader, Table};
use linreg::{DesignMatrix, Formula, FormulaColumns, Response, WeightKind, Weighted};

use crate::arguments::FitArguments;

pub struct Roles {
    pub formula: Formula,
    pub weights: Option<(WeightKind, String)>,
    /// Every column that is read.
    pub columns: Vec<String>,
    /// Whether the formula has smooths or random effects, and whether a stream would fit them worse.
    pub has_strengths: bool,
    pub prefers_rows: bool,
    /// The columns that are only labels, and so may hold anything.
    categories: Vec<String>,
}

impl Roles {
    pub fn new(arguments: &FitArguments, formula: Formula, header: &[String]) -> Result<Self> {
        let given = &arguments.weights;
        let kinds = [
            (WeightKind::Precision, &given.weights),
            (WeightKind::Counts, &given.counts),
            (WeightKind::Sigmas, &given.sigmas),
            (WeightKind::Sampling, &given.sampling_weights),
        ];
        let weights = kinds.into_iter().find_map(|(kind, name)| Some((kind, name.clone()?)));
        let keys = || arguments.errors.cluster.iter().chain(&arguments.by);
        let others = || keys().chain(weights.as_ref().map(|(_, name)| name));
        let formula = formula.among(header.iter().filter(|name| others().all(|own| own != *name)));

        let used = formula.columns(header).map_err(|error| {
            let is_lost = error.to_string().contains("; the columns are ");
            let advice =
                "\nIf the names are on another line or sheet, pass --header-line or --sheet.";
            anyhow!("{error}{}", if is_lost { advice } else { "" })
        })?;
        let only_keys = keys().filter(|key| !used.all.contains(key));
        let labels = used.categories.iter().chain(only_keys);
        let is_a_label = |name: &&String| weights.as_ref().is_none_or(|(_, own)| own != *name);
        let categories = labels.filter(is_a_label).cloned().collect();
        let extra: BTreeSet<&String> = others().filter(|name| !used.all.contains(name)).collect();
        let columns = used.all.iter().chain(extra).cloned().collect();
        let FormulaColumns { has_strengths, prefers_rows, .. } = used;
        Ok(Self { formula, weights, columns, has_strengths, prefers_rows, categories })
    }

    /// A reader of some of the columns.
    pub fn reading(&self, reader: &Reader, columns: &[String]) -> Reader {
        let categories = self.categories.iter().filter(|name| columns.contains(name));
        reader.clone().columns(columns).categories(categories)
    }

    /// The target with its weights, if there are any.
    pub fn weighted<'a>(
        &self,
        target: &'a Response<'a>,
        table: &'a Table,
    ) -> linreg::Result<Option<Weighted<'a>>> {
        let weighted =
            |(kind, name): &(_, String)| Ok(Weighted::new(target, *kind, table.column(name)?));
        self.weights.as_ref().map(weighted).transpose()
    }

    /// The factor that gives each row's residual the same variance, if the weights say what it is.
    pub fn root_precisions(&self, table: &Table) -> linreg::Result<Option<Vec<f64>>> {
        let (root, name): (fn(f64) -> f64, _) = match &self.weights {
            Some((WeightKind::Precision | WeightKind::Sampling, name)) => (f64::sqrt, name),
            Some((WeightKind::Sigmas, name)) => (f64::recip, name),
            _ => return Ok(None),
        };
        let weights = table.column(name)?.lend("weights")?;
        Ok(Some(
            (0..table.nrows()).filter_map(|row| weights.view().get(row, 0)).map(root).collect(),
        ))
    }

    /// The rows of `table` that a fit leaves out, for a missing cell or a weight of zero.
    pub fn left_out(&self, table: &Table) -> linreg::Result<Vec<usize>> {
        let mut rows = Dropped::of(table, None)?.rows;
        if let Some((_, name)) = &self.weights {
            let weights = table.column(name)?.lend("weights")?;
            rows.extend((0..table.nrows()).filter(|&row| weights.view().get(row, 0) == Some(0.0)));
            rows.sort_unstable();
        }
        Ok(rows)
    }
}

/// The rows that lack a cell, and how many cells each column lacks.
#[derive(Default)]
pub struct Dropped {
    pub rows: Vec<usize>,
    counts: BTreeMap<String, usize>,
}

impl Dropped {
    /// Looks at all rows of `table`, or at only `some`.
    pub fn of(table: &Table, some: Option<&[usize]>) -> linreg::Result<Self> {
        let mut dropped = Self::default();
        for name in table.names() {
            let (column, before) = (table.column(name)?, dropped.rows.len());
            match (some, column.numbers()) {
                (Some(rows), _) => {
                    dropped.rows.extend(rows.iter().filter(|&&row| column.is_missing(row)))
                }
                (_, Some(numbers)) => {
                    dropped.rows.extend((0..numbers.len()).filter(|&row| numbers[row].is_nan()))
                }
                _ => dropped.rows.extend((0..table.nrows()).filter(|&row| column.is_missing(row))),
            }
            let count = dropped.rows.len() - before;
            dropped.counts.extend((count > 0).then(|| (name.clone(), count)));
        }
        dropped.rows.sort_unstable();
        dropped.rows.dedup();
        Ok(dropped)
    }

    /// Adds those of a batch that starts at row `first`.
    pub fn append(&mut self, batch: Self, first: usize) {
        self.rows.extend(batch.rows.iter().map(|row| first + row));
        for (name, count) in batch.counts {
            *self.counts.entry(name).or_default() += count;
        }
    }

    /// Says which columns lack cells, if any do.
    pub fn note(&self) -> Option<String> {
        const MOST_NAMED: usize = 10;
        let mut counts = Vec::from_iter(&self.counts);
        counts.sort_by_key(|&(_, count)| std::cmp::Reverse(count));
        let named =
            counts.iter().take(MOST_NAMED).map(|(name, count)| format!("{count} in {name:?}"));
        let more = if counts.len() > MOST_NAMED { ", and more" } else { "" };
        (!counts.is_empty())
            .then(|| format!("missing cells: {}{more}.", Vec::from_iter(named).join(", ")))
    }
}
