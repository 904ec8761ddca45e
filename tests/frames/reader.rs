//! A summary fed from a `RecordBatchReader`.

use std::sync::Arc;

use arrow_array::{Int32Array, RecordBatch, RecordBatchIterator, RecordBatchReader};
use arrow_schema::ArrowError;
use linreg::{Ols, SufficientStats, WeightKind};

use crate::arrow::{batch, floats};
use crate::support::*;

fn rows() -> RecordBatch {
    batch([("w", floats(W.to_vec())), ("y", floats(Y.to_vec())), ("dose", floats(X.to_vec()))])
}

fn reader(last: Result<RecordBatch, ArrowError>) -> impl RecordBatchReader {
    RecordBatchIterator::new(
        [Ok(rows().slice(0, 2)), Ok(rows().slice(2, 0)), last],
        rows().schema(),
    )
}

#[test]
fn a_reader_is_one_fit_of_its_rows() {
    let (mut plain, mut weighted, rest) =
        (SufficientStats::new(), SufficientStats::new(), || Ok(rows().slice(2, 3)));
    plain.add_reader(reader(rest()), &["dose"], "y").unwrap();
    weighted
        .add_reader_weighted(reader(rest()), &["dose"], "y", (WeightKind::Precision, "w"))
        .unwrap();
    let [plain, weighted] = [plain, weighted].map(|stats| Ols::new().fit_stats(&stats).unwrap());
    assert_close(&[plain.intercept(), plain.coefficient("dose").unwrap()], &[1.4, 0.8]);
    assert_close(weighted.coefficients(), &[94.0 / 51.0, 65.0 / 102.0]);
}

#[test]
fn a_bad_stream_is_named_and_changes_nothing() {
    let mut stats = SufficientStats::new();
    let with_y = |y| Ok(batch([("w", floats(vec![1.0])), ("y", y), ("dose", floats(vec![1.0]))]));
    let cases = [
        (Ok(rows()), ["dose", "age"], "there is no column \"age\"; expected one of"),
        (Ok(rows()), ["dose", "dose"], "column \"dose\" occurs twice"),
        (with_y(floats(vec![None])), ["dose", "w"], "y[2, 0] is null, in column \"y\""),
        (
            with_y(Arc::new(Int32Array::from(vec![1]))),
            ["dose", "w"],
            "batch 2 cannot be added: its column 1 is \"y\" of type Int32",
        ),
        (
            Err(ArrowError::CsvError("torn".into())),
            ["dose", "w"],
            "batch 2 cannot be added: Csv error: torn",
        ),
    ];
    for (last, x, message) in cases {
        assert_says(stats.add_reader(reader(last), &x, "y"), message);
        assert_eq!(stats.nobs(), 0.0);
    }
}
