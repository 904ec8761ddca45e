//! A formula whose names have been found among the columns of some data.

use std::collections::BTreeMap;
use std::sync::Arc;

use linreg_core::{Error, MatrixView, Result};
use linreg_engine::data::{Input, Training};

use super::Formula;
use super::learner::Learner;
use crate::basis::terms::contrasts::Draft;
use crate::basis::terms::part::Coding;
use crate::language::expression::Operand;
use crate::language::operations::Operator;
use crate::language::{ColumnKind, Expansion, Expression, Fault, Scope, Step, Transform};

/// The variables of a formula's terms and offsets, on their way to being learnt.
#[derive(Debug)]
pub(crate) struct Binding {
    formula: Formula,
    /// The variables of the terms, then the offsets, then the response if it is being learnt.
    pub(super) learners: Vec<Learner>,
    /// The learners that each term multiplies.
    terms: Vec<Vec<usize>>,
    offsets: std::ops::Range<usize>,
}

impl Binding {
    /// Binds the right side, and also the left if `with_response`. Each spline holds at most
    /// `capacity` values while it looks for its knots.
    pub(super) fn new(
        formula: &Formula,
        scope: &Scope<'_>,
        with_response: bool,
        capacity: usize,
    ) -> Result<Self> {
        let Expansion { variables, mut terms, response, offsets } = formula.expand(scope)?;
        let mut places = vec![None; variables.len()];
        terms.iter().flatten().for_each(|&variable| places[variable] = Some(0));
        places.iter_mut().flatten().zip(0..).for_each(|(place, index)| *place = index);
        terms.iter_mut().flatten().for_each(|variable| *variable = places[*variable].unwrap_or(0));

        let placed = variables.into_iter().zip(places);
        let mut used: Vec<_> = placed.filter_map(|(own, place)| place.and(Some(own))).collect();
        let of_offsets = used.len()..used.len() + offsets.len();
        used.extend(offsets.into_iter().chain(response.into_iter().filter(|_| with_response)));
        let learners = used.into_iter().map(|variable| {
            let learnt = formula.learnt_for(&variable);
            Learner::new(variable, learnt, scope, capacity)
        });
        let learners = learners.collect::<Result<_, _>>().map_err(|fault| formula.error(fault))?;
        Ok(Self { formula: formula.clone(), learners, terms, offsets: of_offsets })
    }

    /// Binds the right side to the data of a fit. A fold takes its levels from `of_all_rows`.
    pub fn of_fit(
        formula: &Formula,
        of_all_rows: Option<&Formula>,
        names: &[String],
        data: &Training<'_>,
    ) -> Result<Self> {
        let mut formula = formula.clone();
        let learnt = of_all_rows.iter().flat_map(|whole| &whole.learnt);
        let levels = learnt
            .filter(|learnt| matches!(learnt.coding, Coding::Category { .. } | Coding::Group(_)));
        formula.remember(levels.cloned());
        let scope = Scope::new(names, data.columns(), &formula.kinds);
        Self::new(&formula, &scope, false, usize::MAX)
    }

    pub(super) fn operands(&self) -> impl Iterator<Item = (&Operand, &Learner)> {
        self.learners.iter().flat_map(|learner| {
            learner.variable.transform.expression.operands.iter().map(move |own| (own, learner))
        })
    }

    /// Each column that is read, and whether it is read there as a label and not as a number.
    pub fn inputs(&self) -> impl Iterator<Item = (Input, bool)> {
        self.operands().map(|(operand, Learner { variable, .. })| {
            (operand.input(), variable.reads_levels() || operand.is_label())
        })
    }

    /// Learns from the data of a fit: levels from the rows that it uses, and the rest from all.
    pub fn learn(&mut self, data: &Training<'_>) -> Result<()> {
        while self.learners.iter().any(|learner| !learner.is_done()) {
            for learner in self.learners.iter_mut().filter(|learner| !learner.is_done()) {
                let rows =
                    if learner.wants_levels() { data.kept_rows()? } else { data.all_rows()? };
                read(learner, &rows)?;
            }
            self.end_reading()?;
        }
        Ok(())
    }

    pub(super) fn end_reading(&mut self) -> Result<()> {
        let ended = self.learners.iter_mut().try_for_each(Learner::end_reading);
        ended.map_err(|fault| self.formula.error(fault))
    }

    /// The terms, before their reference levels are decided.
    pub fn drafts(&self) -> impl Iterator<Item = Draft> {
        self.terms.iter().map(|term| Draft {
            parts: term.iter().filter_map(|&variable| self.learners[variable].part()).collect(),
            is_indicators: false,
        })
    }

    /// The sum of the offsets, if there are any.
    pub fn offset(&self) -> Option<Arc<Transform>> {
        let each = self.learners[self.offsets.clone()].iter().map(|own| &own.variable.transform);
        let sum = each.cloned().reduce(|sum, next| Transform {
            label: format!("{} + {}", sum.label, next.label),
            expression: added(sum.expression, next.expression),
        })?;
        Some(Arc::new(Transform { label: format!("offset({})", sum.label), ..sum }))
    }

    /// An error about the whole right side.
    pub fn fault(&self, problem: &str) -> Error {
        self.formula.error(Fault::At(self.formula.syntax.right.span.clone(), problem.to_owned()))
    }

    /// The formula with all that has been learnt, so that it needs no data again.
    pub fn into_formula(self) -> Formula {
        let kinds = self.operands().filter(|(operand, _)| operand.kind != ColumnKind::Numbers);
        let kinds = kinds.map(|(operand, _)| (operand.name.clone(), operand.kind));
        let kinds: BTreeMap<_, _> = self.formula.kinds.iter().cloned().chain(kinds).collect();
        let mut formula = Formula { kinds: Vec::from_iter(kinds), ..self.formula };
        formula.remember(self.learners.iter().filter_map(Learner::learnt));
        formula
    }
}

/// Shows some rows to a learner, once its columns are known to be there and of the right kinds.
pub(super) fn read(learner: &mut Learner, x: &MatrixView<'_>) -> Result<()> {
    learner.variable.transform.expression.check_columns(x)?;
    learner.add(x);
    Ok(())
}

fn added(mut sum: Expression, next: Expression) -> Expression {
    let earlier = sum.operands.len();
    sum.steps.extend(next.steps.into_iter().map(|step| match step {
        Step::Read(operand) => Step::Read(earlier + operand),
        Step::Matches(operand, text) => Step::Matches(earlier + operand, text),
        other => other,
    }));
    sum.steps.push(Step::Combine(Operator::Add));
    sum.operands.extend(next.operands);
    sum
}
