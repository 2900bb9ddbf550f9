//! OpenStreetMap's XML, as its site, JOSM and Overpass write it.

use std::io::{BufReader, Read};
use std::str::FromStr;

use glam::DVec2;
use quick_xml::events::Event;
use quick_xml::{Reader, XmlVersion};

use super::store::Writer;
use super::tags::Tags;
use crate::error::{bail, quoted};
use crate::text::decode;
use crate::{Error, Result};

/// Ids from here up are given to what Overpass writes without any.
const FIRST_MADE_UP_ID: i64 = i64::MIN;

/// The node, way or relation that is being read.
#[derive(Default)]
struct Open {
    id: i64,
    is_deleted: bool,
    lon_lat: Option<DVec2>,
    nodes: Vec<i64>,
    ways: Vec<i64>,
    tags: Tags,
}

struct Parser<'a> {
    writer: &'a mut Writer,
    open: Open,
    made_up_ids: i64,
}

/// Counts the lines that pass through it.
struct Lines<R> {
    text: R,
    /// Before the last piece that was read.
    before: u64,
    last: Vec<u8>,
    bytes_before: u64,
}

impl<R: Read> Read for Lines<R> {
    fn read(&mut self, into: &mut [u8]) -> std::io::Result<usize> {
        let length = self.text.read(into)?;
        self.before += memchr::memchr_iter(b'\n', &self.last).count() as u64;
        self.bytes_before += self.last.len() as u64;
        into[..length].clone_into(&mut self.last);
        Ok(length)
    }
}

impl<R> Lines<R> {
    fn line_at(&self, offset: u64) -> String {
        let within = (offset.saturating_sub(self.bytes_before) as usize).min(self.last.len());
        format!("line {}", self.before + memchr::memchr_iter(b'\n', &self.last[..within]).count() as u64 + 1)
    }
}

pub(super) fn read(text: impl Read, writer: &mut Writer) -> Result<()> {
    let mut reader = Reader::from_reader(BufReader::new(Lines { text, before: 0, last: Vec::new(), bytes_before: 0 }));
    reader.config_mut().expand_empty_elements = true;
    let mut parser = Parser { writer, open: Open::default(), made_up_ids: FIRST_MADE_UP_ID };
    let (mut buffer, mut depth, mut has_root) = (Vec::new(), 0_u64, false);
    loop {
        buffer.clear();
        let result = match reader.read_event_into(&mut buffer) {
            Ok(Event::Start(start)) if depth == 0 && start.local_name().as_ref() != b"osm" => {
                bail!("this is no OpenStreetMap file: it starts with <{}>", decode(start.local_name().as_ref()))
            }
            Ok(Event::Start(start)) => {
                has_root = true;
                depth += 1;
                let attributes = start.attributes().map(|attribute| {
                    let attribute = attribute.map_err(Error::new)?;
                    let value = attribute.normalized_value(XmlVersion::Implicit1_0).map_err(Error::new)?;
                    Ok((decode(attribute.key.as_ref()).into_owned(), value))
                });
                attributes
                    .collect::<Result<Tags>>()
                    .and_then(|it| parser.start(start.local_name().as_ref(), &it, depth))
            }
            Ok(Event::End(end)) => {
                depth = depth.saturating_sub(1);
                parser.end(end.local_name().as_ref())
            }
            Ok(Event::Eof) if !has_root => bail!("this is no OpenStreetMap file: it has no <osm> element"),
            Ok(Event::Eof) if depth == 0 => return Ok(()),
            Ok(Event::Eof) => Err(Error::new("the file is cut off")),
            Ok(_) => Ok(()),
            Err(cause) => Err(Error::new(cause)),
        };
        result.map_err(|error| error.at(reader.get_ref().get_ref().line_at(reader.buffer_position())))?;
    }
}

fn number<T: FromStr>(attributes: &Tags, name: &str) -> Result<Option<T>> {
    let parse =
        |text: &str| text.parse().map_err(|_| Error::new(format!("`{name}` is {}, not a number", quoted(text))));
    attributes.get(name).map(parse).transpose()
}

fn position(attributes: &Tags, [lon, lat]: [&str; 2]) -> Result<Option<DVec2>> {
    Ok(number(attributes, lon)?.zip(number(attributes, lat)?).map(DVec2::from))
}

impl Parser<'_> {
    fn made_up_id(&mut self) -> i64 {
        self.made_up_ids += 1;
        self.made_up_ids
    }

    fn start(&mut self, name: &[u8], attributes: &Tags, depth: u64) -> Result<()> {
        match name {
            b"bounds" if depth == 2 => {
                let min = position(attributes, ["minlon", "minlat"])?;
                let corners = min.zip(position(attributes, ["maxlon", "maxlat"])?);
                // JOSM lists each box that was downloaded.
                let [low, high] = self.writer.declared.unwrap_or([DVec2::MAX, DVec2::MIN]);
                let corners =
                    corners.filter(|(min, max)| min.abs().max(max.abs()).cmple(DVec2::new(180.0, 90.0)).all());
                self.writer.declared = corners.map(|(min, max)| [low.min(min), high.max(max)]).or(self.writer.declared);
            }
            b"node" | b"way" | b"relation" => {
                self.open = Open {
                    id: number(attributes, "id")?.ok_or_else(|| Error::new("an element has no `id`"))?,
                    is_deleted: attributes.get("action") == Some("delete")
                        || attributes.get("visible") == Some("false"),
                    lon_lat: position(attributes, ["lon", "lat"])?,
                    ..Open::default()
                }
            }
            b"tag" => {
                let pair = attributes.get("k").zip(attributes.get("v"));
                self.open.tags.0.extend(pair.map(|(key, value)| (key.to_owned(), value.to_owned())));
            }
            b"nd" => {
                let id = number(attributes, "ref")?.unwrap_or_else(|| self.made_up_id());
                self.open.nodes.push(id);
                if let Some(lon_lat) = position(attributes, ["lon", "lat"])? {
                    self.writer.node(id, lon_lat, Tags::default())?;
                }
            }
            b"member" if attributes.get("type") == Some("way") => {
                self.open.ways.extend(number::<i64>(attributes, "ref")?)
            }
            _ => {}
        }
        Ok(())
    }

    fn end(&mut self, name: &[u8]) -> Result<()> {
        // Overpass may write a way's points into the relation that has it.
        if name == b"member" && !self.open.nodes.is_empty() {
            let id = self.made_up_id();
            self.open.ways.pop();
            self.open.ways.push(id);
            return self.writer.way(id, &std::mem::take(&mut self.open.nodes), Tags::default());
        } else if !matches!(name, b"node" | b"way" | b"relation") {
            return Ok(());
        }
        let Open { id, is_deleted, lon_lat, nodes, ways, tags } = std::mem::take(&mut self.open);
        match name {
            _ if is_deleted => Ok(()),
            b"node" => lon_lat.map_or(Ok(()), |lon_lat| self.writer.node(id, lon_lat, tags)),
            b"way" => self.writer.way(id, &nodes, tags),
            _ => self.writer.relation(id, ways, tags),
        }
    }
}
