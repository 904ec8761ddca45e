//! No input panics or takes all memory.

use linreg_io::Reader;
use proptest::prelude::*;
use proptest::test_runner::RngSeed;

use crate::{assert_fault, gzip, rows};

const PARTS: [&str; 24] = [
    ",", ",", ";", "\t", " ", "\n", "\n", "\r", "\"", "\\", "#", "1", "234", ".", "-", "/", ":",
    "2024", "Jan", "a", "NA", "true", "é", "\u{feff}",
];

fn bytes() -> impl Strategy<Value = Vec<u8>> {
    let known = proptest::sample::select(&PARTS[..]).prop_map(|part| part.as_bytes().to_vec());
    let part = prop_oneof![20 => known, 1 => any::<u8>().prop_map(|byte| vec![byte])];
    proptest::collection::vec(part, 0..50).prop_map(|parts| parts.concat())
}

proptest! {
    #![proptest_config(ProptestConfig {
        cases: 5000,
        rng_seed: RngSeed::Fixed(1),
        failure_persistence: None,
        ..ProptestConfig::default()
    })]

    #[test]
    fn any_bytes_give_the_same_rows_whole_and_in_batches(bytes in bytes(), pad: bool) {
        let reader = Reader::of_bytes(bytes).pad_short_rows(pad);
        let batches = reader.batches().and_then(rows);
        prop_assert_eq!(rows([reader.read()].into_iter()).ok(), batches.ok());
    }
}

#[test]
fn what_passes_a_limit_is_refused() {
    let bomb = Reader::of_bytes(gzip("x,y\n".repeat(1 << 20).as_bytes())).expansion_limit(1 << 20);
    assert_fault(&bomb, None, "expands", Some("expansion_limit"));
    for start in ["", "\""] {
        let file = format!("x,y\n{}{start}{}", "1,2\n".repeat(99), "a".repeat(40 << 20));
        assert!(Reader::of_bytes(file).read().unwrap_err().to_string().contains("32 MiB"));
    }
    let whole = gzip(b"x,y\n1,2\n3,4\n");
    assert_fault(&Reader::of_bytes(&whole[..whole.len() - 9]), None, "to its end", None);
}
