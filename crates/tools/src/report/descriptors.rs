//! A JVM's open files, sockets and pipes.

use std::collections::HashSet;

use procfs::process::{FDTarget, LimitValue};
use serde::Serialize;

use crate::{Jvm, Result};

#[derive(Clone, Debug, Default, Serialize)]
pub struct Descriptors {
    pub files: u64,
    pub sockets: u64,
    pub pipes: u64,
    pub other: u64,
    pub limit: Option<u64>,
    /// Kernel memory, outside the resident size: what waits in the TCP sockets' queues.
    pub socket_queue_bytes: u64,
}

impl Jvm {
    pub(super) fn descriptors(&self) -> Result<Descriptors> {
        let mut found = Descriptors::default();
        let mut sockets = HashSet::new();
        for descriptor in self.process.fd().map_err(|error| self.explain(error))?.flatten() {
            *match descriptor.target {
                FDTarget::Path(_) => &mut found.files,
                FDTarget::Pipe(_) => &mut found.pipes,
                FDTarget::Socket(inode) => {
                    sockets.insert(inode);
                    &mut found.sockets
                }
                _ => &mut found.other,
            } += 1;
        }
        let connections = [self.process.tcp(), self.process.tcp6()].into_iter().flatten().flatten();
        let own = connections.filter(|connection| sockets.contains(&connection.inode));
        found.socket_queue_bytes = own.map(|own| u64::from(own.rx_queue) + u64::from(own.tx_queue)).sum();
        if let Ok(LimitValue::Value(limit)) =
            self.process.limits().map(|limits| limits.max_open_files.soft_limit)
        {
            found.limit = Some(limit);
        }
        Ok(found)
    }
}
