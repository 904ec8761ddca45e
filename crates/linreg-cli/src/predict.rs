//! `linreg predict`.

use std::collections::{BTreeSet, HashMap};
use std::io::Write;

use anyhow::{Result, anyhow, bail};
use linreg::io::{Reader, Table};
use linreg::{AnyFit, DesignMatrix, Error, InputColumn, Meaning, Missing, Unseen};

use crate::arguments::{PredictArguments, PredictionFormat, UnseenRule};
use crate::explain::{in_table, place};
use crate::groups::Groups;
use crate::intervals::{self, NewNoise};
use crate::progress::Progress;
use crate::saved::{self, Models};
use crate::{input, json};

pub fn run(arguments: &PredictArguments, out: &mut impl Write) -> Result<()> {
    let models = saved::load(&arguments.model)?;
    let reader = input::open(&arguments.file, &arguments.reading, &models.missing_values)?;
    let predictor = Predictor::new(models, arguments);
    let reader = predictor.reading(reader.keep_empty_rows(true))?;
    let progress = Progress::start();
    progress.step("Predicting", Some(reader.size_in_bytes()?));
    let columns = &predictor.columns;
    let is_weighted = arguments.weights.is_some() || arguments.sigmas.is_some();
    if is_weighted && columns.iter().all(|name| name != "low") {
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
        let list = |(k, name): (usize, &String)| {
            (name.clone(), Vec::from_iter(all.iter().skip(k).step_by(columns.len())))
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
    columns: &[String],
    predictions: &[f64],
    has_header: bool,
) -> Result<()> {
    let mut writer = csv::Writer::from_writer(Vec::new());
    has_header.then(|| writer.write_record(columns)).transpose()?;
    let mut digits = ryu::Buffer::new();
    for prediction in predictions.chunks(columns.len()) {
        for &value in prediction {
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
    /// The names of the values that each row gets. A list of predictions has them row by row.
    columns: Vec<String>,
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
        let columns = intervals::columns(fits.iter().map(|own| &own.fit));
        let fits = fits.into_iter().map(|own| (own.group, prepared(own.fit))).collect();
        Self { arguments, by, has_text_groups, fits, inputs, columns }
    }

    /// Puts the predictions of some `rows` in their places among `all`.
    fn place_rows(&self, all: &mut [f64], rows: &[usize], predictions: &[f64]) {
        let width = self.columns.len();
        for (row, own) in rows.iter().zip(predictions.chunks(width)) {
            all[row * width..][..width].copy_from_slice(own);
        }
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
    fn predict(&self, batch: &Table, earlier: usize) -> Result<Vec<f64>> {
        let is_filled = |&row: &usize| batch.columns().iter().any(|own| !own.is_missing(row));
        let filled = Vec::from_iter((0..batch.nrows()).filter(is_filled));
        if filled.len() == batch.nrows() || self.inputs.is_empty() {
            return self.predict_filled(batch, earlier);
        }
        let mut predictions = vec![f64::NAN; batch.nrows() * self.columns.len()];
        if !filled.is_empty() {
            let own = self.predict_filled(&batch.pick_rows(&filled)?, earlier)?;
            self.place_rows(&mut predictions, &filled, &own);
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

    fn predict_filled(&self, batch: &Table, earlier: usize) -> Result<Vec<f64>> {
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
        let mut predictions = vec![f64::NAN; batch.nrows() * self.columns.len()];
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
            self.place_rows(&mut predictions, rows, &own);
        }
        Ok(predictions)
    }

    fn of_fit(&self, fit: &AnyFit, table: &Table) -> linreg::Result<Vec<f64>> {
        let PredictArguments { level, weights, sigmas, .. } = self.arguments;
        let column = |name: &String| {
            let column = table.column(name)?.lend("weights")?;
            column.view().require_kind("weights", 0, false)?;
            Ok(Vec::from_iter(
                (0..table.nrows()).map(|row| column.view().get(row, 0).unwrap_or(f64::NAN)),
            ))
        };
        let noise = match (weights, sigmas) {
            (Some(name), _) => column(name).map(NewNoise::Weights),
            (_, Some(name)) => column(name).map(NewNoise::Sigmas),
            _ => linreg::Result::Ok(NewNoise::Fitted),
        };
        intervals::values(fit, table, &self.columns, *level, &noise?)
    }
}
