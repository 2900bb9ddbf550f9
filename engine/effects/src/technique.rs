//! Draws blended batches whose words are records, with a few vertices made up for each.

use timberline_gpu::{Cull, VertexInput};
use timberline_lighting::{LazyPipeline, PassKind, Pipelines, Result, Run, Shader, Technique};

pub(crate) struct RecordTechnique {
    shader: Shader,
    record_words: u32,
    vertices: u32,
    pipeline: Option<LazyPipeline>,
}

impl RecordTechnique {
    pub fn new<Record>(shader: Shader, vertices: u32) -> Self {
        Self { shader, record_words: (size_of::<Record>() / 4) as u32, vertices, pipeline: None }
    }

    fn pipeline(&mut self, pipelines: &Pipelines) -> Result<&LazyPipeline> {
        Ok(match &mut self.pipeline {
            Some(pipeline) => pipeline,
            none => none.insert(pipelines.lazy_geometry(
                &self.shader,
                PassKind::Blended,
                &[],
                VertexInput::default(),
                None,
            )?),
        })
    }
}

impl Technique for RecordTechnique {
    fn draw(&mut self, run: &mut Run<'_, '_>) -> Result<()> {
        run.bind(self.pipeline(run.pipelines)?.get()?);
        run.pass.set_faces(Cull::Nothing, false);
        run.pass.set_depth(true, false);
        for batch in run.batches {
            run.pass.set_constants(&[batch.words.start, self.record_words]);
            run.draw(0..self.vertices, 0..batch.words.len() as u32 / self.record_words);
        }
        Ok(())
    }

    fn draws_in(&self, pass: PassKind) -> bool {
        pass == PassKind::Blended
    }

    fn words_per_instance(&self) -> u32 {
        self.record_words
    }

    fn build(&mut self, pipelines: &Pipelines, _: PassKind) -> Result<()> {
        self.pipeline(pipelines).map(|pipeline| pipelines.queue(pipeline))
    }

    fn release(&mut self) -> bool {
        self.pipeline = None;
        true
    }
}
