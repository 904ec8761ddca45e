//! The options that every model has, and what the data add to them.

use std::borrow::Cow;
use std::cell::Cell;
use std::collections::BTreeMap;
use std::sync::Arc;

use linreg_core::{Error, Loan, MatrixView, Missing, Observed, Result, Target};
use linreg_engine::data::{Basis, Dataset, Input, Purpose, RowCopy, TermPenalty, Training};
use linreg_engine::dense::Engine;
use linreg_engine::simd::InstructionSet;
use linreg_engine::solve::{Aliasing, MOST_PRIMAL_FALLBACK_SLOPES, Method, PenaltyScale};

use super::coverage::Coverage;
use super::names::InputNames;
use crate::basis::formula::{Formula, Response, names_of};
use crate::basis::terms::layout::TermLayout;
use crate::basis::terms::unseen::Unseen;
use crate::basis::{Terms, downcast};
use crate::family::Family;
use crate::{backend, check, limits, text};

#[derive(Clone, Debug)]
pub(crate) struct Options {
    pub basis: Option<Arc<dyn Basis>>,
    /// The names by which to match the columns of new data, if those are named too.
    pub columns: Option<Arc<[String]>>,
    pub missing: Missing,
    pub engine: Engine,
    pub names: InputNames,
    pub intercept: bool,
    pub method: Method,
    pub aliasing: Aliasing,
    pub unseen: Unseen,
    /// The number of columns of `x`, or zero until the basis is learnt.
    pub inputs: usize,
    /// The basis as the caller gave it, if it then learnt from the values of the rows.
    pub unlearnt: Option<Arc<dyn Basis>>,
    pub coverage: Coverage,
    /// Whether the basis may have smooth and random terms.
    pub takes_strengths: bool,
    /// The distribution of the targets, unless it is normal.
    pub family: Option<Family>,
    /// Whether the target may be any number of labels.
    pub takes_classes: bool,
}

impl Default for Options {
    fn default() -> Self {
        Self {
            basis: None,
            columns: None,
            missing: Missing::default(),
            engine: Engine { backend: backend::preferred(), isa: InstructionSet::default() },
            names: InputNames::default(),
            intercept: true,
            method: Method::Auto,
            aliasing: Aliasing::default(),
            unseen: Unseen::default(),
            inputs: 0,
            unlearnt: None,
            coverage: Coverage::default(),
            takes_strengths: false,
            family: None,
            takes_classes: false,
        }
    }
}

impl Options {
    /// Takes the terms and the intercept of a formula, and R's rule for dependent columns.
    pub fn set_formula(&mut self, formula: &Formula) {
        self.basis = Some(Arc::new(Terms::new().formula(formula)));
        (self.intercept, self.aliasing) = (formula.has_intercept(), Aliasing::DropLater);
    }

    pub fn terms(&self) -> Option<&Terms> {
        downcast(self.basis.as_deref()?)
    }

    pub fn layout(&self) -> Option<&TermLayout> {
        self.terms()?.learnt.as_deref()
    }

    /// Refuses a smooth or a random term, unless the model can estimate its strength.
    pub fn check_strengths(&self) -> Result<()> {
        if !self.takes_strengths && self.layout().is_some_and(TermLayout::has_strengths) {
            let problem = "needs the model Additive, which estimates its strength";
            return Err(Error::Unsuitable { argument: "a smooth or a random term", problem });
        }
        Ok(())
    }

    pub fn formula(&self) -> Option<&Formula> {
        self.terms()?.formula.as_ref()
    }

    /// Parses a formula, and finds its target in `data`, under these options' names if any.
    pub fn formula_and_target<'a>(
        &self,
        text: &str,
        data: &'a Loan<'a>,
    ) -> Result<(Formula, Response<'a>)> {
        let x = data.view();
        self.names.check_length(x.ncols())?;
        let names = self.names.0.as_deref().map_or_else(|| names_of(&x), Cow::Borrowed);
        Formula::new(text)?.with_response(x, &names)
    }

    /// Replaces the basis by its learnt form, with the knots, centres or levels of `data`.
    pub fn learn(&mut self, data: &Training<'_>) -> Result<()> {
        if let Some(learnt) =
            self.basis.as_ref().map(|basis| basis.learn(data)).transpose()?.flatten()
        {
            self.basis = Some(learnt);
        }
        self.check_labels()?;
        self.check_strengths()
    }

    /// Refuses a target of labels, unless the model classifies so many.
    fn check_labels(&self) -> Result<()> {
        let Some(formula) = self.formula().filter(|_| !self.takes_classes) else { return Ok(()) };
        let problem = match (formula.classes(), self.family.is_some_and(|own| own.is_binomial())) {
            (None, _) | (Some([_, _]), true) => return Ok(()),
            (Some(labels), true) => {
                format!("the binomial family needs two labels, and this column has {}", text::list(labels))
            }
            _ => "this column holds text, and numbers are needed here; to classify, use the binomial or multinomial family".to_owned(),
        };
        Err(formula.target_error(problem))
    }

    /// The dataset of new rows, which must have the columns that were fitted.
    pub fn new_dataset<'a>(&'a self, x: MatrixView<'a>) -> Result<Dataset<'a>> {
        let inputs = self.inputs;
        let x = self.columns.as_deref().map_or(x, |names| x.in_order(names));
        let dataset = self.dataset(x)?;
        if x.ncols() != inputs {
            let (found, is_one_row) = (x.ncols(), (x.nrows(), x.ncols()) == (inputs, 1));
            let reason = if is_one_row {
                "as when it was fitted; for one row, use predict_row or &[[…]]"
            } else {
                "as when it was fitted"
            };
            return Err(Error::Mismatch {
                argument: "x",
                unit: "columns",
                found,
                expected: inputs,
                reason,
            });
        }
        dataset.check_columns().map(|()| dataset)
    }

    /// The dataset of new rows with one target.
    pub fn new_dataset_with<'a>(
        &'a self,
        x: MatrixView<'a>,
        observed: Observed<'a>,
    ) -> Result<Dataset<'a>> {
        let dataset = self.new_dataset(x)?.with_targets(observed.single()?, &[0])?;
        dataset.check_columns().map(|()| dataset)
    }

    /// The options that fit other rows in the same way, by the default method.
    pub fn for_refit(&self) -> Self {
        Self { method: Method::Auto, ..self.clone() }
    }

    pub fn dataset<'a>(&'a self, x: MatrixView<'a>) -> Result<Dataset<'a>> {
        Dataset::new(x, self.basis.as_deref(), self.missing, self.engine.isa)
    }

    /// Calls `work` on the dataset of rows that were copied under these options.
    pub fn read_copy<T>(
        &self,
        rows: &RowCopy,
        work: impl FnOnce(&Dataset<'_>) -> Result<T>,
    ) -> Result<T> {
        let target = rows.target();
        let dataset = Dataset::new(
            rows.view()?,
            rows.basis(self.basis.as_deref()),
            self.missing,
            self.engine.isa,
        )?;
        work(&dataset.with_targets(target.lend_target()?.view(), &[0])?)
    }

    /// These options with the names and the basis learnt from `dataset`, after every check that
    /// needs no sums. `targets` is the number of targets in the whole call.
    pub fn learnt(&self, dataset: &Dataset<'_>, targets: usize) -> Result<Self> {
        self.learnt_for(dataset, targets, Purpose::default())
    }

    /// The options with the basis learnt again from `dataset`, or `None` if it never read the rows.
    pub fn relearnt(&self, dataset: &Dataset<'_>) -> Result<Option<Self>> {
        let Some(unlearnt) = &self.unlearnt else { return Ok(None) };
        let mut fresh = self.clone();
        let whole = fresh.basis.replace(Arc::clone(unlearnt));
        let purpose = Purpose { whole: whole.as_deref(), ..Purpose::default() };
        fresh.learnt_for(dataset, dataset.targets(), purpose).map(Some)
    }

    /// Like [`learnt`](Self::learnt), where `purpose` tells of rows that are not in `dataset`.
    pub fn learnt_for(
        &self,
        dataset: &Dataset<'_>,
        targets: usize,
        purpose: Purpose<'_>,
    ) -> Result<Self> {
        let x = dataset.x();
        let least = self.basis.as_ref().map_or(x.ncols(), |basis| basis.width(x.ncols()));
        limits::check_fit(
            if self.takes_strengths { 0 } else { x.nrows() },
            least,
            self.intercept,
            targets,
        )?;
        let mut options = self.named_like(&x)?;
        let was_read = Cell::new(false);
        let purpose =
            Purpose { has_intercept: Some(self.intercept), was_read: Some(&was_read), ..purpose };
        let names = options.names.0.clone();
        options.learn(&Training::new(dataset, names.as_deref(), purpose))?;

        let dataset = dataset.with_basis(options.basis.as_deref());
        options.check_size(x.nrows(), targets)?;
        dataset.check_representable()?;
        options.check_names()?;
        options.unlearnt = self.basis.as_ref().filter(|_| was_read.get()).cloned();
        if let (Some(given), Some(learnt)) = (&options.unlearnt, &options.basis) {
            let is_new = |input: usize| given.learnt_range(input).is_none();
            options.coverage = Coverage::of(&**learnt, x.ncols(), Some(&dataset), is_new);
        }
        Ok(options)
    }

    /// Checks the size of the learnt basis. The largest random factor never enters a Gram matrix.
    fn check_size(&self, nrows: usize, targets: usize) -> Result<()> {
        let eliminated =
            self.layout().and_then(TermLayout::largest_grouping).map_or(0, |(_, width)| width);
        limits::check_fit(
            nrows.min(self.features().saturating_sub(eliminated)),
            self.features(),
            self.intercept,
            targets,
        )
    }

    /// These options with the width of `x`, and its column names unless others were given.
    pub fn named_like(&self, x: &MatrixView<'_>) -> Result<Self> {
        let mut options = self.clone();
        if self.inputs == 0 {
            let own: Option<Arc<[String]>> = x.names().map(Arc::from);
            options.names = InputNames(self.names.0.clone().or_else(|| own.clone()));
            options.names.check_length(x.ncols())?;
            options.columns = own.or_else(|| options.names.0.clone());
            options.inputs = x.ncols();
        }
        Ok(options)
    }

    pub fn check_names(&self) -> Result<()> {
        self.names.check_distinct(self.basis.as_deref(), self.intercept)
    }

    /// The options of a stream after one more batch. Fails if too many rows lie outside the ranges
    /// that the basis learnt.
    pub fn after_batch(self, dataset: &Dataset<'_>) -> Result<Self> {
        let coverage = self.coverage.with(dataset, &self.names)?;
        Ok(Self { coverage, ..self.adopting_columns(&dataset.x()) })
    }

    /// Adopts the column names of `x` for matching later data, if none are known yet.
    fn adopting_columns(self, x: &MatrixView<'_>) -> Self {
        if self.columns.is_some() {
            self
        } else {
            Self { columns: x.names().map(Arc::from), ..self }
        }
    }

    /// The scale of a penalty that treats each slope on its own.
    pub fn penalty_scale(&self, is_standardized: bool) -> PenaltyScale {
        PenaltyScale { is_standardized, basis: self.basis.clone(), ..PenaltyScale::default() }
    }

    /// The penalties that the basis gives its terms, once they are checked.
    pub fn term_penalties(&self) -> Result<Vec<TermPenalty>> {
        let terms = self.basis.as_ref().map_or_else(Vec::new, |basis| basis.penalties(self.inputs));
        let mut covered = 0;
        for TermPenalty { first, matrix } in &terms {
            check::count(
                "a penalty's first function",
                *first,
                covered..=self.features(),
                "after the term before it",
            )?;
            check::count(
                "a penalty's size",
                matrix.ncols(),
                1..=self.features() - first,
                "the functions that are left",
            )?;
            check::semidefinite("penalty", matrix, &self.engine.backend)?;
            covered = first + matrix.ncols();
        }
        Ok(terms)
    }

    /// The [`term_penalties`](Self::term_penalties) and, if there is a `line_share`, the
    /// [roughness](Basis::roughness) of the splines. Very many slopes get no roughness, as it would
    /// cost their cube.
    pub fn penalties_with_roughness(&self, line_share: Option<f64>) -> Result<Vec<TermPenalty>> {
        let mut all = self.term_penalties()?;
        if let Some((basis, share)) = self.basis.as_ref().zip(line_share)
            && self.features() <= MOST_PRIMAL_FALLBACK_SLOPES
        {
            all.extend(basis.roughness(share));
            all.sort_by_key(|term| term.first);
        }
        Ok(all)
    }

    /// The options that are not at their defaults, in words, each after a semicolon.
    pub fn describe(&self) -> String {
        let clauses = [
            self.family.map(|family| family.to_string()),
            (!self.intercept).then(|| "no intercept".to_owned()),
            self.names.0.as_deref().map(|names| format!("columns {}", text::list(names))),
            match self.formula() {
                Some(formula) if self.terms().is_some_and(|terms| terms.requests.is_empty()) => {
                    Some(format!("formula {formula}"))
                }
                _ => self.basis.as_ref().map(|basis| format!("basis {basis:?}")),
            },
            (self.missing == Missing::Drop).then(|| "incomplete rows are dropped".to_owned()),
            (self.method != Method::Auto).then(|| format!("method {:?}", self.method)),
        ];
        clauses.into_iter().flatten().map(|clause| format!("; {clause}")).collect()
    }

    /// The number of slopes, once the basis is learnt.
    pub fn features(&self) -> usize {
        self.basis.as_ref().map_or(self.inputs, |basis| basis.width(self.inputs))
    }

    pub fn coefficient_names(&self, slopes: usize) -> Vec<String> {
        self.names.expand(self.basis.as_deref(), slopes, self.intercept)
    }

    /// The options for `inputs` columns that are yet to come, with the basis learnt from no rows.
    pub fn without_rows(&self, inputs: usize) -> Result<Self> {
        self.without_rows_like(inputs, &[], Some(self.intercept))
    }

    /// Like [`without_rows`](Self::without_rows), but `known` says which columns hold text. If
    /// `has_intercept` is `None`, categories keep their current coding.
    pub fn without_rows_like(
        &self,
        inputs: usize,
        known: &[Input],
        has_intercept: Option<bool>,
    ) -> Result<Self> {
        if inputs == 0 {
            return Err(Error::Empty { argument: "x", nrows: 0, ncols: 0 });
        }
        let mut options = Self { inputs, ..self.clone() };
        limits::check_fit(0, options.features().max(inputs), self.intercept, 1)?;
        self.names.check_length(inputs)?;
        options.columns.clone_from(&self.names.0);
        let purpose = Purpose { has_intercept, ..Purpose::default() };
        options.learn(&Training::without_rows(inputs, self.names.0.as_deref(), known, purpose))?;
        limits::check_fit(0, options.features(), self.intercept, 1)?;
        options.check_names().map(|()| options)
    }

    /// Groups the columns of `y` that have the same missing rows, and so can share a pass.
    pub fn sharing_rows(&self, y: MatrixView<'_>) -> Vec<Vec<usize>> {
        let scanned = if self.missing == Missing::Drop { y.nrows() } else { 0 };
        let mut groups = BTreeMap::<Vec<usize>, Vec<usize>>::new();
        for target in 0..y.ncols() {
            let lacking = (0..scanned).filter(|&row| y.get(row, target).is_some_and(f64::is_nan));
            groups.entry(lacking.collect()).or_default().push(target);
        }
        groups.into_values().collect()
    }
}
