//! `linreg fit`.

use std::collections::btree_map::{BTreeMap, Entry};
use std::io::Write;
use std::path::Path;
use std::time::Instant;

use anyhow::{Result, bail};
use linreg::io::{Column, Table};
use linreg::{AnyFit, Formula, Response, WeightKind};

use crate::arguments::{FitArguments, Format};
use crate::explain::{in_table, in_words};
use crate::groups::Groups;
use crate::json::Seconds;
use crate::printing::{self, Outcome, Shown};
use crate::progress::Progress;
use crate::roles::{Dropped, Roles};
use crate::{input, model, output, page, saved, stream};

pub fn run(arguments: &mut FitArguments, out: &mut impl Write) -> Result<()> {
    let formula = Formula::new(&arguments.formula)?;
    let outputs = [&arguments.save, &arguments.report].map(Option::as_deref);
    output::check(&arguments.file, &outputs.into_iter().flatten().collect::<Vec<&Path>>())?;

    let (start, progress) = (Instant::now(), Progress::start());
    progress.step("Reading", None);
    let reader = input::open(&arguments.file, &arguments.reading, &[])?;
    // Rows that are dropped anyway keep their place, so that `dropped_rows` counts as R and pandas do.
    let reader = reader.keep_empty_rows(arguments.drop_missing);
    let roles = Roles::new(arguments, formula, &reader.names()?)?;
    if roles.has_strengths {
        arguments.model.kind = model::for_strengths(arguments.model.kind)?;
    }
    let arguments = &*arguments;
    model::check(arguments)?;
    let needs_rows = model::needs_rows(arguments);
    if let (true, Some(reason)) = (arguments.stream, needs_rows) {
        bail!("--stream cannot be used with {reason}, which needs all the rows at once");
    }

    let may_stream = needs_rows.is_none() && !roles.prefers_rows && !arguments.in_memory;
    let streams = arguments.stream || (may_stream && stream::saves_memory(&reader, &roles)?);
    let mut reading = start.elapsed();
    let (shown, has_text_groups) = if streams {
        let outcome = stream::fit(arguments, &reader, &roles, &progress, &mut reading)?;
        (vec![Shown::alone(outcome)], false)
    } else {
        let table = roles.reading(&reader, &roles.columns).read()?;
        reading = start.elapsed();
        progress.step("Fitting", None);
        let is_text = |by| table.column(by).map(Column::is_text);
        let has_text_groups = arguments.by.as_deref().map_or(Ok(false), is_text)?;
        (in_memory(arguments, &table, &roles)?, has_text_groups)
    };
    if let Some(path) = &arguments.save {
        let fits =
            shown.iter().filter_map(|own| Some((&own.group[..], &own.outcome.as_ref().ok()?.fit)));
        saved::save(path, arguments, has_text_groups, &fits.collect::<Vec<_>>())?;
    }
    let fitting = start.elapsed().saturating_sub(reading);
    drop(progress);
    let seconds = Seconds { read: reading.as_secs_f64(), fit: fitting.as_secs_f64() };
    printing::print(out, &arguments.printing, arguments.by.as_deref(), &shown, Some(seconds))
}

fn in_memory(arguments: &FitArguments, table: &Table, roles: &Roles) -> Result<Vec<Shown>> {
    let explained = |error| in_table(error, table, 0);
    let dropped = |rows: Option<&[usize]>| match arguments.drop_missing {
        true => Dropped::of(table, rows),
        false => Ok(Dropped::default()),
    };
    let formula = roles.formula.learn_target(table).map_err(explained)?;
    let target = formula.target(table).map_err(explained)?;
    let weighted = roles.weighted(&target, table)?;
    let model_for = |lags: usize| {
        let covariance = model::covariance(&arguments.errors, table, lags)?;
        anyhow::Ok(model::build(arguments, covariance)?.formula(&formula))
    };
    let Some(by) = &arguments.by else {
        let dropped = dropped(None)?;
        let model = model_for(model::lags(&arguments.errors, table.nrows() - dropped.rows.len()))?;
        let fit = weighted.map_or_else(|| model.fit(table, &target), |y| model.fit(table, &y));
        let fit = fit.map_err(explained)?;
        let is_shown = arguments.printing.format == Format::Text || arguments.report.is_some();
        let residuals = is_shown.then(|| residual_quartiles(&fit, table, &target, roles)).flatten();
        let outcome = Outcome { fit, dropped: Some(dropped), residuals };
        if let Some(path) = &arguments.report {
            let printed = printing::text(&outcome, arguments.printing.full);
            output::write(
                path,
                page::render(&outcome.fit, &printed, table, &target, roles)?.as_bytes(),
            )?;
        }
        return Ok(vec![Shown::alone(outcome)]);
    };

    let groups = Groups::of(table.column(by)?)?;
    let fits_with = |lags: usize| {
        let (model, keys) = (model_for(lags)?, &groups.of_row);
        let fits = match &weighted {
            Some(weighted) => model.fit_groups(table, weighted, keys),
            None => model.fit_groups(table, &target, keys),
        };
        anyhow::Ok(Vec::from_iter(fits.map_err(explained)?.into_iter().map(|(_, fit)| Some(fit))))
    };
    // Groups of different sizes have different default lags.
    let (mut fits_by_lags, mut shown) = (BTreeMap::new(), Vec::new());
    for (index, (group, rows)) in groups.names.iter().cloned().zip(&groups.rows).enumerate() {
        let dropped = dropped(Some(rows))?;
        let lags = model::lags(&arguments.errors, rows.len() - dropped.rows.len());
        let fits = match fits_by_lags.entry(lags) {
            Entry::Vacant(entry) => entry.insert(fits_with(lags)?),
            Entry::Occupied(entry) => entry.into_mut(),
        };
        let Some(fit) = fits[index].take() else { continue };
        let outcome = match fit {
            Ok(fit) => Ok(Outcome { fit, dropped: Some(dropped), residuals: None }),
            // A fault of the file is no reason to go on with the other groups.
            Err(error) if error.row().is_some() => return Err(explained(error)),
            Err(error) => Err(in_words(&explained(error))),
        };
        shown.push(Shown { group, outcome });
    }
    match &shown[..] {
        [] => bail!("column {by:?} is missing in every row"),
        [Shown { outcome: Err(problem), .. }, ..]
            if shown.iter().all(|own| own.outcome.is_err()) =>
        {
            bail!("no group could be fitted: {problem}")
        }
        _ => Ok(shown),
    }
}

/// The least, the quartiles and the greatest of the weighted residuals of least squares, as R
/// prints them. There are none under counts.
fn residual_quartiles(
    fit: &AnyFit,
    table: &Table,
    target: &Response<'_>,
    roles: &Roles,
) -> Option<[f64; 5]> {
    let (AnyFit::Ols(fit), false) = (fit, matches!(roles.weights, Some((WeightKind::Counts, _))))
    else {
        return None;
    };
    let fit = fit.clone().with_unseen(linreg::Unseen::Nan);
    let mut residuals = fit.residuals(table, target).ok()?;
    let roots = roles.root_precisions(table).ok()?.unwrap_or_default();
    residuals.iter_mut().zip(roots).for_each(|(residual, root)| *residual *= root);
    if residuals.len() as f64 != fit.nobs() {
        roles.left_out(table).ok()?.into_iter().for_each(|row| residuals[row] = f64::NAN);
        residuals.retain(|residual| !residual.is_nan());
    }
    let last = residuals.len().checked_sub(1)? as f64;
    let mut at = |rank: f64| *residuals.select_nth_unstable_by(rank as usize, f64::total_cmp).1;
    Some([0.0, 0.25, 0.5, 0.75, 1.0].map(|share| {
        let (rank, low) = (share * last, at(share * last));
        if rank.fract() == 0.0 { low } else { low + rank.fract() * (at(rank.ceil()) - low) }
    }))
}
