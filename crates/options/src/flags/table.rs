//! Every flag that has an effect. `docs/options.md` is generated from this table.

use super::value::{FlagType, Value};
use super::{FlagInfo, Origin, checked, declare_flags};

const MIB: usize = 1 << 20;

declare_flags! {
    "Heap size" {
        /// Largest heap (`-Xmx`). 0 takes `MaxRAMPercentage` of memory.
        MaxHeapSize max_heap_size: usize = 0;
        /// Heap at start, and the least that it shrinks to (`-Xms`). 0 takes `InitialRAMPercentage` of memory.
        InitialHeapSize initial_heap_size: usize = 0;
        /// Memory to size the heap by. 0 takes the container's limit, or the machine's memory.
        MaxRAM max_ram: usize = 0;
        /// Default largest heap, as a percentage of memory.
        MaxRAMPercentage max_ram_percentage: f64 = 25.0, in 0..=100;
        /// Default largest heap when memory is under about 250m, as a percentage of it.
        MinRAMPercentage min_ram_percentage: f64 = 50.0, in 0..=100;
        /// Default heap at start, as a percentage of memory. Unless given, the parallel collector starts at 48m at most.
        InitialRAMPercentage initial_ram_percentage: f64 = 1.5625, in 0..=100;
        /// Follow the memory and CPU limits of the process's cgroup.
        UseContainerSupport use_container_support: bool = true;
        /// CPUs to size thread pools by. 0 takes what the affinity mask and the container allow.
        ActiveProcessorCount active_processor_count: u32 = 0, in 0..=4096;
        /// Grow the old generation when a collection leaves less than this percentage free.
        MinHeapFreeRatio min_heap_free_ratio: u32 = 40, in 0..=99 => manageable;
        /// Shrink the old generation when a collection leaves more than this percentage free.
        MaxHeapFreeRatio max_heap_free_ratio: u32 = 70, in 0..=100 => manageable;
        /// Ask the kernel for huge pages beyond each space's first megabytes.
        UseTransparentHugePages use_transparent_huge_pages: bool = true;
        /// Touch every page of the heap when it is committed.
        AlwaysPreTouch always_pre_touch: bool = false;
    }
    "Generations" {
        /// Young generation at start (`-Xmn`). 0 follows `NewRatio`.
        NewSize new_size: usize = 0;
        /// Largest young generation (`-Xmn`). 0 follows `NewRatio`.
        MaxNewSize max_new_size: usize = 0;
        /// Size of the old generation over the young.
        NewRatio new_ratio: u32 = 2, in 1..=1_000_000;
        /// Size of eden over one survivor space. Unless given, Parallel starts from 6.
        SurvivorRatio survivor_ratio: u32 = 8, in 1..=1_000_000;
        /// Young collections that an object may survive before it is promoted.
        MaxTenuringThreshold max_tenuring_threshold: u32 = 15, in 0..=16;
        /// Promote earlier when survivors fill more than this percentage of a survivor space.
        TargetSurvivorRatio target_survivor_ratio: u32 = 50, in 0..=100;
        /// Allocate objects of at least this size in the old generation. 0 is off.
        PretenureSizeThreshold pretenure_size_threshold: usize = 0;
    }
    "Collectors" {
        /// Collect on one thread. The default on one CPU.
        UseSerialGC use_serial_gc: bool = false;
        /// Collect on several threads. The default on two or more CPUs.
        UseParallelGC use_parallel_gc: bool = false;
        /// Scavenge on several threads, with fixed sizes, and compact on one.
        UseParNewGC use_par_new_gc: bool = false;
        /// With the parallel collector, compact the old generation on several threads too.
        UseParallelOldGC use_parallel_old_gc: bool = true;
        /// Threads of the parallel collector. 0 takes the CPUs, and 5/8 of those past eight.
        ParallelGCThreads parallel_gc_threads: u32 = 0, in 0..=1024;
        /// Let the parallel collector resize its spaces and its tenuring threshold.
        UseAdaptiveSizePolicy use_adaptive_size_policy: bool = true;
        /// The parallel collector's throughput goal: collect for at most 1/(1+N) of the time.
        GCTimeRatio gc_time_ratio: u32 = 99;
        /// The goal for pauses, by which eden is sized. 0 is 10 for the regional collector, 32 for CMS, and else none.
        MaxGCPauseMillis max_gc_pause_millis: u32 = 0;
        /// Throw `OutOfMemoryError` when Parallel or CMS runs constantly and frees little.
        UseGCOverheadLimit use_gc_overhead_limit: bool = true;
        /// Percentage of time in collection above which the overhead limit applies.
        GCTimeLimit gc_time_limit: u32 = 98, in 0..=100;
        /// Percentage of free heap below which the overhead limit applies.
        GCHeapFreeLimit gc_heap_free_limit: u32 = 2, in 0..=100;
        /// Ignore `System.gc()`. Pressure on direct memory still collects.
        DisableExplicitGC disable_explicit_gc: bool = false;
        /// Milliseconds that an unread soft reference lives, for each free megabyte of heap.
        SoftRefLRUPolicyMSPerMB soft_ref_lru_policy_ms_per_mb: u32 = 1000;
    }
    "Concurrent mark-sweep" {
        /// Collect the old generation while the program runs, and scavenge on several threads.
        UseConcMarkSweepGC use_conc_mark_sweep_gc: bool = false;
        /// Start a cycle when the old generation is fuller than this percentage. -1 follows `CMSTriggerRatio`.
        CMSInitiatingOccupancyFraction cms_initiating_occupancy_fraction: i32 = -1;
        /// Start a cycle when this percentage of the `MinHeapFreeRatio` share is used.
        CMSTriggerRatio cms_trigger_ratio: u32 = 80, in 0..=100;
        /// Do not start a cycle because the old generation is predicted to fill.
        UseCMSInitiatingOccupancyOnly use_cms_initiating_occupancy_only: bool = false;
        /// Unload classes in a cycle, and run one when class metadata reaches its high-water mark.
        CMSClassUnloadingEnabled cms_class_unloading_enabled: bool = true;
        /// Start a cycle when class metadata is above this percentage of its high-water mark. -1 follows `CMSTriggerPermRatio`.
        CMSInitiatingPermOccupancyFraction cms_initiating_perm_occupancy_fraction: i32 = -1;
        /// As `CMSTriggerRatio`, for class metadata. It applies if it or `MaxPermSize` is given.
        CMSTriggerPermRatio cms_trigger_perm_ratio: u32 = 80, in 0..=100;
        /// Empty eden before the remark. If off, the remark traces eden, and takes longer.
        CMSScavengeBeforeRemark cms_scavenge_before_remark: bool = true;
        /// Threads that mark while the program runs, at most `ParallelGCThreads`. 0 takes a quarter of those.
        ConcGCThreads conc_gc_threads: u32 = 0, in 0..=1024;
        /// Make `System.gc()` wait for a cycle instead of stopping the program. On for the regional collector.
        ExplicitGCInvokesConcurrent explicit_gc_invokes_concurrent: bool = false;
        /// Log why each cycle starts, as `-Xlog:gc+ergo` does.
        PrintCMSInitiationStatistics print_cms_initiation_statistics: bool = false;
    }
    "Regional collector" {
        /// Keep to `MaxGCPauseMillis`: count references in the old generation, and compact it a little at a time.
        UseRegionalGC use_regional_gc: bool = false;
        /// After this long without a pause, collect and give free memory back to the system. 0 is never.
        IdleGCMillis idle_gc_millis: u32 = 10_000;
    }
    "Memory outside the heap" {
        /// Class metadata that triggers the first full collection (also `PermSize`).
        MetaspaceSize metaspace_size: usize = 21 * MIB;
        /// Limit on class metadata.
        MaxMetaspaceSize max_metaspace_size: usize = usize::MAX;
        /// Sets `MaxMetaspaceSize`, and names its error `PermGen space`.
        MaxPermSize max_perm_size: usize = 0;
        /// Unload the classes of dead loaders (`-Xnoclassgc` turns this off).
        ClassUnloading class_unloading: bool = true;
        /// Limit on direct buffers. When not given, the largest heap.
        MaxDirectMemorySize max_direct_memory_size: usize = 0;
        /// Limit on compiled code.
        ReservedCodeCacheSize reserved_code_cache_size: usize = 240 * MIB, in 1 << 20..=2 << 30;
        /// Each thread's stack in kilobytes (`-Xss`).
        ThreadStackSize thread_stack_size: u32 = 1024, in 0..=1 << 20;
        /// Raise the limit on open files to the most that the system allows.
        MaxFDLimit max_fd_limit: bool = true;
    }
    "When memory runs out" {
        /// At the first `OutOfMemoryError` for heap, metadata or direct memory, print its largest holders.
        ExplainOutOfMemoryError explain_out_of_memory_error: bool = true;
        /// Write an HPROF heap dump at the first `OutOfMemoryError`.
        HeapDumpOnOutOfMemoryError heap_dump_on_out_of_memory_error: bool = false => manageable;
        /// File or folder for that dump. When empty, `java_pid<pid>.hprof`.
        HeapDumpPath heap_dump_path: String = String::new() => manageable;
        /// Shell commands to run at the first `OutOfMemoryError`; `%p` is the process id.
        OnOutOfMemoryError on_out_of_memory_error: String = String::new();
        /// Exit with status 3 at the first `OutOfMemoryError`.
        ExitOnOutOfMemoryError exit_on_out_of_memory_error: bool = false;
        /// Write a crash report and abort at the first `OutOfMemoryError`.
        CrashOnOutOfMemoryError crash_on_out_of_memory_error: bool = false;
        /// File for a crash report; `%p` is the process id. When empty, `hs_err_pid%p.log`.
        ErrorFile error_file: String = String::new();
    }
    "Execution" {
        /// Compile hot methods (`-Xint` turns this off).
        UseCompiler use_compiler: bool = true;
        /// Interpret a method until it is hot (`-Xcomp` turns this off).
        UseInterpreter use_interpreter: bool = true;
        /// Compile while the program runs on (`-Xbatch` turns this off).
        BackgroundCompilation background_compilation: bool = true;
        /// Enter compiled code from a running loop.
        UseOnStackReplacement use_on_stack_replacement: bool = true;
        /// Calls after which a method is compiled. 0 leaves it to the VM.
        CompileThreshold compile_threshold: u32 = 0;
        /// Calls that a compiled method makes before it is compiled again, with more inlining.
        UpgradeThreshold upgrade_threshold: u32 = 400_000;
        /// Save compiled code for the application's next runs, and use what earlier runs saved.
        ReuseCompiledCode reuse_compiled_code: bool = true;
        /// The newest AVX that the compiler may emit, where the processor has it: 0 is none, and 3 is AVX-512.
        UseAVX use_avx: u32 = 3;
        /// Inline calls in compiled code.
        Inline inline: bool = true;
        /// Remove allocations that do not escape from compiled code.
        DoEscapeAnalysis do_escape_analysis: bool = true;
        /// Link lambdas and string concatenations in the VM, which is quicker than the class library.
        LinkCallSitesInVM link_call_sites_in_vm: bool = true;
        /// Verify the classes of every loader but the boot loader (`-Xverify`).
        BytecodeVerificationRemote bytecode_verification_remote: bool = true;
        /// Verify the boot loader's classes too (`-Xverify:all`).
        BytecodeVerificationLocal bytecode_verification_local: bool = false;
        /// Most frames in a stack trace. 0 is all.
        MaxJavaStackTraceDepth max_java_stack_trace_depth: u32 = 1024;
        /// Say which value was null in a `NullPointerException`.
        ShowCodeDetailsInExceptionMessages show_code_details_in_exception_messages: bool = true;
        /// Show the frames of lambda forms and hidden classes in stack traces.
        ShowHiddenFrames show_hidden_frames: bool = false;
        /// Leave SIGINT, SIGTERM, SIGHUP and SIGQUIT alone (`-Xrs`).
        ReduceSignalUsage reduce_signal_usage: bool = false;
    }
    "Start-up image" {
        /// Map the start-up image, and make one if there is none (`-Xshare:off` turns this off).
        UseSharedSpaces use_shared_spaces: bool = true;
        /// Refuse to start without an image (`-Xshare:on`).
        RequireSharedSpaces require_shared_spaces: bool = false;
        /// Write an image and exit (`-Xshare:dump`).
        DumpSharedSpaces dump_shared_spaces: bool = false;
        /// The image to map or write, instead of the one in the user's cache.
        SharedArchiveFile shared_archive_file: String = String::new();
    }
    "Seeing and checking" {
        /// Log each collection, as `-Xlog:gc` does.
        PrintGC print_gc: bool = false;
        /// Log each collection in detail, as `-Xlog:gc*` does.
        PrintGCDetails print_gc_details: bool = false;
        /// Print each method as it is compiled.
        PrintCompilation print_compilation: bool = false;
        /// Print each method's optimised SSA form.
        PrintIdeal print_ideal: bool = false;
        /// Name compiled methods for `perf` in `/tmp/perf-<pid>.map`.
        DumpPerfMapAtExit dump_perf_map_at_exit: bool = false;
        /// Check the compiler's intermediate forms, and abort if one is wrong.
        VerifyCompiler verify_compiler: bool = false;
        /// Deoptimise at some of the safepoints of compiled code, for no reason.
        DeoptimizeALot deoptimize_a_lot: bool = false;
        /// Print every flag's value at start.
        PrintFlagsFinal print_flags_final: bool = false;
        /// Print the flags that differ from their defaults at start.
        PrintCommandLineFlags print_command_line_flags: bool = false;
        /// Accept options that Tenure does not know.
        IgnoreUnrecognizedVMOptions ignore_unrecognized_vm_options: bool = false;
        /// Check the whole heap before each collection.
        VerifyBeforeGC verify_before_gc: bool = false;
        /// Check the whole heap after each collection.
        VerifyAfterGC verify_after_gc: bool = false;
        /// Collect at every Nth safepoint. 0 is off.
        StressGCInterval stress_gc_interval: u32 = 0;
        /// Make promotion fail in every Nth young collection. 0 is off.
        PromotionFailureALotInterval promotion_failure_a_lot_interval: u32 = 0;
    }
    "Tools" {
        /// Publish the counters that `jps`, `jstat` and `tenure stat` read.
        UsePerfData use_perf_data: bool = true;
        /// Keep the counters out of `/tmp`. Only Tenure's tools then find them.
        PerfDisableSharedMem perf_disable_shared_mem: bool = false;
        /// Refuse `jcmd`, `jstack`, `jmap`, `jinfo` and their like.
        DisableAttachMechanism disable_attach_mechanism: bool = false;
        /// Listen for those tools from the start, not only once one asks.
        StartAttachListener start_attach_listener: bool = false;
    }
    "JDK 8's log options" {
        /// Put the date before each line of the GC log, as the `time` decorator does.
        PrintGCDateStamps print_gc_date_stamps: bool = false;
        /// Log the survivors' ages, as `-Xlog:gc+age=trace` does.
        PrintTenuringDistribution print_tenuring_distribution: bool = false;
        /// Log the spaces at each collection, as `-Xlog:gc+heap` does.
        PrintHeapAtGC print_heap_at_gc: bool = false;
        /// Log each pause, as `-Xlog:safepoint` does.
        PrintGCApplicationStoppedTime print_gc_application_stopped_time: bool = false;
        /// Rotate the file of `-Xloggc`.
        UseGCLogFileRotation use_gc_log_file_rotation: bool = false;
        /// How many rotated files to keep.
        NumberOfGCLogFiles number_of_gc_log_files: u32 = 5, in 0..=1000;
        /// The size at which to rotate.
        GCLogFileSize gc_log_file_size: usize = 20 * MIB;
    }
    "Fixed, for libraries that ask" {
        /// References are always 32 bits wide.
        UseCompressedOops use_compressed_oops: bool = true;
        /// Objects are always aligned to 8 bytes.
        ObjectAlignmentInBytes object_alignment_in_bytes: u32 = 8;
    }
}
