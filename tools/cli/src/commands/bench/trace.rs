//! Records a Chrome trace in memory. The tracing layer panics if its writer fails, as a file on a full disk would.

use std::io::{self, Write};
use std::sync::mpsc::{Receiver, Sender, channel};

use tracing_subscriber::layer::SubscriberExt;

use crate::output::Result;

pub struct Trace {
    guard: tracing_chrome::FlushGuard,
    chunks: Receiver<Vec<u8>>,
}

struct ChunkWriter(Sender<Vec<u8>>);

impl Write for ChunkWriter {
    fn write(&mut self, bytes: &[u8]) -> io::Result<usize> {
        // Nobody listens if the flight has failed.
        let _ = self.0.send(bytes.to_vec());
        Ok(bytes.len())
    }

    fn flush(&mut self) -> io::Result<()> {
        Ok(())
    }
}

impl Trace {
    pub fn start() -> Result<Self> {
        let (sender, chunks) = channel();
        let builder = tracing_chrome::ChromeLayerBuilder::new().writer(ChunkWriter(sender));
        let (layer, guard) = builder.include_locations(false).build();
        tracing::subscriber::set_global_default(tracing_subscriber::registry().with(layer))?;
        Ok(Self { guard, chunks })
    }

    pub fn finish(self) -> Vec<u8> {
        drop(self.guard);
        self.chunks.try_iter().flatten().collect()
    }
}
