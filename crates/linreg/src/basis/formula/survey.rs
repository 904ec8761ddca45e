//! Learns a formula's levels, knots and scales from data that come in batches.

use linreg_core::{DesignMatrix, Result};

use super::binding::{Binding, read};
use super::{Formula, names_of};
use crate::language::Scope;

/// Reads batches of rows, so that a [`Formula`] learns what it would from all of them at once. Its
/// memory does not grow with the rows.
///
/// One reading is enough, but for a `scale` inside another learnt transform, for nested groups, and for the knots of a
/// column with over four million values.
///
/// ```
/// use linreg::{Formula, NamedColumns, Ols, SufficientStats};
///
/// let batches = [
///     NamedColumns::new().text("town", &["York", "York"]).numbers("price", &[200.0, 220.0]),
///     NamedColumns::new().text("town", &["Ely", "Ely"]).numbers("price", &[150.0, 170.0]),
/// ];
/// let mut survey = Formula::new("price ~ town")?.survey(&batches[0])?;
/// while !survey.is_done() {
///     batches.iter().try_for_each(|batch| survey.add(batch, &[]))?;
///     survey.end_reading()?;
/// }
/// let formula = survey.into_formula();
///
/// let mut stats = SufficientStats::new().formula(&formula);
/// batches.iter().try_for_each(|batch| stats.add(batch, &formula.target(batch)?))?;
/// assert_eq!(Ols::new().fit_stats(&stats)?.coefficient("town[York]"), Some(50.0));
/// # Ok::<(), linreg::Error>(())
/// ```
#[derive(Debug)]
pub struct Survey {
    names: Vec<String>,
    binding: Binding,
}

impl Formula {
    /// Starts a [`Survey`]. `sample` shows the names and kinds of the columns, and is not read.
    ///
    /// # Errors
    ///
    /// If the formula does not suit the columns.
    pub fn survey<A>(&self, sample: &(impl DesignMatrix<A> + ?Sized)) -> Result<Survey> {
        const CAPACITY: usize = 1 << 22;
        let sample = sample.lend("x")?;
        let names = names_of(&sample.view()).into_owned();
        let scope = Scope::new(&names, Some(sample.view()), &self.kinds);
        Ok(Survey { binding: Binding::new(self, &scope, true, CAPACITY)?, names })
    }
}

impl Survey {
    /// Whether nothing is left to learn.
    pub fn is_done(&self) -> bool {
        self.binding.learners.iter().all(|learner| learner.is_done())
    }

    /// Whether this reading looks for levels, and so needs to know which rows are left out.
    pub fn wants_levels(&self) -> bool {
        self.binding.learners.iter().any(|learner| learner.wants_levels())
    }

    /// The names of the columns that this reading needs, in the order of the data.
    pub fn columns(&self) -> Vec<String> {
        let wanted = self.binding.operands().filter(|(_, learner)| !learner.is_done());
        super::named(&self.names, wanted.map(|(operand, _)| operand.column))
    }

    /// Reads a batch. `left_out` lists, in order, those of its rows that the fit will not use. As in
    /// R, they count towards knots and scales, but add no level.
    ///
    /// # Errors
    ///
    /// If one of the [`columns`](Self::columns) is absent, or of another kind than in the sample.
    pub fn add<A>(
        &mut self,
        batch: &(impl DesignMatrix<A> + ?Sized),
        left_out: &[usize],
    ) -> Result<()> {
        let batch = batch.lend("x")?;
        let all = batch.view().in_order(&self.names);
        crate::check::length("a batch's row", all.ncols(), self.names.len(), "as in the sample")?;
        let is_kept = |row: &usize| left_out.binary_search(row).is_err();
        let kept = (!left_out.is_empty()).then(|| {
            Vec::from_iter((0..all.nrows()).filter(is_kept).map(|row| all.source_row(row)))
        });
        let kept = kept.as_ref().map_or(all, |rows| all.pick(rows));
        let mut learners = self.binding.learners.iter_mut().filter(|learner| !learner.is_done());
        learners.try_for_each(|learner| {
            read(learner, if learner.wants_levels() { &kept } else { &all })
        })
    }

    /// Ends a reading of all the batches.
    ///
    /// # Errors
    ///
    /// If a variable cannot be made from its values, as a cubic cannot from three.
    pub fn end_reading(&mut self) -> Result<()> {
        self.binding.end_reading()
    }

    /// The formula with what it has learnt so far.
    pub fn into_formula(self) -> Formula {
        self.binding.into_formula()
    }
}
