//! Where the search starts: after a few rounds of penalised quasi-likelihood (PQL), which maximises the
//! evidence of the working rows as if they were Gaussian. That costs few passes, and looks in other valleys.

use linreg_core::{Error, Result};

use super::super::derivatives::Parameter;
use super::super::prior::Component;
use super::super::search::{Optimum, lowest_valley};
use super::mode::{Effort, Iterate, Mode};
use super::{Laplace, Setting};
use crate::family::Family;

pub(super) struct Start {
    pub setting: Setting,
    pub mode: Mode,
    /// The components of which the data say nothing, since flat columns span them.
    pub undetermined: Vec<usize>,
}

/// A finite linear predictor whose mean is near one `target`, among targets that have this `mean`.
pub(super) fn guess(family: Family, target: f64, mean: f64) -> f64 {
    family.link.of_mean(match target {
        _ if family.is_binomial() => (target + 0.5) / 2.0,
        0.0 if mean > 0.0 => 0.1 * mean.min(1.0),
        0.0 => 0.1,
        _ => target,
    })
}

impl Laplace<'_> {
    pub fn start(&self) -> Result<Start> {
        const ROUNDS: usize = 2;
        let mut start = self.first_mode()?;
        for _ in 0..ROUNDS {
            // A round that fails only leaves the search more to do.
            let Ok(better) = self.after_quasi_likelihood(&mut start) else { break };
            start = better;
        }
        if !self.is_restricted() {
            start.setting.tilt_units = self.tilt_units(&start.mode);
            start.setting.tilt = vec![0.0; start.setting.tilt_units.len()];
        }
        Ok(start)
    }

    /// The mode under a moderate prior. There is one unless the flat columns separate some rows.
    fn first_mode(&self) -> Result<Start> {
        /// IRLS needs fewer steps than this unless rows are separated, or nearly so.
        const STEPS_BEFORE_CHECK: usize = 15;
        let family = self.family;
        let targets = self.dataset.first_targets();
        let guesses = Vec::from_iter(targets.map(|target| guess(family, target, self.null.mean)));
        let problem = self.working_problem(&family.scoring_loss(), &guesses)?;
        let [own, working] = [&self.reference, &problem].map(|own| own.sums.moments.weight.hi);
        let components = self.reference.start.iter().map(|start| self.scaled(start, own / working));
        let (tilt, tilt_units) = Default::default();
        let mut setting = Setting { components: components.collect(), tilt, tilt_units, family };

        let first = || {
            let stepped = self.solve(&problem, &setting)?.iterate;
            let constant = Iterate {
                linear: self.offsets.iter().map(|offset| offset + self.null.intercept).collect(),
                whitened: vec![0.0; stepped.whitened.len()],
                tilted: 0.0,
            };
            let all = [stepped, constant].map(|own| (self.objective(&family.loss(), &own), own));
            let best =
                all.into_iter().filter(|own| own.0.is_finite()).min_by(|a, b| a.0.total_cmp(&b.0));
            let problem = "gives some row a mean outside the family's range at every start; use the default link";
            best.map(|own| own.1).ok_or(Error::Unsuitable { argument: "the link", problem })
        };
        let hasty = Effort { most_steps: STEPS_BEFORE_CHECK, ..Effort::ROUGH };
        let mode = self.mode(first()?, &setting, hasty).or_else(|_| {
            self.check_separation()?;
            self.mode(first()?, &setting, Effort::ROUGH)
        })?;
        setting.family = self.with_best_theta(&mode);
        let mode = match setting.family == family {
            true => mode,
            false => self.mode_near(&mode, &setting, Effort::ROUGH)?,
        };
        Ok(Start { setting, mode, undetermined: Vec::new() })
    }

    /// A component whose variances are multiplied by `factor`, unless they were given.
    fn scaled(&self, component: &Component, factor: f64) -> Component {
        let Component { shape, is_fixed, .. } = component;
        let step = |k: usize| if shape.is_variance(k) && !is_fixed { factor.ln() } else { 0.0 };
        let steps = Vec::from_iter((0..shape.parameters()).map(step));
        Component { shape: shape.stepped(&steps, &self.options.engine.backend), ..*component }
    }

    /// The family with a finite θ that suits a `mode`, if it estimates one.
    fn with_best_theta(&self, mode: &Mode) -> Family {
        if !self.family.estimates_theta() {
            return self.family;
        }
        let theta = self.family.best_theta(&self.predicted(&mode.solved.iterate.linear), 1.0, 1.0);
        self.family.at_theta(theta.min(30.0 * (1.0 + self.null.mean)))
    }

    fn after_quasi_likelihood(&self, Start { setting, mode, .. }: &mut Start) -> Result<Start> {
        /// PQL can lose a variance that the evidence wants, so each is raised to buy this much.
        const LEAST_DOF: f64 = 0.02;
        let (equations, moments) = (&mut mode.problem.equations, &mode.problem.sums.moments);
        let floor = moments.tolerance(moments.target(0)).powi(2);
        let usual_floor = std::mem::replace(&mut equations.least_squares, floor);
        equations.known_variance = self.reference.equations.known_variance;
        let optimum = lowest_valley(equations, setting.components.clone());
        equations.least_squares = usual_floor;

        let Optimum { point, derivatives, undetermined } = optimum?;
        let lift = |own: &Parameter| {
            let is_lost = own.is_variance && 0.0 < own.dof && own.dof < LEAST_DOF;
            if is_lost && !undetermined.contains(&own.component) {
                (LEAST_DOF / own.dof).ln()
            } else {
                0.0
            }
        };
        let (parameters, backend) = (&derivatives.parameters, &self.options.engine.backend);
        let found = Setting {
            components: point.components,
            family: self.with_best_theta(mode),
            ..setting.clone()
        };
        let setting =
            found.moved(parameters, &Vec::from_iter(parameters.iter().map(lift)), backend)?;
        Ok(Start { mode: self.mode_near(mode, &setting, Effort::ROUGH)?, setting, undetermined })
    }

    /// For each flat column, the tilt that moves a typical linear predictor by a change that matters.
    fn tilt_units(&self, mode: &Mode) -> Vec<f64> {
        let (root, equations) = (&mode.solved.point.flat_inverse_root, &mode.problem.equations);
        let weight = self.reference.sums.moments.weight.hi;
        let reach = weight.sqrt() * self.typical_scale() / self.linear_unit();
        let unit = |j: usize| reach / root.columns().map(|axis| axis[j].powi(2)).sum::<f64>();
        (equations.shrunk..equations.size()).map(unit).collect()
    }
}
