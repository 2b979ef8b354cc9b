use svids_datasets::kdd::{self, Family};
use svids_datasets::{Format, Options, libsvm, limits};

use crate::{assert_reads, kdd_line, parse, parse_from};

#[test]
fn kdd_is_recognised_with_and_without_its_last_columns() {
    for (ending, last) in [("", "rate=0.25"), (",smurf.", "label='smurf.'"), (",normal,21", "difficulty=21")] {
        let parsed = parse(kdd_line(ending));
        assert_eq!(parsed.format, Some(Format::Kdd));
        assert!(parsed.records[0].starts_with("duration=3 protocol_type='udp'") && parsed.records[0].ends_with(last));
    }
}

#[test]
fn kdd_symbols_become_their_rank() {
    assert!(kdd::SYMBOLIC.iter().all(|(_, symbols)| symbols.is_sorted()));
    let file = tempfile::NamedTempFile::new().unwrap();
    std::fs::write(&file, kdd_line(",normal.") + &kdd_line(",httptunnel.")).unwrap();
    let data = kdd::read(&file).unwrap();
    assert_eq!(data.values.row(1).to_vec()[..5], [3.0, 2.0, 12.0, 9.0, 7.0]);
    assert_eq!(
        data.types.iter().map(|name| kdd::family(name).unwrap()).collect::<Vec<_>>(),
        [Family::Normal, Family::U2r]
    );

    std::fs::write(&file, kdd_line(",normal.") + &kdd_line(",normal.").replace("SF", "XX")).unwrap();
    assert!(kdd::read(&file).unwrap_err().to_string().ends_with(":2: expected a KDD value for flag, found \"XX\""));
}

#[test]
fn libsvm_lines_are_checked_and_a_huge_index_costs_nothing() {
    let parsed =
        parse("+1 1:0.5 2000000000:2 # note\n-1\n2 qid:4 3:1\n1 2:1 2:1\n1 2:nan\nx 1:1\n1 3000000000:1\n1 1:1\n");
    assert_eq!(parsed.records, ["label=1 1:0.5 2000000000:2", "label=-1", "label=2 3:1", "label=1 1:1"]);
    let causes =
        ["4: expected rising", "5: expected index:value", "6: expected a numeric label", "7: expected an index"];
    assert_eq!(parsed.errors.len(), causes.len());
    assert!(parsed.errors.iter().zip(causes).all(|(error, cause)| error.contains(cause)), "{:?}", parsed.errors);

    let file = tempfile::NamedTempFile::new().unwrap();
    std::fs::write(&file, "1 2:0.5\n-1 1:3 4:1\n").unwrap();
    let data = libsvm::read(&file).unwrap();
    assert_eq!(data.labels, [1.0, -1.0]);
    assert_eq!(data.rows().unwrap().row(1).nonzeros().collect::<Vec<_>>(), [(0, 3.0), (3, 1.0)]);
}

#[test]
fn arff_rows_may_be_quoted_missing_or_sparse() {
    let text = "% about\n@RELATION r\n@attribute 'the size' NUMERIC\n@attribute kind{'a b',c}\n@attribute note string\n\
                @DATA\n1.5, c, 'it\\'s, ok'\n% remark\n?,\"a b\",x\n{1 c, 2 'p,q'}\n{}\n";
    let sparse = ["the size=0 kind='c' note='p,q'", "the size=0 kind='a b'"];
    assert_reads(
        text,
        Format::Arff,
        &["the size=1.5 kind='c' note='it's, ok'", "kind='a b' note='x'", sparse[0], sparse[1]],
    );
    let relational = parse_from("f", &b"@relation r\n@attribute bag relational\n"[..], &Options::default());
    assert!(relational.unwrap_err().to_string().starts_with("f:2: expected a numeric, nominal"));
}

#[test]
fn arff_comments_end_any_line_unless_they_are_quoted() {
    let head = "@relation r % c\n@attribute 'a%' real% c\n@attribute class { 'no, never' , yes } % {x}\n@data% c\n";
    let rows = "1,yes % it's\n2,'50% off'%, x\n  % 9,yes\n3 'a,b' % c\n4,it's % c\n5,yes,\n{0 6} % c\n{0 7 1 yes}\n";
    let classes = ["yes", "50% off", "a,b", "it's", "yes", "no, never", "yes"];
    let records: Vec<_> = (1..).zip(classes).map(|(a, class)| format!("a%={a} class='{class}'")).collect();
    assert_reads(head.to_owned() + rows, Format::Arff, &records.iter().map(String::as_str).collect::<Vec<_>>());

    let weighted = parse(head.to_owned() + "1,{5}\n{0 1}, {5}\n{0 1, 1 'yes}\n");
    let weights = ["f:5: instance weights are not supported", "f:6: instance weights are not supported"];
    assert_eq!(weighted.errors, [weights[0], weights[1], "f:7: a quote is never closed"]);
}

#[test]
fn text_is_decoded_as_asked_unless_it_has_a_byte_order_mark() {
    let read = |bytes: &[u8], label: Option<&str>| {
        let options = Options { encoding: label.map(|label| label.parse().unwrap()), ..Options::default() };
        parse_from("f", crate::Trickle(bytes, 3), &options).unwrap().records
    };
    let (text, expected) = ("n,état\n1,réussi\n", ["n=1 état='réussi'"]);
    let western: Vec<u8> = text.chars().map(|c| c as u8).collect();
    let wide: Vec<u8> = text.encode_utf16().flat_map(u16::to_le_bytes).collect();
    assert_eq!(read(&western, Some("CP1252")), expected);
    assert_eq!(read(&wide, Some("utf-16le")), expected);
    assert_eq!(read(text.as_bytes(), Some("utf8")), expected);
    assert_eq!(read(format!("\u{feff}{text}").as_bytes(), Some("latin1")), expected);
    assert_eq!(read(&western, None), ["n=1 \u{fffd}tat='r\u{fffd}ussi'"]);
    assert!("ebcdic".parse::<svids_datasets::Encoding>().is_err());
}

#[test]
fn json_is_flattened_and_a_bad_line_is_passed() {
    let parsed = parse(
        "{\"a\":1,\"net\":{\"up\":true},\"tags\":[\"x\",2]}\n{\"a\":\n{\"b\":\"NaN\\\"\",\"a\":NaN,\"c\":-Infinity}\n{\"a\":1,\"A\":2}\n",
    );
    assert_eq!(parsed.records, ["a=1 net.up='true' tags='x,2'", "b='NaN\"' c=-inf"]);
    assert!(parsed.errors[0].starts_with("f:2: bad JSON"));
    assert_eq!(parsed.errors[1], "f:4: the key \"a\" comes twice");
}

#[test]
fn a_json_key_may_hold_another_kind_of_value_in_each_record() {
    let values = ["1", "{\"b\":2}", "3", "[{\"b\":4},5]", "{}", "{\"b\":{\"a\":6}}", "7"];
    let text: String = values.iter().map(|value| format!("{{\"a\":{value},\"b\":0}}\n")).collect();
    assert_eq!(
        parse(text).records,
        ["a=1 b=0", "b=0 a.b=2", "a=3 b=0", "a='4,5' b=0", "b=0", "b=0 a.b.a=6", "a=7 b=0"]
    );
}

#[test]
fn both_forms_of_zeek_give_the_same_records() {
    let records =
        ["ts=1.5 id.orig_h='10.0.0.1' service='dns,ssl' local_orig='T'", "ts=2 id.orig_h='::1' local_orig='F'"];
    let header =
        "#separator \\x09\n#empty_field\t(empty)\n#unset_field\tnone\n#fields\tts\tid.orig_h\tservice\tlocal_orig\n";
    let rotated = format!("{header}1.5\t10.0.0.1\tdns,ssl\tT\n#close\tnow\n{header}2.0\t::1\tnone\tF\n#close\tnow\n");
    assert_reads(rotated, Format::Zeek, &records);
    let json = "{\"ts\":1.5,\"id.orig_h\":\"10.0.0.1\",\"service\":[\"dns\",\"ssl\"],\"local_orig\":true}\n\
                {\"ts\":2.0,\"id.orig_h\":\"::1\",\"local_orig\":false}\n";
    assert_reads(json, Format::ZeekJson, &records);
}

#[test]
fn iot23_separates_its_labels_with_spaces() {
    let text = "#fields\tts\tparents   label   detailed-label\n1\t(empty)   Malicious   C&C\n";
    assert_reads(text, Format::Zeek, &["ts=1 label='Malicious' detailed-label='C&C'"]);
}

#[test]
fn the_large_files_of_unsw_nb15_get_their_column_names() {
    let parsed = parse(format!("10.0.0.1,0x000b,10.0.0.2,53,udp,CON,{}Generic,1\n", "1,".repeat(41)));
    assert!(parsed.records[0].starts_with("srcip='10.0.0.1' sport=11"));
    assert!(parsed.records[0].ends_with("attack_cat='Generic' Label=1"));
}

#[test]
fn input_past_a_limit_or_not_text_is_refused() {
    let refusal =
        |reader: &mut dyn std::io::Read| parse_from("f", reader, &Options::default()).unwrap_err().to_string();
    assert_eq!(refusal(&mut std::io::repeat(b'7')), "f:1: more than 67108864 bytes in a line, which is the limit");
    assert!(refusal(&mut "1,".repeat(limits::COLUMNS + 5).as_bytes()).contains("more than 65536 columns"));
    assert!(refusal(&mut &[0, 1, 2, 3].repeat(20)[..]).contains("not text"));
}

#[test]
fn formats_go_by_their_names() {
    for format in Format::ALL {
        assert_eq!(format.to_string().parse(), Ok(format));
        assert_eq!(serde_json::to_value(format).unwrap(), format.name());
    }
}
