//! Fits a file a batch at a time, in memory that does not grow with its rows.

use std::time::{Duration, Instant};

use anyhow::{Context, Result};
use linreg::io::{Reader, Table};
use linreg::{Formula, SufficientStats};

use crate::arguments::{FitArguments, Format};
use crate::explain::in_table;
use crate::model;
use crate::printing::Outcome;
use crate::progress::Progress;
use crate::roles::{Dropped, Roles};

/// Whether the file is large, and its summary is smaller than its rows.
pub fn saves_memory(reader: &Reader, roles: &Roles) -> Result<bool> {
    const LARGE_BYTES: usize = 16 << 20;
    let columns = roles.columns.len();
    let enough = LARGE_BYTES.max(16 * columns * columns);
    if !reader.is_compressed()? {
        return Ok(reader.size_in_bytes()? > enough as u64);
    }
    // Only reading shows how much a compressed file holds.
    let mut held = 0;
    for batch in roles.reading(reader, &roles.columns).batches()? {
        held += size_of::<f64>() * columns * batch?.nrows();
        if held > enough {
            return Ok(true);
        }
    }
    Ok(false)
}

/// Adds the time that is spent in the reader to `reading`.
pub fn fit(
    arguments: &FitArguments,
    reader: &Reader,
    roles: &Roles,
    progress: &Progress,
    reading: &mut Duration,
) -> Result<Outcome> {
    let model = model::build(arguments, None)?;
    let mut file = File { reader, roles, progress, reading };
    let formula = file.learn(arguments.drop_missing)?;

    let mut stats = SufficientStats::new()
        .formula(&formula)
        .missing(model::missing(arguments.drop_missing))
        .backend(model::backend(&arguments.model)?);
    let mut dropped = Dropped::default();
    file.for_each_batch("Fitting", &roles.columns, |batch, earlier| {
        let target = formula.target(batch)?;
        match roles.weighted(&target, batch)? {
            Some(weighted) => stats.add(batch, &weighted)?,
            None => stats.add(batch, &target)?,
        }
        if arguments.drop_missing {
            let mut own = Dropped::of(batch, None)?;
            if arguments.printing.format != Format::Json {
                // Only JSON lists the rows, which would take memory without bound.
                own.rows.clear();
            }
            dropped.append(own, earlier);
        }
        Ok(())
    })?;
    anyhow::ensure!(stats.nobs() > 0.0, "no row can be used: each has a missing cell or no weight");
    Ok(Outcome { fit: model.fit_stats(&stats)?, dropped: Some(dropped), residuals: None })
}

struct File<'a> {
    reader: &'a Reader,
    roles: &'a Roles,
    progress: &'a Progress,
    reading: &'a mut Duration,
}

impl File<'_> {
    /// The formula with its levels, knots and scales, from as many readings as those need.
    fn learn(&mut self, drops_missing: bool) -> Result<Formula> {
        let (roles, start) = (self.roles, Instant::now());
        let sample = roles.reading(self.reader, &roles.columns).batches()?.next();
        *self.reading += start.elapsed();
        let mut survey = roles.formula.survey(&sample.context("the file has no rows")??)?;
        while !survey.is_done() {
            let may_leave_out = survey.wants_levels() && (drops_missing || roles.weights.is_some());
            let columns = if may_leave_out { roles.columns.clone() } else { survey.columns() };
            self.for_each_batch("Learning levels and knots", &columns, |batch, _| {
                let left_out = if may_leave_out { roles.left_out(batch)? } else { Vec::new() };
                survey.add(batch, &left_out)
            })?;
            survey.end_reading()?;
        }
        Ok(survey.into_formula())
    }

    /// Calls `work` on each batch of some columns, with the number of rows before it.
    fn for_each_batch(
        &mut self,
        step: &'static str,
        columns: &[String],
        mut work: impl FnMut(&Table, usize) -> linreg::Result<()>,
    ) -> Result<()> {
        self.progress.step(step, Some(self.reader.size_in_bytes()?));
        let (mut start, mut earlier) = (Instant::now(), 0);
        let mut batches = self.roles.reading(self.reader, columns).batches()?;
        while let Some(batch) = batches.next().transpose()? {
            *self.reading += start.elapsed();
            work(&batch, earlier).map_err(|error| in_table(error, &batch, earlier))?;
            earlier += batch.nrows();
            self.progress.reached(batches.bytes_read());
            start = Instant::now();
        }
        Ok(())
    }
}
