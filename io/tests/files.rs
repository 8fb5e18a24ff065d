//! Seeded properties of the readers and writers.

use std::fmt::Write as _;
use std::io::Write;

use fastrand::Rng;
use flate2::Compression;
use flate2::write::GzEncoder;
use tessal_core::sparse::SparseMatrix;
use tessal_core::{Context, Field, Matrix, Precision, c32, c64, with_field};
use tessal_io::{
    Dense, Error, PartReader, Result, Values, read_matrix, read_sparse, write_matrix, write_sparse,
};

const NPY_MAGIC: &[u8] = b"\x93NUMPY";

fn read_bytes(bytes: &[u8]) -> Result<Dense> {
    let mut file = tempfile::NamedTempFile::new().unwrap();
    file.write_all(bytes).unwrap();
    Dense::read(file.path())
}

fn gzip(bytes: &[u8]) -> Vec<u8> {
    let mut encoder = GzEncoder::new(Vec::new(), Compression::fast());
    encoder.write_all(bytes).unwrap();
    encoder.finish().unwrap()
}

fn by_rows(matrix: &Dense) -> Vec<c64> {
    (0..matrix.rows * matrix.cols)
        .map(|at| matrix.get(at / matrix.cols, at % matrix.cols))
        .collect()
}

fn npy_bytes(descr: &str, fortran: bool, shape: &str, body: &[u8]) -> Vec<u8> {
    let order = if fortran { "True" } else { "False" };
    let header = format!("{{'descr': '{descr}', 'fortran_order': {order}, 'shape': {shape}, }}\n");
    [NPY_MAGIC, &[1, 0], &(header.len() as u16).to_le_bytes(), header.as_bytes(), body].concat()
}

/// Returns the text of a random Matrix Market file, with random spacing and case, and its matrix by
/// rows.
fn random_market(rng: &mut Rng) -> (String, Vec<c64>) {
    let kind = rng.choice(["real", "integer", "complex", "pattern"]).unwrap();
    let symmetry = rng.choice(["general", "symmetric", "skew-symmetric", "hermitian"]).unwrap();
    let (coordinate, rows) = (kind == "pattern" || rng.bool(), rng.usize(1..6));
    let cols = if symmetry == "general" { rng.usize(1..6) } else { rows };
    let mut places: Vec<_> = (0..cols).flat_map(|j| (0..rows).map(move |i| (i, j))).collect();
    places.retain(|(i, j)| {
        symmetry == "general" || i > j || (i == j && symmetry != "skew-symmetric")
    });
    if coordinate {
        places = (0..rng.usize(..20)).filter_map(|_| rng.choice(&places).copied()).collect();
    }
    let (format, count) = if coordinate {
        ("coordinate", places.len().to_string())
    } else {
        ("array", String::new())
    };
    let mut text =
        format!("%%MatrixMarket matrix {format} {kind} {symmetry}\n% é\n\n{rows} {cols} {count}\n");
    let mut matrix = vec![c64::default(); rows * cols];
    for (i, j) in places {
        let unit = if kind == "integer" { 1.0 } else { 0.125 };
        let [re, im] = [(); 2].map(|()| f64::from(rng.i8(..)) * unit);
        let im = if kind == "complex" && (i != j || symmetry != "hermitian") { im } else { 0.0 };
        let value = if kind == "pattern" { 1.0.into() } else { c64::new(re, im) };
        if coordinate {
            write!(text, " {} {} ", i + 1, j + 1).unwrap();
        }
        match kind {
            "complex" => write!(text, "{re:+e} {im}").unwrap(),
            "real" => text += &format!("{re:e}").replace('e', rng.choice(["e", "D"]).unwrap()),
            "integer" => write!(text, "{re}").unwrap(),
            _ => {}
        }
        text += rng.choice(["\n", "\n", "  \n\n", "\n% remark\n"]).unwrap();
        matrix[i * cols + j] += value;
        match symmetry {
            "symmetric" if i != j => matrix[j * cols + i] += value,
            "skew-symmetric" => matrix[j * cols + i] -= value,
            "hermitian" if i != j => matrix[j * cols + i] += value.conj(),
            _ => {}
        }
    }
    let styles: [fn(&str) -> String; 5] = [
        |text| text.to_uppercase(),
        |text| text.replace('\n', "\r\n"),
        |text| text.replace(' ', "\t "),
        |text| text.trim_end().to_owned(),
        |text| format!("\u{feff}{text}"),
    ];
    (styles.iter().fold(text, |text, style| if rng.bool() { style(&text) } else { text }), matrix)
}

#[test]
fn every_kind_of_matrix_market_is_read() {
    for seed in 0..1000 {
        let (text, expected) = random_market(&mut Rng::with_seed(seed));
        let bytes = if seed % 4 == 0 { gzip(text.as_bytes()) } else { text.clone().into_bytes() };
        let matrix = read_bytes(&bytes).unwrap_or_else(|error| panic!("{error}\n{text}"));
        assert_eq!(by_rows(&matrix), expected, "{text}");
    }
}

#[test]
fn every_npy_type_is_read_in_both_orders() {
    macro_rules! types {
        ($($code:literal $type:ty),*) => {
            [$(($code, [1u8, 2, 3, 4, 5, 6].map(|x| (x as $type).to_le_bytes().to_vec()))),*]
        };
    }
    let types = types!("f4" f32, "f8" f64, "i1" i8, "i2" i16, "i4" i32, "i8" i64, "u1" u8, "u2" u16,
        "u4" u32, "u8" u64, "c8" f32, "c16" f64);
    for (code, numbers) in types {
        for (endian, fortran) in [('<', false), ('<', true), ('>', false), ('>', true)] {
            let mut numbers = numbers.clone();
            numbers.iter_mut().filter(|_| endian == '>').for_each(|bytes| bytes.reverse());
            let (shape, expected) = match (code.starts_with('c'), fortran) {
                (true, _) => ("(3,)", [1.0, 3.0, 5.0].map(|re| c64::new(re, re + 1.0)).to_vec()),
                (_, false) => ("(2, 3)", [1.0, 2.0, 3.0, 4.0, 5.0, 6.0].map(c64::from).to_vec()),
                (_, true) => ("(2, 3)", [1.0, 3.0, 5.0, 2.0, 4.0, 6.0].map(c64::from).to_vec()),
            };
            let bytes = npy_bytes(&format!("{endian}{code}"), fortran, shape, &numbers.concat());
            for bytes in [gzip(&bytes), bytes] {
                assert_eq!(by_rows(&read_bytes(&bytes).unwrap()), expected, "{endian}{code}");
            }
        }
    }
}

#[test]
fn a_large_npy_is_read_in_parallel_chunks() {
    let values: Vec<f64> = (0..3_000_000).map(f64::from).collect();
    let bytes = npy_bytes("<f8", false, "(3000000,)", bytemuck::cast_slice(&values));
    assert!(matches!(read_bytes(&bytes).unwrap().values, Values::F64(read) if read == values));
}

#[test]
fn written_numbers_read_back_to_the_same_bits() {
    fn random<T: Field>(rng: &mut Rng) -> Dense {
        let any_bits =
            || bytemuck::pod_read_unaligned::<T>(&rng.u128(..).to_ne_bytes()[..size_of::<T>()]);
        let edges = [-0.0, 5e-324, 1e-45].map(|x| T::from_c64(c64::new(x, -x)));
        let finite = std::iter::repeat_with(any_bits).filter(|x| x.to_c64().is_finite());
        Dense::column_major(50, 7, edges.into_iter().chain(finite).take(350).collect())
    }
    let bits = |matrix: &Dense| bytemuck::cast_slice::<c64, u64>(&by_rows(matrix)).to_vec();
    let (folder, mut rng) = (tempfile::tempdir().unwrap(), Rng::with_seed(1));
    for &precision in Precision::FIELDS {
        for name in ["x.mtx", "x.MTX.gz", "x.npy"] {
            let matrix = with_field!(precision, T => random::<T>(&mut rng), _ => unreachable!());
            let path = folder.path().join(name);
            matrix.write(&path).unwrap();
            assert_eq!(bits(&Dense::read(&path).unwrap()), bits(&matrix), "{precision} {name}");
        }
    }
}

#[test]
fn faults_are_named() {
    let market = |rest: &str| format!("%%MatrixMarket matrix {rest}").into_bytes();
    let general = |rest: &str| market(&format!("coordinate real general\n{rest}"));
    let whole = gzip(&general("1 1 1\n1 1 1\n"));
    let cases = [
        (vec![], "line 1: the file is empty"),
        (b"1,2\n3,4\n".to_vec(), "line 1: expected a .npy file, or a Matrix Market banner"),
        (market("array quaternion general\n"), "line 1: the banner has `quaternion`"),
        (market("array real general\r1 1\r1\r"), "line 1: the lines end in CR alone"),
        (general("% only this\n"), "line 2: the file ends before its size line"),
        (general("2 2\n"), "line 2: expected the numbers of rows, columns and entries"),
        (general("2 2 2\n1 1 1\n"), "line 3: the file ends after 1 of its 2 entries"),
        (general("2 2 1\n1 1 1\n2 2 1\n"), "line 4: there are more entries"),
        (general("2 2 1\n0 1 1\n"), "line 3: the row index `0`"),
        (general("2 2 1\n\n1 3 1\n"), "line 4: the column index `3`"),
        (general("2 2 1\n1 1 1,5\n"), "line 3: `1,5` has a comma"),
        (general("2 2 1\n1 1 1 5\n"), "line 3: expected 3 numbers"),
        (general("2 2 1\n1 1 NaN\n"), "line 3: `NaN` is not finite"),
        (general("2 2 1\n1 1 1D999\n"), "line 3: `1D999` is not finite"),
        (general("2 2 2\n1 1 1e308\n1 1 1e308\n"), "line 4: the repeats"),
        (general("2 2 99999999999\n"), "line 2: the file is too short"),
        (general("9999999 9999999 0\n"), "line 2: a dense 9999999 × 9999999 matrix takes"),
        (general("99999999999 99999999999 0\n"), "more memory than there is"),
        (gzip(&market("array real general\n9999 9999\n1\n")), "line 2: the file is too short"),
        (gzip(&general(&" ".repeat(3 << 20))), "line 2: the line is longer"),
        (whole[..whole.len() - 4].to_vec(), "cannot read"),
        (market("array integer general\n1 1\n1.5\n"), "line 3: the banner says integer"),
        (market("array real symmetric\n1 2\n1\n"), "line 2: a matrix with a symmetry is square"),
        (market("array complex hermitian\n1 1\n1 1\n"), "line 3: the diagonal of a Hermitian"),
        (market("coordinate real skew-symmetric\n1 1 1\n1 1 1\n"), "line 3: the diagonal"),
        (
            market("coordinate pattern symmetric\n2 2 2\n2 1\n1 2\n"),
            "line 4: there are entries on both",
        ),
        (npy_bytes("<f8", false, "(2, 2)", &[0; 31]), "too short for 2 × 2"),
        (npy_bytes("<f8", false, "(2, 2)", &[0; 33]), "too long for 2 × 2"),
        (npy_bytes("<f8", false, "(99999999999, 99999999999)", &[]), "too short"),
        (npy_bytes("<f8", false, "(1, 1, 1)", &[0; 8]), "1 or 2 dimensions"),
        (npy_bytes("<U2", false, "(1,)", &[0; 8]), "must be floats"),
        (
            npy_bytes("<f4", false, "(1, 2)", &[[0; 4], [255; 4]].concat()),
            "entry (1, 2) is not finite",
        ),
        ([NPY_MAGIC, &[2, 0], &[255; 4]].concat(), "is not that of a matrix"),
    ];
    for (bytes, expected) in cases {
        let message = read_bytes(&bytes).expect_err(expected).to_string();
        assert!(message.contains(expected), "`{message}` lacks `{expected}`");
    }
}

#[test]
fn a_damaged_file_gives_an_input_error_or_finite_values() {
    for seed in 0..3000 {
        let rng = &mut Rng::with_seed(seed);
        let mut bytes = match seed % 3 {
            0 => random_market(rng).0.into_bytes(),
            1 => gzip(random_market(rng).0.as_bytes()),
            _ => npy_bytes("<f8", true, "(2, 2)", &[0x7f; 32]),
        };
        let at = rng.usize(..bytes.len());
        match rng.u8(..3) {
            0 => bytes.truncate(at),
            1 => bytes[at] = rng.u8(..),
            _ => bytes.insert(at, rng.choice(*b"09-. \n(,").unwrap()),
        }
        match read_bytes(&bytes) {
            Ok(matrix) => assert!(by_rows(&matrix).iter().all(|x| x.is_finite()), "seed {seed}"),
            Err(error) => assert!(matches!(error, Error::File { .. }), "seed {seed}"),
        }
    }
}

#[test]
fn a_part_of_an_npy_file_is_that_part_of_the_whole_and_a_wrong_length_is_refused() {
    let mut rng = Rng::with_seed(9);
    for _ in 0..300 {
        let (rows, cols) = (rng.usize(1..9), rng.usize(1..9));
        let (descr, size) = rng.choice([("<i8", 8), (">i2", 2), ("|u1", 1)]).unwrap();
        let (excess, packed) = (rng.choice([0, 0, 1, -1]).unwrap(), rng.bool());
        let body =
            Vec::from_iter((0..(rows * cols * size).strict_add_signed(excess)).map(|_| rng.u8(..)));
        let bytes = npy_bytes(descr, rng.bool(), &format!("({rows}, {cols})"), &body);
        let mut file = tempfile::NamedTempFile::new().unwrap();
        file.write_all(&if packed { gzip(&bytes) } else { bytes }).unwrap();
        let indices = [rows, cols].map(|len| Vec::from_iter((0..len).filter(|_| rng.bool())));
        let part = PartReader::open(file.path()).and_then(|reader| reader.read(&indices));
        let expected = Dense::read(file.path()).map(|whole| whole.part(&indices));
        assert_eq!(part.is_ok(), excess == 0);
        let [part, expected] = [part, expected]
            .map(|part| part.map(|part| by_rows(&part)).map_err(|error| error.to_string()));
        assert_eq!(part, expected);
    }
}

#[test]
fn a_part_of_a_damaged_gzip_is_refused_like_the_whole() {
    let sound = gzip(&npy_bytes("|u1", false, "(2, 2)", &[1, 2, 3, 4]));
    let mut wrong_sum = sound.clone();
    let cut = sound[..sound.len() - 4].to_vec();
    wrong_sum[sound.len() - 8] ^= 1;
    for bytes in [wrong_sum, cut] {
        let mut file = tempfile::NamedTempFile::new().unwrap();
        file.write_all(&bytes).unwrap();
        let part =
            PartReader::open(file.path()).and_then(|reader| reader.read(&[vec![0], vec![1]]));
        assert_eq!(
            part.unwrap_err().to_string(),
            Dense::read(file.path()).unwrap_err().to_string()
        );
    }
}

#[test]
fn a_matrix_on_a_device_is_saved_and_loaded() {
    let queue = Context::new(Box::new(tessal_backend_cpu::Cpu::new())).unwrap().queue().unwrap();
    let folder = tempfile::tempdir().unwrap();
    let a = Matrix::from_row_major(&queue, 2, 3, &[1.0, 2.0, 3.0, 4.0, 5.0, 1e300]).unwrap();
    for name in ["a.mtx", "a.mtx.gz", "a.npy"] {
        let path = folder.path().join(name);
        write_matrix(&path, &a).unwrap();
        let loaded = read_matrix::<f64>(&queue, &path).unwrap();
        assert_eq!(loaded.to_column_major().unwrap(), a.to_column_major().unwrap());
        let narrow = read_matrix::<f32>(&queue, &path).unwrap_err().to_string();
        assert!(narrow.ends_with("entry (2, 3) overflows f32"), "{narrow}");
    }
    assert!(matches!(write_matrix(folder.path().join("a.csv"), &a), Err(Error::File { .. })));
    let batch = Matrix::<f32>::batch_of_zeros(&queue, 2, 2, 3).unwrap();
    assert!(matches!(write_matrix(folder.path().join("b.npy"), &batch), Err(Error::Transfer(_))));
}

#[test]
fn a_sparse_matrix_is_saved_and_loaded() {
    let folder = tempfile::tempdir().unwrap();
    let entries = [(2, 0, c32::new(0.1, -2.0)), (0, 3, c32::new(4.0, 0.0))];
    let a = SparseMatrix::from_triplets(3, 5, entries).unwrap();
    for name in ["a.mtx", "a.mtx.gz"] {
        let path = folder.path().join(name);
        write_sparse(&path, &a).unwrap();
        let loaded = read_sparse::<c32>(&path).unwrap();
        assert_eq!((loaded.rows(), loaded.cols()), (3, 5));
        assert_eq!(Vec::from_iter(loaded.triplets()), entries);
        let real = read_sparse::<f64>(&path).unwrap_err().to_string();
        assert!(real.contains("the values are complex"), "{real}");
    }
    assert!(write_sparse(folder.path().join("a.npy"), &a).is_err());
}
