use super::{Values, read};

const DIABETES: &str = include_str!("../../../../tests/data/diabetes.csv");
const SMALL: &str = "dose,age,progression\n0.5,31,1.25\n1.5,42,3.125\n2.5,28,2.5\n3.5,57,5.75\n";

const FIRMS: &str =
    "size,firm,progression\n0.5,Acme Ltd,1.25\n1.5,3M,3.125\n2.5,Acme Ltd,2.5\n3.5,3M,5.75\n";

fn numbers(name: &str, values: &[f64]) -> (String, Values) {
    (name.to_owned(), Values::Numbers(values.to_vec()))
}

fn message(file: &str) -> String {
    read(file.as_bytes(), "y", false).unwrap_err().to_string()
}

#[test]
fn the_clean_file_is_read_cell_for_cell() {
    let table = read(SMALL.as_bytes(), "age", false).unwrap();
    let columns =
        [numbers("dose", &[0.5, 1.5, 2.5, 3.5]), numbers("progression", &[1.25, 3.125, 2.5, 5.75])];
    assert_eq!((table.y, table.columns), (vec![31.0, 42.0, 28.0, 57.0], columns.to_vec()));
}

#[test]
fn files_as_people_save_them_give_the_clean_result() {
    for clean in [DIABETES, SMALL, FIRMS] {
        let expected = read(clean.as_bytes(), "progression", false).unwrap();
        let european = clean.replace(',', ";").replace('.', ",");
        for (body, separator) in
            [(clean.to_owned(), ","), (european, ";"), (clean.replace(',', "\t"), "\t")]
        {
            let padding = separator.repeat(expected.columns.len());
            let variants = [
                format!("\u{feff}{body}"),
                body.replace('\n', "\r\n"),
                body.replacen('\n', "\n\n", 3),
                body.replacen('\n', &format!("\n{padding}\n"), 2),
                body.replace('\n', &format!("{separator}\n")),
                format!("Progression of the disease\n\n{body}"),
                format!("progression{padding}\n{padding}\n{body}"),
                format!("\u{feff}Study 7, second visit\n\n{body}\n\n").replace('\n', "\r\n"),
            ];
            let utf16 =
                format!("\u{feff}{body}").encode_utf16().flat_map(u16::to_le_bytes).collect();
            for file in
                variants.map(String::into_bytes).into_iter().chain([body.into_bytes(), utf16])
            {
                let start = String::from_utf8_lossy(&file[..60]).into_owned();
                let found = read(&file, "PROGRESSION", false)
                    .unwrap_or_else(|error| panic!("{error} in {start:?}"));
                assert!(found == expected, "{start:?}");
            }
        }
    }
}

#[test]
fn a_bad_cell_is_named_by_line_and_column() {
    for end in ["\n", "\r\n", "\r"] {
        let file = "Title\n\nx,y\n1,2\n2,3\n\n\n3,four\n4,5\n5,6\n".replace('\n', end);
        assert_eq!(message(&file), "line 8, column 2 (\"y\"): \"four\" is not a number");
    }
    assert!(message("x,y\n1,2\ninf,3\n4,5\n").starts_with("line 3, column 1"));
    assert!(message("x,y\n1,2\n2\n4,5\n5,6\n").starts_with("line 3, column 2"));
    assert!(message("x,y\n1,2\n2,3,4\n4,5\n5,6\n").starts_with("line 3, column 3"));
    assert!(message("a,b\n1,2\n3,4\n").contains("[\"a\", \"b\"]"));
    assert!(message("Y,x,Y\n1,2,3\n3,4,5\n").contains("columns [1, 3]"));
    assert!(message("x,y\n").contains("no complete row"));
}

#[test]
fn a_cell_that_could_be_two_numbers_is_named() {
    let files = [
        "x;y\n1;2\n2;1,234\n3;4\n",
        "x;y\n1,5;2\n2,5;1.234\n3,5;4\n",
        "x;y\n1;2\n2;1.234\n3;4\n",
        "x,y\n1.5,2\n2.5,\"1,234\"\n3.5,4\n",
    ];
    for file in files {
        let message = message(file);
        assert!(
            message.starts_with("line 3, column 2") && message.contains("could be 1.234 or 1234"),
            "{message}"
        );
    }
    for file in ["x,y\n1,2\n2,1.234\n3,4\n", "x;y\n1,5;2\n2,5;1,234\n3,5;4\n"] {
        assert_eq!(read(file.as_bytes(), "y", false).unwrap().y, [2.0, 1.234, 4.0]);
    }
}

#[test]
fn missing_cells_are_dropped_only_on_request() {
    let file = "x,y\n1,2\n2,NA\n,3\n4,5\n";
    assert!(message(file).contains("--drop-missing"));
    let table = read(file.as_bytes(), "y", true).unwrap();
    assert_eq!(
        (table.columns, table.y, table.rows_dropped),
        (vec![numbers("x", &[1.0, 4.0])], vec![2.0, 5.0], 2)
    );
}

#[test]
fn words_are_categories_but_a_stray_one_among_numbers_is_not() {
    let table =
        read(include_bytes!("../../../../tests/data/grunfeld.csv"), "invest", false).unwrap();
    let (x, terms) = table.design();
    let fit = linreg::Ols::new().basis(terms.unwrap()).fit(&x, &table.y).unwrap();
    assert_eq!((fit.rank(), &fit.names()[3][..]), (14, "firm[Atlantic Refining]"));

    let file =
        |cells: [&str; 5]| format!("x,y\n{}", cells.map(|cell| format!("{cell},1\n")).concat());
    for cells in [["a", "b", "7", "a", "b"], ["18-24", "25-34", "18-24", "65+", "25-34"]] {
        assert!(matches!(
            read(file(cells).as_bytes(), "y", false).unwrap().columns[0].1,
            Values::Text(_)
        ));
    }
    let faults = [
        (["1", "2", "two", "4", "5"], "line 4, column 1 (\"x\"): \"two\" is not a number"),
        (["n.a.", "2", "n.a.", "n.a.", "5"], "\"n.a.\" is not a number"),
        (["$1", "$2", "$1", "$2", "$5"], "\"$1\" is not a number"),
        (["2020-01-01", "2020-01-02", "2020-01-01", "2020-01-02", "2020-01-02"], "is not a number"),
        (
            ["Male", "Female", "male", "Female", "Male"],
            "\"male\" differs from \"Male\" only in letter case",
        ),
        (["a", "b", "NA", "a", "b"], "is not a category; --drop-missing"),
        (["a", "b", "c", "d", "e"], "has other text in every row"),
    ];
    for (cells, fault) in faults {
        assert!(message(&file(cells)).contains(fault), "{}", message(&file(cells)));
    }
    assert!(message("x,y\n1,a\n2,b\n3,a\n").contains("\"a\" is not a number"));
}

#[test]
fn an_apostrophe_is_never_a_quote() {
    let towns =
        ["'s-Hertogenbosch", "Utrecht", "Utrecht", "'s-Hertogenbosch", "'t Zand", "'t Zand"];
    for separator in [',', ';', '\t'] {
        let row = |(k, town): (usize, &&str)| format!("{town}{separator}{k}{separator}{}\n", 2 * k);
        let rows: String = towns.iter().enumerate().map(row).collect();
        let file = format!("town{separator}x{separator}y\n{rows}");
        let table = read(file.as_bytes(), "y", false).unwrap();
        assert_eq!(table.y, [0.0, 2.0, 4.0, 6.0, 8.0, 10.0]);
        assert_eq!(table.columns[0].1, Values::Text(towns.map(String::from).to_vec()));
    }
}

#[test]
fn decimal_commas_in_every_row_are_no_separators() {
    let rows: String =
        (0..15).map(|k| format!("{};{k},25;{k};{k},5\n", ["Ede", "Epe"][k % 2])).collect();
    let table = read(format!("town;dose;age;y\n{rows}").as_bytes(), "y", false).unwrap();
    assert_eq!((table.y.len(), table.y[14]), (15, 14.5));
}
