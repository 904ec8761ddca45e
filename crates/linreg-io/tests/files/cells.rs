//! The kind of a column, and the values of its cells.

use linreg_core::{DesignMatrix, Meaning};
use linreg_io::{DateOrder, Reader};

use crate::{assert_fault, shown};

/// A reader of a column `x` of cells, which are given with bars between them.
fn column(cells: &str) -> Reader {
    let rows: String = cells.split('|').map(|cell| format!("{cell}\t1\n")).collect();
    Reader::of_bytes(format!("x\ty\n{rows}")).columns(["x"])
}

#[test]
fn cells_have_the_values_that_their_column_shows() {
    for (cells, expected) in [
        ("1.234|2||NA|null|−3", "1.234|2|_|_|_|-3"),
        ("-3,078.5|1,234", "-3078.5|1234"),
        ("3.078,5|1.234.567|3\u{a0}078,5|1'234", "3078.5|1234567|3078.5|1234"),
        ("TRUE|false|", "1|0|_"),
        ("1970-01-02|1970-01-03T12:00:00Z|1970-01-01 12:00+06:00", "1|2.5|0.25"),
        ("01/02/1970|13/01/1970", "31|12"),
        ("1/2/1970 6:00 PM|1/13/1970", "1.75|12"),
        ("5 Jan 1970|February 1, 1970", "4|31"),
        ("<25|25-29|65+", "'<25'|'25-29'|'65+'"),
        ("a|b|7|a", "'a'|'b'|'7'|'a'"),
    ] {
        assert_eq!(shown(&column(cells)), format!("x|{expected}"));
    }
    assert_eq!(shown(&column("1,234|2").decimal('.')), "x|1234|2");
    assert_eq!(shown(&column("1,234|2").decimal(',')), "x|1.234|2");
    assert_eq!(shown(&column("01/02/70").dates(DateOrder::MonthFirst)), "x|1");
    assert_eq!(shown(&column("-9.0|.|2").missing_values(["-9", "."])), "x|_|_|2");
    assert_eq!(shown(&column("007|7").text(["x"])), "x|'007'|'7'");
}

#[test]
fn a_doubt_is_an_error_or_text_by_the_use_of_its_column() {
    for (cells, line, words, option) in [
        ("1|2|two|4", 4, "\"two\" in column \"x\" is not a number", "missing_values"),
        ("n.a.|2|n.a.|n.a.|5", 2, "not a number", "missing_values"),
        ("1|inf", 3, "not a finite number", "missing_values"),
        ("$1|$2", 2, "not a number", "text"),
        ("1|1,234", 3, "could be 1.234 or 1234", "decimal"),
        ("1.5|2,5", 3, "another decimal mark", "text"),
        ("01/01/2024|01/02/2024", 3, "day-first or month-first", "dates"),
        ("9007199254740992|9007199254740993", 3, "too many digits", "text"),
    ] {
        assert_fault(&column(cells), Some(line), words, Some(option));
        let labels = column(cells).categories(["x"]).read().unwrap();
        assert_eq!(labels.column("x").unwrap().text(1), cells.split('|').nth(1));
    }
    let table = Reader::of_bytes("x,y\n1,2\ntwo,3\n4,5\n").read().unwrap();
    assert!(matches!(table.lend("x").unwrap().view().meaning(0), Meaning::Doubtful(_)));
}

#[test]
fn other_columns_show_the_decimal_mark() {
    for file in ["x;y\n1,5;2\n2,5;1.234\n", "x;y\n1;2\n2;1.234\n", "x,y\n1.5,2\n2.5,\"1,234\"\n"] {
        assert_fault(&Reader::of_bytes(file).columns(["y"]), Some(3), "could be", Some("decimal"));
    }
    assert_eq!(shown(&Reader::of_bytes("x;y\n1,5;2\n2,5;1,234\n").columns(["y"])), "y|2|1.234");
}

#[test]
fn labels_that_spell_one_number_in_two_ways_stay_apart() {
    let labels = |cells: &str| {
        shown(
            &Reader::of_bytes(format!("g,x\n{}", cells.replace(' ', ",0\n")))
                .columns(["g"])
                .categories(["g"]),
        )
    };
    assert_eq!(labels("1.1 2.1 1.10 "), "g|'1.1'|'2.1'|'1.10'");
    assert_eq!(labels("1 2 01 "), "g|'1'|'2'|'01'");
    assert_eq!(labels("02 10 2.50 "), "g|2|10|2.5");
}

#[test]
fn month_names_between_dashes_are_dates_and_marks_are_no_categories() {
    let dates = Reader::of_bytes("d,x\n02-Jan-1970,1\n03/Jan/1970,2\n04jan1970,3\n").columns(["d"]);
    assert_eq!(shown(&dates), "d|1|2|3");
    let marked = Reader::of_bytes("a,x\n0,1\n.,2\n.a,3\n.b,4\n.,5\n1,6\n").columns(["a"]);
    assert_fault(&marked, Some(3), "is not a number", Some("missing_values"));
}
