//! Separators, encodings, titles, headers and totals.

use linreg_io::{Reader, Totals};

use crate::{assert_fault, gzip, shown};

fn read(file: impl Into<Vec<u8>>) -> String {
    shown(&Reader::of_bytes(file))
}

#[test]
fn files_as_people_save_them_give_the_clean_result() {
    let firms = "size,firm,y\n0.5,Acme Ltd,1.25\n1.5,3M,3.125\n2.5,Acme Ltd,2.5\n3.5,3M,5.75\n";
    assert!(read(firms).starts_with("size firm y|0.5 'Acme Ltd' 1.25|1.5 '3M' 3.125|"));
    for clean in [include_str!("../../../../tests/data/diabetes.csv"), firms] {
        let (expected, commas) = (read(clean), clean.lines().next().unwrap().matches(',').count());
        let european = clean.replace(',', ";").replace('.', ",");
        for (body, separator) in
            [(clean.into(), ","), (european, ";"), (clean.replace(',', "\t"), "\t")]
        {
            let padding = separator.repeat(commas);
            let texts = [
                format!("\u{feff}{body}"),
                body.replace('\n', "\r\n"),
                body.replace('\n', "\r"),
                body.replacen('\n', "\n\n", 3),
                body.replacen('\n', &format!("\n{padding}\n"), 2),
                body.replace('\n', &format!("{separator}\n")),
                format!("# {body}"),
                format!("# A comment, and more\n{body}"),
                format!("Progression of the disease\n\n{body}"),
                format!("progression{padding}\n{padding}\n{body}"),
                format!("\u{feff}Study 7, second visit\n\n{body}\n\n").replace('\n', "\r\n"),
            ];
            let utf16 =
                format!("\u{feff}{body}").encode_utf16().flat_map(u16::to_le_bytes).collect();
            for file in
                texts.map(String::into_bytes).into_iter().chain([utf16, gzip(body.as_bytes())])
            {
                assert!(read(&file[..]) == expected, "{:?}", String::from_utf8_lossy(&file[..60]));
            }
        }
    }
}

#[test]
fn awkward_headers_and_cells_are_read_as_meant() {
    for (file, expected) in [
        (",x\n0,5\n1,6\n", " x|0 5|1 6"),
        ("\"\",\"x\",\"y\"\n\"1\",5,7\n\"2\",6,8\n", " x y|1 5 7|2 6 8"),
        ("\"x\" \"g\"\n\"1\" 5 \"a b\"\n\"2\" 6 \"c \\\"d\\\"\"\n", " x g|1 5 'a b'|2 6 'c \"d\"'"),
        ("x\ty\nr1\t5\t7\nr2\t6\t8\n", " x y|'r1' 5 7|'r2' 6 8"),
        ("# x y\n1 2\n3  4\n", "x y|1 2|3 4"),
        ("x, g\n1, \"a, b\"\n2, \"c\"\n", "x g|1 'a, b'|2 'c'"),
        ("x,y\n1,2,\n3,4,\n", "x y|1 2|3 4"),
        ("g,x\n's-Hertogenbosch,1\n't Zand,2\n", "g x|''s-Hertogenbosch' 1|''t Zand' 2"),
        ("g,x\n5\" nail,1\n7\" nail,2\n", "g x|'5\" nail' 1|'7\" nail' 2"),
        ("x,g\n1,a;b;c\n2,d;e;f\n", "x g|1 'a;b;c'|2 'd;e;f'"),
        ("x;g\n1;[1, 2]\n2;[3, 4]\n", "x g|1 '[1, 2]'|2 '[3, 4]'"),
        ("g;x;y\nEde;1,25;0,5\nEpe;2,25;1,5\n", "g x y|'Ede' 1.25 0.5|'Epe' 2.25 1.5"),
        ("x\n1,5\n2,5\n", "x|1.5|2.5"),
        ("full name\nJo Ede\nAl Epe\n", "full name|'Jo Ede'|'Al Epe'"),
        ("g,2019,2020\na,1,2\nb,3,4\n", "g 2019 2020|'a' 1 2|'b' 3 4"),
        ("Title\ng,2019,2020\na,1,2\nb,3,4\n", "g 2019 2020|'a' 1 2|'b' 3 4"),
        ("Made by,Jo\n\na,b,c,d\n1,2,3,4\n5,6,7,8\n", "a b c d|1 2 3 4|5 6 7 8"),
        (",x,y\na,,\nb,1,2\n", " x y|'a' _ _|'b' 1 2"),
        ("g,x\n\"NA\",\"NA\"\nNA,1\nEU,2\n", "g x|'NA' _|_ 1|'EU' 2"),
        ("e\u{301},x\ne\u{301},1\né,2\n", "é x|'é' 1|'é' 2"),
    ] {
        assert_eq!(read(file), expected, "{file:?}");
    }
    assert_eq!(read(b"g,x\nZ\xfcrich,1\n"), "g x|'Zürich' 1");
    assert_eq!(
        shown(&Reader::of_bytes(b"g,x\n\xe4\xe0,1\n").encoding("windows-1251")),
        "g x|'да' 1"
    );
    assert_eq!(
        shown(&Reader::of_bytes("a:b\nx:y\n1:2\n").separator(b':').header_line(2)),
        "x y|1 2"
    );
}

#[test]
fn a_bad_row_is_named_by_its_line() {
    for end in ["\n", "\r\n", "\r"] {
        let file = "Title\n\nx,y\n1,2\n2,3\n\n\n3,four\n4,5\n5,6\n".replace('\n', end);
        let reader = Reader::of_bytes(file).columns(["y"]);
        assert_fault(&reader, Some(8), "\"four\" in column \"y\"", Some("missing_values"));
    }
    let short = Reader::of_bytes("x,y\n1,2\n2\n4,5\n5,6\n");
    assert_fault(&short, Some(3), "before column \"y\"", Some("pad_short_rows"));
    assert_eq!(shown(&short.pad_short_rows(true)), "x y|1 2|2 _|4 5|5 6");
    assert_fault(&Reader::of_bytes("x,y\n1,2\n2,3,4\n4,5\n5,6\n"), Some(3), "column 3", None);
    assert_fault(&Reader::of_bytes("x,y\n1,2\n2,\"a\n4,5\n"), Some(3), "quote", None);
    assert_fault(&Reader::of_bytes("1,2\n3,4\n"), Some(1), "no names", Some("header_line"));
    assert_fault(&Reader::of_bytes("x,y\n"), None, "no rows", None);
}

#[test]
fn a_last_row_of_totals_needs_a_decision() {
    for last in ["Total,7", ",7"] {
        let reader = Reader::of_bytes(format!("g,x\na,1\nb,2\nc,4\n{last}\n\n")).columns(["x"]);
        assert_fault(&reader, Some(5), "totals", Some("totals"));
        assert_eq!(shown(&reader.clone().totals(Totals::Drop)), "x|1|2|4");
        assert_eq!(shown(&reader.totals(Totals::Keep)), "x|1|2|4|7");
    }
}

#[test]
fn rows_and_columns_are_picked_with_their_lines() {
    let table = Reader::of_bytes("age,g,g\n1,\"a\nb\",c\n\n2,c,d\n3,d,e\n").read().unwrap();
    let picked = table.select(["age"]).unwrap().pick_rows(&[2, 0]).unwrap();
    assert_eq!(picked.column("age").unwrap().numbers().unwrap(), [3.0, 1.0]);
    assert_eq!([0, 1, 2].map(|row| picked.line(row)), [Some(6), Some(2), None]);
    assert_eq!(table.filter(|row| row == 1).line(0), Some(5));
    assert!(table.pick_rows(&[3]).is_err());
    assert!(table.column("Age").unwrap_err().to_string().contains("one of \"age\""));
    assert!(table.column("g").unwrap_err().to_string().contains("more than once"));
}

#[test]
fn totals_are_found_above_footnotes_which_are_no_rows() {
    for foot in
        ["Source: ONS\n", "\n,\nAll figures are rounded,\n\"Note: a, b\",\n", "(3 rows)\n\u{1a}"]
    {
        let file = |totals: &str| {
            Reader::of_bytes(format!("g,x\na,1\nb,2\nc,4\n{totals}{foot}")).columns(["x"])
        };
        assert_eq!(shown(&file("")), "x|1|2|4");
        for totals in ["Total,7\n", "Mean,2.3\n", "Total,7\nAverage,2.3\n"] {
            assert_fault(&file(totals), Some(5), "totals", Some("totals"));
            assert_eq!(shown(&file(totals).totals(Totals::Drop)), "x|1|2|4");
        }
    }
    assert_eq!(
        shown(&Reader::of_bytes("g,x\nall,1\nsome,2\nall,4\nNew York,\n")),
        "g x|'all' 1|'some' 2|'all' 4|'New York' _"
    );
    assert_eq!(shown(&Reader::of_bytes("g,x\nall,1\nsome,2\nall,4\n").columns(["x"])), "x|1|2|4");
    let title = "Sales, by region, 2024\nSource: ONS\ng,x,y\na,1,2\nb,3,4\nc,5,7\n";
    assert_eq!(shown(&Reader::of_bytes(title).columns(["y"])), "y|2|4|7");
}

#[test]
fn a_mostly_empty_last_cell_does_not_shift_the_columns() {
    let noted = Reader::of_bytes("y,x\n9,1,\n19,2,\n29,3,check\n41,4,\n");
    let from_r = Reader::of_bytes("\"y\"\t\"x\"\n\"Fiat\"\t9\t\n\"Ford\"\t19\t\n");
    for reader in [&noted, &from_r] {
        assert_fault(reader, Some(1), "one cell more", Some("row_names"));
    }
    assert_fault(&noted.row_names(false), Some(4), "no name above it", None);
    assert_eq!(shown(&from_r.row_names(true).columns(["y", "x"])), "y x|9 _|19 _");
}

#[test]
fn empty_rows_between_others_can_be_kept() {
    let reader = Reader::of_bytes("a,b\n1,2\n,\n\n3,4\n,\n");
    assert_eq!(shown(&reader), "a b|1 2|3 4");
    assert_eq!(shown(&reader.keep_empty_rows(true)), "a b|1 2|_ _|3 4");
    assert_eq!(shown(&Reader::of_bytes("a\n1\n\"\"\n3\n").keep_empty_rows(true)), "a|1|_|3");
}
