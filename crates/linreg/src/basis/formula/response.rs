//! The left side of a formula, as a target to fit.

use linreg_core::{DesignMatrix, Error, Loan, MatrixView, Result};
use linreg_engine::data::Basis;
use linreg_engine::parallel::for_each_chunk;
use linreg_engine::simd::Block;

use super::binding::read;
use super::learner::Learner;
use super::{Formula, names_of};
use crate::language::{Scope, Transform, Variable};

/// The left side of a [`Formula`] in each row of some data. Pass it as `y`, alone or
/// [`Weighted`](crate::Weighted). A plain column is not copied.
#[derive(Clone, Debug)]
pub struct Response<'a> {
    data: Loan<'a>,
    values: Values,
}

#[derive(Clone, Debug)]
enum Values {
    Column(usize),
    Computed(Vec<f64>),
}

impl DesignMatrix for Response<'_> {
    fn lend(&self, _: &'static str) -> Result<Loan<'_>> {
        Ok(match &self.values {
            Values::Column(column) => self.data.view().column(*column).into(),
            Values::Computed(values) => MatrixView::of_slice(values).into(),
        })
    }
}

impl Formula {
    /// The left side in each row of `data`, which is NaN where a column in it is missing.
    ///
    /// # Errors
    ///
    /// If the formula has no left side, or that does not suit the columns; for a value that a
    /// transform cannot take; or for a `scale` that has not been [learnt](Self::learn_target).
    pub fn target<'a, A>(&self, data: &'a (impl DesignMatrix<A> + ?Sized)) -> Result<Response<'a>> {
        let data = data.lend("x")?;
        let learner = self.response_learner(&data.view(), &names_of(&data.view()))?;
        let values = self.values(&learner, &data.view(), &names_of(&data.view()))?;
        Ok(Response { data, values })
    }

    /// The formula with the mean and the standard deviation of any `scale` on its left side, from
    /// `data`. [`fit_formula`](crate::Model::fit_formula) and a [`Survey`](super::Survey) do this.
    ///
    /// # Errors
    ///
    /// As for [`target`](Self::target), or if the scaled values are all equal.
    pub fn learn_target<A>(&self, data: &(impl DesignMatrix<A> + ?Sized)) -> Result<Self> {
        let data = data.lend("x")?;
        Ok(self.clone().with_response(data.view(), &names_of(&data.view()))?.0)
    }

    fn response_learner(&self, x: &MatrixView<'_>, names: &[String]) -> Result<Learner> {
        let missing = || self.error(self.syntax.right.fault("expected a target on the left of ~"));
        let left = self.syntax.left.as_ref().ok_or_else(missing)?;
        let scope = Scope::new(names, Some(*x), &self.kinds);
        let learner = Variable::numeric(left, &scope).and_then(|variable| {
            let learnt = self.learnt_for(&variable);
            Learner::new(variable, learnt, &scope, 0)
        });
        learner.map_err(|fault| self.error(fault))
    }

    /// The formula with its left side learnt from `x`, and that side's values.
    pub(crate) fn with_response<'a>(
        mut self,
        x: MatrixView<'a>,
        names: &[String],
    ) -> Result<(Self, Response<'a>)> {
        let mut learner = self.response_learner(&x, names)?;
        while !learner.is_done() {
            read(&mut learner, &x)?;
            learner.end_reading().map_err(|fault| self.error(fault))?;
            self.remember(learner.learnt());
        }
        let values = self.values(&learner, &x, names)?;
        Ok((self, Response { data: x.into(), values }))
    }

    fn values(&self, learner: &Learner, x: &MatrixView<'_>, names: &[String]) -> Result<Values> {
        let transform = &learner.variable.transform;
        if !learner.is_done() {
            let problem = "scale() on the left must first be learnt, by Formula::learn_target";
            return Err(self.error(learner.variable.fault(problem)));
        }
        transform.expression.check_columns(x)?;
        if let Some(column) = transform.expression.plain_column() {
            return Ok(Values::Column(column));
        }
        let values = computed(transform, x)?;
        self.check_response(transform, &values, x, names)?;
        Ok(Values::Computed(values))
    }

    /// Fails at the first value that is NaN although its row has every column of the formula.
    fn check_response(
        &self,
        transform: &Transform,
        values: &[f64],
        x: &MatrixView<'_>,
        names: &[String],
    ) -> Result<()> {
        let is_missing = |row: usize, column: usize| x.at(row, column).is_nan();
        let operands = &transform.expression.operands;
        let mut suspects = (0..values.len())
            .filter(|&row| values[row].is_nan())
            .filter(|&row| !operands.iter().any(|operand| is_missing(row, operand.column)))
            .peekable();
        if suspects.peek().is_none() {
            return Ok(());
        }
        let scope = Scope::of_names(names);
        let used = self.columns(names).map(|columns| columns.all).unwrap_or_default();
        let used: Vec<usize> = used.iter().filter_map(|name| scope.position(name)).collect();
        let bad = suspects.find(|&row| !used.iter().any(|&column| is_missing(row, column)));
        bad.and_then(|row| transform.refusal(x, row)).map_or(Ok(()), Err)
    }
}

fn computed(transform: &Transform, x: &MatrixView<'_>) -> Result<Vec<f64>> {
    const RUN: usize = 1024;
    let nrows = x.nrows();
    let mut values = bytemuck::try_zeroed_vec(nrows).map_err(|()| Error::OutOfMemory { nrows })?;
    let cycles = nrows.saturating_mul(10 * transform.expression.steps.len());
    for_each_chunk(&mut values, RUN, cycles, |(index, out)| {
        let rows = index * RUN..index * RUN + out.len();
        let block = transform.expression.values(x, rows, &Block::of_rows(out.len()));
        out.copy_from_slice(block.values(0).0);
    });
    Ok(values)
}
