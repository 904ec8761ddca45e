//! All that the evidence is maximised over.

use linreg_core::{Result, dot};
use linreg_engine::dense::Backend;

use super::super::criterion::Factored;
use super::super::derivatives::Parameter;
use super::super::prior::{Component, Shape};
use super::super::problem::Problem;
use super::super::search::no_digits;
use crate::family::Family;

/// The longest step after which a root of correlated effects keeps its axes.
pub(super) const SHORT_STEP: f64 = 1.0;

/// A step lists the parameters of the prior, then each entry of the tilt, and last any ln θ.
#[derive(Clone)]
pub(super) struct Setting {
    pub components: Vec<Component>,
    /// Under maximum likelihood, the flat coefficients also move the log-determinant, so they do not
    /// end at the mode. This [tilt](Factored::tilt) takes them off it. It is empty under REML.
    pub tilt: Vec<f64>,
    /// How far a unit step moves each entry of the tilt.
    pub tilt_units: Vec<f64>,
    pub family: Family,
}

impl Setting {
    /// The equations of a working `problem`, factored and solved at this setting.
    pub fn point(&self, problem: &Problem) -> Result<Factored> {
        let point = problem.equations.factor(self.components.clone()).ok_or_else(no_digits)?;
        Ok(point.tilted(&self.tilt))
    }

    /// The setting after some `steps`, of which the first belong to these `parameters` of the prior.
    /// Any steps that are missing from the end are zero.
    pub fn moved(
        &self,
        parameters: &[Parameter],
        mut steps: &[f64],
        backend: &Backend,
    ) -> Result<Self> {
        let mut moved = self.clone();
        for own in parameters.chunk_by(|a, b| a.component == b.component) {
            let shape = &mut moved.components[own[0].component].shape;
            *shape = turned(shape, steps.split_off(..own.len()).unwrap_or_default(), backend)?;
        }
        for ((tilt, unit), step) in moved.tilt.iter_mut().zip(&self.tilt_units).zip(steps) {
            *tilt += unit * step;
        }
        if let Some((theta, step)) = self.family.theta().zip(steps.get(self.tilt.len())) {
            moved.family = self.family.at_theta(theta * step.exp());
        }
        Ok(moved)
    }
}

/// The shape after some steps. Its axes turn as little as they can, so that gradients before and after
/// the steps can be compared.
fn turned(shape: &Shape, steps: &[f64], backend: &Backend) -> Result<Shape> {
    if steps.iter().all(|step| step.abs() <= SHORT_STEP) {
        return Ok(shape.stepped(steps, backend));
    }
    let mut moved = shape.moved(steps, backend)?;
    if let (Shape::Effects(before), Shape::Effects(after)) = (shape, &mut moved) {
        for (j, axis) in before.columns().enumerate() {
            if dot(axis, after.column(j)) < 0.0 {
                after.column_mut(j).iter_mut().for_each(|entry| *entry = -*entry);
            }
        }
    }
    Ok(moved)
}
