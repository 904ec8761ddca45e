use super::read;

const DIABETES: &str = include_str!("../../../../tests/data/diabetes.csv");
const SMALL: &str = "dose,age,progression\n0.5,31,1.25\n1.5,42,3.125\n2.5,28,2.5\n3.5,57,5.75\n";

fn message(file: &str) -> String {
    read(file.as_bytes(), "y", false).unwrap_err().to_string()
}

#[test]
fn the_clean_file_is_read_cell_for_cell() {
    let table = read(SMALL.as_bytes(), "age", false).unwrap();
    assert_eq!(table.data.x, [0.5, 1.25, 1.5, 3.125, 2.5, 2.5, 3.5, 5.75]);
    assert_eq!(
        (table.data.y, table.data.names),
        (vec![31.0, 42.0, 28.0, 57.0], vec!["dose".to_owned(), "progression".to_owned()])
    );
}

#[test]
fn files_as_people_save_them_give_the_clean_result() {
    for clean in [DIABETES, SMALL] {
        let expected = read(clean.as_bytes(), "progression", false).unwrap().data;
        let european = clean.replace(',', ";").replace('.', ",");
        for (body, separator) in
            [(clean.to_owned(), ","), (european, ";"), (clean.replace(',', "\t"), "\t")]
        {
            let padding = separator.repeat(expected.ncols());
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
                    .unwrap_or_else(|error| panic!("{error} in {start:?}"))
                    .data;
                assert!(
                    (&found.x, &found.y, &found.names)
                        == (&expected.x, &expected.y, &expected.names),
                    "{start:?}"
                );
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
        assert_eq!(read(file.as_bytes(), "y", false).unwrap().data.y, [2.0, 1.234, 4.0]);
    }
}

#[test]
fn missing_cells_are_dropped_only_on_request() {
    let file = "x,y\n1,2\n2,NA\n,3\n4,5\n";
    assert!(message(file).contains("--drop-missing"));
    let table = read(file.as_bytes(), "y", true).unwrap();
    assert_eq!(
        (table.data.x, table.data.y, table.rows_dropped),
        (vec![1.0, 4.0], vec![2.0, 5.0], 2)
    );
}
