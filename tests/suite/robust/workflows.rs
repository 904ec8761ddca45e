//! What every model promises: units, offsets, aliased columns, missing rows, groups and threads.

use std::fmt::Display;

use linreg::details::Inferential;
use linreg::{AnyModel, Estimator, Fit, Huber, Missing, Mm, Model, NamedColumns, Quantile};
use linreg_tests::Data;

use super::heavy_tailed;
use crate::support::*;

/// Runs a generic check on each of the three models.
macro_rules! for_all {
    ($check:ident) => {
        on_each_backend(Quantile::new(0.73)).into_iter().for_each($check);
        on_each_backend(Huber::new()).into_iter().for_each($check);
        on_each_backend(Mm::new()).into_iter().for_each($check);
    };
}

#[test]
fn no_fit_depends_on_units() {
    fn check<E: Estimator<Details: Inferential>>(model: Model<E>) {
        let data = heavy_tailed(200, 5, 1);
        let fit = model.fit(&data.view(), &data.y).unwrap();
        for unit in [1e-150, 3e150] {
            let other = in_other_units(&data, unit);
            let other = model.fit(&other.view(), &other.y).unwrap();
            assert_digits(&other.t_values(), &fit.t_values(), 9.0);
            assert_digits(&[other.intercept() / unit], &[fit.intercept()], 10.0);
        }
        assert!(fit.digits() > 10.0, "{}", fit.digits());
    }
    for_all!(check);
}

#[test]
fn an_offset_is_subtracted_and_an_aliased_column_is_dropped() {
    fn check<E: Estimator<Details: Inferential>>(model: Model<E>)
    where
        Fit<E::Details>: Display,
    {
        let data = heavy_tailed(150, 3, 2);
        let [a, b, c] = [0, 1, 2].map(|j| data.column(j));
        let table = NamedColumns::new()
            .numbers("a", &a)
            .numbers("b", &b)
            .numbers("c", &c)
            .numbers("y", &data.y);
        let fit = model.fit_formula("y ~ a + b + I(2 * a) + offset(c)", &table).unwrap();
        let truth = model.fit_formula("I(y - c) ~ a + b", &table).unwrap();
        assert_digits(&fit.coefficients()[..3], truth.coefficients(), 10.0);
        assert_digits(&fit.std_errors()[..3], &truth.std_errors(), 9.0);
        assert!(fit.to_string().contains("aliased: depends on a"), "{fit}");
        assert!(fit.table().to_csv().contains("std error"));

        let twice = Data::new(a.iter().flat_map(|&a| [a, a]).collect(), data.y.clone());
        let half = model.fit(&a, &data.y).unwrap().slopes()[0] / 2.0;
        assert_digits(model.fit(&twice.view(), &twice.y).unwrap().slopes(), &[half; 2], 10.0);
    }
    for_all!(check);
}

#[test]
fn groups_and_dropped_rows_are_fits_to_subsets() {
    fn check<E: Estimator<Details: Inferential>>(model: Model<E>) {
        let mut data = heavy_tailed(90_000, 2, 3);
        let keys = Vec::from_iter((0..data.y.len()).map(|row| row % 500 != 0));
        let kept = data.subset(&Vec::from_iter((0..keys.len()).filter(|&row| keys[row])));
        let truth = model.fit(&kept.view(), &kept.y).unwrap();
        let groups = model.fit_groups(&data.view(), &data.y, &keys).unwrap();
        let grouped = groups.into_iter().find(|(key, _)| *key).unwrap().1;
        data.y.iter_mut().step_by(500).for_each(|y| *y = f64::NAN);
        assert_says(model.fit(&data.view(), &data.y), "y[0, 0] is NaN");
        for fit in [grouped, model.missing(Missing::Drop).fit(&data.view(), &data.y)] {
            assert_digits(&fit.unwrap().t_values(), &truth.t_values(), 9.0);
        }
    }
    for_all!(check);
}

#[test]
fn the_thread_count_changes_no_bit() {
    let models: [AnyModel; 4] = [
        Quantile::new(0.9).into(),
        Quantile::new(0.2).bootstrap_errors(4, 1).into(),
        Huber::new().into(),
        Mm::new().into(),
    ];
    for data in [heavy_tailed(80_000, 3, 4), heavy_tailed(900, 6, 5)] {
        for model in &models {
            let [one, three] = [1, 3].map(|count| {
                let pool = rayon::ThreadPoolBuilder::new().num_threads(count).build().unwrap();
                serde_json::to_string(&pool.install(|| model.fit(&data.view(), &data.y)).unwrap())
            });
            assert!(one.unwrap() == three.unwrap(), "{model}");
        }
    }
}
