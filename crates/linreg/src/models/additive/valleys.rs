//! Looks for a better optimum at larger variances.
//!
//! The evidence can have several maxima, as when a slope differs within and between groups, or a
//! curve has structure at two scales. The one that Newton's method misses is the rougher fit.

use linreg_core::Result;

use super::criterion::{Equations, Factored};
use super::search::{COSTLY, Optimum, moved};

/// The distance between probes, in the logarithm of a variance, and their number.
const STRIDE: f64 = 2.5;
const PROBES: u32 = 10;

/// A point in another valley of the criterion, if raising one variance or all of them leads to one.
pub(super) fn beyond(optimum: &Optimum, equations: &Equations) -> Result<Option<Factored>> {
    let variances = optimum.derivatives.parameters.iter().enumerate().filter(|(_, own)| {
        own.is_variance && own.dof > 0.0 && !optimum.undetermined.contains(&own.component)
    });
    let all = Vec::from_iter(variances.map(|(index, _)| index));
    let is_cheap = all.len() * equations.size().pow(3) <= 4 * COSTLY.pow(3);
    let singles = all.chunks(1).filter(|_| is_cheap && all.len() > 1);
    let mut valleys = Vec::new();
    for raised in singles.chain([&all[..]]).filter(|raised| !raised.is_empty()) {
        valleys.extend(along(raised, optimum, equations)?);
        valleys.sort_by(|a, b| a.value.total_cmp(&b.value));
        valleys.truncate(1);
    }
    Ok(valleys.pop())
}

/// The lowest probe that lies below the one before it, as the `raised` variances grow.
///
/// The determinants only rise on the way, and the squares only fall. So the farthest probe's squares
/// bound what is left to gain, and most walks end after a step or two.
fn along(raised: &[usize], from: &Optimum, equations: &Equations) -> Result<Option<Factored>> {
    let probe = |count: u32| {
        let mut steps = vec![0.0; from.derivatives.parameters.len()];
        for &k in raised {
            // A variance near zero is first lifted to where it buys a degree of freedom.
            let lift = -from.derivatives.parameters[k].dof.min(1.0).ln();
            steps[k] = lift + STRIDE * f64::from(count);
        }
        Ok(equations.factor(moved(&from.point, &from.derivatives, &steps, equations)?))
    };
    let least_misfit = probe(PROBES)?.map_or(f64::NEG_INFINITY, |far| far.misfit);
    let (mut before, mut valley) = (from.point.value, None::<Factored>);
    for count in 1..=PROBES {
        let Some(point) = probe(count)? else { break };
        let is_falling = point.value < before - point.slack;
        let is_hopeless = point.value - point.misfit + least_misfit > from.point.value;
        before = point.value;
        if is_falling && valley.as_ref().is_none_or(|own| point.value < own.value) {
            valley = Some(point);
        }
        if is_hopeless {
            break;
        }
    }
    Ok(valley)
}
