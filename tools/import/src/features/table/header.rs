//! Works out from a table's first rows how it is written: its delimiter, its header and its decimal mark.

use super::split::{Dialect, Record};
use crate::axes::Up;
use crate::error::{Error, Result, bail, quoted};
use crate::features::field::{self, Field, PerField};
use crate::features::number::{self, Decimal};
use crate::features::options::FeatureOptions;
use crate::text::decode;
use crate::units::length_unit_m;

/// Titles and notes may take this many rows above the header.
const HEADER_WITHIN: usize = 100;

/// Which columns give the position.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(super) enum Position {
    /// East, north and up, of which the last may be missing. North is negated if the table is Y-up.
    Grid([Field; 3]),
    LonLat,
    OneCell,
}

pub(super) struct Header {
    pub dialect: Dialect,
    pub names: Vec<String>,
    pub columns: PerField<Option<usize>>,
    /// The columns that are kept as attributes.
    pub stored: Vec<usize>,
    pub position: Position,
    pub decimal: Decimal,
    /// The length of the unit of each column that a row under the header gives one for.
    pub units_m: Vec<(Field, f64)>,
    /// Where the rows start.
    pub body: Record,
    pub warnings: Vec<Error>,
}

struct Candidate {
    dialect: Dialect,
    record: Record,
    names: Vec<String>,
    /// Each field with a column that stands for it.
    fields: Vec<(Field, usize)>,
}

impl Candidate {
    fn positions(&self, options: &FeatureOptions) -> Vec<Position> {
        use Field::{Lat, LatLon, Lon, X, Y, Z};
        let grid = if options.up == Up::Y { [X, Z, Y] } else { [X, Y, Z] };
        let all = [(Position::Grid(grid), &grid[..2]), (Position::LonLat, &[Lon, Lat]), (Position::OneCell, &[LatLon])];
        let is_named =
            |needs: &[Field]| needs.iter().any(|field| field.is_horizontal() && options.columns.contains_key(field));
        let any_named = all.iter().any(|(_, needs)| is_named(needs));
        let has = |need: &Field| self.fields.iter().any(|(field, _)| field == need);
        let usable = all.into_iter().filter(|(_, needs)| needs.iter().all(has) && (is_named(needs) || !any_named));
        usable.map(|(position, _)| position).collect()
    }

    fn blame(&self, error: Error) -> Error {
        error.at(format!("line {}", self.record.line))
    }

    fn check_named_columns(&self, options: &FeatureOptions) -> Result<()> {
        match options.columns.iter().find(|(named, _)| self.fields.iter().all(|(field, _)| field != *named)) {
            None => Ok(()),
            Some((field, name)) => {
                let error =
                    Error::new(format!("there is no column {}, which `columns.{}` names", quoted(name), field.name()));
                Err(self.blame(error.suggest(name, self.names.iter().map(String::as_str))))
            }
        }
    }
}

impl Header {
    /// `start` is the start of the file, and all of it if it is `whole`.
    pub fn find(start: &[u8], whole: bool, options: &FeatureOptions) -> Result<Self> {
        if start.starts_with(b"PK\x03\x04") || start.starts_with(b"\xd0\xcf\x11\xe0") {
            return Err(Error::new("this is a workbook or an archive, not text").with_hint("save the sheet as CSV"));
        } else if start.iter().take(1024).any(|&byte| byte == 0) {
            return Err(Error::new("this is not a text file").with_hint("unpack it, or save it as CSV"));
        }
        let count = |byte| memchr::memchr_iter(byte, start).count();
        let newline = if count(b'\r') > 2 * count(b'\n') + 1 || count(b'\n') == 0 { b'\r' } else { b'\n' };
        let mut candidates = Vec::new();
        for delimiter in options.delimiter.map_or(b",;\t|".to_vec(), |delimiter| vec![delimiter]) {
            let dialect = Dialect { delimiter, newline };
            for record in dialect.cut(start, 1, whole).records.into_iter().take(HEADER_WITHIN) {
                let cells = dialect.cells(&start[record.bytes.clone()]);
                let names: Vec<_> = cells.map(|name| decode(&name).into_owned()).collect();
                let meanings = |(column, name): (usize, &String)| {
                    options.meanings(name).into_iter().map(move |field| (field, column))
                };
                let fields = names.iter().enumerate().flat_map(meanings).collect();
                let candidate = Candidate { dialect, record, names, fields };
                let is_header = !candidate.positions(options).is_empty();
                candidates.push(candidate);
                if is_header {
                    break;
                }
            }
        }
        let likeness = |candidate: &Candidate| {
            let is_header = !candidate.positions(options).is_empty();
            let line = std::cmp::Reverse(candidate.record.line);
            (
                is_header,
                is_header.then_some(line),
                candidate.fields.len(),
                candidate.names.len().min(2),
                line,
                candidate.names.len(),
            )
        };
        match candidates.into_iter().rev().max_by_key(likeness) {
            Some(best) => Self::from_candidate(best, start, whole, options),
            None if start.trim_ascii().is_empty() => bail!("the file is empty; a table needs at least its header"),
            None => bail!("the first row does not end: it has an open quote, or is longer than the limit"),
        }
    }

    fn from_candidate(header: Candidate, start: &[u8], whole: bool, options: &FeatureOptions) -> Result<Self> {
        header.check_named_columns(options)?;
        options.attributes.check(header.names.iter().map(String::as_str)).map_err(|error| header.blame(error))?;
        let projected = options.crs.as_ref().is_some_and(|crs| !crs.is_geographic()) || options.local;
        let position = match header.positions(options)[..] {
            [] => {
                let names: Vec<_> = header.names.iter().take(20).map(|name| quoted(name)).collect();
                let error = Error::new(format!("no columns give a position: the header is {}", names.join(", ")));
                let hint = "a table needs a header with x and y, or lon and lat; name others with `columns = { x = ..., y = ... }`";
                return Err(header.blame(error.with_hint(hint)));
            }
            [only] => only,
            [grid @ Position::Grid(_), ..] if projected => grid,
            [Position::LonLat, Position::OneCell] => Position::LonLat,
            _ => {
                let error = Error::new("the position is ambiguous: there are columns for both x, y and lon, lat");
                let hint = "choose with `columns = { lon = ..., lat = ... }` or `columns = { x = ..., y = ... }`";
                return Err(header.blame(error.with_hint(hint)));
            }
        };
        if projected && !matches!(position, Position::Grid(_)) {
            let error = Error::new("`crs` is for x and y, and the table has longitude and latitude");
            return Err(
                header.blame(error.with_hint("remove `crs`, or name the columns as `columns = { x = ..., y = ... }`"))
            );
        }

        let mut columns = PerField::<Option<usize>>::default();
        let is_used = |field: Field| match position {
            _ if !field.is_horizontal() => true,
            Position::Grid(_) => matches!(field, Field::X | Field::Y),
            Position::LonLat => matches!(field, Field::Lon | Field::Lat),
            Position::OneCell => field == Field::LatLon,
        };
        for &(field, column) in header.fields.iter().filter(|(field, _)| is_used(*field)) {
            let spelled_so = |column: usize| options.columns.get(&field) == Some(&header.names[column]);
            match columns[field] {
                Some(other) if spelled_so(other) == spelled_so(column) => {
                    let [first, second] =
                        [other, column].map(|at| format!("{} ({})", at + 1, quoted(&header.names[at])));
                    let error =
                        Error::new(format!("`{}` is ambiguous: it could be column {first} or {second}", field.name()));
                    return Err(header.blame(error.with_hint("rename one, or choose under `columns`")));
                }
                Some(other) if spelled_so(other) => {}
                _ => columns[field] = Some(column),
            }
        }

        let mut end = (header.record.bytes.end + 1).min(start.len());
        let first_row = header.dialect.cut(&start[end..], 1, whole).records.into_iter().next();
        let first_cells = first_row.iter().flat_map(|record| header.dialect.cells(&start[end..][record.bytes.clone()]));
        let first_cells: Vec<_> = first_cells.map(|cell| decode(&cell).into_owned()).collect();
        let units_m = units_row(&first_cells, &columns);
        // A row of units with no position is skipped as any such row is, and so keeps its number.
        let is_filled =
            |field: &Field| columns[*field].and_then(|at| first_cells.get(at)).is_some_and(|it| !it.is_empty());
        if let Some(record) =
            first_row.filter(|_| units_m.is_some() && Field::ALL.iter().filter(|it| it.is_horizontal()).any(is_filled))
        {
            end = (end + record.bytes.end + 1).min(start.len());
        }
        let units_m = units_m.unwrap_or_default();
        let lines = memchr::memchr_iter(header.dialect.newline, &start[..end]).count() as u64;
        let decimal = decimal_mark(&start[end..], whole, header.dialect, &columns);
        let warnings = header.names.iter().filter_map(|name| unknown_unit(name, options, &columns)).collect();
        let body = Record { bytes: end..start.len(), line: lines + 1 };
        let stored = (0..header.names.len()).filter(|&at| options.attributes.includes(&header.names[at])).collect();
        Ok(Self {
            stored,
            dialect: header.dialect,
            names: header.names,
            columns,
            position,
            decimal,
            units_m,
            body,
            warnings,
        })
    }
}

/// The lengths of its units, if this row holds nothing but units where numbers belong.
fn units_row(cells: &[String], columns: &PerField<Option<usize>>) -> Option<Vec<(Field, f64)>> {
    let numeric = Field::ALL.into_iter().filter(|field| field.is_number() || *field == Field::LatLon);
    let named =
        numeric.filter_map(|field| Some((field, cells.get(columns[field]?)?.trim_matches(['(', ')', '[', ']', ' ']))));
    let named: Vec<_> = named.filter(|(_, name)| !matches!(*name, "" | "-")).collect();
    let mut units_m = Vec::new();
    for &(field, name) in &named {
        let is_degrees =
            name.starts_with('°') || name.to_lowercase().contains("deg") || name.eq_ignore_ascii_case("dd");
        match length_unit_m(name) {
            Some(unit_m) if field.is_length() => units_m.push((field, unit_m)),
            _ if is_degrees && field != Field::Height => {}
            _ => return None,
        }
    }
    (!named.is_empty()).then_some(units_m)
}

fn unknown_unit(name: &str, options: &FeatureOptions, columns: &PerField<Option<usize>>) -> Option<Error> {
    let field = Field::named(field::split_unit(&field::plain(name)).0).filter(|&field| columns[field].is_none())?;
    let warning =
        Error::new(format!("the column {} is not used, since its unit is not metres or degrees", quoted(name)));
    (field.is_number() && !field.is_horizontal() && options.meanings(name).is_empty())
        .then(|| warning.with_hint("name it under `columns`, and convert it under `factors`"))
}

fn decimal_mark(rows: &[u8], whole: bool, dialect: Dialect, columns: &PerField<Option<usize>>) -> Decimal {
    let numeric: Vec<_> =
        Field::ALL.into_iter().filter(|field| field.is_number()).filter_map(|field| columns[field]).collect();
    let mut marks = std::collections::BTreeSet::<u8>::new();
    let mut implied = marks.clone();
    for record in dialect.cut(rows, 1, whole).records.into_iter().take(2000) {
        for (_, cell) in dialect.cells(&rows[record.bytes]).enumerate().filter(|(column, _)| numeric.contains(column)) {
            marks.extend(number::evident_mark(&cell));
            implied.extend(number::implied_mark(&cell));
        }
    }
    match (marks.union(&implied).collect::<Vec<_>>().as_slice(), implied.is_empty()) {
        (&[&mark], true) => Decimal::Seen(mark),
        (&[&mark], false) => Decimal::Stated(mark),
        _ => Decimal::Unknown,
    }
}
