//! Local basis functions: one shape, repeated at several centres of each input column.

use std::ops::Range;
use std::sync::Arc;

use linreg_core::{Error, MatrixView, Result};
use linreg_engine::data::{Basis, Training};
use linreg_engine::simd::Block;

use super::downcast;
use crate::check;

/// Gaussian basis functions exp(−(x − μ)²/(2s²)), at each centre μ, for each input column in turn.
///
/// ```
/// use linreg::{Bayesian, basis::Gaussian};
///
/// let x: Vec<f64> = (0..40).map(|i| f64::from(i) / 6.0).collect();
/// let y: Vec<f64> = x.iter().map(|x| x.sin()).collect();
/// let posterior = Bayesian::new().basis(Gaussian::spread(9)).fit(&x, &y)?;
/// assert!((posterior.predict(&[1.5])?[0] - 1.5_f64.sin()).abs() < 0.02);
/// # Ok::<(), linreg::Error>(())
/// ```
pub type Gaussian = Local<false>;

/// Logistic sigmoids 1/(1 + exp(−(x − μ)/s)), at each centre μ, for each input column in turn.
pub type Sigmoid = Local<true>;

/// One shape repeated at several centres: the type behind [`Gaussian`] and [`Sigmoid`].
#[derive(Clone, Debug, PartialEq)]
pub struct Local<const IS_SIGMOID: bool> {
    pub(crate) count: usize,
    pub(crate) width: Option<f64>,
    pub(crate) centres: Centres,
}

#[derive(Clone, Debug, PartialEq)]
pub(crate) enum Centres {
    Given(Vec<f64>),
    ToLearn,
    /// The minimum and the maximum of each input column.
    Over(Vec<(f64, f64)>),
}

impl<const IS_SIGMOID: bool> Local<IS_SIGMOID> {
    /// Functions of width s at these `centres`, which are the same for every column.
    pub fn new(centres: impl AsRef<[f64]>, width: f64) -> Self {
        let centres = centres.as_ref().to_vec();
        Self { count: centres.len(), width: Some(width), centres: Centres::Given(centres) }
    }

    /// `count` centres, evenly spaced from the minimum to the maximum of each column at the first
    /// fit. The width is their spacing, or half of it for sigmoids.
    pub fn spread(count: usize) -> Self {
        Self { count, width: None, centres: Centres::ToLearn }
    }

    /// Sets the width s.
    #[must_use]
    pub fn with_width(self, width: f64) -> Self {
        Self { width: Some(width), ..self }
    }

    fn centre_and_width(&self, input: usize, index: usize) -> (f64, f64) {
        let (least, most) = match &self.centres {
            Centres::Given(centres) => (centres[index], centres[index]),
            Centres::Over(ranges) => ranges[input],
            Centres::ToLearn => (0.0, 1.0),
        };
        let gaps = self.count.max(2) as f64 - 1.0;
        let spacing = most / gaps - least / gaps;
        let natural =
            if spacing > 0.0 { spacing / if IS_SIGMOID { 2.0 } else { 1.0 } } else { 1.0 };
        (
            least + spacing * if self.count == 1 { 0.5 } else { index as f64 },
            self.width.unwrap_or(natural),
        )
    }
}

impl<const IS_SIGMOID: bool> Basis for Local<IS_SIGMOID> {
    fn width(&self, inputs: usize) -> usize {
        inputs.saturating_mul(self.count)
    }

    fn name(&self, function: usize, input_name: &dyn Fn(usize) -> String) -> String {
        let shape = if IS_SIGMOID { "sigmoid" } else { "gaussian" };
        format!("{shape}{}({})", function % self.count + 1, input_name(function / self.count))
    }

    fn is_same_as(&self, other: &dyn Basis) -> bool {
        downcast(other) == Some(self)
    }

    fn term_inputs(&self, function: usize) -> Vec<usize> {
        vec![function / self.count]
    }

    fn learnt_range(&self, input: usize) -> Option<(f64, f64)> {
        match &self.centres {
            Centres::Over(ranges) => ranges.get(input).copied(),
            _ => None,
        }
    }

    fn is_unitless(&self, _: usize) -> bool {
        true
    }

    fn learn(&self, data: &Training<'_>) -> Result<Option<Arc<dyn Basis>>> {
        self.width.map_or(Ok(()), |width| check::positive("width", width))?;
        match &self.centres {
            Centres::Over(ranges) if ranges.len() == data.inputs() => Ok(None),
            Centres::ToLearn | Centres::Over(_) => {
                Ok(Some(Arc::new(Self { centres: Centres::Over(data.ranges()?), ..*self })))
            }
            Centres::Given(centres) => {
                check::length("centres", centres.len(), self.count, "one for each function")?;
                match centres.iter().position(|centre| !centre.is_finite()) {
                    Some(row) => Err(Error::NotFinite {
                        argument: "centres",
                        row,
                        column: 0,
                        value: centres[row],
                    }),
                    None => Ok(None),
                }
            }
        }
    }

    fn expand(
        &self,
        x: &MatrixView<'_>,
        rows: Range<usize>,
        functions: Range<usize>,
        out: &mut Block,
    ) {
        for (index, function) in functions.enumerate() {
            let input = function / self.count;
            let (centre, width) = self.centre_and_width(input, function % self.count);
            for value in out.copy_input(x, rows.clone(), input, index) {
                let distance = (*value - centre) / width;
                let shape = if IS_SIGMOID {
                    1.0 / (1.0 + (-distance).exp())
                } else {
                    (-0.5 * distance * distance).exp()
                };
                *value = if value.is_finite() { shape } else { f64::NAN };
            }
        }
    }
}
