//! A test is of the hypothesis that was asked for.

use linreg::basis::{Polynomial, Spline, Terms};
use linreg::{Columns, Covariance, Error, NamedColumns, Ols, OlsFit, SufficientStats};
use linreg_tests::{Draws, grunfeld};

use crate::support::*;

fn fits(columns: &[&[f64]], y: &[f64]) -> [OlsFit; 2] {
    let x = Columns::new(columns).unwrap();
    let mut stats = SufficientStats::new();
    for first in (0..y.len()).step_by(7) {
        let rows = first..y.len().min(first + 7);
        let some: Vec<&[f64]> = columns.iter().map(|column| &column[rows.clone()]).collect();
        stats.add(&Columns::new(&some).unwrap(), &y[rows]).unwrap();
    }
    [Ols::new().fit(&x, y).unwrap(), Ols::new().fit_stats(&stats).unwrap()]
}

#[test]
fn a_column_is_known_by_its_contents_though_correlations_tie() {
    for copies in [1, 3, 100] {
        let [a, b, c] = [4, 2, 1].map(|run| {
            (0..8 * copies).map(|i| (i / (run * copies) % 2) as f64).collect::<Vec<_>>()
        });
        let y: Vec<f64> =
            (0..8 * copies).map(|i| [1.0, 2.0, 3.0, 5.0, 2.0, 4.0, 3.0, 5.0][i / copies]).collect();
        let in_other_units: Vec<f64> = b.iter().map(|b| 32.0 - 1.8 * b).collect();
        for larger in fits(&[&a, &b], &y) {
            for smaller in fits(&[&c], &y) {
                assert!(
                    matches!(larger.f_test(&smaller), Err(Error::NotNested { .. })),
                    "{copies}"
                );
            }
            for smaller in fits(&[&in_other_units], &y) {
                assert_close(
                    &[larger.f_test(&smaller).unwrap().statistic()],
                    &[larger.t_values()[1].powi(2)],
                );
            }
        }
        let robust = Ols::new()
            .covariance(Covariance::Hc1)
            .fit(&Columns::new(&[&a[..], &b, &c]).unwrap(), &y)
            .unwrap();
        assert_eq!(robust.f_test(&fits(&[&c], &y)[0]), robust.wald(&["x1", "x2"]));
    }
}

#[test]
fn a_name_stands_for_its_whole_term() {
    let panel = grunfeld();
    let fit = |terms: Terms| Ols::new().basis(terms).fit(&panel.table(), &panel.invest).unwrap();
    let base = || Terms::new().linear("capital").categorical("firm");
    let cases = [
        (base().basis("value", Polynomial::new(3)), "value"),
        (base().basis("value", Spline::natural(5)), "value"),
        (base().interact("capital", "firm"), "capital:firm"),
        (base().interact("capital", "firm"), "firm:capital"),
    ];
    for (terms, name) in cases {
        let (larger, smaller) = (fit(terms), fit(base()));
        let (found, truth) = (larger.wald(&[name]).unwrap(), larger.f_test(&smaller).unwrap());
        assert_eq!(found.degrees_of_freedom(), truth.degrees_of_freedom());
        assert_digits(&[found.statistic()], &[truth.statistic()], 9.0);
    }
    let cubic = Ols::new()
        .basis(Polynomial::new(3))
        .names(["value"])
        .fit(&panel.value, &panel.invest)
        .unwrap();
    assert_digits(
        &[cubic.wald(&["value"]).unwrap().statistic()],
        &[cubic.overall_f_test().statistic()],
        9.0,
    );
    assert_eq!(cubic.wald(&["value^3"]).unwrap().degrees_of_freedom().0, 1.0);
}

#[test]
fn an_interaction_with_an_empty_cell_is_tested_as_far_as_it_is_determined() {
    for empty in 0..9 {
        let cells: Vec<usize> = (0..54).map(|i| i % 9).filter(|&cell| cell != empty).collect();
        let (a, b): (Vec<usize>, Vec<usize>) =
            cells.iter().map(|cell| (cell / 3, cell % 3)).unzip();
        let (table, y) = (
            NamedColumns::new().numbers("a", &a).numbers("b", &b),
            Draws::new(1).normals(cells.len()),
        );
        let additive = Terms::new().categorical("a").categorical("b");
        let smaller = Ols::new().basis(additive.clone()).fit(&table, &y).unwrap();
        let model = Ols::new().basis(additive.interact("a", "b"));
        let classical = model.fit(&table, &y).unwrap();
        assert_digits(
            &[classical.wald(&["a:b"]).unwrap().statistic()],
            &[classical.f_test(&smaller).unwrap().statistic()],
            10.0,
        );

        // The same space, with the indicators of three cells that complete the additive model.
        let own =
            |cell: usize| cells.iter().map(|&other| f64::from(other == cell)).collect::<Vec<_>>();
        let three = [(0, 0), (0, 1), (1, 0)]
            .map(|(i, j)| own((empty / 3 + 1 + i) % 3 * 3 + (empty % 3 + 1 + j) % 3));
        let written =
            table.clone().numbers("p", &three[0]).numbers("q", &three[1]).numbers("r", &three[2]);
        let terms =
            Terms::new().categorical("a").categorical("b").linear("p").linear("q").linear("r");
        let truth = Ols::new()
            .basis(terms)
            .covariance(Covariance::Hc1)
            .fit(&written, &y)
            .unwrap()
            .wald(&["p", "q", "r"])
            .unwrap();
        let found =
            model.covariance(Covariance::Hc1).fit(&table, &y).unwrap().f_test(&smaller).unwrap();
        assert_eq!(found.degrees_of_freedom(), truth.degrees_of_freedom());
        assert_digits(&[found.statistic()], &[truth.statistic()], 9.0);
    }
}

#[test]
fn a_model_is_nested_whatever_its_reference_levels() {
    let y = Draws::new(1).normals(24);
    let (wool, tension): (Vec<usize>, Vec<usize>) = (0..24).map(|i| (i % 2, i / 8)).unzip();
    let table = NamedColumns::new().numbers("wool", &wool).numbers("tension", &tension);
    let fit = |terms: Terms, intercept| {
        Ols::new().intercept(intercept).basis(terms).fit(&table, &y).unwrap()
    };
    let both = || Terms::new().categorical("wool").categorical("tension");
    let truth = fit(both(), true).t_values()[1].powi(2);
    for intercept in [true, false] {
        let smaller = fit(Terms::new().categorical("tension").reference("tension", 2), intercept);
        assert_digits(
            &[fit(both(), intercept).f_test(&smaller).unwrap().statistic()],
            &[truth],
            9.0,
        );
    }
}
