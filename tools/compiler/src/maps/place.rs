//! Bakes a town's meshes, square by square, and places them and its props.

use std::collections::BTreeMap;

use glam::{DVec2, DVec3, Quat};
use rayon::prelude::*;
use timberline_format::{PaletteModel, StartCamera};
use timberline_import::model::Surface;
use timberline_scene::Material;
use timberline_town::{Built, Entry, Look, Mesh, Pattern, Prop, Town};

use crate::Result;
use crate::bake::{BakedTexture, Level, Shape, Usage, bake_pixels, pack};
use crate::cells::{Intake, Row};
use crate::landscape::Graded;
use crate::output::{Recipe, Store};
use crate::sources::{Ids, Sources};

/// The most features whose meshes one thread holds, and how many such lots are made before their rows are handed over.
const LOT_FEATURES: usize = 2048;
const LOTS_AT_ONCE: usize = 64;

/// The start camera looks at the fullest square of this edge, from here.
const CENTRE_M: f64 = 400.0;
const EYE_M: DVec3 = DVec3::new(220.0, -520.0, 230.0);

type Materials = BTreeMap<Look, Material<BakedTexture>>;

fn bake_materials(store: &Store) -> Result<Materials> {
    let bake = |pattern: Pattern| {
        let usage = match pattern {
            Pattern::Color(_) | Pattern::Lights(_) => Usage::Color,
            Pattern::Finish(_) => Usage::Data,
            Pattern::Ripples => Usage::Normal,
        };
        store.cached(Recipe::new("pattern", pattern), |store| bake_pixels(store, pattern.draw(), usage))
    };
    let materials = Look::ALL.into_par_iter().map(|look| {
        let material = look.material();
        let textures = material.maps().into_iter().flatten().map(|map| bake(map.texture));
        let mut textures = textures.collect::<Result<Vec<_>>>()?.into_iter();
        Ok((look, material.with_textures(|_| textures.next())))
    });
    materials.collect()
}

fn shape(Mesh { name, levels, .. }: Mesh, materials: &Materials) -> Shape {
    let surface = |part: timberline_town::Part| {
        let mut material = materials[&part.look].clone();
        material.class = part.class;
        Surface { geometry: part.geometry, material }
    };
    let levels = levels
        .into_iter()
        .map(|it| Level { error_m: it.error_m, surfaces: it.parts.into_iter().map(surface).collect() });
    Shape { name: name.into(), levels: levels.collect(), dense: None }
}

fn with_prop(row: Row, prop: &Prop, sources: &Sources) -> Row {
    let model =
        sources.config.models.iter().position(|model| model.name == prop.model).expect("the style has been checked");
    let own_m = sources.models[model].palette.bounds.max.z;
    Row {
        position: prop.position.into(),
        rotation: Quat::from_rotation_z(prop.yaw_deg.to_radians() as f32).to_array(),
        scale: [prop.height_m.filter(|_| own_m > 0.01).map_or(1.0, |height_m| height_m as f32 / own_m); 3],
        model: model as u32,
        ..row
    }
}

/// The rows of some features, each with its own model if it has one.
fn bake_lot(
    sources: &Sources,
    graded: &Graded,
    materials: &Materials,
    lot: &[&Entry],
) -> Result<Vec<(Row, Option<PaletteModel>)>> {
    let built = lot.par_iter().map(|entry| graded.site.build(entry, &graded.ground)).collect::<Result<Vec<_>>>()?;
    let mut rows = Vec::new();
    // A set has one mesh for each level, so a building must not share its only one with the finest of a road.
    let mut by_levels = BTreeMap::<usize, (Vec<Row>, Vec<Shape>)>::new();
    for (Entry { key, .. }, (guid, built)) in lot.iter().zip(built).filter_map(|(entry, built)| Some((entry, built?))) {
        let row = Row { part: key.part, ..Row::new(guid, key.source, key.row) };
        match built {
            Built::Prop(prop) => rows.push((with_prop(row, &prop, sources), None)),
            Built::Mesh(mesh) => {
                let (own_rows, shapes) = by_levels.entry(mesh.levels.len()).or_default();
                own_rows.push(Row { position: mesh.origin.into(), ..row });
                shapes.push(shape(mesh, materials));
            }
        }
    }
    for (own_rows, shapes) in by_levels.into_values() {
        rows.extend(
            own_rows.into_iter().zip(pack(sources.store, &shapes)?.into_iter().map(|packed| Some(packed.into()))),
        );
    }
    Ok(rows)
}

pub(crate) fn place(
    sources: &Sources,
    town: &Town,
    graded: &Graded,
    intake: &mut Intake,
    warnings: &mut Vec<String>,
) -> Result<()> {
    let square = |entry: &Entry| {
        ((entry.bounds[0] + entry.bounds[1]) / 2.0 / sources.config.cell_size_m).floor().as_ivec2().to_array()
    };
    let mut entries: Vec<_> = town.entries().collect();
    entries.sort_by_cached_key(|entry| (entry.key.source, square(entry), entry.key));
    let stage = sources.reporter.stage("building the town", entries.len() as u64);
    let materials = bake_materials(sources.store)?;
    for of_source in entries.chunk_by(|a, b| a.key.source == b.key.source) {
        let index = usize::from(of_source[0].key.source);
        let (source, ids) = (&sources.config.sources[index], Ids::new(sources.store));
        let layer = intake.layers.number(&source.layer)?;
        let lots: Vec<_> =
            of_source.chunk_by(|a, b| square(a) == square(b)).flat_map(|it| it.chunks(LOT_FEATURES)).collect();
        for lots in lots.chunks(LOTS_AT_ONCE) {
            let baked = lots
                .par_iter()
                .map(|lot| bake_lot(sources, graded, &materials, lot).inspect(|_| stage.advance(lot.len() as u64)));
            let mut rows = Vec::new();
            for (mut row, own_model) in baked.collect::<Result<Vec<_>>>()?.into_iter().flatten() {
                row.layer = layer;
                row.model = if own_model.is_some() { intake.models.len() as u32 } else { row.model };
                intake.models.extend(own_model);
                intake.sieve.note_grounded(&row);
                rows.push(row);
            }
            ids.add(&rows)?;
            intake.add(&mut rows)?;
        }
        let (repeats, repeated) = ids.repeats("element")?;
        intake.repeats[index] = repeats;
        warnings.extend(repeated.map(|warning| warning.in_file(&source.file).to_warning()));
    }
    Ok(())
}

/// A view over the middle of a town, from its lower side if it lies on a slope.
pub(crate) fn camera(town: &Town, graded: &Graded) -> Result<Option<StartCamera>> {
    let Some(centre) = town.centre(CENTRE_M) else { return Ok(None) };
    let target = centre.extend(graded.ground.height(centre)?);
    let mut best = (f64::MAX, DVec2::ZERO);
    for turn in 0..8 {
        let place = centre + DVec2::from_angle(f64::from(turn) * std::f64::consts::FRAC_PI_4).rotate(EYE_M.truncate());
        let height = graded.ground.height(place)?;
        best = if height < best.0 - 20.0 { (height, place) } else { best };
    }
    Ok(Some(StartCamera { eye: best.1.extend(best.0.max(target.z) + EYE_M.z).into(), target: target.into() }))
}
