use proptest::prelude::*;
use svids_report::{Block, Cell, Page, Section, Table, Tone};

use crate::HOSTILE;

fn rates() -> Table {
    Table::new("Rates", ["Method", "Detected", "Rows"])
        .row(["SVM".into(), Cell::percent(0.92495).plus_minus(0.126), 1_234_567_usize.into()])
        .row(["LASVM".into(), Cell::number(-0.001, 2), Cell::number(f64::NAN, 0)])
}

#[test]
fn markdown_aligns_and_groups_figures() {
    let expected = "**Rates**\n\n| Method | Detected | Rows |\n| --- | --: | --: |\n\
                    | SVM | 92.50 ± 0.13 | 1,234,567 |\n| LASVM | 0.00 | – |\n";
    assert_eq!(rates().to_markdown(), expected);
}

#[test]
fn csv_has_plain_numbers_and_a_column_for_the_spread() {
    assert_eq!(rates().to_csv().unwrap(), "Method,Detected,Detected ±,Rows\nSVM,92.50,0.13,1234567\nLASVM,0.00,,\n");
}

#[test]
fn a_wide_table_never_splits_a_figure() {
    let headers = (0..12).map(|column| format!("A long header number {column}"));
    let text = Table::new("", headers).row(vec![Cell::percent(0.5).plus_minus(1.0); 12]).to_text();
    assert_eq!(text.matches("50.00 ± 1.00").count(), 12, "{text}");
}

#[test]
fn hostile_text_stays_text() {
    let table =
        Table::new(HOSTILE, [HOSTILE]).row([HOSTILE]).row([Cell::Badge(Tone::Bad, HOSTILE.into())]).note(HOSTILE);
    assert!(!table.to_text().contains('\u{1b}'));
    assert!(table.to_markdown().contains(r#"| =\<script\>\&"\|\\u{1b}\[2J |"#));
    assert!(table.to_csv().unwrap().lines().all(|line| line.starts_with("\"'=")));
    let details = Block::Details { summary: HOSTILE.into(), text: HOSTILE.into() };
    let section = Section::new(HOSTILE).text(HOSTILE).notice(HOSTILE).table(table).block(details);
    let html = Page::new(HOSTILE).subtitle(HOSTILE).section(section).to_html().unwrap();
    assert!(!html.contains("<script"));
    assert_eq!(html.matches("&lt;script&gt;").count(), 13);
}

proptest! {
    #[test]
    fn ragged_rows_of_any_text_stay_rectangular(rows in prop::collection::vec(prop::collection::vec("(?s).{0,8}", 1..4), 1..4)) {
        let table = rows.iter().fold(Table::new("", ["only"]), |table, row| table.row(row.iter().cloned()));
        let csv = table.to_csv().unwrap();
        let records: Vec<_> = csv::Reader::from_reader(csv.as_bytes()).into_records().map(Result::unwrap).collect();
        prop_assert_eq!(records.len(), rows.len());
        prop_assert_eq!(table.to_markdown().lines().count(), rows.len() + 2);
        prop_assert!(table.to_text().chars().all(|c| c == '\n' || !c.is_control()));
    }
}
