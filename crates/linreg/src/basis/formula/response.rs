//! The left side of a formula, as a target to fit.

use linreg_core::{DesignMatrix, Error, Loan, MatrixView, Result};
use linreg_engine::data::Basis;
use linreg_engine::parallel::for_each_chunk;
use linreg_engine::simd::Block;

use super::binding::read;
use super::learner::Learner;
use super::{Formula, names_of};
use crate::basis::terms::part::{Coding, Part};
use crate::language::{Form, Scope, Transform, Variable};

/// The left side of a [`Formula`] in each row of some data. Pass it as `y`, alone or
/// [`Weighted`](crate::Weighted). A plain column is not copied. Labels become the numbers
/// 0, 1, 2 and so on, and `cbind` gives two columns.
#[derive(Clone, Debug)]
pub struct Response<'a> {
    data: Loan<'a>,
    values: Values,
}

#[derive(Clone, Debug)]
enum Values {
    Column(usize),
    /// The values of one column, or of two in turn.
    Computed(Vec<f64>, usize),
}

impl DesignMatrix for Response<'_> {
    fn lend(&self, _: &'static str) -> Result<Loan<'_>> {
        Ok(match &self.values {
            Values::Column(column) => self.data.view().column(*column).into(),
            Values::Computed(values, ncols) => {
                MatrixView::column_major(values, values.len() / ncols, *ncols)?.into()
            }
        })
    }
}

impl Formula {
    /// The left side in each row of `data`, which is NaN where a column in it is missing.
    ///
    /// # Errors
    ///
    /// If the formula has no left side, or that does not suit the columns; for a value that a
    /// transform cannot take; or for labels or a `scale` that have not been [learnt](Self::learn_target).
    pub fn target<'a, A>(&self, data: &'a (impl DesignMatrix<A> + ?Sized)) -> Result<Response<'a>> {
        let data = data.lend("x")?;
        let learners = self.response_learners(&data.view(), &names_of(&data.view()))?;
        let values = self.values(&learners, &data.view(), &names_of(&data.view()))?;
        Ok(Response { data, values })
    }

    /// The formula with the labels of its left side, or the moments of any `scale` there, from
    /// `data`. [`fit_formula`](crate::Model::fit_formula) and a [`Survey`](super::Survey) do this.
    ///
    /// # Errors
    ///
    /// As for [`target`](Self::target), or if the scaled values are all equal.
    pub fn learn_target<A>(&self, data: &(impl DesignMatrix<A> + ?Sized)) -> Result<Self> {
        let data = data.lend("x")?;
        Ok(self.clone().with_response(data.view(), &names_of(&data.view()))?.0)
    }

    /// The labels of the left side in order, if it is a category and has been learnt.
    pub fn classes(&self) -> Option<&[String]> {
        match &self.learnt.iter().find(|learnt| learnt.label == Variable::CLASSES)?.coding {
            Coding::Category { levels, .. } => Some(&levels.names),
            _ => None,
        }
    }

    /// An error about the left side.
    pub(crate) fn target_error(&self, problem: String) -> Error {
        self.error(self.syntax.left.as_ref().unwrap_or(&self.syntax.right).fault(problem))
    }

    fn response_learners(&self, x: &MatrixView<'_>, names: &[String]) -> Result<Vec<Learner>> {
        let missing = || self.target_error("expected a target on the left of ~".to_owned());
        let left = self.syntax.left.as_ref().ok_or_else(missing)?;
        let scope = Scope::new(names, Some(*x), &self.kinds);
        let learner = |variable: Variable| {
            let learnt = self.learnt_for(&variable);
            Learner::new(variable, learnt, &scope, 0)
        };
        let learners = Variable::of_target(left, &scope)
            .and_then(|own| own.into_iter().map(learner).collect());
        learners.map_err(|fault| self.error(fault))
    }

    /// The formula with its left side learnt from `x`, and that side's values.
    pub(crate) fn with_response<'a>(
        mut self,
        x: MatrixView<'a>,
        names: &[String],
    ) -> Result<(Self, Response<'a>)> {
        let mut learners = self.response_learners(&x, names)?;
        for learner in &mut learners {
            while !learner.is_done() {
                read(learner, &x)?;
                learner.end_reading().map_err(|fault| self.error(fault))?;
            }
            self.remember(learner.learnt());
        }
        let values = self.values(&learners, &x, names)?;
        Ok((self, Response { data: x.into(), values }))
    }

    fn values(&self, learners: &[Learner], x: &MatrixView<'_>, names: &[String]) -> Result<Values> {
        let mut columns = Vec::new();
        for learner in learners {
            let Variable { transform, form, .. } = &learner.variable;
            let is_label = matches!(form, Form::Factor { .. });
            if !learner.is_done() || is_label && self.classes().is_none() {
                let problem =
                    "scale() or text on the left must first be learnt, by Formula::learn_target";
                return Err(self.error(learner.variable.fault(problem)));
            }
            transform.expression.check_columns(x)?;
            columns.push(
                match (learner.part().filter(|_| is_label), transform.expression.plain_column()) {
                    (Some(part), _) => codes(&part, x)?,
                    (_, Some(column)) if learners.len() == 1 => return Ok(Values::Column(column)),
                    _ => {
                        let values = computed(transform, x)?;
                        self.check_response(transform, &values, x, names).map(|()| values)?
                    }
                },
            );
        }
        let values = columns.into_iter().reduce(|first, second| [first, second].concat());
        Ok(Values::Computed(values.unwrap_or_default(), learners.len()))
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

/// The place of each row's label among the levels of a category, or NaN where it is missing.
fn codes(part: &Part, x: &MatrixView<'_>) -> Result<Vec<f64>> {
    let Some(levels) = part.levels() else { return Ok(Vec::new()) };
    part.with_values(x, 0..x.nrows(), |labels, rows| {
        let mut codes = Vec::with_capacity(rows.len());
        levels.for_each(labels, rows, |level| codes.push(level.map_or(f64::NAN, |own| own as f64)));
        let is_present = |row: usize| labels.text(row, 0).is_some() || !labels.at(row, 0).is_nan();
        let unknown = (0..codes.len()).find(|&row| codes[row].is_nan() && is_present(row));
        unknown.and_then(|row| levels.refusal(labels, row, &part.name)).map_or(Ok(codes), Err)
    })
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
