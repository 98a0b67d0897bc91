// The JSON of crates/analysis and crates/tools, as far as the page reads it.

type Child = Node | string | null | undefined | false;

interface Described {
  id: string;
  class: string;
  shallow: number;
  retained: number;
  length?: number;
  text?: string;
}
interface Path {
  root: string;
  holder: string;
  steps: { slot: string | null; skipped: number; object: Described }[];
}
interface Suspect {
  title: string;
  retained: number;
  native: number;
  share: number;
  path: Path;
  contents: { class: string; objects: number; bytes: number }[];
  advice: string;
}
interface Branch {
  parent: number | null;
  object: Described;
  others?: string[];
  count: number;
  retained: number;
  slot: string | null;
}
interface Inspection extends Described {
  native: number;
  path: Path;
  fields: { name: string; value: string; object: Described | null }[];
  elements_left_out: number;
}
interface HistogramRow {
  class: string;
  objects: number;
  shallow: number;
  retained: number;
}

/** An answer has `incomplete` and the one other member that its query asks for. */
interface Answer {
  incomplete: string | null;
  report: {
    objects: number;
    bytes: number;
    native: number;
    garbage: number;
    time: number;
    threshold: number;
    suspects: Suspect[];
  };
  tree: { retained: number; branches: Branch[] };
  histogram: { classes: HistogramRow[] };
  object: Inspection;
  paths: { referrers: number; paths: Path[] };
  found: { count: number; objects: Described[] };
  threads: { thread: Described; locals: Described[]; frames: { method: string; locals: Described[] }[] }[];
  strings: { wasted: number; duplicates: { copies: number; wasted: number; example: Described }[] };
  collections: {
    wasted: number;
    groups: { problem: string; count: number; wasted: number; holder: string; example: Described }[];
  };
}
interface Query {
  query: string;
  object?: string;
  objects?: string[];
  class?: string;
  conditions?: string[];
  depth?: number;
  limit?: number;
}
type Ask = (query: Query) => Promise<Answer>;

interface Pauses {
  kind: string;
  count: number;
  total: number;
  p50: number;
  p90: number;
  p99: number;
  max: number;
}
interface LogPoint {
  time: number;
  pause: number;
  kind: string;
  cause: string | null;
  before: number | null;
  after: number | null;
  capacity: number | null;
  metadata: number | null;
}
interface LogReport {
  collector: string | null;
  runs: number;
  seconds: number | null;
  throughput: number | null;
  pauses: Pauses;
  kinds: Pauses[];
  causes: { cause: string; count: number; total: number }[];
  allocation_rate: number | null;
  promotion_rate: number | null;
  freed: Freed | null;
  is_promotion_estimated: boolean;
  live: { is_exact: boolean; first: number; last: number } | null;
  findings: { title: string; evidence: string[]; advice: string; options: string[] }[];
  unread_lines: number;
  unread_examples: string[];
  incomplete: string | null;
  chart: { points: LogPoint[]; live: [number, number][] };
}

interface Space {
  used: number;
  committed: number;
  max: number | null;
}
interface Sample {
  uptime_seconds: number;
  heap: Space;
  eden: Space;
  survivor: Space;
  old: Space;
  metaspace: Space;
  collectors: {
    kind: string;
    count: number;
    seconds: number;
    last_pause_seconds: number;
    last_end_seconds: number;
  }[];
  last_cause: string;
  classes_loaded: number;
  threads_live: number;
  freed: Freed | null;
}
interface Reading {
  sample: Sample;
  ages: number[];
  threshold: number | null;
}
interface Summary {
  pid: number;
  main: string;
  vm: string;
  java_version: string | null;
  resident_bytes: number;
  heap_used_bytes: number | null;
  heap_max_bytes: number | null;
  uptime_seconds: number | null;
  gc_share: number | null;
}
interface JavaThread {
  name: string;
  daemon: boolean;
  state: string | null;
  frames: string[];
  waiting_for: string | null;
  monitors: string[];
}
interface Area {
  name: string;
  resident: number | null;
  used: number | null;
  committed: number | null;
  max: number | null;
}

/** What each action returns. */
interface Actions {
  list: { jvms: Summary[]; documents: { number: number; name: string; is_dump: boolean }[] };
  sample: Reading;
  memory: { areas: Area[]; resident: number };
  threads: { threads: JavaThread[]; deadlocks: string[][] };
  flags: { name: string; value: string; origin: string }[];
  collect: string;
  dump: { path: string; bytes: number };
  find_leaks: string;
  progress: [string, number] | null;
  document: { name: string; log?: LogReport };
  ask: Answer;
}

/** What a report holds in place of a server. */
interface Saved {
  name: string;
  log?: LogReport;
  answers: Record<string, Answer>;
  objects: Record<string, Answer>;
}

/** Bytes of the old generation that the regional collector freed. */
interface Freed {
  by_counting: number;
  by_tracing: number;
}
