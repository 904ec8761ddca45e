//! Which backend to choose, from the times just measured.

use linreg::Method;
use linreg_benches::label;

use crate::speed::Race;

/// Timings closer than this ratio are a tie on a shared machine.
const TIE: f64 = 1.15;

pub fn advise<'a>(races: impl IntoIterator<Item = &'a Race>) -> Vec<String> {
    let mut verdicts: Vec<(String, Vec<String>)> = Vec::new();
    for race in races {
        let backends = linreg::backend::available();
        let times: Vec<_> = backends
            .iter()
            .filter_map(|backend| {
                Some((backend.name(), race.seconds(&label(backend, Method::Auto))?))
            })
            .collect();
        let verdict = verdict(&times);
        match verdicts.iter_mut().find(|(known, _)| *known == verdict) {
            Some((_, shapes)) => shapes.push(race.shape()),
            None => verdicts.push((verdict, vec![race.shape()])),
        }
    }
    let general = "Keep the default method: it makes the same promises on every backend, so choose by speed and by what you already link.";
    let by_shape = verdicts
        .into_iter()
        .map(|(verdict, shapes)| format!("For {}: {verdict}.", shapes.join(", ")));
    [general.to_owned()].into_iter().chain(by_shape).collect()
}

/// `times` starts with the default backend.
fn verdict(times: &[(&str, f64)]) -> String {
    let best = times.iter().map(|&(_, seconds)| seconds).fold(f64::INFINITY, f64::min);
    let close: Vec<&str> = times
        .iter()
        .filter(|&&(_, seconds)| seconds <= TIE * best)
        .map(|&(name, _)| name)
        .collect();
    match close.first() {
        Some(default) if close.len() == times.len() => {
            format!("the backends tie, so keep {default}, the default")
        }
        _ => format!("choose {}", close.join(" or ")),
    }
}

#[cfg(test)]
mod tests {
    use super::verdict;

    #[test]
    fn only_a_clear_lead_counts() {
        assert_eq!(verdict(&[("a", 1.1), ("b", 1.0)]), "the backends tie, so keep a, the default");
        assert_eq!(verdict(&[("a", 2.0), ("b", 1.0), ("c", 1.05)]), "choose b or c");
    }
}
