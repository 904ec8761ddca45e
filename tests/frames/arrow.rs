//! Record batches and arrays.

use std::sync::Arc;

use arrow_array::types::{Decimal256Type, Int8Type};
use arrow_array::*;
use linreg::basis::Terms;
use linreg::{Columns, Covariance, Key, Missing, Ols, Weighted};
use linreg_tests::{Synthetic, grunfeld};
use proptest::prelude::*;

use crate::support::*;

pub fn batch<const N: usize>(columns: [(&str, ArrayRef); N]) -> RecordBatch {
    RecordBatch::try_from_iter(columns).unwrap()
}

pub fn floats<T>(values: T) -> ArrayRef
where
    Float64Array: From<T>,
{
    Arc::new(Float64Array::from(values))
}

proptest! {
    #![proptest_config(seeded(24))]
    #[test]
    fn chunks_slices_and_nulls_read_as_plain_columns(
        nrows in 20_usize..700, skipped in 0_usize..9, chunk in 1_usize..300, gap in 3_usize..800, seed: u64,
    ) {
        let data = Synthetic { seed, ..Synthetic::typical(nrows + skipped, 2) }.generate();
        let holed = |values: Vec<f64>, first: usize| -> Vec<Option<f64>> {
            (first..).zip(values).map(|(row, value)| (row % gap > 0).then_some(value)).collect()
        };
        let (a, b) = (holed(data.column(0), 1), data.column(1));
        let whole = batch([("a", floats(a.clone())), ("b", floats(b.clone()))]).slice(skipped, nrows);
        let chunks: Vec<RecordBatch> =
            (0..nrows).step_by(chunk).map(|first| whole.slice(first, chunk.min(nrows - first))).collect();
        let y = floats(holed(data.y.clone(), 2)).slice(skipped, nrows);

        let plain = |values: &[Option<f64>]| values[skipped..].iter().map(|value| value.unwrap_or(f64::NAN)).collect::<Vec<_>>();
        let (a, target) = (plain(&a), plain(&holed(data.y, 2)));
        let x = Columns::new(&[&a[..], &b[skipped..]]).unwrap();
        for model in everywhere(Ols::new().missing(Missing::Drop).covariance(Covariance::Hc1)) {
            let (fit, truth) = (model.fit(&chunks, &y).unwrap(), model.fit(&x, &target).unwrap());
            assert_eq!((fit.coefficients(), fit.std_errors()), (truth.coefficients(), truth.std_errors()));
            assert_near(&fit.predict(&chunks).unwrap(), &truth.predict(&x).unwrap(), 0.0);
        }
    }
}

#[test]
fn a_null_is_missing_and_never_zero() {
    let x = batch([("x", floats(vec![0.0, 1.0, 2.0, 3.0, 4.0, 5.0]))]);
    let y: Int64Array = [1, 3, 2, 5, 4].map(Some).into_iter().chain([None]).collect();
    for model in everywhere(Ols::new()) {
        assert_says(model.fit(&x, &y), "y[5, 0] is null, in column \"y\"");
        assert_close(model.missing(Missing::Drop).fit(&x, &y).unwrap().coefficients(), &[1.4, 0.8]);
    }
}

#[test]
fn every_type_of_number_is_read() {
    let hundredths = [0, 100, 200, 300, 400];
    let long = hundredths.map(<Decimal256Type as ArrowPrimitiveType>::Native::from);
    let keys = Int8Array::from(vec![4, 3, 2, 1, 0]);
    let columns: [ArrayRef; 8] = [
        Arc::new(Float32Array::from(vec![0.0, 1.0, 2.0, 3.0, 4.0])),
        Arc::new(Int16Array::from_iter_values(0..5)),
        Arc::new(UInt64Array::from_iter_values(0..5)),
        Arc::new(Decimal32Array::from(hundredths.to_vec()).with_precision_and_scale(5, 2).unwrap()),
        Arc::new(Decimal64Array::from_iter_values(0..5).with_precision_and_scale(5, 0).unwrap()),
        Arc::new(
            Decimal128Array::from_iter_values((0..5).map(|k| k * 10_i128.pow(20)))
                .with_precision_and_scale(30, 20)
                .unwrap(),
        ),
        Arc::new(Decimal256Array::from(long.to_vec()).with_precision_and_scale(40, 2).unwrap()),
        Arc::new(DictionaryArray::new(keys, floats(vec![4.0, 3.0, 2.0, 1.0, 0.0]))),
    ];
    for column in columns {
        assert_close(Ols::new().fit(&column, &Y).unwrap().coefficients(), &[1.4, 0.8]);
        let weighted = Ols::new().fit(&X, &Weighted::counts(&Y, &column)).unwrap();
        assert_eq!(weighted.nobs(), 10.0);
    }
    let flags = BooleanArray::from(vec![true, false, false, true, true]).slice(1, 4);
    assert_close(Ols::new().fit(&flags, &[1, 3, 6, 8]).unwrap().coefficients(), &[2.0, 5.0]);
    let large = Int64Array::from(vec![None, Some((1 << 53) + 1)]);
    assert_says(Ols::new().missing(Missing::Drop).fit(&large, &[1, 2]), "x[1, 0] is about 9.0");
}

#[test]
fn text_goes_through_terms_and_columns_go_by_name() {
    let panel = grunfeld();
    let firms = || panel.firm.iter().map(String::as_str);
    let terms = Terms::new().linear("value").categorical("firm");
    let model = |ids: Covariance| Ols::new().basis(terms.clone()).covariance(ids);
    let truth = model(Covariance::cluster(&panel.year)).fit(&panel.table(), &panel.invest).unwrap();
    let dates: ArrayRef = Arc::new(Date32Array::from(panel.year.clone()));
    let columns: [ArrayRef; 4] = [
        Arc::new(StringArray::from_iter_values(firms())),
        Arc::new(LargeStringArray::from_iter_values(firms())),
        Arc::new(StringViewArray::from_iter_values(firms())),
        Arc::new(firms().collect::<DictionaryArray<Int8Type>>()),
    ];
    for firm in columns {
        let x = batch([
            ("when", dates.clone()),
            ("firm", firm.clone()),
            ("value", floats(panel.value.clone())),
        ]);
        let fit = model(Covariance::cluster(&dates)).fit(&x, &panel.invest).unwrap();
        assert_eq!((fit.names(), fit.std_errors()), (truth.names(), truth.std_errors()));
        assert_eq!(fit.predict(&x.project(&[2, 1]).unwrap()), truth.predict(&panel.table()));

        let fits = Ols::new().fit_groups(&panel.value, &panel.invest, &firm).unwrap();
        assert_eq!((fits.len(), &fits[0].0), (11, &Key::Text(panel.firm[0].clone())));
    }
}

#[test]
fn keys_are_exact_and_a_null_one_is_missing() {
    let ids: UInt64Array =
        [0, 1, 0, 1, 1].map(|id| Some(u64::MAX - id)).into_iter().chain([None]).collect();
    let (x, y) = ([0, 1, 2, 3, 4, 5], [1, 3, 2, 5, 4, 100]);
    let model = Ols::new().covariance(Covariance::cluster(&ids));
    assert_says(model.fit(&x, &y), "ids[5] is missing");
    assert_says(Ols::new().fit_groups(&x, &y, &ids), "keys[5] is missing");

    let truth = Ols::new().covariance(Covariance::cluster(&[0, 1, 0, 1, 1])).fit(&X, &Y).unwrap();
    assert_close(
        &model.missing(Missing::Drop).fit(&x, &y).unwrap().std_errors(),
        &truth.std_errors(),
    );
    let fits = Ols::new().missing(Missing::Drop).fit_groups(&x, &y, &ids).unwrap();
    let sizes: Vec<_> = fits.into_iter().map(|(key, fit)| (key, fit.unwrap().nobs())).collect();
    assert_eq!(
        sizes,
        [(0, 2.0), (1, 3.0)].map(|(id, size)| (Key::Integer(i128::from(u64::MAX) - id), size))
    );
}

#[test]
fn long_decimals_and_durations_are_keys() {
    let long = Decimal128Array::from_iter_values([0, 1, 0, 1, 1].map(|id| 100 * ((1 << 53) + id)));
    let spans = DurationSecondArray::from(vec![7, 8, 7, 8, 8]);
    for keys in [&long.with_precision_and_scale(38, 2).unwrap() as &dyn Array, &spans] {
        assert_eq!(Ols::new().fit_groups(&X, &Y, keys).unwrap().len(), 2);
    }
}

#[test]
fn a_row_with_no_cluster_teaches_the_basis_nothing() {
    let ids = Int8Array::from(vec![None, Some(0), Some(1), Some(0), Some(1)]);
    let model = Ols::new().basis(Terms::new().categorical(0)).missing(Missing::Drop);
    let fit = model.covariance(Covariance::cluster(&ids)).fit(&[0, 1, 1, 2, 2], &Y).unwrap();
    assert_close(fit.coefficients(), &[2.5, 2.0]);
}

#[test]
fn targets_in_another_order_are_not_mixed() {
    let (y, mut stats) = (
        batch([("u", floats(Y.to_vec())), ("v", floats(W.to_vec()))]),
        linreg::SufficientStats::new(),
    );
    stats.add(&X, &y).unwrap();
    assert_says(
        stats.add(&X, &y.project(&[1, 0]).unwrap()),
        "y has columns of other names, or in another order",
    );
}

#[test]
fn a_bad_column_is_named() {
    let (a, bytes): (ArrayRef, ArrayRef) =
        (floats(X.to_vec()), Arc::new(BinaryArray::from_iter_values([b"x"; 5])));
    let text: ArrayRef = Arc::new(StringArray::from(vec!["u"; 5]));
    let fit = |x: RecordBatch| Ols::new().fit(&x, &Y);
    assert_says(fit(batch([("a", a.clone()), ("a", a.clone())])), "column \"a\" occurs twice");
    assert_says(fit(batch([("blob", bytes.clone())])), "column \"blob\" is of type Binary");
    assert_says(
        fit(batch([("day", Arc::new(Date32Array::from(vec![1; 5])))])),
        "column \"day\" is of type Date32",
    );
    assert_says(fit(batch([("town", text.clone())])), "column \"town\" holds text");
    assert_says(Ols::new().fit(&X, &text), "column \"y\" holds text");
    assert_says(Ols::new().fit_groups(&X, &Y, &bytes), "column \"keys\" is of type Binary");
    assert_says(fit(batch([("a", a.clone())]).slice(0, 0)), "x is empty");

    let fitted = fit(batch([("a", a.clone())])).unwrap();
    assert_says(fitted.predict(&batch([("b", a.clone())])), "column \"a\" was in the data");
    assert_close(
        &fitted.predict(&batch([("blob", bytes), ("a", a.clone())])).unwrap()[..1],
        &[1.4],
    );
    let batches = vec![batch([("a", a.clone())]), batch([("b", a)])];
    assert_says(
        fitted.predict(&batches),
        "batch 1 cannot be added: its column 0 is \"b\" of type Float64; expected \"a\"",
    );
}

#[test]
fn ids_of_18_digits_are_exact_levels_but_no_numbers() {
    let ids = Decimal128Array::from_iter_values([0, 1, 0, 1, 1].map(|id| 10_i128.pow(17) + id));
    let table = batch([("id", Arc::new(ids.with_precision_and_scale(18, 0).unwrap()))]);
    let fit = Ols::new().basis(Terms::new().categorical("id")).fit(&table, &Y).unwrap();
    assert_close(fit.coefficients(), &[1.5, 2.5]);
    assert_eq!(fit.names()[1], "id[100000000000000001]");
    assert_says(Ols::new().fit(&table, &Y), "x[1, 0] is about 1e17, an integer that f64 cannot");
}

#[test]
fn unused_columns_may_share_a_name_and_a_batch_may_have_a_null_column() {
    let table = batch([
        ("x", floats(X.to_vec())),
        ("note", floats(W.to_vec())),
        ("note", floats(W.to_vec())),
    ]);
    let fit = Ols::new().basis(Terms::new().linear("x")).fit(&table, &Y).unwrap();
    assert_close(fit.coefficients(), &[1.4, 0.8]);

    let empty = batch([("x", Arc::new(NullArray::new(2)))]);
    let y = [&[7.0, 7.0][..], &Y].concat();
    let batches = [empty.clone(), batch([("x", floats(X.to_vec()))])];
    let dropping = Ols::new().missing(Missing::Drop);
    assert_close(dropping.fit(&batches[..], &y).unwrap().coefficients(), &[1.4, 0.8]);

    let towns = batch([("x", Arc::new(StringArray::from(vec!["a", "b", "a", "b", "b"])))]);
    let fit = dropping.basis(Terms::new().categorical("x")).fit(&towns, &Y).unwrap();
    assert!(fit.predict(&empty).unwrap().iter().all(|value| value.is_nan()));
}

#[test]
fn half_precision_columns_that_differ_by_rounding_are_aliased() {
    type Half = <types::Float16Type as ArrowPrimitiveType>::Native;
    let halves = |factor: f64| -> ArrayRef {
        Arc::new(Float16Array::from_iter_values(X.map(|x| Half::from_f64(x * factor))))
    };
    let table = batch([("a", halves(1.0 / 7.0)), ("b", halves(1.0 / 3.0))]);
    assert_eq!(Ols::new().fit(&table, &Y).unwrap().rank(), 2);
}

#[test]
fn a_formula_reads_booleans_as_levels_and_times_as_days() {
    const DAY: i64 = 86_400_000;
    let frame = batch([
        ("y", floats(vec![1.0, 13.0, 5.0, 17.0])),
        ("sold", Arc::new(BooleanArray::from(vec![false, true, false, true]))),
        ("day", Arc::new(Date32Array::from(vec![0, 1, 2, 3]))),
        ("time", Arc::new(TimestampMillisecondArray::from(vec![0, DAY, 2 * DAY, 3 * DAY]))),
    ]);
    for column in ["day", "time"] {
        let fit = Ols::new().fit_formula(&format!("y ~ sold + {column}"), &frame).unwrap();
        assert_eq!(fit.names(), ["intercept", "sold[TRUE]", column]);
        assert_close(fit.coefficients(), &[1.0, 10.0, 2.0]);
    }
}
