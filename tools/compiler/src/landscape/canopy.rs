//! Bakes what far forests are drawn from: the profiles with the landscape, and the tiles once its obstacles are known.

use rayon::prelude::*;
use timberline_format::landscape::{
    Canopy, CanopyTile, Crowns, Growth, Node, Obstacles, Pyramid, Scatter, TILE_QUADS, Terrain, Tile, TileRecord,
};
use timberline_format::{FileRef, encode_texture, read_texture};
use timberline_landscape::canopy::{Clearings, CrownViews, Profiles};

use crate::Result;
use crate::output::{Recipe, Store};

/// `None` if there are no forests. Each forest comes with the views of its species.
pub(super) fn with_profiles(store: &Store, forests: &[(&Scatter, Vec<&CrownViews>)]) -> Result<Option<Canopy>> {
    let Some(Profiles { texture, heights_m, stands }) = Profiles::new(forests) else { return Ok(None) };
    let peak_per_m2 = forests.iter().map(|(forest, _)| forest.peak_per_m2).sum::<f32>() * Growth::SIZES[1].powi(2);
    let profiles = store.put(&encode_texture(&texture))?;
    Ok(Some(Canopy { profiles, heights_m, stands, peak_per_m2 }))
}

/// Gives each tile its part of the canopy. `layers` says which layers are on.
pub(super) fn add(
    store: &Store,
    terrain: &mut Terrain,
    (canopy, scatters): (&Canopy, &[Scatter]),
    layers: &[bool],
) -> Result<()> {
    for level in 0..=terrain.grid.top_tile_level() {
        let baker =
            Baker { store, terrain: terrain.root_pyramid(), forests: &scatters[..canopy.stands.len()], canopy, layers };
        let nodes: Vec<_> =
            terrain.root.records().iter().map(TileRecord::node).filter(|it| it.level == level).collect();
        let is_leaf = |node: Node| level == 0 || terrain.root.get(node.children()[0]).is_none();
        let bake = |&node| if is_leaf(node) { baker.finest(node) } else { baker.coarser(node) };
        let baked: Vec<_> = nodes.par_iter().map(bake).collect::<Result<_>>()?;
        for (node, canopy) in nodes.into_iter().zip(baked) {
            super::record_of(terrain, node).canopy = canopy;
        }
    }
    Ok(())
}

struct Baker<'a> {
    store: &'a Store,
    terrain: Pyramid<'a>,
    forests: &'a [Scatter],
    canopy: &'a Canopy,
    layers: &'a [bool],
}

impl Baker<'_> {
    fn finest(&self, node: Node) -> Result<Option<CanopyTile>> {
        let Self { terrain, forests, canopy, layers, .. } = *self;
        if terrain.patch(node.as_patch()).grows & canopy.scatter_bits() == 0 {
            return Ok(None);
        }
        let TileRecord { file, obstacles, .. } = *terrain.finest(node);
        let (grid, corner) = (terrain.grid.of_level(node.level), terrain.grid.position(node.first_sample(TILE_QUADS)));
        let rules = (forests, &canopy.heights_m, &canopy.stands, obstacles.map(|_| layers));
        let recipe = Recipe::new("canopy", (file, obstacles, corner, grid, rules));
        self.store.cached(recipe, |store| {
            let tile = Tile::read(&store.read(&file)?)?;
            let obstacles = match obstacles {
                Some(file) => Obstacles::read(&store.read(&file)?)?,
                None => Obstacles::default(),
            };
            let crowns = Crowns::new(&tile, forests, canopy);
            if !crowns.has_trees() {
                return Ok(None);
            }
            let clearings =
                put(store, Clearings::new((&grid, Node { level: 0, ..node }), &tile, forests, &obstacles, layers))?;
            Ok(Some(CanopyTile { crowns: file, clearings, top_m: crowns.top_m(canopy) }))
        })
    }

    fn coarser(&self, node: Node) -> Result<Option<CanopyTile>> {
        let children = node.children().map(|child| self.terrain.tile(child)?.canopy);
        if children == [None; 4] {
            return Ok(None);
        }
        self.store.cached(
            Recipe::new("coarse canopy", (children, self.forests, &self.canopy.heights_m, &self.canopy.stands)),
            |store| {
                let texture = |file: &FileRef| Ok::<_, crate::Error>(read_texture(&store.read(file)?)?);
                let mut crowns = [const { None }; 4];
                let mut clearings = [const { None }; 4];
                for (index, child) in
                    children.iter().enumerate().filter_map(|(index, child)| Some((index, child.as_ref()?)))
                {
                    crowns[index] =
                        Some(Crowns::read(&store.read(&child.crowns)?, child.crowns.kind, self.forests, self.canopy)?);
                    clearings[index] =
                        child.clearings.as_ref().map(texture).transpose()?.map(|it| Clearings::from_texture(&it));
                }
                let crowns = Crowns::above(&crowns);
                if !crowns.has_trees() {
                    return Ok(None);
                }
                let top_m = crowns.top_m(self.canopy);
                let crowns = store.put(&encode_texture(&crowns.into_texture()))?;
                Ok(Some(CanopyTile { crowns, clearings: put(store, Clearings::above(&clearings))?, top_m }))
            },
        )
    }
}

fn put(store: &Store, clearings: Option<Clearings>) -> Result<Option<FileRef>> {
    clearings.map(|clearings| store.put(&encode_texture(&clearings.texture()))).transpose()
}
