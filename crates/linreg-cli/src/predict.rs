//! `linreg predict`.

use std::collections::{BTreeSet, HashMap};
use std::io::Write;

use anyhow::{Result, anyhow, bail};
use linreg::io::{Reader, Table};
use linreg::{AnyFit, DesignMatrix, Error, InputColumn, Meaning, Missing, Predictive, Unseen};

use crate::arguments::{PredictArguments, PredictionFormat, UnseenRule};
use crate::explain::{in_table, place};
use crate::groups::Groups;
use crate::progress::Progress;
use crate::saved::{self, Models};
use crate::{input, json};

const COLUMNS: [&str; 5] = ["mean", "mean_low", "mean_high", "low", "high"];

/// The values of `COLUMNS` in one row, with NaN for any that is undefined.
type Prediction = [f64; 5];

pub fn run(arguments: &PredictArguments, out: &mut impl Write) -> Result<()> {
    let models = saved::load(&arguments.model)?;
    let reader = input::open(&arguments.file, &arguments.reading, &models.missing_values)?;
    let predictor = Predictor::new(models, arguments);
    let reader = predictor.reading(reader.keep_empty_rows(true))?;
    let progress = Progress::start();
    progress.step("Predicting", Some(reader.size_in_bytes()?));
    let columns = predictor.columns();
    let is_weighted = arguments.weights.is_some() || arguments.sigmas.is_some();
    if is_weighted && columns != COLUMNS {
        bail!("--weights and --sigmas apply only to a model that gives low and high");
    }

    let (mut batches, mut earlier, mut all) = (reader.batches()?, 0, Vec::new());
    while let Some(batch) = batches.next().transpose()? {
        let predictions = predictor.predict(&batch, earlier)?;
        match arguments.format {
            PredictionFormat::Csv => write_csv(out, columns, &predictions, earlier == 0)?,
            PredictionFormat::Json => all.extend(predictions),
        }
        earlier += batch.nrows();
        progress.reached(batches.bytes_read());
    }
    drop(progress);
    if arguments.format == PredictionFormat::Json {
        let list = |(k, name): (usize, &&'static str)| {
            (*name, Vec::from_iter(all.iter().map(|row| row[k])))
        };
        json::write(
            out,
            &std::collections::BTreeMap::from_iter(columns.iter().enumerate().map(list)),
        )?;
    }
    Ok(())
}

/// Writes every digit, and `NA` for what is undefined.
fn write_csv(
    out: &mut impl Write,
    columns: &[&str],
    predictions: &[Prediction],
    has_header: bool,
) -> Result<()> {
    let mut writer = csv::Writer::from_writer(Vec::new());
    has_header.then(|| writer.write_record(columns)).transpose()?;
    let mut digits = ryu::Buffer::new();
    for prediction in predictions {
        for &value in &prediction[..columns.len()] {
            writer.write_field(if value.is_nan() { "NA" } else { digits.format(value) })?;
        }
        writer.write_record(None::<&[u8]>)?;
    }
    Ok(out.write_all(&writer.into_inner()?)?)
}

struct Predictor<'a> {
    arguments: &'a PredictArguments,
    by: Option<String>,
    has_text_groups: bool,
    /// The fit of each group, or one under the empty name.
    fits: HashMap<String, AnyFit>,
    /// The columns that the fits read.
    inputs: Vec<InputColumn>,
}

impl<'a> Predictor<'a> {
    fn new(
        Models { by, has_text_groups, mut fits, .. }: Models,
        arguments: &'a PredictArguments,
    ) -> Self {
        let unseen = match arguments.unseen {
            UnseenRule::Error => Unseen::Error,
            UnseenRule::Nan => Unseen::Nan,
            UnseenRule::Average => Unseen::Average,
        };
        let prepared = |fit: AnyFit| match arguments.drop_missing {
            true => fit.with_unseen(unseen).with_missing(Missing::Drop),
            false => fit.with_unseen(unseen),
        };
        for own in fits.iter_mut().filter(|_| arguments.population) {
            if let AnyFit::Additive(fit) = &mut own.fit {
                *fit = fit.population();
            }
        }
        let inputs = fits.first().map_or_else(Vec::new, |own| own.fit.inputs());
        let fits = fits.into_iter().map(|own| (own.group, prepared(own.fit))).collect();
        Self { arguments, by, has_text_groups, fits, inputs }
    }

    /// Those of `COLUMNS` that every fit gives.
    fn columns(&self) -> &'static [&'static str] {
        let count = |fit: &AnyFit| match fit {
            AnyFit::Ols(_) | AnyFit::Bayesian(_) | AnyFit::Additive(_) => COLUMNS.len(),
            AnyFit::GaussianProcess(_) | AnyFit::Huber(_) | AnyFit::Mm(_) => COLUMNS.len(),
            // A quantile has an interval of its own, but none for a new observation.
            AnyFit::Quantile(_) => 3,
            _ => 1,
        };
        &COLUMNS[..self.fits.values().map(count).min().unwrap_or(COLUMNS.len())]
    }

    /// A reader of the columns that the fits need, each of the kind that was fitted.
    fn reading(&self, reader: Reader) -> Result<Reader> {
        let inputs = &self.inputs;
        let others = [&self.by, &self.arguments.weights, &self.arguments.sigmas];
        let names = inputs.iter().map(|input| &input.name).chain(others.into_iter().flatten());
        let mut columns: BTreeSet<String> = names.cloned().collect();
        let only_groups = self.by.iter().filter(|by| inputs.iter().all(|input| input.name != **by));
        let mut categories = Vec::from_iter(only_groups.cloned());
        if columns.is_empty() {
            // A model with no terms still needs a column, to count the rows by.
            categories.extend(reader.names()?.into_iter().take(1));
            columns.extend(categories.clone());
        }
        let text = inputs.iter().filter(|input| input.is_text).map(|input| &input.name);
        let text = text.chain(self.by.iter().filter(|_| self.has_text_groups));
        Ok(reader.columns(columns).categories(categories).text(text))
    }

    /// The predictions of a batch, before which there were `earlier` rows.
    /// A row with nothing in it has none.
    fn predict(&self, batch: &Table, earlier: usize) -> Result<Vec<Prediction>> {
        let is_filled = |&row: &usize| batch.columns().iter().any(|own| !own.is_missing(row));
        let filled = Vec::from_iter((0..batch.nrows()).filter(is_filled));
        if filled.len() == batch.nrows() || self.inputs.is_empty() {
            return self.predict_filled(batch, earlier);
        }
        let mut predictions = vec![[f64::NAN; 5]; batch.nrows()];
        if !filled.is_empty() {
            let own = self.predict_filled(&batch.pick_rows(&filled)?, earlier)?;
            filled.into_iter().zip(own).for_each(|(row, own)| predictions[row] = own);
        }
        Ok(predictions)
    }

    /// Refuses dates for numbers and numbers for dates, which would both be read as numbers.
    fn check_dates(&self, batch: &Table) -> Result<()> {
        for input in &self.inputs {
            let column = batch.column(&input.name)?;
            let has_dates = matches!(column.meaning(), Meaning::Times { .. });
            if has_dates != input.is_date && (0..batch.nrows()).any(|row| !column.is_missing(row)) {
                let (now, then) = if has_dates { ("dates", "none") } else { ("no dates", "dates") };
                bail!("column {:?} holds {now}, but held {then} when it was fitted", input.name);
            }
        }
        Ok(())
    }

    fn predict_filled(&self, batch: &Table, earlier: usize) -> Result<Vec<Prediction>> {
        self.check_dates(batch)?;
        let explained = |error: Error, table: &Table| {
            let is_unseen = matches!(error, Error::BadValue { .. });
            let explained = in_table(error, table, earlier);
            if is_unseen { anyhow!("{explained}; pass --unseen nan or average") } else { explained }
        };
        let Some(by) = &self.by else {
            return self.of_fit(&self.fits[""], batch).map_err(|error| explained(error, batch));
        };
        let groups = Groups::of(batch.column(by)?)?;
        if let (Some(row), false) =
            (groups.of_row.iter().position(Option::is_none), self.arguments.drop_missing)
        {
            bail!("{}: column {by:?} is missing; pass --drop-missing", place(batch, row, earlier));
        }
        let mut predictions = vec![[f64::NAN; 5]; batch.nrows()];
        for (name, rows) in groups.names.iter().zip(&groups.rows) {
            let Some(fit) = self.fits.get(name) else {
                let place = place(batch, rows[0], earlier);
                let goes_on = self.arguments.unseen == UnseenRule::Nan;
                anyhow::ensure!(
                    goes_on,
                    "{place}: no model has {by:?} {name:?}; pass --unseen nan"
                );
                continue;
            };
            let table = batch.pick_rows(rows)?;
            let own = self.of_fit(fit, &table).map_err(|error| explained(error, &table))?;
            rows.iter().zip(own).for_each(|(&row, prediction)| predictions[row] = prediction);
        }
        Ok(predictions)
    }

    fn of_fit(&self, fit: &AnyFit, table: &Table) -> linreg::Result<Vec<Prediction>> {
        let (means, PredictArguments { level, weights, sigmas, .. }) =
            (fit.predict(table)?, self.arguments);
        let Some(mut distributions) = fit.predictive(table)? else {
            return Ok(means.into_iter().map(|mean| [mean; 5]).collect());
        };
        let with_weight =
            weights.as_ref().map(|name| (name, Predictive::with_weight as fn(&_, _) -> _));
        if let Some((name, with)) =
            with_weight.or(sigmas.as_ref().map(|name| (name, Predictive::with_sigma as _)))
        {
            let column = table.column(name)?.lend("weights")?;
            column.view().require_kind("weights", 0, false)?;
            for (row, own) in distributions.iter_mut().enumerate() {
                *own = with(own, column.view().get(row, 0).unwrap_or(f64::NAN));
            }
        }
        let prediction = |(mean, own): (f64, Predictive)| {
            let ends = |interval: linreg::Result<(f64, f64)>| {
                interval.ok().filter(|_| !mean.is_nan()).unwrap_or((f64::NAN, f64::NAN))
            };
            let ((mean_low, mean_high), (low, high)) =
                (ends(own.mean_interval(*level)), ends(own.interval(*level)));
            [mean, mean_low, mean_high, low, high]
        };
        Ok(means.into_iter().zip(distributions).map(prediction).collect())
    }
}
