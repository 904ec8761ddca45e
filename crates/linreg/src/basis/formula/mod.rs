//! `Formula`: a model's target and terms, written as in R.

mod binding;
mod groups;
mod learner;
mod quantiles;
mod response;
mod survey;

use std::borrow::Cow;
use std::collections::BTreeSet;
use std::fmt;
use std::str::FromStr;
use std::sync::Arc;

use linreg_core::{Error, MatrixView, Result, default_name};

pub(crate) use self::binding::Binding;
pub use self::response::Response;
pub use self::survey::Survey;
use super::terms::part::Coding;
use crate::language::{
    self, ColumnKind, Expansion, Fault, Form, Scope, SmoothForm, Syntax, Variable,
};
use crate::text::printable;

/// A target and its terms, in R's language and with R's meaning. docs/formulas.md describes it.
///
/// [`fit_formula`](crate::Model::fit_formula) takes the text directly. For weights, groups, windows
/// or cross-validation, give the formula to the model, and its [`target`](Self::target) to the call:
///
/// ```
/// use linreg::{Formula, NamedColumns, Ols, Weighted};
///
/// let data = NamedColumns::new()
///     .numbers("cells", &[100.0, 200.0, 400.0, 800.0])
///     .numbers("hour", &[0.0, 1.0, 2.0, 3.0]);
/// let formula = Formula::new("log2(cells) ~ hour")?;
/// let target = formula.target(&data)?;
/// let fit = Ols::new().formula(&formula).fit(&data, &Weighted::counts(&target, &[4, 3, 3, 2]))?;
/// assert_eq!(format!("{:.3?}", fit.coefficients()), "[6.644, 1.000]");
/// # Ok::<(), linreg::Error>(())
/// ```
#[derive(Clone)]
#[must_use]
pub struct Formula {
    pub(crate) syntax: Arc<Syntax>,
    /// The columns that `.` may stand for, if those are not all columns of the data.
    pub(crate) dot: Option<Vec<String>>,
    /// The kind of each column that was learnt from, and did not hold numbers.
    pub(crate) kinds: Vec<(String, ColumnKind)>,
    pub(crate) learnt: Vec<Learnt>,
}

/// What one variable has taken from the data.
#[derive(Clone, Debug)]
pub(crate) struct Learnt {
    pub label: String,
    /// The centre and the divisor of each `scale` in the variable.
    pub scales: Vec<(f64, f64)>,
    pub coding: Coding,
}

/// The names of the columns that a [`Formula`] reads, in the order of the data.
#[derive(Clone, Debug, Default, PartialEq, Eq)]
#[non_exhaustive]
pub struct FormulaColumns {
    /// Those of both sides.
    pub all: Vec<String>,
    /// Those of each term.
    pub terms: Vec<Vec<String>>,
    /// Those that stand only inside `factor` or a comparison with text, and so may hold anything.
    pub categories: Vec<String>,
    /// Whether any term is smooth or random, and so needs [`Additive`](crate::Additive).
    pub has_strengths: bool,
    /// Whether a fit does better on the rows than on their summary: a smooth with no `k` can then
    /// grow, and a random factor's levels cost almost nothing.
    pub prefers_rows: bool,
}

impl Formula {
    /// Parses a formula. Its names are looked up when it meets data.
    ///
    /// # Errors
    ///
    /// [`Error::BadFormula`], which points at the place, or [`Error::TooLarge`] past 1 MiB.
    pub fn new(text: &str) -> Result<Self> {
        let syntax = Arc::new(language::parse(text)?);
        Ok(Self { syntax, dot: None, kinds: Vec::new(), learnt: Vec::new() })
    }

    /// Lets `.` stand only for these columns, less those on the left. Use this to keep out columns
    /// that have another role, such as weights. Those that the formula takes out again, as in
    /// `. - id`, need not be in the data.
    pub fn among(self, names: impl IntoIterator<Item = impl AsRef<str>>) -> Self {
        Self { dot: Some(names.into_iter().map(|name| name.as_ref().to_owned()).collect()), ..self }
    }

    /// The formula as it was written.
    pub fn text(&self) -> &str {
        &self.syntax.text
    }

    /// The left side, if there is one, as in `log(wage)`.
    pub fn target_name(&self) -> Option<String> {
        self.syntax.left.as_ref().map(|left| left.label())
    }

    /// Whether there is an intercept, as there is unless `0 +` or `- 1` removes it.
    pub fn has_intercept(&self) -> bool {
        language::has_intercept(&self.syntax.right)
    }

    /// The columns that the formula reads, of data whose columns have these `names`.
    ///
    /// # Errors
    ///
    /// [`Error::BadFormula`] for an unknown column or function, a bad argument, or too many terms.
    pub fn columns(&self, names: &[String]) -> Result<FormulaColumns> {
        let Expansion { variables, terms, response, offsets } =
            self.expand(&Scope::of_names(names))?;
        let in_terms: BTreeSet<usize> = terms.iter().flatten().copied().collect();
        let right = || in_terms.iter().map(|&index| &variables[index]).chain(&offsets);
        let columns = |variable: &Variable| {
            Vec::from_iter(variable.transform.expression.operands.iter().map(|own| own.column))
        };
        let all = || right().chain(&response);
        let as_numbers: BTreeSet<usize> = all().flat_map(Variable::numeric_columns).collect();
        let of_term =
            |term: &Vec<usize>| named(names, term.iter().flat_map(|&k| columns(&variables[k])));
        Ok(FormulaColumns {
            has_strengths: right().any(|own| matches!(own.form, Form::Smooth(_) | Form::Group)),
            prefers_rows: right().any(|own| {
                matches!(own.form, Form::Smooth(SmoothForm { knots: None, .. }) | Form::Group)
            }),
            terms: terms.iter().map(of_term).collect(),
            all: named(names, all().flat_map(columns)),
            categories: named(names, all().flat_map(columns).filter(|j| !as_numbers.contains(j))),
        })
    }

    /// The left side and what it has learnt, which two summaries must share in order to merge.
    pub(crate) fn learnt_target(&self) -> Option<(String, Vec<(f64, f64)>)> {
        let label = self.target_name()?;
        let learnt = self.learnt.iter().find(|learnt| learnt.key() == (&label, true));
        Some((label, learnt.map_or_else(Vec::new, |learnt| learnt.scales.clone())))
    }

    fn expand(&self, scope: &Scope<'_>) -> Result<Expansion> {
        Expansion::of(&self.syntax, scope, self.dot.as_deref()).map_err(|fault| self.error(fault))
    }

    /// What a variable has learnt before. A logical one can be a factor on the right and a number
    /// on the left, under one label.
    fn learnt_for(&self, variable: &Variable) -> Option<&Learnt> {
        let key = (&variable.transform.label[..], matches!(variable.form, Form::Number));
        let place = self.learnt.binary_search_by(|learnt| learnt.key().cmp(&key)).ok()?;
        Some(&self.learnt[place])
    }

    /// Keeps what more variables have learnt.
    fn remember(&mut self, more: impl IntoIterator<Item = Learnt>) {
        self.learnt.extend(more);
        self.learnt.sort_by(|a, b| a.key().cmp(&b.key()));
        self.learnt.dedup_by(|a, b| a.key() == b.key());
    }

    fn error(&self, fault: Fault) -> Error {
        fault.in_formula(self.text())
    }
}

impl Learnt {
    fn key(&self) -> (&str, bool) {
        (&self.label, matches!(self.coding, Coding::Linear))
    }
}

/// The distinct names of some columns, in the order of the data.
fn named(names: &[String], columns: impl Iterator<Item = usize>) -> Vec<String> {
    columns.collect::<BTreeSet<_>>().into_iter().map(|column| names[column].clone()).collect()
}

/// The names of the columns of `x`: its own, or else `x1`, `x2` and so on.
pub(crate) fn names_of<'a>(x: &MatrixView<'a>) -> Cow<'a, [String]> {
    x.names().map_or_else(|| (0..x.ncols()).map(default_name).collect(), Cow::Borrowed)
}

impl FromStr for Formula {
    type Err = Error;

    fn from_str(text: &str) -> Result<Self> {
        Self::new(text)
    }
}

/// Shows the text on one line.
impl fmt::Display for Formula {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        let lines: Vec<&str> = self.text().trim().lines().map(str::trim).collect();
        f.write_str(&printable(&lines.join(" ")))
    }
}

impl fmt::Debug for Formula {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.debug_tuple("Formula").field(&self.text()).finish()
    }
}
