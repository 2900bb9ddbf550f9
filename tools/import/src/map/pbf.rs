//! OpenStreetMap's binary format.

use std::fs::File;
use std::io::BufReader;

use glam::DVec2;
use osmpbf::{BlobDecode, BlobReader, Element, RelMemberType};
use rayon::prelude::*;

use super::store::Writer;
use super::tags::Tags;
use crate::error::{bail, quoted};
use crate::{Error, Result};

/// So many blocks are unpacked at once.
const BLOCKS_AT_ONCE: usize = 8;

const UNDERSTOOD: [&str; 3] = ["OsmSchema-V0.6", "DenseNodes", "LocationsOnWays"];

pub(super) fn read(file: File, writer: &mut Writer) -> Result<()> {
    let mut blobs = BlobReader::new(BufReader::new(file)).zip(1..);
    let damaged = |cause: osmpbf::Error, number: u64| {
        Error::new(format!("the file is cut off or damaged: {cause}")).at(format!("block {number}"))
    };
    loop {
        let some = blobs.by_ref().take(BLOCKS_AT_ONCE);
        let some = some.map(|(blob, number)| Ok((blob.map_err(|cause| damaged(cause, number))?, number)));
        let some = some.collect::<Result<Vec<_>>>()?;
        if some.is_empty() {
            return Ok(());
        }
        let decoded = some.par_iter().map(|(blob, number)| blob.decode().map_err(|cause| damaged(cause, *number)));
        for block in decoded.collect::<Vec<_>>() {
            match block? {
                BlobDecode::OsmHeader(header) => {
                    if let Some(unknown) =
                        header.required_features().iter().find(|it| !UNDERSTOOD.contains(&it.as_str()))
                    {
                        bail!("it needs the feature {}, which is not supported", quoted(unknown));
                    }
                    let corners =
                        |it: osmpbf::HeaderBBox| [DVec2::new(it.left, it.bottom), DVec2::new(it.right, it.top)];
                    writer.declared = header.bbox().map(corners).map(|[a, b]| [a.min(b), a.max(b)]);
                }
                BlobDecode::OsmData(block) => block.elements().try_for_each(|element| add(element, writer))?,
                BlobDecode::Unknown(_) => {}
            }
        }
    }
}

fn add(element: Element<'_>, writer: &mut Writer) -> Result<()> {
    match element {
        Element::Node(node) => writer.node(node.id(), DVec2::new(node.lon(), node.lat()), node.tags().collect()),
        Element::DenseNode(node) => writer.node(node.id(), DVec2::new(node.lon(), node.lat()), node.tags().collect()),
        Element::Way(way) => {
            for (node, place) in way.refs().zip(way.node_locations()) {
                writer.node(node, DVec2::new(place.lon(), place.lat()), Tags::default())?;
            }
            writer.way(way.id(), &Vec::from_iter(way.refs()), way.tags().collect())
        }
        // The crate would panic on a member of no known type.
        Element::Relation(relation) => {
            let members = std::panic::catch_unwind(std::panic::AssertUnwindSafe(|| Vec::from_iter(relation.members())));
            let members = members.map_err(|_| Error::new("it is damaged").at(format!("relation {}", relation.id())))?;
            let ways = members.iter().filter(|member| member.member_type == RelMemberType::Way);
            writer.relation(relation.id(), ways.map(|member| member.member_id).collect(), relation.tags().collect())
        }
    }
}
