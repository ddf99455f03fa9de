//! Lists the UI's built files for `src/ui.rs`, each with a compressed copy.

use std::error::Error;
use std::io::Write;
use std::path::Path;
use std::{env, fs};

use flate2::Compression;
use flate2::write::GzEncoder;

fn main() -> Result<(), Box<dyn Error>> {
    let built = Path::new(&env::var("CARGO_MANIFEST_DIR")?).join("../../ui/dist");
    let out = Path::new(&env::var("OUT_DIR")?).to_owned();
    println!("cargo::rerun-if-changed={}", built.display());

    let mut names = vec!["licenses.txt".to_owned()];
    for entry in fs::read_dir(built.join("assets"))? {
        names.push(format!("assets/{}", entry?.file_name().display()));
    }
    names.sort();

    let mut table = String::new();
    for (index, name) in names.iter().enumerate() {
        let (plain, gzip) = (built.join(name), out.join(format!("{index}.gz")));
        let mut encoder = GzEncoder::new(Vec::new(), Compression::best());
        encoder.write_all(&fs::read(&plain)?)?;
        fs::write(&gzip, encoder.finish()?)?;
        table +=
            &format!("File {{ name: {name:?}, plain: include_bytes!({plain:?}), gzip: include_bytes!({gzip:?}) }},\n");
    }
    Ok(fs::write(out.join("files.rs"), format!("&[\n{table}]"))?)
}
