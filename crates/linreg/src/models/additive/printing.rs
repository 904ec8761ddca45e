//! What an additive fit prints.

use std::fmt::{self, Display, Formatter};

use super::{AdditiveFit, RandomSummary, SmoothSummary, method_name};
use crate::family::Family;
use crate::report::{CoefficientTable, write_titled};
use crate::text::{number, observations, p_value, printable};

impl AdditiveFit {
    /// A table of the ordinary coefficients with their tests and 95% intervals, for export. Its
    /// caption has the smooths and the standard deviations of the random effects.
    pub fn table(&self) -> CoefficientTable {
        let of_smooth = |own: &SmoothSummary| {
            format!(
                "; {}: {} effective df, p {}",
                own.term,
                number(own.effective_dof, 3),
                p_value(own.p_value)
            )
        };
        let of_effect =
            |(name, std_dev): (String, f64)| format!("; sd of {name}: {}", number(std_dev, 4));
        let terms = String::from_iter(
            self.smooths().iter().map(of_smooth).chain(self.std_devs().map(of_effect)),
        );
        let noise = match self.family() {
            None => format!("noise sd {}", number(self.noise_sd(), 4)),
            Some(family) => format!("{family}; {}", self.spread(family, 4)),
        };
        let method = method_name(self.is_restricted());
        let caption = format!("{}; by {method}{terms}; {noise}", self.caption());
        self.tests().with_intervals(self.confidence_intervals(0.95)).with_caption(caption)
    }

    fn tests(&self) -> CoefficientTable {
        let mut estimates = self.ordinary_coefficients().to_vec();
        self.dropped().for_each(|(index, _)| estimates[index] = f64::NAN);
        let names = self.options().coefficient_names(self.details.structure.ordinary);
        let table = CoefficientTable::new(&names).with("estimate", estimates, 6).with(
            "std error",
            self.std_errors(),
            6,
        );
        let table = match self.family() {
            None => table.with("df", self.test_dfs(), 4).with("t", self.t_values(), 4),
            Some(_) => table.with(if self.has_z_tests() { "z" } else { "t" }, self.t_values(), 4),
        };
        table.with("p", self.p_values(), 3)
    }

    fn has_z_tests(&self) -> bool {
        self.family().is_some_and(|own| !own.estimates_dispersion())
    }

    /// The θ of a negative binomial if it was estimated, and otherwise the dispersion.
    fn spread(&self, family: Family, digits: i32) -> String {
        match family.theta().filter(|_| family.estimates_theta()) {
            Some(f64::INFINITY) => "θ infinite, as for Poisson counts".to_owned(),
            Some(theta) => format!("θ {}", number(theta, digits)),
            None if self.has_z_tests() => "dispersion 1".to_owned(),
            None => format!("dispersion {}, by Pearson's χ²", number(self.dispersion(), digits)),
        }
    }

    /// The name and the standard deviation of each random effect.
    fn std_devs(&self) -> impl Iterator<Item = (String, f64)> {
        self.random_terms().iter().flat_map(|own| {
            own.effects
                .iter()
                .zip(&own.std_devs)
                .map(|(effect, &std_dev)| (format!("{effect} | {}", own.group), std_dev))
        })
    }

    fn write_smooths(&self, f: &mut Formatter<'_>) -> fmt::Result {
        let column =
            |value: fn(&SmoothSummary) -> f64| Vec::from_iter(self.smooths().iter().map(value));
        let table = CoefficientTable::new(&Vec::from_iter(
            self.smooths().iter().map(|own| own.term.clone()),
        ))
        .with("effective df", column(|own| own.effective_dof), 4)
        .with("knots", column(|own| own.knots.iter().product::<usize>() as f64), 0);
        let table = match self.has_z_tests() {
            true => table.with("χ²", column(|own| own.statistic * own.test_rank as f64), 4),
            false => table.with("F", column(|own| own.statistic), 4),
        }
        .with("rank", column(|own| own.test_rank as f64), 0)
        .with("p", column(|own| own.p_value), 3);
        write_titled(f, "smooth", &table)
    }

    fn write_random_terms(&self, f: &mut Formatter<'_>) -> fmt::Result {
        let (names, std_devs): (Vec<String>, Vec<f64>) = self.std_devs().unzip();
        let levels = self
            .random_terms()
            .iter()
            .flat_map(|own| own.effects.iter().map(|_| own.levels as f64));
        let table = CoefficientTable::new(&names).with("std dev", std_devs, 6).with(
            "levels",
            Vec::from_iter(levels),
            0,
        );
        write_titled(f, "random effect", &table)?;
        for (RandomSummary { group, effects, correlations, .. }, factor) in
            self.random_terms().iter().zip(&self.details.structure.factors)
        {
            let pairs = factor.blocks.iter().flat_map(|block| {
                block.clone().flat_map(|j| (block.start..j).map(move |i| (i, j)))
            });
            for (i, j) in pairs.filter(|&pair| !correlations[pair].is_nan()) {
                let names = printable(&format!("{} and {} | {group}", effects[i], effects[j]));
                writeln!(f, "correlation of {names}: {:.3}", correlations[(i, j)])?;
            }
        }
        Ok(())
    }

    /// The notes of the fit, and one for each smooth that is short of knots.
    fn notes(&self) -> impl Iterator<Item = String> {
        let smooths = self.details.structure.smooths.iter().zip(self.smooths());
        let full = smooths.filter(|(term, own)| term.is_used_up(own.effective_dof));
        let of_smooths = full.map(|(term, _)| {
            format!(
                "{} uses nearly all its knots; a larger k may fit better, if its values allow one.",
                term.name
            )
        });
        let of_counts = self.family().and_then(|family| {
            family.overdispersion(self.rss(), self.df_residual(), self.sample().weight_kind)
        });
        let of_counts = of_counts.map(|note| {
            format!("{note} and smooths too wiggly; use a quasi family or the negative binomial.")
        });
        self.details.statistics.notes.iter().cloned().chain(of_smooths).chain(of_counts)
    }
}

impl Display for AdditiveFit {
    fn fmt(&self, f: &mut Formatter<'_>) -> fmt::Result {
        let method = method_name(self.is_restricted());
        match self.family() {
            None => writeln!(f, "Additive model: strengths by {method}\n"),
            Some(family) => {
                writeln!(f, "Additive model: {family}; strengths by {method} (Laplace)\n")
            }
        }?;
        self.write_table(f, &self.tests())?;
        self.write_success(f)?;
        if !self.smooths().is_empty() {
            self.write_smooths(f)?;
        }
        if !self.random_terms().is_empty() {
            self.write_random_terms(f)?;
        }
        let of_dfs = if self.family().is_none() { "; df by Satterthwaite's method" } else { "" };
        writeln!(f, "standard errors: given the variances{of_dfs}")?;
        writeln!(
            f,
            "{}, {} effective degrees of freedom",
            self.sample_size(),
            number(self.effective_dof(), 4)
        )?;
        let df = observations(self.df_residual());
        match self.family() {
            None => {
                let error = number(self.noise_sd(), 6);
                writeln!(f, "residual standard error {error} on {df} degrees of freedom")
            }
            Some(family) => {
                let (deviance, spread) = (number(self.rss(), 6), self.spread(family, 6));
                writeln!(f, "deviance {deviance} on {df} degrees of freedom; {spread}")
            }
        }?;
        let with = if self.random_terms().is_empty() { "" } else { " with the random effects" };
        write!(f, "{}{with}", self.explained())?;
        if !self.log_likelihood().is_nan() {
            write!(f, ", {method} log-likelihood {}", number(self.log_likelihood(), 8))?;
        }
        writeln!(f)?;
        self.write_accuracy_and_notes(f)?;
        self.notes().try_for_each(|note| write!(f, "\nNote: {}", printable(&note)))
    }
}
