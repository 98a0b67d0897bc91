import java.io.ByteArrayInputStream;
import java.io.ByteArrayOutputStream;
import java.io.FileInputStream;
import java.io.ObjectInputStream;
import java.io.ObjectOutputStream;
import java.io.Serializable;
import java.net.InetAddress;
import java.net.InetSocketAddress;
import java.net.ServerSocket;
import java.net.Socket;
import java.nio.ByteBuffer;
import java.nio.channels.FileChannel;
import java.nio.channels.SelectionKey;
import java.nio.channels.Selector;
import java.nio.channels.ServerSocketChannel;
import java.nio.channels.SocketChannel;
import java.nio.file.Files;
import java.nio.file.Path;
import java.util.ArrayList;
import java.util.List;
import java.util.function.Supplier;
import java.util.zip.GZIPInputStream;
import java.util.zip.GZIPOutputStream;

/** Files, sockets on the loopback address, channels, compression, serialisation and child processes. */
public class InputOutput {
    record Order(String item, List<Integer> counts) implements Serializable {}

    static void files() throws Exception {
        Path file = Files.createDirectories(Path.of("a/b")).resolve("text");
        Files.writeString(file, "one\ntwo\n");
        try (FileChannel channel = FileChannel.open(file)) {
            ByteBuffer direct = ByteBuffer.allocateDirect(16);
            Show.line(channel.read(direct), direct.getInt(0), channel.map(FileChannel.MapMode.READ_ONLY, 4, 3).get(1));
        }
        Show.line(Files.readAllLines(file), Files.size(file), file.toFile().getParentFile().list());
        Show.value("absent", () -> new FileInputStream("absent"));
        Show.value("not empty", () -> Files.deleteIfExists(Path.of("a")));
    }

    static void sockets() throws Exception {
        InetAddress loopback = InetAddress.getLoopbackAddress();
        try (ServerSocket server = new ServerSocket(0, 1, loopback);
                Socket client = new Socket(loopback, server.getLocalPort());
                Socket accepted = server.accept()) {
            client.getOutputStream().write("ping".getBytes());
            Show.line(new String(accepted.getInputStream().readNBytes(4)));
            accepted.setSoTimeout(10);
            Show.value("timeout", accepted.getInputStream()::read);
        }
        try (ServerSocketChannel server = ServerSocketChannel.open().bind(new InetSocketAddress(loopback, 0));
                SocketChannel client = SocketChannel.open(server.getLocalAddress());
                SocketChannel accepted = server.accept();
                Selector selector = Selector.open()) {
            accepted.configureBlocking(false).register(selector, SelectionKey.OP_READ);
            client.write(ByteBuffer.wrap(new byte[3]));
            Show.line(selector.select(), accepted.read(ByteBuffer.allocate(8)));
            Thread reader = new Thread(() -> Show.value("interrupted", () -> client.read(ByteBuffer.allocate(1))));
            reader.start();
            Thread.sleep(20);
            reader.interrupt();
            reader.join();
        }
    }

    static void streams() throws Exception {
        ByteArrayOutputStream bytes = new ByteArrayOutputStream();
        try (ObjectOutputStream out = new ObjectOutputStream(new GZIPOutputStream(bytes))) {
            out.writeObject(new Order("tea", new ArrayList<>(List.of(1, 2))));
            out.writeObject((Supplier<String> & Serializable) () -> "lambda");
            out.writeObject("text ".repeat(50_000));
        }
        try (ObjectInputStream in = new ObjectInputStream(new GZIPInputStream(new ByteArrayInputStream(bytes.toByteArray())))) {
            Show.line(in.readObject(), ((Supplier<?>) in.readObject()).get(), in.readObject().hashCode());
        }
    }

    public static void main(String[] args) throws Exception {
        files();
        sockets();
        streams();
        Process child = new ProcessBuilder("sh", "-c", "echo child; exit 3").start();
        Show.line(new String(child.getInputStream().readAllBytes()).strip(), child.waitFor());
    }
}
