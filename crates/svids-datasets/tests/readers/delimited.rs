use svids_datasets::{Batch, Cell, Format, Input, Options};

use crate::{assert_reads, parse, parse_from};

const CLEAN: [&str; 2] = ["proto='tcp' seconds=0.25 bytes=1500", "proto='udp' seconds=12.5 bytes=80"];

#[test]
fn files_as_people_save_them_give_the_clean_result() {
    for text in [
        "proto,seconds,bytes\ntcp,0.25,1500\nudp,12.5,80",
        "\u{feff}proto,seconds,bytes\r\ntcp,0.25,1500\r\nudp,12.5,80\r\n",
        "proto,seconds,bytes\rtcp,0.25,1500\rudp,12.5,80\r",
        "proto;seconds;bytes\ntcp;0,25;1500\nudp;12,5;80\n",
        "proto;seconds;bytes\ntcp;0,250;1500\nudp;12,500;80\n",
        "sep=;\nproto;seconds;bytes\ntcp;0,25;1.500\nudp;12,5;80\n",
        "proto|seconds|bytes\ntcp|0.25|1500\nudp|12.5|80\n",
        "proto  seconds  bytes\ntcp    0.25     1500\nudp    12.5       80\n",
        " proto , seconds , bytes \n tcp , 0.25 , 1500 \n udp , 12.5 , 80 \n",
        "\"proto\",\"seconds\",\"bytes\"\n\"tcp\",\"0.25\",\"1,500\"\n\"udp\",\"12.5\",\"80\"\n",
        "Flows, March 2024\n\nproto,seconds,bytes\n\ntcp,0.25,1500\n,,\nudp,12.5,80\n\n",
        "Flows,,\nproto,seconds,bytes\ntcp,0.25,1500\nudp,12.5,80\n",
        "# made by a script\n# proto,seconds,bytes\ntcp,0.25,1500\n# a remark\nudp,12.5,80\n",
        "proto,seconds,bytes\ntcp,0.25,1500\n\u{feff}Proto,Seconds,Bytes\nudp,12.5,80\n",
        "proto,seconds,bytes,\ntcp,0.25,1500,\nudp,12.5,80,\n",
        "proto,seconds,bytes\ntcp,0.25,1500,\nudp,12.5,80,\n",
    ] {
        assert_reads(text, Format::Csv, &CLEAN);
    }
    let tabs = "\u{feff}proto\tseconds\tbytes\ntcp\t0,25\t1500\nudp\t12,5\t80\n";
    assert_reads(tabs.encode_utf16().flat_map(u16::to_le_bytes).collect::<Vec<_>>(), Format::Tsv, &CLEAN);
}

#[test]
fn a_joined_file_with_its_columns_in_another_order_is_read_by_its_own_header() {
    assert_reads("up,down\n1,2\ndown,up\n3,4\n", Format::Csv, &["up=1 down=2", "down=3 up=4"]);
}

#[test]
fn columns_without_a_name_of_their_own_get_one() {
    assert_reads("0.5,2\n1.5,3\n", Format::Csv, &["column1=0.5 column2=2", "column1=1.5 column2=3"]);
    assert_reads(",size,Size,size\n0,1,2,3\n", Format::Csv, &["Unnamed: 0=0 size=1 Size.1=2 size.2=3"]);
    assert_reads("0,1,2,3\n5,6,7,8\n", Format::Csv, &["0=5 1=6 2=7 3=8"]);
    assert_eq!(parse("0,1,2,3,label\n1,0,3,2,label\n1,1,1,1,x\n").lines, [2, 3]);
    assert_reads("load\n0.5\n", Format::Csv, &["load=0.5"]);
    assert_reads("%user,%idle\n1,99\n", Format::Csv, &["%user=1 %idle=99"]);
}

#[test]
fn a_damaged_first_record_is_not_taken_for_a_title_or_a_header() {
    assert_eq!(parse("1,2\n1,2,3\n4,5,6\n").errors, ["f:1: expected 3 fields, found 2"]);
    assert_eq!(parse("1,oops,3\n1,2,3\n4,5,6\n").records[0], "column1=1 column2='oops' column3=3");
}

#[test]
fn quoted_fields_keep_separators_quotes_and_line_breaks() {
    let parsed = parse("note,n\n\"a,\"\"b\"\"\nc\",1\n5\" disk,2\n");
    assert_eq!(parsed.records, ["note='a,\"b\"\nc' n=1", "note='5\" disk' n=2"]);
    assert_eq!(parsed.lines, [2, 4]);
}

#[test]
fn a_stray_quote_spoils_its_own_line_only() {
    let parsed = parse("a,b\nx,1\n\"y,2\nz,3\n\"w,4\nv,5\n");
    assert_eq!(parsed.lines, [2, 4, 6]);
    assert_eq!(parsed.errors, ["f:3: a quote is never closed", "f:5: a quote is never closed"]);
}

#[test]
fn bytes_that_are_not_utf8_stay_inside_their_field() {
    assert_reads(b"n,label\n1,Web \x96 XSS\n", Format::Csv, &["n=1 label='Web \u{fffd} XSS'"]);
}

#[test]
fn cells_have_defined_meanings() {
    for text in ["", "?", "-", "NA", "n/a", "NaN", "NULL"] {
        assert_eq!(Cell::parse(text), Cell::Missing, "{text}");
    }
    let numbers =
        [("Infinity", f64::INFINITY), ("-inf", f64::NEG_INFINITY), ("1e3", 1e3), ("+.5", 0.5), ("0x0b", 11.0)];
    let spelled = [("1,5", 1.5), ("1,234.5", 1234.5), ("1.234,5", 1234.5), ("1 234", 1234.0), ("50%", 0.5)];
    for (text, value) in numbers.into_iter().chain(spelled) {
        assert_eq!(Cell::parse(text), Cell::Number(value), "{text}");
    }
    for text in ["1,234", "192.168.100.200", "1.2.3", "2024-01-05", "10:30", "1,2,3", "12 34", "--1"] {
        assert_eq!(Cell::parse(text), Cell::Text(text));
    }
}

#[test]
fn a_batch_can_be_built_and_cut_down() {
    let batch = Batch::from_cells("frame", ["Src Port", "b"], [["1", "x"], ["2", "y"]]).unwrap().select(&[1]);
    assert_eq!(batch.columns().position(" src_port"), Some(0));
    assert_eq!((batch.len(), batch.record(0).line(), batch.record(0).text(1)), (1, 2, "y"));
    let ragged = Batch::from_cells("frame", ["a"], [["1", "2"]]).unwrap_err();
    assert_eq!(ragged.to_string(), "frame:1: expected 1 fields, found 2");
}

#[test]
fn a_point_between_semicolons_that_may_set_thousands_apart_is_refused() {
    let error = parse_from("f", &b"bytes;n\n512;1\n8.878;2\n"[..], &Options::default()).unwrap_err();
    assert!(error.to_string().starts_with("f:3: 8.878 may be a decimal or mean 8878"), "{error}");
    // Any of these first rows settles it.
    for (first, value) in [("512;0,5", "8878"), ("512;0.5", "8.878"), ("5120;1", "8.878"), ("1.500;1", "8.878")] {
        assert_eq!(parse(format!("bytes;n\n{first}\n8.878;2\n")).records[1], format!("bytes={value} n=2"));
    }
}

#[test]
fn duplicates_are_records_that_agree_in_the_given_columns() {
    for last in ["5,1,23,x", "5,\"1\",23,x"] {
        let text = format!("id,a,b,c\n1,1,23,x\n2,12,3,x\n3,1,23,y\n4,12,3,x\n{last}\n");
        let input = Input::from_reader("f", text.as_bytes(), &Options::default()).unwrap().unwrap();
        let batch = input.into_table().unwrap().next_batch().unwrap().unwrap();
        assert_eq!(batch.duplicates(&[2, 1]).group_of, [0, 1, 0, 1, 0]);
        let duplicates = batch.duplicates(&[1, 3]);
        assert_eq!(duplicates.first_row, [0, 1, 2]);
        assert_eq!(format!("{:?}", batch.select(&duplicates.first_row).record(2)), format!("{:?}", batch.record(2)));
    }
}

#[test]
fn a_row_of_totals_is_no_record_unless_such_rows_are_the_rule() {
    let sheet = format!("core,load\n{}Total,24\n", "first,2\n".repeat(12));
    assert_eq!(parse(sheet).errors, ["f:14: this looks like a row of totals; remove it"]);
    assert_eq!(parse(format!("core,load\n{}", "first,2\nTotal,2\n".repeat(9))).records.len(), 18);
}
