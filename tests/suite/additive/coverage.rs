//! Bands cover, and tests have their level, in seeded simulations.

use linreg::{Additive, NamedColumns};

use super::Draws;

type Shape = fn(f64) -> f64;

fn share_inside(band: &[(f64, f64)], truth: &[f64]) -> f64 {
    band.iter().zip(truth).filter(|((low, high), truth)| (low..=high).contains(truth)).count()
        as f64
        / band.len() as f64
}

#[test]
fn bands_cover_curves_of_every_shape() {
    const RUNS: usize = 150;
    let shapes: [(Shape, usize); 5] = [
        (|x| (6.0 * x).sin(), 60),
        (|x| (40.0 * x).sin(), 400),
        (|x| x, 150),
        (|x| x + 0.3 * x * x, 150),
        (|x| 2.0 * (-80.0 * (x - 0.3).powi(2)).exp(), 200),
    ];
    let mut draws = Draws::new(3);
    for (index, (shape, rows)) in shapes.into_iter().enumerate() {
        let mut shares = [0.0; 4];
        for _ in 0..RUNS {
            let x = draws.uniform(rows);
            let (truth, y) = (
                Vec::from_iter(x.iter().map(|&x| shape(x))),
                draws.noisy(rows, 0.4, |row| shape(x[row])),
            );
            let data = NamedColumns::new().numbers("x", &x).numbers("y", &y);
            let fit = Additive::new().fit_formula("y ~ s(x)", &data).unwrap();
            let (all, curve) =
                (fit.predictive(&data).unwrap(), fit.term_curve("s(x)", &x[..50]).unwrap());
            let mean = truth.iter().sum::<f64>() / rows as f64;
            let centred = Vec::from_iter(truth.iter().map(|own| own - mean));
            shares[0] += share_inside(
                &Vec::from_iter(all.iter().map(|own| own.mean_interval(0.95).unwrap())),
                &truth,
            );
            shares[1] += share_inside(
                &Vec::from_iter(all.iter().map(|own| own.interval(0.95).unwrap())),
                &draws.noisy(rows, 0.4, |row| truth[row]),
            );
            shares[2] += share_inside(&curve.pointwise_band(0.95).unwrap(), &centred);
            shares[3] += share_inside(&curve.simultaneous_band(0.95).unwrap(), &centred).floor();
        }
        let shares = shares.map(|share| share / RUNS as f64);
        println!("shape {index}: {shares:.3?}");
        assert!(
            shares[..2].iter().all(|share| (0.92..0.98).contains(share)),
            "shape {index}: {shares:?}"
        );
        assert!(shares[2..].iter().all(|&share| share > 0.92), "shape {index}: {shares:?}");
    }
}

#[test]
fn a_smooth_of_noise_is_rarely_significant_and_a_real_one_is() {
    const RUNS: usize = 600;
    let (mut draws, mut rejections) = (Draws::new(4), [0.0; 2]);
    for _ in 0..RUNS {
        let (x, z) = (draws.uniform(120), draws.uniform(120));
        let y = draws.noisy(120, 0.5, |row| 0.5 * (7.0 * x[row]).sin());
        let data = NamedColumns::new().numbers("x", &x).numbers("z", &z).numbers("y", &y);
        let fit = Additive::new().fit_formula("y ~ s(x) + s(z)", &data).unwrap();
        rejections
            .iter_mut()
            .zip(fit.smooths())
            .for_each(|(sum, own)| *sum += f64::from(own.p_value < 0.05) / RUNS as f64);
    }
    println!("{rejections:?}");
    assert!(rejections[0] > 0.98 && (0.025..0.08).contains(&rejections[1]), "{rejections:?}");
}

#[test]
fn intervals_cover_with_few_groups() {
    const RUNS: usize = 800;
    let (mut draws, mut shares) = (Draws::new(5), [0.0; 3]);
    let groups = Vec::from_iter((0..48).map(|row: i32| (row * row / 290).min(7)));
    let treated = Vec::from_iter(groups.iter().map(|group| f64::from(group % 2)));
    let new = NamedColumns::new().numbers("g", &[99, 3]).numbers("treated", &[0.0, 1.0]);
    for _ in 0..RUNS {
        let effects = draws.normal(9);
        let y = draws.noisy(48, 1.0, |row| treated[row] + effects[groups[row] as usize]);
        let data =
            NamedColumns::new().numbers("g", &groups).numbers("treated", &treated).numbers("y", &y);
        let fit = Additive::new().fit_formula("y ~ treated + (1 | g)", &data).unwrap();
        let predicted = fit.predictive(&new).unwrap();
        shares[0] += share_inside(&fit.confidence_intervals(0.95).unwrap()[1..], &[1.0]);
        shares[1] += share_inside(
            &[predicted[0].interval(0.95).unwrap()],
            &draws.noisy(1, 1.0, |_| effects[8]),
        );
        shares[2] +=
            share_inside(&[predicted[1].mean_interval(0.95).unwrap()], &[1.0 + effects[3]]);
    }
    let shares = shares.map(|share| share / RUNS as f64);
    println!("{shares:.3?}");
    assert!(shares.iter().all(|share| (0.92..0.985).contains(share)), "{shares:?}");
}
