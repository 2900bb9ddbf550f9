//! GeoPackage: tables of features in an SQLite database.

use std::path::Path;

use rusqlite::types::ValueRef;
use rusqlite::{Connection, OpenFlags, OptionalExtension};

use super::record::{Chunk, Cursor, Decode, Fill, Opened, Value, check_length};
use super::wkb;
use crate::error::{Error, Result, bail, quoted};
use crate::features::options::FeatureOptions;
use crate::inputs::Inputs;

fn damaged(cause: rusqlite::Error) -> Error {
    Error::new(format!("this is not a GeoPackage, or it is damaged or cut off: {cause}"))
}

fn identifier(name: &str) -> String {
    format!("\"{}\"", name.replace('"', "\"\""))
}

/// Opens the file without writing to it or beside it.
fn connect(path: &Path, inputs: &Inputs) -> Result<Connection> {
    inputs.open_with_head(path)?;
    // An editor that has the file open keeps its latest changes in a log, which can only be read by sharing memory with it.
    let log = format!("{}-wal", path.extension().unwrap_or_default().to_string_lossy());
    let is_being_edited = inputs.sidecar(path, &[log])?.is_some_and(|log| log.metadata().is_ok_and(|it| it.len() > 0));
    let escaped =
        percent_encoding::percent_encode(path.as_os_str().as_encoded_bytes(), percent_encoding::NON_ALPHANUMERIC);
    let uri = format!("file:{escaped}?immutable={}", u8::from(!is_being_edited));
    let flags = OpenFlags::SQLITE_OPEN_READ_ONLY | OpenFlags::SQLITE_OPEN_URI | OpenFlags::SQLITE_OPEN_NO_MUTEX;
    let database = Connection::open_with_flags(uri, flags).map_err(damaged)?;
    // A view is a program of the file's author, and may never end.
    database.set_db_config(rusqlite::config::DbConfig::SQLITE_DBCONFIG_ENABLE_VIEW, false).map_err(damaged)?;
    Ok(database)
}

fn all_rows<T>(
    database: &Connection,
    sql: &str,
    read: impl FnMut(&rusqlite::Row) -> rusqlite::Result<T>,
) -> Result<Vec<T>> {
    database.prepare(sql).and_then(|mut query| query.query_map([], read)?.collect()).map_err(damaged)
}

/// The code or the well-known text of a system; `None` if it is undefined.
fn system(database: &Connection, id: i64) -> Result<Option<String>> {
    let read = |row: &rusqlite::Row| {
        let text = |column| row.get::<_, String>(column).ok().filter(|text| !text.to_lowercase().contains("undefined"));
        let code = row.get::<_, u32>("organization_coordsys_id").ok();
        let is_epsg = text("organization").is_some_and(|name| name.eq_ignore_ascii_case("EPSG"));
        let known = code.filter(|&code| is_epsg && crate::Crs::from_epsg(code).is_ok());
        let by_code = |code| format!("EPSG:{code}");
        Ok(known
            .map(by_code)
            .or(text("definition_12_063"))
            .or(text("definition"))
            .or(code.filter(|_| is_epsg).map(by_code)))
    };
    let found = database.query_row("SELECT * FROM gpkg_spatial_ref_sys WHERE srs_id = ?", [id], read);
    Ok(found.optional().map_err(damaged)?.flatten())
}

pub(super) fn open(path: &Path, options: &FeatureOptions, inputs: &Inputs) -> Result<Opened> {
    let database = connect(path, inputs)?;
    let sql = "SELECT table_name, column_name, srs_id FROM gpkg_geometry_columns ORDER BY table_name";
    let mut tables: Vec<(String, String, i64)> = all_rows(&database, sql, |row| row.try_into())?;
    let names: Vec<_> = tables.iter().map(|(name, ..)| name.clone()).collect();
    let (name, geometry, system_id) = tables.swap_remove(options.choose_table(&names)?);
    let crs = options.declared(system(&database, system_id)?.as_deref())?;
    let is_view = "SELECT 1 FROM sqlite_master WHERE type = 'view' AND name = ? COLLATE NOCASE";
    if database.prepare(is_view).and_then(|mut query| query.exists([&name])).map_err(damaged)? {
        return Err(
            Error::new(format!("{} is a view, and not a table", quoted(&name))).with_hint("export it as a table")
        );
    }

    let table = identifier(&name);
    let describe = |row: &rusqlite::Row| Ok((row.get("name")?, row.get("type")?, row.get("pk")?));
    let mut described: Vec<(String, String, bool)> =
        all_rows(&database, &format!("PRAGMA table_info({table})"), describe)?;
    described.retain(|(name, ..)| !name.eq_ignore_ascii_case(&geometry));
    let is_key = |(name, kind, is_primary): &(String, String, bool)| {
        *is_primary && kind.eq_ignore_ascii_case("INTEGER") && !name.eq_ignore_ascii_case("id")
    };
    let key_column = described.iter().position(is_key);
    let needed =
        (0..described.len()).filter(|&column| options.needs(&described[column].0) || key_column == Some(column));
    let needed: Vec<(usize, bool)> =
        needed.map(|column| (column, described[column].1.eq_ignore_ascii_case("BOOLEAN"))).collect();
    let columns: Vec<String> = described.into_iter().map(|(name, ..)| name).collect();
    let selected: String = needed.iter().map(|&(column, _)| format!(", {}", identifier(&columns[column]))).collect();
    let sql = format!(
        "SELECT _rowid_, {table}.{}{selected} FROM {table} WHERE _rowid_ > ? ORDER BY _rowid_",
        identifier(&geometry)
    );
    let last_key: Vec<Option<i64>> =
        all_rows(&database, &format!("SELECT max(_rowid_) FROM {table}"), |row| row.get(0))?;
    let features = last_key.first().copied().flatten().unwrap_or(0).unsigned_abs();

    let mut after = i64::MIN;
    let fill: Fill = Box::new(move |chunk: &mut Chunk| {
        let mut query = database.prepare(&sql).map_err(damaged)?;
        let mut rows = query.query([after]).map_err(damaged)?;
        while !chunk.is_full()
            && let Some(row) = rows.next().map_err(damaged)?
        {
            let key = row.get(0).map_err(damaged)?;
            if key <= std::mem::replace(&mut after, key) {
                bail!("it is damaged: its rows are out of order");
            }
            let blob = row.get_ref(1).map_err(damaged)?.as_bytes_or_null().ok().flatten().unwrap_or_default();
            check_length(blob.len())?;
            chunk.encoded.extend_from_slice(blob);
            for (index, &(column, is_boolean)) in (2_usize..).zip(&needed) {
                match row.get_ref(index).map_err(damaged)? {
                    ValueRef::Integer(number) if is_boolean => chunk.values.push(column, Value::Boolean(number != 0)),
                    ValueRef::Integer(number) => chunk.values.push(column, Value::Integer(number)),
                    ValueRef::Real(number) => chunk.values.push(column, Value::Real(number)),
                    ValueRef::Text(text) => chunk.values.push_text(column, text),
                    ValueRef::Null | ValueRef::Blob(_) => {}
                }
            }
            chunk.end_feature();
        }
        Ok(())
    });
    let decode: Decode = Box::new(|blob, geometry, _| wkb::decode(without_header(blob)?, geometry));
    Ok(Opened { columns, key_column, crs, features, is_sorted: false, fill, decode })
}

/// The well-known binary behind a geometry's system and envelope.
fn without_header(blob: &[u8]) -> Result<&[u8]> {
    if blob.is_empty() {
        return Ok(blob);
    }
    let mut bytes = Cursor(blob);
    let [b'G', b'P', _, flags, ..] = bytes.array::<8>()? else { bail!("the geometry is not in GeoPackage's encoding") };
    bytes.bytes([0, 32, 48, 48, 64].get(usize::from(flags >> 1 & 7)).copied().unwrap_or(usize::MAX))?;
    Ok(bytes.0)
}
