//! Data frames and their columns.

use linreg::basis::Terms;
use linreg::{Covariance, Key, Missing, Ols, Weighted};
use linreg_tests::grunfeld;
use polars_core::df;
use polars_core::prelude::*;

use crate::support::*;

#[test]
fn a_frame_in_chunks_fits_like_named_columns() {
    let panel = grunfeld();
    let terms = Terms::new().linear("value").linear("year").categorical("firm");
    let model = Ols::new().basis(terms);
    let whole = df!("year" => &panel.year, "firm" => &panel.firm, "invest" => &panel.invest, "value" => &panel.value).unwrap();
    let levels = FrozenCategories::new(panel.firm.iter().step_by(20).map(String::as_str)).unwrap();
    let kinds = [
        DataType::String,
        DataType::from_categories(Categories::global()),
        DataType::from_frozen_categories(levels),
    ];
    for (kind, model) in kinds.iter().zip(on_each_backend(model).into_iter().cycle()) {
        let mut cast = whole.clone();
        cast.with_column(whole["firm"].cast(kind).unwrap()).unwrap();
        let frame = cast
            .slice(0, 3)
            .vstack(&cast.slice(3, 130))
            .unwrap()
            .vstack(&cast.slice(133, 87))
            .unwrap();
        assert_eq!(frame["value"].n_chunks(), 3);

        let y = Weighted::precision(&frame["invest"], frame["value"].f64().unwrap());
        let fit =
            model.clone().covariance(Covariance::cluster(&frame["firm"])).fit(&frame, &y).unwrap();
        let y = Weighted::precision(&panel.invest, &panel.value);
        let truth =
            model.covariance(Covariance::cluster(&panel.firm)).fit(&panel.table(), &y).unwrap();
        assert_eq!((fit.names(), fit.std_errors()), (truth.names(), truth.std_errors()));
        assert_eq!(
            fit.predict(&frame.select(["value", "firm", "year"]).unwrap()),
            truth.predict(&panel.table())
        );

        let fits =
            Ols::new().fit_groups(&frame["value"], &frame["invest"], &frame["year"]).unwrap();
        assert_eq!((fits.len(), &fits[1].0), (20, &Key::Integer(1936)));
    }
}

#[test]
fn a_null_is_missing_and_never_zero() {
    let frame = df!("x" => [9, 0, 1, 2, 3, 4, 5], "y" => [None, Some(1), Some(3), Some(2), Some(5), Some(4), None]).unwrap();
    let (x, y) = (frame.select(["x"]).unwrap().slice(1, 6), frame["y"].slice(1, 6));
    for model in everywhere(Ols::new()) {
        assert_says(model.fit(&x, &y), "y[5, 0] is null, in column \"y\"");
        assert_close(model.missing(Missing::Drop).fit(&x, &y).unwrap().coefficients(), &[1.4, 0.8]);
    }
}

#[test]
fn every_type_of_number_is_read_and_any_other_is_named() {
    let x = Column::new("dose".into(), X);
    for kind in [
        DataType::Float32,
        DataType::Int8,
        DataType::UInt16,
        DataType::Int64,
        DataType::Int128,
        DataType::Decimal(9, 3),
    ] {
        assert_close(
            Ols::new().fit(&x.cast(&kind).unwrap(), &Y).unwrap().coefficients(),
            &[1.4, 0.8],
        );
    }
    let mut frame = df!("flag" => [false, false, true, true]).unwrap();
    frame.with_column(Column::new_scalar("one".into(), 1.0.into(), 4)).unwrap();
    assert_close(Ols::new().fit(&frame, &[1, 3, 6, 8]).unwrap().coefficients(), &[2.0, 5.0, 0.0]);

    let bytes = Column::new("blob".into(), [&b"x"[..]; 5]);
    assert_says(Ols::new().fit(&bytes, &Y), "column \"blob\" is of type binary");
    assert_says(
        Ols::new().fit(&X, &Column::new("town".into(), ["u"; 5])),
        "column \"town\" holds text",
    );
}

#[test]
fn a_formula_keeps_the_order_of_an_enum() {
    let mut frame =
        df!("y" => [1.0, 3.0, 10.0, 12.0], "dose" => ["low", "low", "high", "high"]).unwrap();
    let order = DataType::from_frozen_categories(FrozenCategories::new(["low", "high"]).unwrap());
    frame.with_column(frame["dose"].cast(&order).unwrap()).unwrap();
    let fit = Ols::new().fit_formula("y ~ dose", &frame).unwrap();
    assert_eq!(fit.names(), ["intercept", "dose[high]"]);
    assert_close(fit.coefficients(), &[2.0, 9.0]);
}
