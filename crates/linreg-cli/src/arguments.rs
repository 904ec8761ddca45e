//! The command line.

use std::convert::Infallible;
use std::path::PathBuf;

use clap::{Args, Parser, ValueEnum};
use unicode_normalization::UnicodeNormalization;

const EXAMPLES: &str = "Examples:
  linreg fit wages.csv 'log(wage) ~ education + poly(experience, 2) + region * sex' --cluster firm
  linreg fit houses.xlsx 'price ~ .' --model lasso --drop-missing --save price.json
  linreg predict price.json new.csv
  linreg show price.json --format markdown";

const FIT_EXAMPLES: &str = "Formulas are R's:
  y ~ a + b                    two columns; text and booleans are categories
  y ~ a * b                    a + b + a:b
  y ~ . - id                   every other column but one
  y ~ 0 + a                    no intercept
  log(y) ~ sqrt(a) + I(b^2)    transforms, and arithmetic inside I()
  y ~ factor(year) + C(g, ref = \"west\")
  y ~ poly(a, 3) + ns(b, df = 4) + fourier(month, 12, 2) + offset(c)
  y ~ s(a) + s(b, by = g) + s(month, period = 12) + te(c, d)    smooths
  y ~ a + (1 | school/class) + (a | subject)                    random effects
  cbind(killed, alive) ~ dose  counts, with --family binomial
  y ~ `any name at all`

Examples:
  linreg fit wages.csv 'log(wage) ~ education + region * sex' --cluster firm
  linreg fit trial.tsv.gz 'effect ~ ns(dose, df = 3)' --by site --format json
  linreg fit claims.csv 'claims ~ age + offset(log(years))' --family poisson
  linreg fit sales.parquet 'sales ~ .' --model bayes --report sales.html
  cut -d, -f1-4 big.csv | linreg fit - 'y ~ .'";

const PREDICT_EXAMPLES: &str = "Examples:
  linreg predict price.json new.csv
  linreg predict price.json new.csv --level 0.9 --unseen average --format json";

/// From a file to a regression in one line.
#[derive(Parser)]
#[command(name = "linreg", version, after_help = EXAMPLES)]
pub enum Command {
    /// Fit a formula to a CSV, TSV, Parquet or xlsx file
    #[command(after_help = FIT_EXAMPLES)]
    Fit(Box<FitArguments>),
    /// Predict the rows of a file from a saved model, on the scale of its formula's left side
    #[command(after_help = PREDICT_EXAMPLES)]
    Predict(Box<PredictArguments>),
    /// Print saved models
    #[command(after_help = "Example:\n  linreg show price.json --format latex")]
    Show(ShowArguments),
    /// Print a script that completes this command in a shell
    #[command(after_help = "Example:\n  source <(linreg completions bash)")]
    Completions { shell: clap_complete::Shell },
}

/// Text in the Unicode form that the reader gives to names and labels.
fn normalised(text: &str) -> Result<String, Infallible> {
    Ok(text.nfc().collect())
}

#[derive(Args)]
pub struct FitArguments {
    /// The data, or - for standard input
    pub file: PathBuf,
    /// The target and the terms, such as 'y ~ a + log(b)'
    #[arg(value_parser = normalised)]
    pub formula: String,
    /// Leave out rows with a missing cell in a column that is used
    #[arg(long)]
    pub drop_missing: bool,
    /// Fit each group of rows on its own
    #[arg(long, value_name = "COLUMN", value_parser = normalised)]
    pub by: Option<String>,
    /// Hold the columns in memory even if the file is large
    #[arg(long, conflicts_with = "stream")]
    pub in_memory: bool,
    /// Read the file in batches even if it is small
    #[arg(long)]
    pub stream: bool,
    #[command(flatten, next_help_heading = "Model")]
    pub model: ModelArguments,
    #[command(flatten, next_help_heading = "Classes, counts and amounts")]
    pub family: FamilyArguments,
    #[command(flatten, next_help_heading = "Weights")]
    pub weights: WeightArguments,
    #[command(flatten, next_help_heading = "Standard errors")]
    pub errors: ErrorArguments,
    #[command(flatten, next_help_heading = "Output")]
    pub printing: PrintingArguments,
    /// Save the fitted model, for predict and show
    #[arg(long, value_name = "MODEL")]
    pub save: Option<PathBuf>,
    /// Write a page with the table, diagnostics and each term's effect
    #[arg(long, value_name = "PAGE.html", conflicts_with = "by")]
    pub report: Option<PathBuf>,
    #[command(flatten, next_help_heading = "Reading the file, where a guess is wrong")]
    pub reading: ReadingArguments,
}

#[derive(Args)]
pub struct ModelArguments {
    /// The kind of model
    #[arg(long = "model", value_name = "MODEL", default_value = "ols")]
    pub kind: ModelKind,
    /// The penalty of ridge, lasso or elastic-net [default: chosen by cross-validation]
    #[arg(long, allow_negative_numbers = true)]
    pub lambda: Option<f64>,
    /// The share of an elastic net's penalty that is the lasso's [default: 0.5]
    #[arg(long, value_name = "SHARE", allow_negative_numbers = true)]
    pub l1_ratio: Option<f64>,
    /// The number of principal components, for pcr
    #[arg(long, value_name = "COUNT")]
    pub components: Option<usize>,
    /// The one quantile to fit, between 0 and 1 [default: 0.5, the median]
    #[arg(long, allow_negative_numbers = true)]
    pub quantile: Option<f64>,
    /// Take a quantile's standard errors from so many bootstrap refits [default: nid errors]
    #[arg(long, value_name = "COUNT")]
    pub resamples: Option<usize>,
    /// The seed of mm's search, or of --resamples [default: 0]
    #[arg(long)]
    pub seed: Option<u64>,
    /// Whether a penalty, a prior or pcr sees standardised columns [default: unless --lambda]
    #[arg(long, value_name = "BOOLEAN")]
    pub standardize: Option<bool>,
    /// Choose the strengths of smooths and random effects by maximum likelihood, not by REML
    #[arg(long)]
    pub ml: bool,
    /// Who does wide products and factorizations: faer, or another that was built in
    #[arg(long, value_name = "NAME")]
    pub backend: Option<String>,
}

#[derive(Clone, Copy, PartialEq, Eq, ValueEnum)]
pub enum ModelKind {
    /// Least squares
    Ols,
    Ridge,
    Lasso,
    ElasticNet,
    /// Bayesian regression, with the prior and the noise from the evidence
    Bayes,
    /// Smooths and random effects. A formula that has any needs no --model
    Additive,
    /// A Gaussian process with a Matérn 5/2 kernel, on up to 10,000 rows
    Gp,
    /// Principal component regression
    Pcr,
    /// Least squares with no negative slope
    Nnls,
    /// The median, or any other --quantile
    Quantile,
    /// Huber's regression, which limits the pull of a wild target
    Huber,
    /// MM regression, which resists almost half of the rows being wrong
    Mm,
}

#[derive(Args)]
pub struct FamilyArguments {
    /// The distribution of the target [default: gaussian]
    #[arg(long = "family", value_name = "FAMILY", ignore_case = true)]
    pub name: Option<FamilyName>,
    /// The function of the mean that is linear [default: logit for binomial, and otherwise log]
    #[arg(long, ignore_case = true)]
    pub link: Option<LinkName>,
    /// The power of the mean in a Tweedie variance, from 1 to 3 [default: 1.5]
    #[arg(long, allow_negative_numbers = true)]
    pub power: Option<f64>,
    /// The θ of a negative binomial [default: estimated]
    #[arg(long, allow_negative_numbers = true)]
    pub theta: Option<f64>,
    /// Apply Firth's correction, which keeps coefficients finite under separation
    #[arg(long)]
    pub firth: bool,
}

#[derive(Clone, Copy, PartialEq, Eq, ValueEnum)]
pub enum FamilyName {
    Gaussian,
    /// 0 and 1, booleans, two labels, or cbind(successes, failures)
    Binomial,
    /// Several labels, of which the first is the reference
    Multinomial,
    Poisson,
    NegativeBinomial,
    Gamma,
    Tweedie,
    /// Binomial, with a dispersion
    #[value(alias = "quasibinomial")]
    QuasiBinomial,
    /// Poisson, with a dispersion
    #[value(alias = "quasipoisson")]
    QuasiPoisson,
}

#[derive(Clone, Copy, PartialEq, Eq, ValueEnum)]
pub enum LinkName {
    Logit,
    Probit,
    Cloglog,
    Log,
    Identity,
    Inverse,
}

#[derive(Args)]
#[group(multiple = false)]
pub struct WeightArguments {
    /// Precision weights: a row's noise variance is σ² over its weight
    #[arg(long, value_name = "COLUMN", value_parser = normalised)]
    pub weights: Option<String>,
    /// How many equal rows each row stands for
    #[arg(long, value_name = "COLUMN", value_parser = normalised)]
    pub counts: Option<String>,
    /// Each row's known noise, as a standard deviation
    #[arg(long, value_name = "COLUMN", value_parser = normalised)]
    pub sigmas: Option<String>,
    /// Survey weights, with HC1 errors by default
    #[arg(long, value_name = "COLUMN", value_parser = normalised)]
    pub sampling_weights: Option<String>,
}

#[derive(Args)]
pub struct ErrorArguments {
    /// The kind of standard errors [default: classical]
    #[arg(long, value_name = "KIND", conflicts_with = "cluster", ignore_case = true)]
    pub errors: Option<ErrorsKind>,
    /// Cluster the errors by one column, or by two
    #[arg(long, value_name = "COLUMNS", value_delimiter = ',', value_parser = normalised)]
    pub cluster: Vec<String>,
    /// The lags of newey-west [default: ⌊4·(N/100)^(2/9)⌋]
    #[arg(long)]
    pub lags: Option<usize>,
}

#[derive(Clone, Copy, PartialEq, Eq, ValueEnum)]
pub enum ErrorsKind {
    Classical,
    Hc0,
    Hc1,
    Hc2,
    Hc3,
    NeweyWest,
}

#[derive(Args)]
pub struct PrintingArguments {
    /// How to print the fit
    #[arg(long, default_value = "text")]
    pub format: Format,
    /// List every level of large categories, and name the route and the backend
    #[arg(long)]
    pub full: bool,
}

#[derive(Clone, Copy, PartialEq, Eq, ValueEnum)]
pub enum Format {
    Text,
    Json,
    Csv,
    Markdown,
    Latex,
}

#[derive(Args)]
pub struct ReadingArguments {
    /// The character between cells, or "tab"
    #[arg(long, value_name = "CHARACTER", value_parser = separator)]
    pub separator: Option<u8>,
    /// The encoding of text, such as windows-1252
    #[arg(long, value_name = "NAME")]
    pub encoding: Option<String>,
    /// The line that has the columns' names, counting from 1
    #[arg(long, value_name = "LINE")]
    pub header_line: Option<usize>,
    /// The decimal mark: . or ,
    #[arg(long, value_name = "MARK")]
    pub decimal: Option<char>,
    /// How to read a date such as 01/02/2024
    #[arg(long, value_name = "ORDER")]
    pub dates: Option<DateOrder>,
    /// What to do with last rows that look like totals
    #[arg(long, value_name = "RULE")]
    pub totals: Option<Totals>,
    /// The sheet of a workbook, by name or by number
    #[arg(long, value_name = "NAME")]
    pub sheet: Option<String>,
    /// Read these columns as text, even where they hold numbers
    #[arg(long, value_name = "COLUMNS", value_delimiter = ',', value_parser = normalised)]
    pub text: Vec<String>,
    /// More words or numbers that mean a missing value
    #[arg(long, value_name = "WORDS", value_delimiter = ',', allow_hyphen_values = true)]
    pub missing_values: Vec<String>,
    /// Whether rows start with a name that the header has no cell for
    #[arg(long, value_name = "BOOLEAN")]
    pub row_names: Option<bool>,
    /// Take the cells that a short row lacks as missing
    #[arg(long)]
    pub pad_short_rows: bool,
    /// The most bytes that a compressed file may expand to
    #[arg(long, value_name = "BYTES")]
    pub expansion_limit: Option<u64>,
}

fn separator(text: &str) -> Result<u8, &'static str> {
    match text.as_bytes() {
        b"tab" | br"\t" => Ok(b'\t'),
        &[byte] => Ok(byte),
        _ => Err("expected one ASCII character, or tab"),
    }
}

#[derive(Clone, Copy, ValueEnum)]
pub enum DateOrder {
    DayFirst,
    MonthFirst,
}

#[derive(Clone, Copy, ValueEnum)]
pub enum Totals {
    Drop,
    Keep,
}

#[derive(Args)]
pub struct PredictArguments {
    /// A file from fit --save
    pub model: PathBuf,
    /// The new rows, or - for standard input
    pub file: PathBuf,
    /// The probability of the intervals
    #[arg(long, default_value_t = 0.95, value_parser = probability)]
    pub level: f64,
    /// How to print the predictions
    #[arg(long, default_value = "csv")]
    pub format: PredictionFormat,
    /// What to predict at a level, or for a group, that the model has not seen
    #[arg(long, value_name = "RULE", default_value = "error")]
    pub unseen: UnseenRule,
    /// Set every random effect to zero, so that the file needs no columns of groups
    #[arg(long)]
    pub population: bool,
    /// Give no prediction for a row with a missing cell, in place of an error
    #[arg(long)]
    pub drop_missing: bool,
    /// Each new row's precision weight, for low and high after a fit with --weights
    #[arg(long, value_name = "COLUMN", value_parser = normalised, conflicts_with = "sigmas")]
    pub weights: Option<String>,
    /// Each new row's known noise, for low and high after a fit with --sigmas
    #[arg(long, value_name = "COLUMN", value_parser = normalised)]
    pub sigmas: Option<String>,
    #[command(flatten, next_help_heading = "Reading the file, where a guess is wrong")]
    pub reading: ReadingArguments,
}

fn probability(text: &str) -> Result<f64, &'static str> {
    let level = text.parse().ok().filter(|&level| 0.0 < level && level < 1.0);
    level.ok_or("expected a number between 0 and 1, such as 0.95")
}

#[derive(Clone, Copy, PartialEq, Eq, ValueEnum)]
pub enum PredictionFormat {
    Csv,
    Json,
}

#[derive(Clone, Copy, PartialEq, Eq, ValueEnum)]
pub enum UnseenRule {
    /// Stop, and name the line and the level
    Error,
    /// Give no prediction
    Nan,
    /// Average over the known levels, with wider intervals
    Average,
}

#[derive(Args)]
pub struct ShowArguments {
    /// Files from fit --save
    #[arg(required = true, value_name = "MODEL")]
    pub models: Vec<PathBuf>,
    #[command(flatten)]
    pub printing: PrintingArguments,
}
