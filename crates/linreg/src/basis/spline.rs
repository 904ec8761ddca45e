//! B-splines, and natural cubic splines made from them.

use std::ops::Range;
use std::sync::Arc;

use linreg_core::{Basis, Block, Error, MatrixView, Result, Training, map_if_worthwhile};

use super::Run;
use super::knots::{self, Knots, MAX_DEGREE, Values};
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

    #[inline(always)]
    fn b_splines(&self, knots: &Knots, degree: usize, x: f64) -> (usize, Values) {
        let (low, high) = knots.ends();
        let continues = self.outside == Outside::Polynomial && !self.is_natural;
        let inside = if continues { x } else { x.clamp(low, high) };
        let (first, mut values) = knots.evaluate(degree, inside);
        if inside != x && self.outside != Outside::Constant && degree > 0 {
            // At a clamped end, only the two outermost B-splines have a slope.
            let (pair, span) =
                if x < low { (0, knots.at[1] - low) } else { (degree - 1, high - knots.at[first]) };
            let rise = degree as f64 * ((x - inside) / span);
            (values[pair], values[pair + 1]) = (values[pair] - rise, values[pair + 1] + rise);
        }
        (first, values)
    }

    fn refuses(&self, knots: &Knots, x: f64) -> bool {
        let (low, high) = knots.ends();
        !x.is_finite() || (self.outside == Outside::Error && !(low..=high).contains(&x))
    }

    #[inline(always)]
    fn write(&self, knots: &Knots, degree: usize, inputs: &[f64], run: &Run, out: &mut Block) {
        let wanted = run.functions.start + self.skipped..run.functions.end + self.skipped;
        let natural = (self.is_natural && degree == 3).then(|| Natural::on(&knots.at));
        run.indices().for_each(|index| out.values_mut(index).0.fill(0.0));
        for (i, &x) in inputs.iter().enumerate() {
            if self.refuses(knots, x) {
                run.indices().for_each(|index| out.values_mut(index).0[i] = f64::NAN);
                continue;
            }
            let mut add = |function: usize, value: f64| {
                if wanted.contains(&function) {
                    out.values_mut(run.index + function - wanted.start).0[i] += value;
                }
            };
            let (first, values) = self.b_splines(knots, degree, x);
            for (spline, &value) in (first..).zip(&values[..=degree]) {
                match &natural {
                    Some(natural) => natural.share_out(spline, value, &mut add),
                    None => add(spline, value),
                }
            }
        }
    }
}

/// The second cubic B-spline from each end is shared between its neighbours, in the proportions
/// that cancel their curvature at that end.
struct Natural {
    /// The number of knots, which is the index of the last B-spline but one.
    count: usize,
    /// What the outer neighbour gets, at the start and at the end.
    outer_shares: [f64; 2],
}

impl Natural {
    fn on(knots: &[f64]) -> Self {
        let count = knots.len();
        let share = |[end, near, far]: [usize; 3]| {
            1.0 / (1.0 + (knots[near] - knots[end]) / (knots[far] - knots[end]))
        };
        Self { count, outer_shares: [[0, 1, 2], [count - 1, count - 2, count - 3]].map(share) }
    }

    #[inline(always)]
    fn share_out(&self, spline: usize, value: f64, add: &mut impl FnMut(usize, f64)) {
        let (outer, inner, share) = match spline {
            1 => (0, 1, self.outer_shares[0]),
            _ if spline == self.count => (spline - 1, spline - 2, self.outer_shares[1]),
            _ => return add(spline.saturating_sub(1).min(self.count - 1), value),
        };
        add(outer, share * value);
        add(inner, (1.0 - share) * value);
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

    fn refusal(&self, x: &MatrixView<'_>, row: usize) -> Option<Error> {
        self.knots.iter().enumerate().find_map(|(input, knots)| {
            let (value, (low, high)) = (x.get(row, input)?, knots.ends());
            self.refuses(knots, value).then(|| Error::BadValue {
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
            let inputs = out.copy_input(x, rows.clone(), input, run.index).to_vec();
            match (self.knots.get(input), self.piece_degree()) {
                // A constant degree unrolls the recurrence.
                (Some(knots), 3) => self.write(knots, 3, &inputs, &run, out),
                (Some(knots), degree) => self.write(knots, degree, &inputs, &run, out),
                (None, _) => run.indices().for_each(|index| out.values_mut(index).0.fill(f64::NAN)),
            }
        }
    }
}
