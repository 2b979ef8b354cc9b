use proptest::prelude::*;
use proptest::sample::select;
use proptest::test_runner::RngSeed;
use svids_datasets::{Batch, Cell, Format, Input, Numbers, Options};

use crate::{Trickle, parse, parse_from};

/// Starts that lead into each parser.
const STARTS: &[&str] = &[
    "",
    "a,b\n1,2\n",
    "#separator \\x09\n#fields\ta\tb   c\n",
    "@relation r\n@attribute a real\n@attribute b {x,y}\n@data\n",
    "@relation r\n@attribute ",
    "{\"a\":1}\n",
    "1 1:2\n",
    "clone() = 5\n",
    "a() = 0\n[pid 5] b() = 0\n",
    "Jan 2 10:00:00 h audit: SYSCALL arch=",
    "type=SYSCALL msg=audit(1.5:2): ",
];

/// What the parsers give a meaning to, and characters of several bytes to land in the middle of it.
#[rustfmt::skip]
const PIECES: &[&str] = &[
    "\n", "\n", "\r", ",", ";", "\t", " ", "   ", "\"", "'", "\\", "{", "}", "[", "]", "(", ")", "<", ">", ":", "=", "#", "%",
    "-", ".", "0", "1", "4294967296", "1e999", "a", "b", "é", "😀", "\u{feff}", "\u{2212}", "\0", "NaN", "0x", "\"a\":",
    "#fields", "#separator ", "@data", "[pid ", "<... ", "+++ ", " = ", "strace: Process 5 attached", "pid=", "syscall=",
];

/// Fields that are alike in their bytes or in their values.
const FIELDS: &[&str] =
    &["0", "00", "0\0", " 0", "0.05", "1.2345", "1234567", "12345678", "-7", "1e3", "5%", "", "?", "x", "NaN"];

fn nearly_valid() -> impl Strategy<Value = Vec<u8>> {
    let pieces = prop::collection::vec(select(PIECES), 0..40);
    (select(STARTS), pieces).prop_map(|(start, pieces)| (start.to_owned() + &pieces.concat()).into_bytes())
}

proptest! {
    #![proptest_config(ProptestConfig { cases: 1500, rng_seed: RngSeed::Fixed(1), failure_persistence: None, ..Default::default() })]

    #[test]
    fn no_input_panics_and_lines_stay_in_order(
        text in prop_oneof![4 => nearly_valid(), 1 => prop::collection::vec(any::<u8>(), 0..200)],
        step in 1..300_usize,
    ) {
        for format in Format::ALL.map(Some).into_iter().chain([None]) {
            match parse_from("f", Trickle(&text, step), &Options { format, ..Options::default() }) {
                Ok(parsed) => prop_assert!(parsed.lines.is_sorted()),
                Err(error) => prop_assert!(error.to_string().starts_with("f:")),
            }
        }
    }

    #[test]
    fn cells_are_the_same_in_bulk_and_after_shrinking(
        rows in prop::collection::vec(prop::collection::vec(select(FIELDS), 2..5), 1..30),
        separator in select(&[",", ";", "\t"][..]),
        end in select(&["\n", "\r\n"][..]),
    ) {
        let clean = [vec!["a", "b", "c"]].into_iter().chain(vec![vec!["1", "2", "3"]; 40]);
        let text: String = clean.chain(rows).map(|row| row.join(separator) + end).collect();
        let options = Options { format: Some(Format::Csv), ..Options::default() };
        let input = Input::from_reader("f", text.as_bytes(), &options).unwrap().unwrap();
        let batch = input.into_table().unwrap().next_batch().unwrap().unwrap();
        let mut shrunk = batch.clone();
        shrunk.shrink();
        let shown = |batch: &Batch| format!("{:?}", batch.records().collect::<Vec<_>>());
prop_assert_eq!(shown(&shrunk), shown(&batch));

        let mut numbers = Numbers::new(&shrunk);
        for column in 0..4 {
            let (mut values, cells) = (Vec::new(), batch.records().map(|record| record.cell(column)));
            let words = numbers.read(0..batch.len(), column, &mut values);
            prop_assert_eq!(words, cells.clone().filter(|cell| matches!(cell, Cell::Text(_))).count());
            let expected = cells.map(|cell| if let Cell::Number(number) = cell { number } else { f64::NAN });
            prop_assert!(values.into_iter().map(f64::to_bits).eq(expected.map(f64::to_bits)));
        }
    }

    #[test]
    fn written_fields_come_back_however_the_pipe_cuts_them(
        notes in prop::collection::vec("x[a-c,;\"\n é]{0,8}x", 1..6),
        step in 1..40_usize,
    ) {
        let rows: String = notes.iter().map(|note| format!("7,\"{}\"\n", note.replace('"', "\"\""))).collect();
        let text = format!("n,note\n1,first\n{rows}");
        let parsed = parse_from("f", Trickle(text.as_bytes(), step), &Options::default()).unwrap();
        let expected: Vec<_> = notes.iter().map(|note| format!("n=7 note='{note}'")).collect();
        prop_assert_eq!(&parsed.records[1..], expected);
        prop_assert_eq!(parsed, parse(&text));
    }

    #[test]
    fn every_line_of_a_table_is_a_record_or_an_error(rows in prop::collection::vec("[1-9][0-9,x]{0,6}", 0..20)) {
        let parsed = parse_from("f", Trickle(format!("a,b\n1,2\n{}", rows.join("\n")).as_bytes(), 4), &Options::default());
        let parsed = parsed.unwrap();
        prop_assert_eq!(parsed.records.len() + parsed.errors.len(), rows.len() + 1);
    }

    #[test]
    fn fields_are_split_where_the_standard_library_splits_them(fields in prop::collection::vec("[-.+¬é0-9]{0,11}", 2..30)) {
        let text = format!("{}\n{}\nx,{}\n", ["n"].repeat(fields.len() + 1).join(","), "1,".repeat(fields.len()) + "1", fields.join(","));
        let input = Input::from_reader("f", text.as_bytes(), &Options::default()).unwrap().unwrap();
        let batch = input.into_table().unwrap().next_batch().unwrap().unwrap();
        prop_assert_eq!((1..=fields.len()).map(|column| batch.record(1).text(column)).collect::<Vec<_>>(), fields);
    }

    #[test]
    fn numbers_equal_the_standard_librarys(text in "-?[0-9]{1,5}(\\.[0-9]{1,3})?(e-?[0-9])?") {
        prop_assert_eq!(Cell::parse(&text), Cell::Number(text.parse().unwrap()));
    }
}
