//! B-splines, and natural cubic splines made from them.

use std::ops::Range;
use std::sync::Arc;

use linreg_core::{DesignMatrix, Error, MatrixView, Missing, Result, Target, default_name};
use linreg_engine::data::{Basis, Dataset, Sparse, TermPenalty, Training};
use linreg_engine::dense::Engine;
use linreg_engine::parallel::map_if_worthwhile;
use linreg_engine::simd::{Block, InstructionSet};
use linreg_engine::solve::{Intercept, Problem, Summary};

use super::banding::Banding;
use super::knots::{Knots, MAX_DEGREE, RUN, Values};
use super::placing::{Distinct, count_distinct, interpolate};
use super::{Run, downcast, roughness};
use crate::limits::MAX_COEFFICIENTS;
use crate::{backend, check};

/// Piecewise polynomials that join smoothly at knots, for each input column in turn.
///
/// A count of knots includes the two at the ends. Learnt knots are quantiles from the column's
/// minimum to its maximum, and tied values fill at most one interval. A column with few distinct
/// values gets fewer knots, and then a lower degree, so that every coefficient is determined.
/// The first function is left out, because the functions sum to 1 and would repeat the intercept.
///
/// ```
/// use linreg::{Ols, basis::Spline};
///
/// let x: Vec<f64> = (0..10).map(f64::from).collect();
/// let y: Vec<f64> = x.iter().map(|x| x * x).collect();
/// let fit = Ols::new().basis(Spline::cubic(5)).fit(&x, &y)?;
/// assert!((fit.predict(&[2.5])?[0] - 6.25).abs() < 1e-12);
/// assert_eq!(fit.basis::<Spline>().unwrap().knots(0), Some(&[0.0, 2.25, 4.5, 6.75, 9.0][..]));
/// # Ok::<(), linreg::Error>(())
/// ```
#[derive(Clone, Debug, PartialEq)]
#[must_use]
pub struct Spline {
    pub(crate) degree: usize,
    pub(crate) is_natural: bool,
    pub(crate) count: usize,
    pub(crate) placing: Placing,
    pub(crate) outside: Outside,
    pub(crate) keeps_first: bool,
    /// The knots of each input, or empty until they are learnt.
    pub(crate) knots: Vec<Arc<Knots>>,
    /// The index of each input's first function, then the total. Omitted functions are counted.
    pub(crate) starts: Vec<usize>,
    pub(crate) banding: Banding,
}

#[derive(Clone, Debug, PartialEq)]
pub(crate) enum Placing {
    Quantiles,
    Even,
    Given(Vec<f64>),
}

/// What a [`Spline`] does beyond its first and last knots.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
#[non_exhaustive]
pub enum Outside {
    /// The spline continues as a straight line.
    #[default]
    Linear,
    /// The spline keeps its value at the end knot.
    Constant,
    /// The outermost polynomial piece continues. A natural spline still continues as a line.
    Polynomial,
    /// A value outside the knots is an error.
    Error,
}

impl Spline {
    /// B-splines of a degree up to 9, on two or more `knots`: `knots + degree − 2` functions.
    pub fn new(degree: usize, knots: usize) -> Self {
        Self {
            degree,
            is_natural: false,
            count: knots,
            placing: Placing::Quantiles,
            outside: Outside::Linear,
            keeps_first: false,
            knots: Vec::new(),
            starts: Vec::new(),
            banding: Banding::default(),
        }
    }

    /// Cubic B-splines: `knots + 1` functions.
    pub fn cubic(knots: usize) -> Self {
        Self::new(3, knots)
    }

    /// Natural cubic splines, which have no curvature at the ends: `knots − 1` functions.
    pub fn natural(knots: usize) -> Self {
        Self { is_natural: true, ..Self::cubic(knots) }
    }

    /// Uses these increasing knots, the two at the ends included, in place of learnt ones.
    pub fn with_knots(self, knots: impl AsRef<[f64]>) -> Self {
        let knots = knots.as_ref().to_vec();
        Self { count: knots.len(), placing: Placing::Given(knots), ..self.unlearnt() }
    }

    /// Spaces the knots evenly over the column's range.
    pub fn evenly(self) -> Self {
        Self { placing: Placing::Even, ..self.unlearnt() }
    }

    fn unlearnt(self) -> Self {
        Self { knots: Vec::new(), starts: Vec::new(), banding: Banding::default(), ..self }
    }

    /// Sets how the spline extrapolates beyond its first and last knots.
    pub fn outside(self, outside: Outside) -> Self {
        Self { outside, ..self }.banded()
    }

    /// Keeps the first function too, for a model with no intercept.
    pub fn with_constant(self) -> Self {
        Self { keeps_first: true, ..self }.banded()
    }

    /// The knots of an input column, in the [basis of a fit](crate::Fit::basis).
    pub fn knots(&self, input: usize) -> Option<&[f64]> {
        self.knots.get(input).map(|knots| &knots.at[..])
    }

    /// The number of functions that are left out at the start.
    pub(super) fn skipped(&self) -> usize {
        usize::from(!self.keeps_first)
    }

    /// Whether the spline's functions sum to a constant.
    pub(super) fn spans_constant(&self) -> bool {
        self.keeps_first
    }

    /// The number of functions on so many knots, counting any that is left out.
    fn size(&self, knots: usize, degree: usize) -> usize {
        if self.is_natural {
            knots
        } else {
            knots.saturating_add(degree.min(MAX_DEGREE)).saturating_sub(1)
        }
    }

    /// The largest number of knots and degree that a column of `distinct` values can determine.
    fn size_for_distinct(&self, distinct: usize) -> (usize, usize) {
        if self.is_natural {
            let count = self.count.min(distinct).max(2);
            // With two knots, a natural spline is a line.
            return (count, if count == 2 { 1 } else { 3 });
        }
        let degree = self.degree.min(distinct.max(2) - 1);
        (self.count.min((distinct - degree).saturating_add(1)).max(2), degree)
    }

    /// This spline of one column, as if it had learnt these knots. Inner ones may repeat.
    pub(super) fn learnt_at(self, at: Vec<f64>) -> Self {
        self.on(vec![Arc::new(Knots { at, degree: self.size_for_distinct(usize::MAX).1 })])
    }

    /// This spline with the given knots for each input.
    fn on(&self, knots: Vec<Arc<Knots>>) -> Self {
        self.unbanded_on(knots).banded()
    }

    pub(super) fn unbanded_on(&self, knots: Vec<Arc<Knots>>) -> Self {
        let mut starts = vec![0];
        for own in &knots {
            starts.push(starts[starts.len() - 1] + self.size(own.at.len(), own.degree));
        }
        Self { knots, starts, placing: self.placing.clone(), banding: Banding::default(), ..*self }
    }

    /// The index of an input's first function or, past the last input, the number of functions.
    fn start(&self, input: usize) -> usize {
        let asked = || input.saturating_mul(self.size(self.count, self.degree));
        let all = self.starts.get(input).copied().unwrap_or_else(asked);
        if all == usize::MAX { all } else { all.saturating_sub(input * self.skipped()) }
    }

    fn input_of(&self, function: usize) -> usize {
        // No input has more functions than were asked for, and most have that many.
        let asked = self.size(self.count, self.degree).saturating_sub(self.skipped());
        let mut input = function / asked.max(1);
        while input + 1 < self.knots.len() && self.start(input + 1) <= function {
            input += 1;
        }
        input
    }

    /// Splits the `wanted` functions into a run for each input.
    fn runs(&self, wanted: Range<usize>) -> impl Iterator<Item = (usize, Run)> {
        let inputs = self.input_of(wanted.start)..=self.input_of(wanted.end.saturating_sub(1));
        inputs.filter_map(move |input| {
            Some((input, Run::of(self.start(input)..self.start(input + 1), &wanted)?))
        })
    }

    /// Whether this spline's options could have produced these knots.
    fn could_have(&self, knots: &Knots) -> bool {
        let count = knots.at.len();
        let is_given = matches!(self.placing, Placing::Given(_));
        let distinct = if is_given { usize::MAX } else { self.size(count, knots.degree).max(1) };
        self.size_for_distinct(distinct) == (count, knots.degree)
    }

    fn place(&self, column: &MatrixView<'_>, range: (f64, f64)) -> Result<Knots> {
        if self.placing == Placing::Even {
            let wanted = self.size(self.count, self.degree);
            let (count, degree) = self.size_for_distinct(count_distinct(column, range, wanted));
            return Knots::new(interpolate(&[range.0, range.1], count), degree);
        }
        let distinct = Distinct::of(column, range);
        let (count, degree) = self.size_for_distinct(distinct.len());
        Knots::new(distinct.quantiles(count), degree)
    }

    /// The range of input values that the spline accepts.
    fn domain(&self, knots: &Knots) -> (f64, f64) {
        if self.outside == Outside::Error { knots.ends() } else { (f64::MIN, f64::MAX) }
    }

    /// The functions that a B-spline is part of, with its weight in each. A natural spline splits
    /// the second B-spline from each end between its neighbours, to cancel their curvature there.
    pub(super) fn shares(&self, at: &[f64], spline: usize) -> [(usize, f64); 2] {
        let last = at.len() - 1;
        let split = |[end, near, far]: [usize; 3]| {
            let outer = 1.0 / (1.0 + (at[near] - at[end]) / (at[far] - at[end]));
            [(end, outer), (near, 1.0 - outer)]
        };
        match spline {
            _ if !self.is_natural || last == 1 => [(spline, 1.0), (0, 0.0)],
            1 => split([0, 1, 2]),
            _ if spline == last + 1 => split([last, last - 1, last - 2]),
            _ => [(spline.saturating_sub(1).min(last), 1.0), (0, 0.0)],
        }
    }

    /// Evaluates the run's functions at `rows`, overwriting the inputs in the run's first column.
    #[inline(always)]
    fn apply(&self, knots: &Knots, rows: Range<usize>, run: &Run, out: &mut Block) {
        let continues = self.outside == Outside::Polynomial && !self.is_natural;
        let ((low, high), (least, most)) =
            (if continues { (f64::MIN, f64::MAX) } else { knots.ends() }, self.domain(knots));
        let [Values(inside), Values(beyond)] = &mut [Values::ZERO; 2];
        let inputs = &mut out.values_mut(run.index).0[rows.clone()];
        for ((x, inside), beyond) in inputs.iter_mut().zip(&mut *inside).zip(&mut *beyond) {
            *inside = if *x < low {
                low
            } else if *x > high {
                high
            } else {
                *x
            };
            *beyond = if (least <= *x) & (*x <= most) { *x - *inside } else { f64::NAN };
        }
        for index in run.indices() {
            // Each function starts from zero, or from NaN where the input is refused.
            out.values_mut(index).0[rows.clone()]
                .iter_mut()
                .zip(&*beyond)
                .for_each(|(value, beyond)| *value = 0.0 * beyond);
        }

        let wanted = run.functions.start + self.skipped()..run.functions.end + self.skipped();
        let splines =
            wanted.start..knots.count().min(wanted.end + 2 * usize::from(self.is_natural));
        knots.evaluate(
            &inside[..rows.len()],
            splines,
            #[inline(always)]
            |spline, values| {
                let [below, above] = if self.outside == Outside::Constant {
                    [0.0; 2]
                } else {
                    knots.end_slopes(spline)
                };
                for (function, share) in self.shares(&knots.at, spline) {
                    if share > 0.0 && wanted.contains(&function) {
                        let sums = &mut out.values_mut(run.index + function - wanted.start).0
                            [rows.clone()];
                        for ((sum, value), &beyond) in sums.iter_mut().zip(values).zip(&*beyond) {
                            *sum +=
                                share * (value + beyond * if beyond < 0.0 { below } else { above });
                        }
                    }
                }
            },
        );
    }
}

impl Basis for Spline {
    fn width(&self, inputs: usize) -> usize {
        self.start(inputs)
    }

    fn name(&self, function: usize, input_name: &dyn Fn(usize) -> String) -> String {
        let input = self.input_of(function);
        format!("spline{}({})", function - self.start(input) + self.skipped(), input_name(input))
    }

    fn learn(&self, data: &Training<'_>) -> Result<Option<Arc<dyn Basis>>> {
        check::count("degree", self.degree, 0..=MAX_DEGREE, "for a spline")?;
        check::count("knots", self.count, 2..=MAX_COEFFICIENTS, "counting the two at the ends")?;
        let is_learnt = self.knots.len() == data.inputs()
            && self.knots.iter().all(|knots| self.could_have(knots));
        let knots = match &self.placing {
            _ if is_learnt => self.knots.clone(),
            Placing::Given(at) if at.len() == self.count => {
                let shared =
                    Arc::new(Knots::new(at.clone(), self.size_for_distinct(usize::MAX).1)?);
                vec![shared; data.inputs()]
            }
            _ => {
                let (ranges, x) = (data.ranges()?.into_iter().enumerate().collect(), data.rows()?);
                let place = |(input, range)| self.place(&x.column(input), range).map(Arc::new);
                let each = map_if_worthwhile(ranges, 50 * x.nrows() * x.ncols(), place);
                each.into_iter().collect::<Result<_>>()?
            }
        };
        Ok(Some(Arc::new(self.on(knots))))
    }

    fn is_same_as(&self, other: &dyn Basis) -> bool {
        downcast(other) == Some(self)
    }

    fn term_inputs(&self, function: usize) -> Vec<usize> {
        vec![self.input_of(function)]
    }

    fn learnt_range(&self, input: usize) -> Option<(f64, f64)> {
        let knots = self.knots.get(input).filter(|_| !matches!(self.placing, Placing::Given(_)));
        knots.map(|knots| knots.ends())
    }

    fn roughness(&self, line_share: f64) -> Vec<TermPenalty> {
        let of_input = |(input, knots): (usize, &Arc<Knots>)| {
            let in_functions = |row: Vec<(usize, f64)>| {
                let shares = row.into_iter().flat_map(|(spline, weight)| {
                    self.shares(&knots.at, spline).map(|(own, share)| (own, share * weight))
                });
                shares
                    .filter_map(|(function, weight)| {
                        Some((function.checked_sub(self.skipped())?, weight))
                    })
                    .collect()
            };
            let (first, rows) =
                (self.start(input), roughness::rows(knots, line_share, self.keeps_first));
            let size = self.start(input + 1) - first;
            (size > 0).then(|| TermPenalty {
                first,
                matrix: roughness::matrix(rows.into_iter().map(in_functions), size),
            })
        };
        self.knots.iter().enumerate().filter_map(of_input).collect()
    }

    fn sparse(&self) -> Option<&Sparse> {
        self.banding.layout.as_ref()?.sparse()
    }

    fn is_cut_down(&self, input: usize) -> bool {
        self.knots.get(input).is_some_and(|knots| {
            (knots.at.len(), knots.degree) != self.size_for_distinct(usize::MAX)
        })
    }

    fn is_unitless(&self, _: usize) -> bool {
        true
    }

    fn line(&self, input: usize) -> Option<Vec<(usize, f64)>> {
        let knots = self.knots.get(input).filter(|knots| knots.degree > 0)?;
        let pieces = knots.at.windows(2);
        let x: Vec<f64> = pieces.flat_map(|ends| interpolate(ends, knots.degree + 2)).collect();
        let alone = self.unbanded_on(vec![Arc::clone(knots)]);
        let (inputs, target) = (x.lend("x").ok()?, x.lend_target().ok()?);
        let engine = Engine { backend: backend::preferred(), isa: InstructionSet::default() };
        let dataset = Dataset::new(inputs.view(), Some(&alone), Missing::Error, engine.isa).ok()?;
        let summary =
            Summary::extended(&dataset.with_targets(target.view(), &[0]).ok()?, &engine).ok()?;
        let line = summary.solve(Problem::least_squares(Intercept::Free, &engine), None).ok()?;
        let slopes =
            line.estimates[0].raw(&line.factorization.sample).skip(1).map(|slope| slope.hi);
        Some((self.start(input)..).zip(slopes).collect())
    }

    fn refusal(&self, x: &MatrixView<'_>, row: usize) -> Option<Error> {
        self.knots.iter().enumerate().find_map(|(input, knots)| {
            let (value, (low, high)) = (x.get(row, input)?, self.domain(knots));
            (!(low..=high).contains(&value)).then(|| Error::BadValue {
                column: x.names().map_or_else(|| default_name(input), |names| names[input].clone()),
                row: x.source_row(row),
                value: format!("{value:?}"),
                expected: format!("{low:?} to {high:?}, where the spline's knots are"),
            })
        })
    }

    fn expand(
        &self,
        x: &MatrixView<'_>,
        rows: Range<usize>,
        functions: Range<usize>,
        out: &mut Block,
    ) {
        for (input, run) in self.runs(functions) {
            out.copy_input(x, rows.clone(), input, run.index);
            let Some(knots) = self.knots.get(input) else {
                run.indices().for_each(|index| out.values_mut(index).0.fill(f64::NAN));
                continue;
            };
            out.isa().run(
                #[inline(always)]
                || {
                    for first in (0..rows.len()).step_by(RUN) {
                        self.apply(knots, first..rows.len().min(first + RUN), &run, out);
                    }
                },
            );
        }
    }
}
