package gpuaudit.command.watch;

import static java.nio.charset.StandardCharsets.UTF_8;

import com.sun.net.httpserver.HttpExchange;
import com.sun.net.httpserver.HttpServer;
import gpuaudit.text.Errors;
import java.io.IOException;
import java.net.InetSocketAddress;
import java.util.concurrent.ExecutorService;
import java.util.concurrent.Executors;
import java.util.function.Supplier;

/** Serves /metrics and /healthz from the last audit. It has no way to start one. */
final class MetricsServer implements AutoCloseable {
  private static final int THREADS = 8;
  private static final String TEXT = "text/plain; version=0.0.4; charset=utf-8";

  private final HttpServer server;
  private final ExecutorService threads = Executors.newFixedThreadPool(THREADS);

  private MetricsServer(HttpServer server) {
    this.server = server;
  }

  static MetricsServer start(InetSocketAddress address, Supplier<LastAudit> state)
      throws IOException {
    // Clients that are slow or many must not use up the descriptors that audits need.
    System.setProperty("jdk.httpserver.maxConnections", "512");
    System.setProperty("sun.net.httpserver.idleInterval", "2");
    System.setProperty("sun.net.httpserver.clockTick", "1000");
    System.setProperty("sun.net.httpserver.maxReqTime", "5");
    System.setProperty("sun.net.httpserver.maxRspTime", "5");
    System.setProperty("sun.net.httpserver.maxReqHeaderSize", "16384");
    HttpServer server;
    try {
      server = HttpServer.create(address, 0);
    } catch (IOException e) {
      throw new IOException(
          "could not listen on %s:%s: %s"
              .formatted(address.getHostString(), address.getPort(), Errors.reason(e)),
          e);
    }
    MetricsServer started = new MetricsServer(server);
    server.createContext("/", exchange -> answer(exchange, state.get()));
    server.setExecutor(started.threads);
    server.start();
    return started;
  }

  int port() {
    return server.getAddress().getPort();
  }

  private static void answer(HttpExchange exchange, LastAudit state) throws IOException {
    try (exchange) {
      String path = exchange.getRequestURI().getPath();
      if (!exchange.getRequestMethod().matches("GET|HEAD")) {
        exchange.getResponseHeaders().set("Allow", "GET, HEAD");
        send(exchange, 405, "only GET and HEAD are answered\n");
      } else if (path.equals("/metrics")) {
        send(exchange, 200, state.metrics());
      } else if (path.equals("/healthz")) {
        send(exchange, state.isHealthy() ? 200 : 503, state.health());
      } else {
        send(exchange, 404, "gpu-audit serves /metrics and /healthz\n");
      }
    }
  }

  private static void send(HttpExchange exchange, int status, String text) throws IOException {
    exchange.getResponseHeaders().set("Content-Type", TEXT);
    // A client that stayed would take up one of the connections.
    exchange.getResponseHeaders().set("Connection", "close");
    if (exchange.getRequestMethod().equals("HEAD")) {
      exchange.sendResponseHeaders(status, -1);
    } else {
      byte[] body = text.getBytes(UTF_8);
      exchange.sendResponseHeaders(status, body.length);
      exchange.getResponseBody().write(body);
    }
  }

  @Override
  public void close() {
    server.stop(0);
    threads.shutdownNow();
  }
}
