use std::io::Write;
use std::sync::Arc;

use parquet::basic::Compression;
use parquet::data_type::{BoolType, ByteArrayType, DataType, FloatType, Int32Type, Int64Type};
use parquet::file::metadata::KeyValue;
use parquet::file::properties::WriterProperties;
use parquet::file::writer::{SerializedFileWriter, SerializedRowGroupWriter};
use svids_datasets::{Declared, Format, Options, read_table};

const SCHEMA: &str = "message flows {
    required int64 seen (TIMESTAMP(MILLIS, true));
    optional float rate;
    optional binary note (STRING);
    required int32 price (DECIMAL(5, 2));
    required int32 bytes (INTEGER(32, false));
    required int32 day (DATE);
    required int64 wait;
    required group tcp { required boolean open; }
    optional group ports (LIST) { repeated group list { required int32 element; } }
    required int64 __index_level_0__;
}";

fn write<T: DataType>(group: &mut SerializedRowGroupWriter<'_, Vec<u8>>, values: &[T::T], levels: [&[i16]; 2]) {
    let mut column = group.next_column().unwrap().unwrap();
    let [definitions, repetitions] = levels.map(|levels| Some(levels).filter(|levels| !levels.is_empty()));
    column.typed::<T>().write_batch(values, definitions, repetitions).unwrap();
    column.close().unwrap();
}

/// Two row groups of the same two rows.
fn file(compression: Compression, has_dictionary: bool) -> Vec<u8> {
    let pandas = r#"{"columns": [{"field_name": "wait", "numpy_type": "timedelta64[ms]"}]}"#.to_owned();
    let properties = WriterProperties::builder()
        .set_compression(compression)
        .set_dictionary_enabled(has_dictionary)
        .set_key_value_metadata(Some(vec![KeyValue::new("pandas".into(), pandas)]));
    let schema = Arc::new(parquet::schema::parser::parse_message_type(SCHEMA).unwrap());
    let mut writer = SerializedFileWriter::new(Vec::new(), schema, Arc::new(properties.build())).unwrap();
    for _ in 0..2 {
        let (mut group, required) = (writer.next_row_group().unwrap(), [&[][..]; 2]);
        write::<Int64Type>(&mut group, &[86_400_500, -1000], required);
        write::<FloatType>(&mut group, &[0.1], [&[1, 0], &[]]);
        write::<ByteArrayType>(&mut group, &["5% \"a\",\nb\\".into()], [&[0, 1], &[]]);
        write::<Int32Type>(&mut group, &[1999, -5], required);
        write::<Int32Type>(&mut group, &[-1, 7], required);
        write::<Int32Type>(&mut group, &[365, -1], required);
        write::<Int64Type>(&mut group, &[1500, 0], required);
        write::<BoolType>(&mut group, &[true, false], required);
        write::<Int32Type>(&mut group, &[80, 443], [&[2, 2, 0], &[0, 1, 0]]);
        write::<Int64Type>(&mut group, &[4, 9], required);
        group.close().unwrap();
    }
    writer.into_inner().unwrap()
}

fn read(bytes: &[u8]) -> Result<Vec<svids_datasets::Batch>, svids_datasets::Error> {
    let mut file = tempfile::NamedTempFile::new().unwrap();
    file.write_all(bytes).unwrap();
    read_table(file.path(), &Options::default())
}

#[test]
fn every_type_reads_as_a_csv_file_would_hold_it() {
    let names = ["seen", "rate", "note", "price", "bytes", "day", "wait", "tcp.open", "ports"];
    let first = ["1970-01-02T00:00:00.5Z", "0.1", "", "19.99", "4294967295", "1971-01-01", "1.5", "true", "80,443"];
    let second = ["1969-12-31T23:59:59Z", "", "5% \"a\",\nb\\", "-0.05", "7", "1969-12-31", "0", "false", ""];
    let codecs = [Compression::SNAPPY, Compression::GZIP(Default::default()), Compression::ZSTD(Default::default())];
    let plain = file(Compression::UNCOMPRESSED, false);
    // A compressed file cannot seek, as a pipe cannot.
    let unseekable = zstd::encode_all(&plain[..], 1).unwrap();
    for bytes in codecs.map(|codec| file(codec, true)).into_iter().chain([plain, unseekable]) {
        let batch = &read(&bytes).unwrap()[0];
        let columns = batch.columns();
        assert_eq!(columns.iter().map(|column| &column.name).collect::<Vec<_>>(), names);
        assert_eq!((columns.format(), columns[0].declared), (Format::Parquet, Some(Declared::Time)));
        let rows: Vec<_> = batch.records().map(|record| std::array::from_fn(|column| record.text(column))).collect();
        assert_eq!(rows, [first, second, first, second]);
        assert_eq!(batch.record(3).line(), 4);
    }
}

#[test]
fn a_damaged_file_never_panics_and_a_cut_one_is_an_error() {
    let bytes = file(Compression::UNCOMPRESSED, true);
    for position in (8..bytes.len()).step_by(7) {
        let error = read(&bytes[..position]).unwrap_err().to_string();
        assert!(error.contains("truncated"), "{error}");
        let mut damaged = bytes.clone();
        damaged[position] ^= 0x15;
        let _ = read(&damaged);
    }
}
