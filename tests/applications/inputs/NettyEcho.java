import io.netty.bootstrap.ServerBootstrap;
import io.netty.buffer.ByteBuf;
import io.netty.buffer.PooledByteBufAllocator;
import io.netty.channel.Channel;
import io.netty.channel.ChannelHandlerContext;
import io.netty.channel.ChannelInitializer;
import io.netty.channel.ChannelOption;
import io.netty.channel.SimpleChannelInboundHandler;
import io.netty.channel.nio.NioEventLoopGroup;
import io.netty.channel.socket.nio.NioServerSocketChannel;
import io.netty.handler.codec.http.DefaultFullHttpResponse;
import io.netty.handler.codec.http.FullHttpRequest;
import io.netty.handler.codec.http.HttpObjectAggregator;
import io.netty.handler.codec.http.HttpResponseStatus;
import io.netty.handler.codec.http.HttpServerCodec;
import io.netty.handler.codec.http.HttpUtil;
import io.netty.util.internal.PlatformDependent;
import java.net.InetSocketAddress;
import java.net.URI;
import java.net.http.HttpClient;
import java.net.http.HttpRequest;
import java.net.http.HttpResponse;
import java.util.Arrays;
import java.util.Random;
import java.util.stream.IntStream;

/** Echoes HTTP bodies through Netty's pooled direct buffers. */
public class NettyEcho extends SimpleChannelInboundHandler<FullHttpRequest> {
    static final PooledByteBufAllocator POOL = new PooledByteBufAllocator(true);

    @Override
    protected void channelRead0(ChannelHandlerContext context, FullHttpRequest request) {
        ByteBuf body = context.alloc().directBuffer().writeBytes(request.content());
        var response = new DefaultFullHttpResponse(request.protocolVersion(), HttpResponseStatus.OK, body);
        HttpUtil.setContentLength(response, body.readableBytes());
        context.writeAndFlush(response);
    }

    public static void main(String[] args) throws InterruptedException {
        var loops = new NioEventLoopGroup(2);
        try {
            Channel server = new ServerBootstrap().group(loops).channel(NioServerSocketChannel.class)
                    .childOption(ChannelOption.ALLOCATOR, POOL).childHandler(new ChannelInitializer<>() {
                        @Override
                        protected void initChannel(Channel channel) {
                            channel.pipeline()
                                    .addLast(new HttpServerCodec(), new HttpObjectAggregator(1 << 20), new NettyEcho());
                        }
                    }).bind("127.0.0.1", 0).sync().channel();
            URI uri = URI.create("http://127.0.0.1:" + ((InetSocketAddress) server.localAddress()).getPort());
            HttpClient client = HttpClient.newBuilder().version(HttpClient.Version.HTTP_1_1).build();
            System.out.println(IntStream.range(0, 1000).parallel().filter(n -> echoes(client, uri, n)).count());
            System.out.println("unsafe " + PlatformDependent.hasUnsafe());
            System.out.println("pooled " + (POOL.metric().usedDirectMemory() > 0));
        } finally {
            loops.shutdownGracefully(0, 10, java.util.concurrent.TimeUnit.SECONDS);
        }
    }

    static boolean echoes(HttpClient client, URI uri, int seed) {
        byte[] body = new byte[1 + seed * 137];
        new Random(seed).nextBytes(body);
        var request = HttpRequest.newBuilder(uri).POST(HttpRequest.BodyPublishers.ofByteArray(body)).build();
        return Arrays.equals(body, client.sendAsync(request, HttpResponse.BodyHandlers.ofByteArray()).join().body());
    }
}
