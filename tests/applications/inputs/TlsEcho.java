import com.sun.net.httpserver.HttpsConfigurator;
import com.sun.net.httpserver.HttpsServer;
import java.io.File;
import java.net.InetSocketAddress;
import java.net.URI;
import java.net.http.HttpClient;
import java.net.http.HttpRequest;
import java.net.http.HttpResponse;
import java.security.KeyStore;
import java.util.Arrays;
import java.util.Random;
import javax.net.ssl.KeyManagerFactory;
import javax.net.ssl.SSLContext;
import javax.net.ssl.SSLParameters;
import javax.net.ssl.TrustManagerFactory;

/** Echoes bodies over HTTPS with several cipher suites. The arguments are a key store and its password. */
public class TlsEcho {
    static final String[] SUITES = {
        "TLS_AES_256_GCM_SHA384", "TLS_CHACHA20_POLY1305_SHA256", "TLS_ECDHE_RSA_WITH_AES_128_GCM_SHA256",
        "TLS_ECDHE_ECDSA_WITH_AES_256_CBC_SHA384", "TLS_ECDHE_RSA_WITH_CHACHA20_POLY1305_SHA256",
    };

    public static void main(String[] args) throws Exception {
        KeyStore store = KeyStore.getInstance(new File(args[0]), args[1].toCharArray());
        var keys = KeyManagerFactory.getInstance("PKIX");
        keys.init(store, args[1].toCharArray());
        var trust = TrustManagerFactory.getInstance("PKIX");
        trust.init(store);
        SSLContext context = SSLContext.getInstance("TLS");
        context.init(keys.getKeyManagers(), trust.getTrustManagers(), null);

        HttpsServer server = HttpsServer.create(new InetSocketAddress("127.0.0.1", 0), 0);
        server.setHttpsConfigurator(new HttpsConfigurator(context));
        server.createContext("/", exchange -> {
            try (exchange) {
                byte[] body = exchange.getRequestBody().readAllBytes();
                exchange.sendResponseHeaders(200, body.length);
                exchange.getResponseBody().write(body);
            }
        });
        server.start();
        try {
            byte[] body = new byte[4 << 20];
            new Random(1).nextBytes(body);
            var request = HttpRequest.newBuilder(URI.create("https://127.0.0.1:" + server.getAddress().getPort()))
                    .POST(HttpRequest.BodyPublishers.ofByteArray(body)).build();
            for (String suite : SUITES) {
                var only = new SSLParameters(new String[] {suite}, new String[] {"TLSv1.3", "TLSv1.2"});
                var response = HttpClient.newBuilder().sslContext(context).sslParameters(only).build()
                        .send(request, HttpResponse.BodyHandlers.ofByteArray());
                var session = response.sslSession().orElseThrow();
                System.out.println(session.getProtocol() + " " + session.getCipherSuite() + " "
                        + Arrays.equals(body, response.body()));
            }
        } finally {
            server.stop(0);
        }
    }
}
