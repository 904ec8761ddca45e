//! B-splines, and natural cubic splines made from them.

use std::ops::Range;
use std::sync::Arc;

use linreg_core::{Basis, Block, Error, MatrixView, Result, Training, map_if_worthwhile};

use super::Run;
use super::knots::{self, Knots, MAX_DEGREE, RUN};
use crate::check;

/// Piecewise polynomials that join smoothly at knots, for each input column in turn.
///
/// A count of knots includes the two at the ends. Learnt ones run from the least to the most of
/// the column, and cut its distinct values into equal shares. The first function is left out,
/// because together they add up to the intercept.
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
    degree: usize,
    is_natural: bool,
    count: usize,
    placing: Placing,
    outside: Outside,
    /// The number of functions that are left out at the start.
    skipped: usize,
    /// For each input, once it is learnt.
    knots: Vec<Arc<Knots>>,
}

#[derive(Clone, Debug, PartialEq)]
enum Placing {
    Quantiles,
    Even,
    Given(Vec<f64>),
}

/// What a [`Spline`] does beyond its first and last knots.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
#[non_exhaustive]
pub enum Outside {
    /// It goes straight on.
    #[default]
    Linear,
    /// It keeps its value at the knot.
    Constant,
    /// It continues the last polynomial. A natural spline still goes straight on.
    Polynomial,
    /// Such a value is an error.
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
            skipped: 1,
            knots: Vec::new(),
        }
    }

    /// Cubic B-splines: `knots + 1` functions.
    pub fn cubic(knots: usize) -> Self {
        Self::new(3, knots)
    }

    /// Cubic splines with no curvature at the ends: `knots − 1` functions.
    pub fn natural(knots: usize) -> Self {
        Self { is_natural: true, ..Self::cubic(knots) }
    }

    /// Uses these increasing knots, the two at the ends included, in place of learnt ones.
    pub fn with_knots(self, knots: impl AsRef<[f64]>) -> Self {
        let knots = knots.as_ref().to_vec();
        Self { count: knots.len(), placing: Placing::Given(knots), knots: Vec::new(), ..self }
    }

    /// Spaces the knots evenly over the column's range.
    pub fn evenly(self) -> Self {
        Self { placing: Placing::Even, knots: Vec::new(), ..self }
    }

    /// Says what happens beyond the knots.
    pub fn outside(self, outside: Outside) -> Self {
        Self { outside, ..self }
    }

    /// Keeps the first function too, for a model with no intercept.
    pub fn with_constant(self) -> Self {
        Self { skipped: 0, ..self }
    }

    /// The knots of an input column, in the [basis of a fit](crate::Fit::basis).
    pub fn knots(&self, input: usize) -> Option<&[f64]> {
        self.knots.get(input).map(|knots| &knots.at[..])
    }

    /// With two knots, a natural spline is a line.
    fn piece_degree(&self) -> usize {
        if self.is_natural && self.count == 2 { 1 } else { self.degree }
    }

    /// The values that it takes.
    fn domain(&self, knots: &Knots) -> (f64, f64) {
        if self.outside == Outside::Error { knots.ends() } else { (f64::MIN, f64::MAX) }
    }

    /// The B-splines that make up a function, with their shares. For a natural spline, the second
    /// from each end is shared between its neighbours so as to cancel their curvature there.
    fn recipe(&self, at: &[f64], function: usize) -> impl Iterator<Item = (usize, f64)> {
        let (last, mut parts) = (at.len() - 1, [(function, 1.0), (1, 0.0), (at.len(), 0.0)]);
        if self.is_natural && last > 1 {
            let outer = |[end, near, far]: [usize; 3]| {
                1.0 / (1.0 + (at[near] - at[end]) / (at[far] - at[end]))
            };
            let share = |outer: f64, from_end: usize| [outer, 1.0 - outer, 0.0][from_end.min(2)];
            parts[0].0 += usize::from(function > 0) + usize::from(function == last);
            parts[1].1 = share(outer([0, 1, 2]), function);
            parts[2].1 = share(outer([last, last - 1, last - 2]), last - function);
        }
        parts.into_iter().filter(|&(_, share)| share > 0.0)
    }

    /// Replaces each input by the function of it.
    #[inline(always)]
    fn apply(&self, knots: &Knots, function: usize, values: &mut [f64]) {
        let continues = self.outside == Outside::Polynomial && !self.is_natural;
        let ((low, high), (least, most)) =
            (if continues { (f64::MIN, f64::MAX) } else { knots.ends() }, self.domain(knots));
        let mut recipe =
            self.recipe(&knots.at, function).map(|(index, share)| (knots.b_spline(index), share));
        let parts = [recipe.next(), recipe.next(), recipe.next()];
        let slope = |end: usize| {
            parts
                .iter()
                .flatten()
                .map(|(spline, share)| share * spline.end_slopes[end])
                .sum::<f64>()
        };
        let [below, above] =
            [0, 1].map(|end| if self.outside == Outside::Constant { 0.0 } else { slope(end) });

        let (mut x, mut inside, mut table) = ([0.0; RUN], [0.0; RUN], [[0.0; RUN]; MAX_DEGREE + 1]);
        for values in values.chunks_mut(RUN) {
            x.iter_mut().zip(&*values).for_each(|(x, value)| *x = *value);
            for i in 0..RUN {
                inside[i] = if x[i] < low {
                    low
                } else if x[i] > high {
                    high
                } else {
                    x[i]
                };
                let beyond = (x[i] - inside[i]) * if x[i] < low { below } else { above };
                x[i] = if (least <= x[i]) & (x[i] <= most) { beyond } else { f64::NAN };
            }
            for (spline, share) in parts.iter().flatten() {
                x.iter_mut()
                    .zip(spline.evaluate(&inside, &mut table))
                    .for_each(|(sum, value)| *sum += share * value);
            }
            values.iter_mut().zip(&x).for_each(|(value, x)| *value = *x);
        }
    }
}

impl Basis for Spline {
    fn width(&self, inputs: usize) -> usize {
        let all = if self.is_natural {
            self.count
        } else {
            self.count.saturating_add(self.degree.min(MAX_DEGREE)).saturating_sub(1)
        };
        inputs.saturating_mul(all.saturating_sub(self.skipped))
    }

    fn name(&self, function: usize, input_name: &dyn Fn(usize) -> String) -> String {
        let count = self.width(1);
        format!("spline{}({})", function % count + self.skipped, input_name(function / count))
    }

    fn learn(&self, data: &Training<'_>) -> Result<Option<Arc<dyn Basis>>> {
        check::count("degree", self.degree, 0..=MAX_DEGREE, "for a spline")?;
        check::count(
            "knots",
            self.count,
            2..=crate::MAX_COEFFICIENTS,
            "counting the two at the ends",
        )?;
        if self.knots.len() == data.inputs() {
            return Ok(None);
        }
        let on = |at| Knots::new(at, self.piece_degree()).map(Arc::new);
        let knots = match &self.placing {
            Placing::Given(at) => Ok(vec![on(at.clone())?; data.inputs()]),
            Placing::Even => data
                .ranges()?
                .into_iter()
                .map(|(least, most)| on(knots::interpolate(&[least, most], self.count)))
                .collect(),
            Placing::Quantiles => {
                let (ranges, x) = (data.ranges()?.into_iter().enumerate().collect(), data.rows()?);
                let place =
                    |(input, range)| on(knots::quantiles(&x.column(input), range, self.count));
                map_if_worthwhile(ranges, 50 * x.nrows() * x.ncols(), place).into_iter().collect()
            }
        };
        Ok(Some(Arc::new(Self { knots: knots?, ..self.clone() })))
    }

    fn is_unitless(&self, _: usize) -> bool {
        true
    }

    fn holds_line(&self, _: usize) -> bool {
        self.degree > 0 && self.outside != Outside::Constant
    }

    fn refusal(&self, x: &MatrixView<'_>, row: usize) -> Option<Error> {
        self.knots.iter().enumerate().find_map(|(input, knots)| {
            let (value, (low, high)) = (x.get(row, input)?, self.domain(knots));
            (!(low..=high).contains(&value)).then(|| Error::BadValue {
                column: x
                    .names()
                    .map_or_else(|| linreg_core::default_name(input), |names| names[input].clone()),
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
        for (input, run) in Run::by_input(self.width(1), functions) {
            out.copy_input(x, rows.clone(), input, run.index);
            // The first column holds the inputs until last.
            for (index, function) in run.indices().zip(run.functions).rev() {
                out.repeat(index, run.index);
                let (isa, values) = (out.isa(), out.values_mut(index).0);
                match self.knots.get(input) {
                    Some(knots) => isa.run(
                        #[inline(always)]
                        || self.apply(knots, function + self.skipped, values),
                    ),
                    None => values.fill(f64::NAN),
                }
            }
        }
    }
}
