//! Command lines as users type them.

use std::fs;

use tenure_options::{
    Collector, Decorator, Environment, Flag, Launch, Level, LogTarget, Main, Origin, Request,
};

const MIB: usize = 1 << 20;

fn parse_with(variables: &[(&'static str, &str)], line: &str) -> Result<Launch, String> {
    let mut environment = Environment::of_process();
    environment.variables.retain(|(name, _)| matches!(*name, "JAVA_HOME" | "PATH" | "HOME"));
    environment.variables.extend(variables.iter().map(|&(name, value)| (name, value.to_owned())));
    match tenure_options::parse(line.split_whitespace().map(Into::into).collect(), &environment) {
        Ok(Request::Launch(launch)) => Ok(*launch),
        Ok(Request::Print { text, .. }) => Err(text),
        Err(error) => Err(error.to_string()),
    }
}

fn launch(line: &str) -> Launch {
    parse_with(&[], line).unwrap_or_else(|error| panic!("{line}: {error}"))
}

fn with_argument_file(bytes: &[u8], rest: &str) -> Result<Launch, String> {
    let file = tempfile::NamedTempFile::new().unwrap();
    fs::write(&file, bytes).unwrap();
    parse_with(&[], &format!("@{} {rest}", file.path().display()))
}

#[test]
fn everything_after_the_program_belongs_to_it() {
    let launch = launch("-ea -cp a:b -Dkey=x=y Main -Xmx1 @file");
    assert_eq!(launch.main, Main::Class("Main".into()));
    assert_eq!(launch.args, ["-Xmx1", "@file"]);
    assert_eq!(launch.vm_arguments, ["-ea", "-Dkey=x=y"]);
    assert_eq!(launch.property("key"), Some("x=y"));
    assert_eq!(launch.property("java.class.path"), Some("a:b"));
    assert_eq!(launch.property("sun.java.command"), Some("Main -Xmx1 @file"));
}

#[test]
fn a_jar_is_the_whole_class_path_and_options_may_follow_dash_jar() {
    let file = tempfile::NamedTempFile::new().unwrap();
    fs::write(&file, [&b"PK\x05\x06"[..], &[0; 18]].concat()).unwrap();
    let jar = file.path().to_str().unwrap();
    let launch = parse_with(&[("CLASSPATH", "c")], &format!("-cp b -jar -Xmx64m {jar} x")).unwrap();
    assert_eq!(launch.main, Main::Jar(jar.into()));
    assert_eq!(launch.property("java.class.path"), Some(jar));
    assert_eq!(launch.flags.max_heap_size, 64 * MIB);
}

#[test]
fn module_options_become_numbered_properties() {
    let launch = launch("-p mods --add-opens a/b=c --add-opens=d/e=f --patch-module m=dir -m app/p.Main x");
    assert_eq!(launch.main.entry(), Some((3, "app/p.Main")));
    for (key, value) in [("path", "mods"), ("addopens.0", "a/b=c"), ("addopens.1", "d/e=f"), ("main", "app")]
    {
        assert_eq!(launch.property(&format!("jdk.module.{key}")), Some(value));
    }
    assert_eq!(launch.patched_modules, [("m".to_owned(), "dir".to_owned())]);
}

#[test]
fn source_mode_hands_the_file_to_the_compiler() {
    let launch = launch("--source 11 script one");
    assert_eq!(launch.main, Main::Source);
    assert_eq!(launch.args, ["script", "one"]);
    assert_eq!(launch.vm_arguments, ["-Djdk.internal.javac.source=11", "--add-modules=ALL-DEFAULT"]);
}

#[test]
fn the_environment_variables_surround_the_command_line() {
    let variables = [
        ("JAVA_TOOL_OPTIONS", "-Da=tool -Db=tool '-Dspace=x y'"),
        ("JDK_JAVA_OPTIONS", "-Db=jdk -Dc=jdk"),
        ("_JAVA_OPTIONS", "-Dd=last -Xmx32m"),
    ];
    let launch = parse_with(&variables, "-Dc=line -Dd=line -Xmx64m Main").unwrap();
    let values = ["a", "b", "c", "d", "space"].map(|key| launch.property(key).unwrap());
    assert_eq!(values, ["tool", "jdk", "line", "last", "x y"]);
    assert_eq!(launch.flags.max_heap_size, 32 * MIB);
    assert_eq!(launch.flags.origin(Flag::MaxHeapSize), Origin::Environment);
    assert_eq!(launch.notices[0], "NOTE: Picked up JDK_JAVA_OPTIONS: -Db=jdk -Dc=jdk");
    assert!(parse_with(&[("JDK_JAVA_OPTIONS", "Other")], "Main").unwrap_err().contains("JDK_JAVA_OPTIONS"));
}

#[test]
fn argument_files_read_the_same_however_they_were_saved() {
    let text = "# größe\n-Da=\"x y\"z # why\n'-Db=1\\t2'\n-Dc=\"one\\\n     two\"\n-Dd=a\\b\nMain @inner\n";
    let windows = text.replace('\n', "\r\n");
    let utf16: Vec<u8> = format!("\u{feff}{windows}").encode_utf16().flat_map(u16::to_le_bytes).collect();
    let latin1: Vec<u8> = text.chars().map(|c| c as u8).collect();
    for bytes in [text.into(), format!("\u{feff}{windows}").into_bytes(), utf16, latin1] {
        let launch = with_argument_file(&bytes, "last").unwrap();
        assert_eq!(launch.vm_arguments, ["-Da=x yz", "-Db=1\t2", "-Dc=onetwo", "-Dd=a\\b"]);
        assert_eq!(launch.args, ["@inner", "last"]);
    }
    assert!(with_argument_file(b"-Da=gr\xf6\xdfe", "Main").unwrap_err().contains("not UTF-8"));
    assert_eq!(launch("@@Main").main, Main::Class("@Main".into()));
}

#[test]
fn a_wildcard_stands_for_the_jars_of_its_folder() {
    let folder = tempfile::tempdir().unwrap();
    for name in ["b.jar", "a.JAR", "notes.txt"] {
        fs::write(folder.path().join(name), "").unwrap();
    }
    let folder = folder.path().display();
    let expected = format!("x:{folder}/a.JAR:{folder}/b.jar");
    assert_eq!(launch(&format!("-cp x:{folder}/* Main")).property("java.class.path"), Some(&*expected));
}

#[test]
fn the_most_specific_assertion_switch_wins() {
    let assertions = launch("-ea:a... -da:a.b... -ea:a.b.Keep -ea:... -esa Main").assertions;
    let names = ["a/X", "a/b/c/X", "a/b/Keep", "Unnamed", "z/X"];
    assert_eq!(names.map(|name| assertions.enabled(name, false)), [true, false, true, true, false]);
    assert!(assertions.enabled("java/lang/String", true));
}

#[test]
fn log_selectors_match_tag_sets() {
    let log =
        launch("-Xlog:gc*=debug,gc+age=off:file=\"a:b.log\":tags,t:filecount=2,filesize=1m -verbose:gc M")
            .log;
    let [file, stdout] = &log.outputs[..] else { panic!("{log:?}") };
    assert_eq!(file.target, LogTarget::File("a:b.log".into()));
    assert_eq!((&file.decorators[..], file.file_count), (&[Decorator::Time, Decorator::Tags][..], 2));
    assert!(file.wants(&["gc", "heap"], Level::Debug) && !file.wants(&["gc"], Level::Trace));
    assert!(!file.wants(&["gc", "age"], Level::Error));
    assert!(stdout.wants(&["gc"], Level::Info) && !stdout.wants(&["gc", "heap"], Level::Info));
}

#[test]
fn defaults_follow_the_memory_and_the_cpus() {
    let flags = launch("-XX:MaxRAM=1g -XX:ActiveProcessorCount=16 Main").flags;
    assert_eq!((flags.max_heap_size, flags.initial_heap_size), (256 * MIB, 16 * MIB));
    assert_eq!((flags.collector(), flags.parallel_gc_threads), (Collector::Parallel, 13));
    let flags = launch("-XX:MaxRAM=128m -XX:ActiveProcessorCount=1 Main").flags;
    assert_eq!((flags.max_heap_size, flags.collector()), (64 * MIB, Collector::Serial));
    assert_eq!(launch("-XX:MaxRAM=1g -XX:MaxRAMPercentage=75.0 Main").flags.max_heap_size, 768 * MIB);
    let initial =
        |options| launch(&format!("-XX:MaxRAM=64g -XX:+UseParallelGC {options} M")).flags.initial_heap_size;
    assert_eq!([initial(""), initial("-XX:InitialRAMPercentage=1.5625")], [48 * MIB, 1024 * MIB]);
    assert_eq!(launch("-XX:MaxRAM=1g -Xms512m Main").flags.max_heap_size, 512 * MIB);
}

#[test]
fn an_oversized_young_generation_leaves_an_old_one() {
    let launch = launch("-Xmx64m -Xmn128m Main");
    assert_eq!(launch.flags.max_new_size, 32 * MIB);
    assert!(launch.notices[0].contains("128m") && launch.notices[0].contains("64m"));
}

#[test]
fn a_refusal_names_the_cause_and_the_cure() {
    let refusals: &[(&str, &[&str])] = &[
        ("-Xmx1", &["2m", "-Xmx512m"]),
        ("-Xmx256", &["2m", "-Xmx256m"]),
        ("-Xmx64g", &["64g", "31g"]),
        ("-Xms2g -Xmx1g", &["-Xms2g", "-Xmx1g"]),
        ("-Xmx1gb", &["write -Xmx1g"]),
        ("-Xmx1.5g", &["write -Xmx1536m"]),
        ("-Xmx99999999999999999999", &["not a size"]),
        ("-Xms18446744073709551615", &["too large"]),
        ("-XX:MaxMetaspaceSize=64mb", &["write -XX:MaxMetaspaceSize=64m"]),
        ("-Xss1", &["at least 136k"]),
        ("-XX:+UseSerialGC -XX:+UseParallelGC", &["UseSerialGC", "UseParallelGC"]),
        ("-XX:+UseG1GC -XX:+UseSerialGC", &["UseSerialGC", "UseG1GC"]),
        ("-XX:MaxHeapSise=1g -XX:+UseSerailGC", &["-XX:MaxHeapSize=1g", "-XX:+UseSerialGC"]),
        ("-XX:Xss128k", &["is -Xss128k"]),
        ("-xmx1g", &["is -Xmx1g"]),
        ("--classpath x", &["is -classpath"]),
        ("-XX:UseSerialGC", &["-XX:+UseSerialGC"]),
        ("-XX:+NewRatio", &["-XX:NewRatio=VALUE"]),
        ("-XX:MaxTenuringThreshold=99", &["0 to 16"]),
        ("-Xlog:gc+hepa", &["'heap'"]),
        ("--add-opens -ea", &["--add-opens needs a value"]),
        ("-javaagent:absent.jar=x", &["'absent.jar' is missing"]),
        ("-agentlib:jdwp=server=y", &["no debugger"]),
        ("-agentpath:/a.so", &["no native agents"]),
        ("-XX:StartFlightRecording:duration=1s", &["no Flight Recorder"]),
        ("@/no/such/file", &["/no/such/file", "No such file"]),
    ];
    for (options, parts) in refusals {
        let message = parse_with(&[], &format!("{options} Main")).expect_err(options);
        assert!(parts.iter().all(|part| message.contains(part)), "{options}: {message}");
    }
}

#[test]
fn options_without_effect_are_named_in_one_line() {
    let launch = launch("-server -XX:+UseG1GC -XX:G1HeapRegionSize=8M -XX:-UseCompressedOops Main");
    let [line] = &launch.notices[..] else { panic!("{:?}", launch.notices) };
    assert!(
        line.contains("UseG1GC selects Tenure's low-pause collector")
            && line.ends_with("-XX:G1HeapRegionSize=8M -XX:-UseCompressedOops")
    );
    assert!(launch.flags.use_compressed_oops);
}

#[test]
fn low_pause_options_select_a_concurrent_collector() {
    for options in ["-XX:+UseG1GC", "-XX:+UseZGC", "-XX:+UseShenandoahGC", "-XX:+UseRegionalGC"] {
        assert_eq!(launch(&format!("{options} M")).flags.collector(), Collector::Regional);
    }
    for options in ["-Xincgc", "-Xconcgc -XX:+UseParNewGC"] {
        assert_eq!(launch(&format!("{options} M")).flags.collector(), Collector::ConcurrentMarkSweep);
    }
    let launch =
        launch("-Xconcgc -XX:ParallelGCThreads=4 -XX:ConcGCThreads=2 -XX:-CMSScavengeBeforeRemark M");
    let cycles = launch.flags.heap_config().cycles;
    assert_eq!((cycles.threads, cycles.scavenge_before_remark, launch.notices.len()), (Some(2), false, 0));
}

#[test]
fn the_metadata_trigger_follows_the_permgen_options() {
    let options = [
        "",
        "-XX:MaxPermSize=64m",
        "-XX:CMSTriggerPermRatio=50",
        "-XX:CMSInitiatingPermOccupancyFraction=70",
    ];
    let percents = options.map(|option| launch(&format!("{option} M")).flags.metadata_trigger_percent());
    assert_eq!(percents, [100, 92, 80, 70]);
}

#[test]
fn jdk_8_log_flags_select_their_output() {
    let log =
        launch("-Xloggc:g -XX:+PrintReferenceGC -XX:PrintFLSStatistics=0 -XX:+PrintSafepointStatistics M")
            .log;
    let [file] = &log.outputs[..] else { panic!("{log:?}") };
    assert!(file.wants(&["gc", "ref"], Level::Debug) && file.wants(&["safepoint"], Level::Info));
    assert!(!file.wants(&["gc", "freelist"], Level::Info));
}

/// A line may begin with `JAVA_TOOL_OPTIONS="..."`, or be `@name{the text of that file}`.
#[test]
fn option_lines_of_real_services_are_accepted() {
    for row in include_str!("option_lines.tsv").lines().skip(1) {
        let (service, line) = row.split_once('\t').unwrap();
        let result = if let Some(rest) = line.strip_prefix("JAVA_TOOL_OPTIONS=\"") {
            let (variable, line) = rest.split_once('"').unwrap();
            parse_with(&[("JAVA_TOOL_OPTIONS", variable)], &format!("{line} Main"))
        } else if let Some((_, text)) = line.strip_suffix('}').and_then(|line| line.split_once('{')) {
            with_argument_file(text.replace("\\n", "\n").as_bytes(), "Main")
        } else {
            parse_with(&[], &format!("{line} Main"))
        };
        let flags = result.unwrap_or_else(|error| panic!("{service}: {error}")).flags;
        assert!(flags.max_new_size < flags.max_heap_size && flags.max_heap_size <= 1024 * MIB, "{service}");
    }
}
