//! Learns what one variable of a formula takes from the data: its scales, knots or levels.

use std::sync::Arc;

use linreg_core::{MatrixView, Meaning, Result};
use linreg_engine::data::{Basis, Purpose, Training};
use linreg_engine::parallel::map_if_worthwhile;
use linreg_engine::simd::Block;

use super::Learnt;
use super::groups::GroupLearner;
use super::quantiles::Quantiles;
use crate::basis::orthogonal::Orthogonal;
use crate::basis::smooth::{SeenValues, Smooth};
use crate::basis::terms::levels::{Levels, SeenLevels, Spelling};
use crate::basis::terms::part::{Coding, Part};
use crate::basis::{Fourier, Outside, Polynomial, Spline};
use crate::language::{ColumnKind, Fault, Form, Scope, SmoothForm, SplineForm, Step, Variable};

/// A variable, and how far it has got with learning.
#[derive(Debug)]
pub(super) struct Learner {
    pub variable: Variable,
    stage: Stage,
    /// The most values to hold while looking for quantiles.
    capacity: usize,
    /// The order of the levels, if the column's type gives one.
    order: Option<Vec<String>>,
}

#[derive(Debug)]
enum Stage {
    /// Summing the moments for the `Step::Scale` at this index.
    Scale(usize, Orthogonal),
    Polynomial(usize, Orthogonal),
    Knots(SplineForm, Quantiles, [f64; 2]),
    Smooth(SmoothForm, SeenValues),
    Levels(SeenLevels),
    Groups(GroupLearner),
    Done(Coding),
}

impl Learner {
    /// Starts a variable from what it had `learnt` before, if anything.
    pub fn new(
        mut variable: Variable,
        learnt: Option<&Learnt>,
        scope: &Scope<'_>,
        capacity: usize,
    ) -> Result<Self, Fault> {
        let expression = &mut variable.transform.expression;
        let order = match expression.plain_column().map(|column| scope.meaning(column)) {
            Some(Meaning::Ordered(levels)) => Some(levels.clone()),
            _ => None,
        };
        let steps = expression.steps.iter_mut().filter(|step| matches!(step, Step::Scale { .. }));
        for (step, &(centre, divisor)) in steps.zip(learnt.iter().flat_map(|own| &own.scales)) {
            *step = Step::Scale { centre: Some(centre), divisor: Some(divisor) };
        }
        let mut learner = Self { variable, stage: Stage::Done(Coding::Linear), capacity, order };
        learner.stage = match learnt {
            Some(learnt) => Stage::Done(learnt.coding.clone()),
            None => learner.next_stage()?,
        };
        Ok(learner)
    }

    fn next_stage(&self) -> Result<Stage, Fault> {
        let is_unlearnt = |step: &Step| {
            matches!(step, Step::Scale { centre: None, .. } | Step::Scale { divisor: None, .. })
        };
        if let Some(step) = self.variable.transform.expression.steps.iter().position(is_unlearnt) {
            return Ok(Stage::Scale(step, Orthogonal::default()));
        }
        Ok(match &self.variable.form {
            Form::Doubtful(doubt) => return Err(doubt.clone().into()),
            Form::Number => Stage::Done(Coding::Linear),
            Form::Smooth(form) => Stage::Smooth(*form, SeenValues::new(form.period)),
            Form::Group => {
                Stage::Groups(GroupLearner::new(self.variable.transform.expression.operands.len()))
            }
            Form::Factor { levels: None, .. } => Stage::Levels(SeenLevels::default()),
            Form::Factor { levels: Some(levels), .. } => self.category(levels.clone())?,
            &Form::Polynomial { degree, is_raw: true } => curve(Polynomial::new(degree))?,
            &Form::Polynomial { degree, .. } => Stage::Polynomial(degree, Orthogonal::default()),
            &Form::Fourier { period, harmonics } => curve(Fourier::new(period, harmonics))?,
            Form::Spline(form @ SplineForm { quantiles: 0, boundary: Some(ends), .. }) => {
                self.spline(form, &form.knots, *ends)?
            }
            Form::Spline(form) => {
                let quantiles = Quantiles::new(form.quantiles, self.capacity);
                Stage::Knots(form.clone(), quantiles, [f64::INFINITY, f64::NEG_INFINITY])
            }
        })
    }

    pub fn is_done(&self) -> bool {
        matches!(self.stage, Stage::Done(_))
    }

    /// Whether the variable is looking for levels, which come only from the rows that are fitted.
    pub fn wants_levels(&self) -> bool {
        matches!(self.stage, Stage::Levels(_) | Stage::Groups(_))
    }

    /// Reads some rows. A missing or bad value is passed over, and left for the fit to report.
    pub fn add(&mut self, x: &MatrixView<'_>) {
        const RUN: usize = 4096;
        const RUNS_AT_ONCE: usize = 64;
        let expression = &self.variable.transform.expression;
        if let (Stage::Levels(seen), Some(column)) = (&mut self.stage, expression.plain_column()) {
            return seen.add(&x.column(column));
        }
        if let Stage::Groups(groups) = &mut self.stage {
            return groups.add(&expression.operands, x);
        }
        let steps = match self.stage {
            Stage::Scale(step, _) => step,
            _ => expression.steps.len(),
        };
        let finite_values = |first: usize| {
            let rows = first..x.nrows().min(first + RUN);
            let values =
                expression.values_after(steps, x, rows.clone(), &Block::of_rows(rows.len()));
            Vec::from_iter(values.values(0).0.iter().copied().filter(|value| value.is_finite()))
        };
        for firsts in Vec::from_iter((0..x.nrows()).step_by(RUN)).chunks(RUNS_AT_ONCE) {
            let cycles = 10 * steps * RUN * firsts.len();
            for values in map_if_worthwhile(firsts.to_vec(), cycles, finite_values) {
                self.stage.add(&values);
            }
        }
    }

    /// Ends a reading of the rows, and moves on to whatever is to be learnt next.
    pub fn end_reading(&mut self) -> Result<(), Fault> {
        let expression = &mut self.variable.transform.expression;
        self.stage = match &mut self.stage {
            Stage::Done(_) => return Ok(()),
            Stage::Scale(step, moments) => {
                if let Step::Scale { centre, divisor } = &mut expression.steps[*step] {
                    let centre = *centre.get_or_insert(moments.mean());
                    if !divisor.get_or_insert(moments.deviation_about(centre)).is_normal() {
                        return Err(self.variable.fault("scale() needs values that differ"));
                    }
                }
                self.next_stage()?
            }
            Stage::Polynomial(degree, basis) if basis.betas.len() < *degree => {
                let found = basis.alphas.len();
                let problem =
                    format!("degree {degree} needs more distinct values than the {found} here");
                return Err(self.variable.fault(problem));
            }
            Stage::Polynomial(_, basis) => curve(std::mem::take(basis))?,
            Stage::Knots(form, quantiles, range) => {
                let Some(knots) = quantiles.end_reading() else { return Ok(()) };
                let (form, range) = (form.clone(), *range);
                let knots = [&knots[..], &form.knots].concat();
                self.spline(&form, &knots, form.boundary.unwrap_or(range))?
            }
            Stage::Smooth(form, seen) => {
                let smooth = smooth(form, seen, &self.variable.stem);
                Stage::Done(Coding::Curve(Arc::new(
                    smooth.map_err(|problem| self.variable.fault(problem))?,
                )))
            }
            Stage::Groups(groups) => {
                match groups.end_reading(&self.variable, self.order.as_deref())? {
                    Some(grouping) => Stage::Done(Coding::Group(Arc::new(grouping))),
                    None => return Ok(()),
                }
            }
            Stage::Levels(seen) => {
                let is_a_column = expression.steps.len() == 1;
                let spelling = Spelling::of(if is_a_column {
                    expression.operands[0].kind
                } else {
                    ColumnKind::Numbers
                });
                let names = std::mem::take(seen).names(spelling, self.order.as_deref());
                if names.is_empty() {
                    return Err(self.variable.fault("no row that can be fitted has a value here"));
                }
                self.category(names)?
            }
        };
        Ok(())
    }

    fn category(&self, mut names: Vec<String>) -> Result<Stage, Fault> {
        let Variable { stem, transform, form, .. } = &self.variable;
        let is_text = transform.expression.is_column_of(ColumnKind::Text);
        let levels = |names| {
            Levels::given(names, is_text, stem)
                .map_err(|error| self.variable.fault(error.to_string()))
        };
        if let Form::Factor { reference: Some(reference), .. } = form {
            let place = levels(names.clone())?.position(reference);
            names[..=place.map_err(|error| self.variable.fault(error.to_string()))?]
                .rotate_right(1);
        }
        Ok(Stage::Done(Coding::category(levels(names)?, 0)))
    }

    fn spline(&self, form: &SplineForm, knots: &[f64], ends: [f64; 2]) -> Result<Stage, Fault> {
        let [low, high] = ends;
        let problems = [
            (low == f64::INFINITY, "no row has a value here"),
            (high - low == f64::INFINITY, "the range of the values overflows; rescale them"),
            (
                low >= high || knots.iter().any(|knot| knot.is_nan()),
                "a spline needs values that differ",
            ),
        ];
        if let Some((_, problem)) = problems.into_iter().find(|problem| problem.0) {
            return Err(self.variable.fault(problem));
        }
        if let Some(knot) = knots.iter().find(|knot| !(low..=high).contains(knot)) {
            let problem = format!("the knot {knot:?} is outside the range {low:?} to {high:?}");
            return Err(self.variable.fault(problem));
        }
        // A knot on the boundary adds nothing to a natural spline.
        let inner = knots.iter().filter(|knot| !(form.is_natural && ends.contains(knot)));
        let at: Vec<f64> = [low].into_iter().chain(inner.copied()).chain([high]).collect();
        let spline = match form.is_natural {
            true => Spline::natural(at.len()),
            false => Spline::new(form.degree, at.len()).outside(Outside::Polynomial),
        };
        curve(if form.has_constant { spline.with_constant() } else { spline }.learnt_at(at))
    }

    /// How the variable enters a term, once it is done.
    pub fn part(&self) -> Option<Part> {
        let Stage::Done(coding) = &self.stage else { return None };
        let Variable { stem, transform, .. } = &self.variable;
        let column = transform.expression.operands.first()?.column;
        let transform = (!self.is_plain()).then(|| Arc::new(transform.clone()));
        Some(Part { column, name: stem.clone(), coding: coding.clone(), transform })
    }

    /// Whether the variable is a column of numbers as it is.
    fn is_plain(&self) -> bool {
        let Variable { transform, form, .. } = &self.variable;
        matches!(form, Form::Number)
            && transform.expression.plain_column().is_some()
            && transform.expression.operands[0].name == transform.label
    }

    /// What the variable has learnt, if it is done and is not a plain column.
    pub fn learnt(&self) -> Option<Learnt> {
        let Stage::Done(coding) = &self.stage else { return None };
        let transform = Some(&self.variable.transform).filter(|_| !self.is_plain())?;
        let scale = |step: &Step| match *step {
            Step::Scale { centre, divisor } => centre.zip(divisor),
            _ => None,
        };
        let scales = transform.expression.steps.iter().filter_map(scale).collect();
        Some(Learnt { label: transform.label.clone(), scales, coding: coding.clone() })
    }
}

impl Stage {
    fn add(&mut self, values: &[f64]) {
        match self {
            Self::Scale(_, moments) => moments.add(values, 1),
            Self::Polynomial(degree, basis) => basis.add(values, *degree),
            Self::Knots(form, quantiles, [least, most]) => {
                *least = values.iter().copied().fold(*least, f64::min);
                *most = values.iter().copied().fold(*most, f64::max);
                let [low, high] = form.boundary.unwrap_or([f64::MIN, f64::MAX]);
                quantiles.add(values.iter().copied().filter(|value| (low..=high).contains(value)));
            }
            Self::Levels(seen) => seen.add(&MatrixView::of_slice(values)),
            Self::Smooth(_, seen) => seen.add(values),
            Self::Groups(_) | Self::Done(_) => {}
        }
    }
}

/// The last stage of a variable whose basis needs no more data.
fn curve(basis: impl Basis) -> Result<Stage, Fault> {
    let prepared = basis.learn(&Training::without_rows(1, None, &[], Purpose::default()))?;
    Ok(Stage::Done(Coding::Curve(prepared.unwrap_or_else(|| Arc::new(basis)))))
}

/// The smooth of the variable `x`, or what to write instead. Unless its knots were given, it starts
/// with few, and keeps its sample in order to grow.
fn smooth(form: &SmoothForm, seen: &mut SeenValues, x: &str) -> Result<Smooth, String> {
    const MANY_ROWS: usize = 5000;
    let sample = seen.sample();
    match sample.len() {
        0 => return Err("no row has a value here".to_owned()),
        1 => return Err(format!("{x} is constant, so it has no curve; leave this term out")),
        2 if seen.has_many() => {
            let [least, most] = [sample[0], sample[1]];
            return Err(format!(
                "{x} runs from {least:e} to {most:e}, and every value is too near one of those to tell apart; remove an outlier, or take logarithms"
            ));
        }
        2 => {
            return Err(format!(
                "{x} has only two values, which a line fits; write {x} as a plain term"
            ));
        }
        _ => {}
    }
    let default = [20, 7, 4][form.margins - 1] * if seen.count > MANY_ROWS { 3 } else { 2 } / 2;
    let smooth = Smooth::placed(sample, form.knots.unwrap_or(default), form.period);
    let smooth =
        smooth.ok_or_else(|| format!("the range of {x} is too large or too small; rescale it"))?;
    Ok(if form.knots.is_some() { smooth.settled() } else { smooth })
}
