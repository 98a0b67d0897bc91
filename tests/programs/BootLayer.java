import java.lang.module.ModuleDescriptor;
import java.lang.module.ModuleDescriptor.Requires;
import java.nio.file.spi.FileSystemProvider;
import java.util.List;
import java.util.Set;
import java.util.TreeSet;

/** The module graph, which the start-up image holds, is the one that a boot would have built. */
public class BootLayer {
    public static void main(String[] args) {
        Module base = Object.class.getModule();
        Module sql = ModuleLayer.boot().findModule("java.sql").orElseThrow();
        ModuleDescriptor descriptor = sql.getDescriptor();
        Show.value("modules", () -> new TreeSet<>(ModuleLayer.boot().modules().stream().map(Module::getName).toList()));
        Show.value("names are interned", () -> base.getName() == "java.base");
        Show.value("reads", () -> List.of(sql.canRead(java.util.logging.Level.class.getModule()), base.canRead(sql)));
        Show.value("exports", () -> List.of(base.isExported("java.io"), base.isExported("jdk.internal.reflect", sql),
                base.isExported("jdk.internal.reflect")));
        Show.value("enum constants", () -> descriptor.requires().stream()
                .filter(requires -> requires.modifiers().contains(Requires.Modifier.TRANSITIVE)).count());
        Show.value("loader", () -> java.sql.Date.class.getClassLoader() == ClassLoader.getPlatformClassLoader());
        Show.value("module of a class", () -> java.sql.Date.class.getModule() == sql && int[].class.getModule() == base);
        Show.value("empty layer", () -> ModuleLayer.boot().parents().get(0) == ModuleLayer.empty());
        Show.value("empty set", () -> descriptor.opens() == Set.<ModuleDescriptor.Opens>of());
        Show.value("services", () -> new TreeSet<>(FileSystemProvider.installedProviders().stream()
                .map(FileSystemProvider::getScheme).toList()));
    }
}
