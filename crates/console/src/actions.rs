//! What the page may ask for. It names JVMs by id and documents by number, never a file.

use std::collections::BTreeMap;
use std::fs::Permissions;
use std::os::unix::fs::PermissionsExt;
use std::sync::Arc;
use std::time::SystemTime;

use parking_lot::Mutex;
use serde::Deserialize;
use serde_json::{Value, json, to_value};
use tenure_analysis::heap::Heap;
use tenure_analysis::heap::query::Query;
use tenure_analysis::{Progress, log};
use tenure_tools::{DumpOptions, Jvm, Sample};

use crate::Result;

/// Each dump holds memory and disk space, so the page keeps only its latest few.
const MAX_DOCUMENTS: usize = 4;
const AGES: usize = 16;
const LIVE: DumpOptions = DumpOptions { live: true, gzip: None, overwrite: false };

#[derive(Deserialize)]
#[serde(tag = "action", rename_all = "snake_case")]
pub enum Action {
    List,
    Sample {
        pid: u32,
    },
    Memory {
        pid: u32,
    },
    Threads {
        pid: u32,
    },
    Flags {
        pid: u32,
    },
    Collect {
        pid: u32,
    },
    Dump {
        pid: u32,
    },
    FindLeaks {
        pid: u32,
    },
    Progress,
    Document {
        document: u32,
    },
    Ask {
        document: u32,
        #[serde(flatten)]
        query: Query,
    },
}

enum Contents {
    Dump(Box<Heap>),
    Log(Box<log::Report>),
}

struct Document {
    name: String,
    contents: Contents,
}

#[derive(Default)]
pub struct Console {
    documents: Mutex<BTreeMap<u32, Arc<Document>>>,
    /// The stage of the search for leaks that is under way, and how much is done.
    progress: Mutex<Option<(&'static str, f64)>>,
    /// Held during that search.
    searching: Mutex<()>,
}

/// Dumps a JVM's live objects to a file that is deleted as soon as it has been opened.
pub fn snapshot(jvm: &Jvm, progress: Progress<'_>) -> Result<Heap> {
    let folder =
        tempfile::Builder::new().prefix("tenure-").permissions(Permissions::from_mode(0o700)).tempdir()?;
    let path = folder.path().join("heap.hprof");
    progress("Dumping the heap", 0.0);
    jvm.dump_heap(&path, LIVE)?;
    let folder = Mutex::new(Some(folder));
    // By its first report of progress, the dump is open.
    let heap = Heap::open(&path, &|stage, done| {
        folder.lock().take();
        progress(stage, done);
    });
    Ok(heap?)
}

impl Console {
    /// Returns the page's route to it.
    pub fn add_dump(&self, name: String, heap: Heap) -> String {
        self.add(Document { name, contents: Contents::Dump(Box::new(heap)) })
    }

    pub fn add_log(&self, report: log::Report) -> String {
        self.add(Document { name: report.files.join(", "), contents: Contents::Log(Box::new(report)) })
    }

    fn add(&self, document: Document) -> String {
        let mut documents = self.documents.lock();
        let number = documents.last_key_value().map_or(1, |(last, _)| last + 1);
        if documents.len() == MAX_DOCUMENTS {
            documents.pop_first();
        }
        documents.insert(number, Arc::new(document));
        format!("#/file/{number}")
    }

    fn document(&self, number: u32) -> Result<Arc<Document>> {
        Ok(self.documents.lock().get(&number).cloned().ok_or("that file is no longer open")?)
    }

    pub(crate) fn perform(&self, action: Action) -> Result<Value> {
        Ok(match action {
            Action::List => {
                let documents: Vec<_> = self.documents.lock().iter().map(|(number, document)| {
                    json!({ "number": number, "name": document.name, "is_dump": matches!(document.contents, Contents::Dump(_)) })
                }).collect();
                json!({ "jvms": tenure_tools::list(), "documents": documents })
            }
            Action::Sample { pid } => {
                let counters = Jvm::open(pid)?.counters()?;
                let age = |age| counters.number(&format!("sun.gc.generation.0.agetable.bytes.{age:02}"));
                let ages: Vec<_> = (0..AGES).map_while(age).collect();
                let threshold = counters.number("sun.gc.policy.tenuringThreshold");
                json!({ "sample": Sample::of(&counters), "ages": ages, "threshold": threshold })
            }
            Action::Memory { pid } => to_value(Jvm::open(pid)?.memory_map()?)?,
            Action::Threads { pid } => to_value(Jvm::open(pid)?.threads(false, false)?)?,
            Action::Flags { pid } => to_value(Jvm::open(pid)?.flags()?)?,
            Action::Collect { pid } => to_value(Jvm::open(pid)?.command("GC.run")?)?,
            Action::Dump { pid } => {
                let millis = SystemTime::now().duration_since(SystemTime::UNIX_EPOCH)?.as_millis();
                let path = std::path::absolute(format!("java_pid{pid}-{millis}.hprof"))?;
                json!({ "bytes": Jvm::open(pid)?.dump_heap(&path, LIVE)?, "path": path.to_string_lossy() })
            }
            Action::FindLeaks { pid } => {
                let _searching = self.searching.try_lock().ok_or("another search for leaks is under way")?;
                let heap =
                    snapshot(&Jvm::open(pid)?, &|stage, done| *self.progress.lock() = Some((stage, done)));
                self.progress.lock().take();
                self.add_dump(format!("Heap of JVM {pid}"), heap?).into()
            }
            Action::Progress => to_value(*self.progress.lock())?,
            Action::Document { document } => {
                let document = self.document(document)?;
                match &document.contents {
                    Contents::Dump(_) => json!({ "name": document.name }),
                    Contents::Log(report) => json!({ "name": document.name, "log": report }),
                }
            }
            Action::Ask { document, query } => match &self.document(document)?.contents {
                Contents::Dump(heap) => to_value(heap.answer(&query)?)?,
                Contents::Log(_) => return Err("that file is not a heap dump".into()),
            },
        })
    }
}
