//! Batches give what reading the whole file gives.

use linreg_io::Reader;

use crate::{assert_fault, gzip, rows};

const ROWS: usize = 80_000;

/// Each row takes two lines, and most columns show their kind only near the end.
fn file() -> String {
    let row = |k: usize| {
        let [mark, date, id, sparse] = match k == ROWS - 5 {
            true => ["1,5", "13/01/1970", "x7", "a"],
            false => ["1", "01/02/1970", "7", ""],
        };
        format!("{k};\"a;\n\"\"{}\"\"\";{mark};{date};{id};{sparse}\n", k % 7)
    };
    format!("k;note;mark;date;id;sparse\n{}", String::from_iter((0..ROWS).map(row)))
}

#[test]
fn batches_equal_the_whole_across_quoted_line_ends() {
    let plain = Reader::of_bytes(file());
    let chosen = plain.clone().columns(["k", "note", "mark", "date", "id", "sparse"]);
    for reader in [plain, chosen.categories(["id"]), Reader::of_bytes(gzip(file().as_bytes()))] {
        let whole = rows([reader.read()].into_iter()).unwrap();
        assert_eq!(whole[ROWS - 1], (Some(2 * ROWS), "79999 'a;\n\"3\"' 1 31 '7' _".to_owned()));
        let mut batches = reader.batches().unwrap();
        assert!(rows(&mut batches).unwrap() == whole);
        assert_eq!(batches.bytes_read(), reader.size_in_bytes().unwrap());
        assert!(reader.batches().unwrap().count() > 1);
    }
}

#[test]
fn a_late_fault_has_its_true_line() {
    let reader = Reader::of_bytes(file()).columns(["id"]);
    assert_fault(&reader, Some(2 * ROWS - 8), "\"x7\"", Some("missing_values"));
    assert_eq!(rows(reader.batches().unwrap()).unwrap_err(), reader.read().unwrap_err());
}

#[cfg(feature = "parallel")]
#[test]
fn threads_do_not_change_the_result() {
    let reader = Reader::of_bytes(file());
    let [one, many] = [1, 5].map(|threads| {
        let pool = rayon::ThreadPoolBuilder::new().num_threads(threads).build().unwrap();
        pool.install(|| rows([reader.read()].into_iter()).unwrap())
    });
    assert!(one == many);
}
