//! Influence, residual tests, nested models and exported tables.

use linreg::basis::{Polynomial, Spline};
use linreg::{Columns, Covariance, Missing, Ols, Weighted};
use linreg_tests::{diabetes, expected};

use crate::support::*;

#[test]
fn diagnostics_match_statsmodels() {
    let data = diabetes();
    let (x, y, columns) = (data.view(), &data.y, [data.column(2), data.column(8)]);
    let some = |values: &[f64]| values.iter().copied().step_by(40).collect::<Vec<_>>();
    let pair = |test: linreg::Test| [test.statistic(), test.p_value()];
    for model in everywhere(Ols::new()) {
        let (fit, smaller) = (
            model.fit(&x, y).unwrap(),
            model.fit(&Columns::new(&[&columns[0][..], &columns[1][..]]).unwrap(), y).unwrap(),
        );
        let (influence, robust) =
            (fit.influence(&x, y).unwrap(), model.covariance(Covariance::Hc1).fit(&x, y).unwrap());
        let results: [(&str, &[f64]); 9] = [
            ("leverage", &some(influence.leverage())),
            ("studentized", &some(influence.studentized_residuals())),
            ("cook", &some(influence.cooks_distance())),
            ("inflation", &fit.variance_inflation_factors()),
            ("criteria", &[fit.aic(), fit.bic(), fit.durbin_watson(&x, y).unwrap()]),
            ("breusch-pagan", &pair(fit.breusch_pagan(&x, y).unwrap())),
            ("overall", &pair(fit.overall_f_test())),
            ("overall HC1", &[robust.overall_f_test().statistic()]),
            ("nested", &pair(fit.f_test(&smaller).unwrap())),
        ];
        results.into_iter().for_each(|(name, found)| assert_digits(found, expected(name), 10.0));
        let lacking = ["x1", "x2", "x4", "x5", "x6", "x7", "x8", "x10"];
        assert_eq!(robust.f_test(&smaller).unwrap(), robust.wald(&lacking).unwrap());
    }
}

#[test]
fn influence_is_right_for_weights_outliers_and_lone_rows() {
    for model in everywhere(Ols::new().missing(Missing::Drop)) {
        assert_close(
            model.fit(&X, &Y).unwrap().influence(&X, &Y).unwrap().leverage(),
            &[0.6, 0.3, 0.2, 0.3, 0.6],
        );

        // The others' fit is (7/5, 4/5) with variance 6/5, and 21/10 of that at x = 5.
        let (x, y) =
            ([0.0, 1.0, f64::NAN, 2.0, 3.0, 4.0, 5.0], [1.0, 3.0, 0.0, 2.0, 5.0, 4.0, 1e12]);
        let influence = model.fit(&x, &y).unwrap().influence(&x, &y).unwrap();
        assert_close(
            &influence.studentized_residuals()[6..],
            &[(1e12 - 5.4) / (1.2_f64 * 2.1).sqrt()],
        );
        assert!(influence.leverage()[2].is_nan() && influence.cooks_distance()[2].is_nan());

        let (x, y) = ([0.0, 0.0, 0.0, 1.0], [1.0, 2.0, 3.0, 9.0]);
        let influence = model.fit(&x, &y).unwrap().influence(&x, &y).unwrap();
        assert!(influence.leverage()[3] == 1.0 && influence.studentized_residuals()[3].is_nan());

        let (counted, (x, y)) = (Weighted::counts(&Y, &W), (repeat(X), repeat(Y)));
        let (fit, whole) = (model.fit(&X, &counted).unwrap(), model.fit(&x, &y).unwrap());
        let (ours, truth) =
            (fit.influence(&X, &counted).unwrap(), whole.influence(&x, &y).unwrap());
        for part in [
            linreg::Influence::leverage,
            linreg::Influence::studentized_residuals,
            linreg::Influence::cooks_distance,
        ] {
            assert_close(&repeat(part(&ours).try_into().unwrap()), part(&truth));
        }
        let found = [
            fit.durbin_watson(&X, &counted).unwrap(),
            fit.breusch_pagan(&X, &counted).unwrap().statistic(),
        ];
        assert_close(
            &found,
            &[
                whole.durbin_watson(&x, &y).unwrap(),
                whole.breusch_pagan(&x, &y).unwrap().statistic(),
            ],
        );
        assert_says(
            fit.influence(&X, &Y),
            "x and y are not the rows, targets and weights that were fitted",
        );
        assert_says(fit.durbin_watson(&X, &W), "x and y are not the rows");
    }
}

#[test]
fn nesting_is_judged_by_the_data_and_not_by_names() {
    let data = diabetes();
    let fit = |columns: &[usize], y: &[f64]| {
        Ols::new().fit(&data.rows().map(|row| pick(row, columns)).collect::<Vec<_>>(), y).unwrap()
    };
    let larger = fit(&[2, 3, 8], &data.y);
    assert_close(
        &[larger.f_test(&fit(&[8, 2], &data.y)).unwrap().statistic()],
        &[larger.t_values()[2].powi(2)],
    );
    let refusal = "the smaller model is not nested in the larger: ";
    assert_says(
        larger.f_test(&fit(&[0], &data.y)),
        &format!("{refusal}its column \"x1\" is none of"),
    );
    assert_says(
        larger.f_test(&fit(&[2], &data.column(0))),
        &format!("{refusal}it was fitted to other rows"),
    );
    assert_says(fit(&[2], &data.y).f_test(&larger), &format!("{refusal}its rank is 4"));
    let through_zero = Ols::new()
        .intercept(false)
        .fit(&data.rows().map(|row| pick(row, &[2, 3, 8])).collect::<Vec<_>>(), &data.y)
        .unwrap();
    assert_digits(
        &[larger.f_test(&through_zero).unwrap().statistic()],
        &[larger.t_values()[0].powi(2)],
        10.0,
    );

    let x = data.column(2);
    let [line, cubic] =
        [1, 3].map(|degree| Ols::new().basis(Polynomial::new(degree)).fit(&x, &data.y).unwrap());
    let spline = Ols::new().basis(Spline::cubic(4)).fit(&x, &data.y).unwrap();
    assert_digits(
        &[cubic.f_test(&line).unwrap().statistic()],
        &[cubic.wald(&["x1^2", "x1^3"]).unwrap().statistic()],
        10.0,
    );
    assert_eq!(spline.f_test(&line).unwrap().degrees_of_freedom(), (4.0, 436.0));
    assert_says(spline.f_test(&cubic), refusal);
    assert_says(spline.f_test(&fit(&[3], &data.y)), refusal);
    assert_eq!(spline.f_test_unchecked(&cubic).unwrap().degrees_of_freedom(), (2.0, 436.0));
}

#[test]
fn nesting_survives_ties_and_aliased_columns() {
    let x = [[1, 0], [1, 0], [0, 1], [0, 1], [0, 0], [0, 0]];
    let (b, y) = (x.map(|row| row[1]), [1.0, 5.0, 2.5, 3.5, 0.0, 1.0]);
    let model = Ols::new().covariance(Covariance::Hc0);
    let test = model.fit(&x, &y).unwrap().f_test(&model.fit(&b, &y).unwrap()).unwrap();
    assert_close(&[test.statistic()], &[50.0 / 17.0]);

    let truth = Ols::new().fit(&[0, 1, 2, 3, 4].map(|i| [X[i], W[i]]), &Y).unwrap().t_values()[1];
    for model in ols() {
        let larger = model.fit(&[0, 1, 2, 3, 4].map(|i| [X[i], 2.0 * X[i], W[i]]), &Y).unwrap();
        let test = larger.f_test(&model.fit(&W, &Y).unwrap()).unwrap();
        assert_digits(&[test.statistic()], &[truth * truth], 10.0);
    }
}

#[test]
fn robust_errors_keep_their_digits_however_unequal_the_noise() {
    let x = [0, 0, 0, 1, 1, 1];
    for (model, size) in everywhere(Ols::new()).into_iter().zip([1e3, 1e5, 1e9].iter().cycle()) {
        let y = [1.0, 2.0, 3.0, *size, 2.0 * size, 3.0 * size];
        let fit = model.clone().covariance(Covariance::Hc0).fit(&x, &y).unwrap();
        let variances = [2.0 / 9.0, 2.0 / 9.0 * (1.0 + size * size)];
        assert_digits(&fit.std_errors(), &variances.map(f64::sqrt), 10.0);
        assert_digits(&[fit.covariance()[(0, 0)]], &variances[..1], 10.0);

        let fit = model
            .covariance(Covariance::cluster(&x))
            .fit(&x, &[0.1, 0.2, 0.4, 1.0, 2.0, 4.0])
            .unwrap();
        assert!(fit.p_values().iter().all(|p| p.is_nan()) && fit.to_string().contains("no spread"));
    }
}

#[test]
fn neither_sampling_weights_nor_forgetting_pass_for_evidence() {
    let (x, y) = ([1.0, 1.0, 2.0, 2.0, 9.0, 9.0], [1.0, -1.0, 2.0, -2.0, 1.0, -1.0]);
    let test = |y: &Weighted| Ols::new().fit(&x, y).unwrap().breusch_pagan(&x, y).unwrap();
    let [sampled, even] = [Weighted::sampling(&y, &x), Weighted::counts(&y, &[1; 6])];
    assert_close(&[test(&sampled).statistic()], &[test(&even).statistic()]);

    let mut stats = linreg::SufficientStats::new();
    stats.add(&X, &Y).unwrap();
    stats.forget(1e-3).unwrap();
    let [faded, fresh] = [Ols::new().fit_stats(&stats), Ols::new().fit(&X, &Y)].map(Result::unwrap);
    assert_close(&[faded.aic(), faded.bic()], &[fresh.aic(), fresh.bic()]);
}

#[test]
fn names_stay_text_in_every_format() {
    let names = ["=cmd|' /C calc'!A0", "[a_b]^2 & 100%", "<b>\"x\";\n@y", " -1"];
    let x: Vec<[f64; 4]> =
        (0..9).map(|i| [1, 2, 3, 4].map(|power| f64::from(i).powi(power))).collect();
    let fit =
        Ols::new().names(names).fit(&x, &[1.0, 3.0, 2.0, 5.0, 4.0, 4.0, 8.0, 7.0, 1e-7]).unwrap();
    let (csv, markdown, latex) =
        (fit.table().to_csv(), fit.table().to_markdown(), fit.table().to_latex());

    let records: Vec<csv::StringRecord> =
        csv::Reader::from_reader(csv.as_bytes()).records().map(Result::unwrap).collect();
    let found: Vec<&str> = records.iter().map(|record| &record[0]).collect();
    assert_eq!(found, ["intercept", "'=cmd|' /C calc'!A0", names[1], names[2], "' -1"]);
    assert_eq!(
        records.iter().map(|record| record[2].parse().unwrap()).collect::<Vec<f64>>(),
        fit.std_errors()
    );

    let (caption, markdown) = markdown.split_once("\n\n").unwrap();
    assert!(caption.starts_with("N = ") && caption.ends_with("standard errors: classical"));
    assert!(
        markdown.lines().count() == 7
            && markdown.lines().all(|line| line.replace("\\|", "").matches('|').count() == 8)
    );
    assert!(
        markdown.contains(r#"| &lt;b&gt;"x";\\n\@y |"#)
            && markdown.contains(r"\[a\_b\]^2 &amp; 100%"),
        "{markdown}"
    );
    assert!(
        latex.contains(r"{[}a\_b{]}\textasciicircum{}2 \& 100\% & $") && latex.contains(r"2.5\%"),
        "{latex}"
    );
}

#[test]
fn a_categorical_term_is_tested_by_its_name() {
    let panel = linreg_tests::grunfeld();
    let model = Ols::new().basis(
        linreg::basis::Terms::new().linear("value").categorical("year").interact("year", "value"),
    );
    let fit = model.fit(&panel.table(), &panel.invest).unwrap();
    let years: Vec<String> = (1936..1955).map(|year| format!("year[{year}]")).collect();
    assert_eq!(fit.wald(&["year"]), fit.wald(&years));
    assert_eq!(
        fit.confidence_interval("value", 0.9).unwrap(),
        fit.confidence_intervals(0.9).unwrap()[1]
    );
    assert_says(
        fit.wald(&["year[1935]"]),
        "there is no coefficient (a reference level has none) \"year[1935]\"; expected one of \"year[1936]",
    );

    let fit = model
        .covariance(Covariance::cluster(&panel.firm))
        .fit(&panel.table(), &panel.invest)
        .unwrap();
    assert_says(
        fit.wald(&["year"]),
        "the number of restrictions is 19; expected 1 to 10, one fewer than the clusters",
    );
    assert!(fit.overall_f_test().to_string().contains("too few"));
}

#[test]
fn standardized_residuals_are_in_units_of_their_own_spread() {
    let (residuals, leverages) = ([-0.4, 0.8, -1.0, 1.2, -0.6], [0.6, 0.3, 0.2, 0.3, 0.6]);
    let truth = [0, 1, 2, 3, 4].map(|i| residuals[i] / f64::sqrt(1.2 * (1.0 - leverages[i])));
    for model in ols() {
        let influence = model.fit(&X, &Y).unwrap().influence(&X, &Y).unwrap();
        assert_close(influence.standardized_residuals(), &truth);
    }
}

#[test]
fn sampling_weights_say_nothing_of_a_rows_noise() {
    let weights = W.map(|weight| 10.0 * weight);
    let y = Weighted::sampling(&Y, &weights);
    for model in ols() {
        let fit = model.fit(&X, &y).unwrap();
        let squares: Vec<f64> = fit.residuals(&X, &Y).unwrap().iter().map(|r| r * r).collect();
        let on_x = model.fit(&X, &squares).unwrap();
        assert_close(&[fit.breusch_pagan(&X, &y).unwrap().statistic()], &[5.0 * on_x.r_squared()]);

        let weighted: f64 =
            squares.iter().zip(weights).map(|(square, weight)| square * weight).sum();
        let noise = weighted / weights.iter().sum::<f64>() * 5.0 / 3.0;
        // Student's t on 3 degrees of freedom has three times its squared scale as variance.
        assert_close(&[fit.predictive(&X).unwrap()[0].noise_variance()], &[3.0 * noise]);
    }
}
