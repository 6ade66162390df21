import java.io.*;
import java.net.URI;
import java.net.http.*;
import java.net.http.HttpRequest.BodyPublishers;
import java.security.KeyStore;
import java.security.cert.CertificateFactory;
import javax.net.ssl.*;

/** Client CERT_FILE URL...: talks to each demo with the client's defaults, which offer HTTP/2 first. */
class Client {
  public static void main(String[] arguments) throws Exception {
    var store = KeyStore.getInstance(KeyStore.getDefaultType());
    store.load(null, null);
    store.setCertificateEntry("demo", CertificateFactory.getInstance("X.509").generateCertificate(new FileInputStream(arguments[0])));
    var trust = TrustManagerFactory.getInstance("PKIX");
    trust.init(store);
    var tls = SSLContext.getInstance("TLS");
    tls.init(null, trust.getTrustManagers(), null);

    var client = HttpClient.newBuilder().sslContext(tls).proxy(HttpClient.Builder.NO_PROXY).build();
    for (int i = 1; i < arguments.length; i++) {
      var echo = HttpRequest.newBuilder(URI.create(arguments[i] + "/echo"));
      for (var request : new HttpRequest[] {
        HttpRequest.newBuilder(URI.create(arguments[i] + "/hello/Java")).build(),
        echo.POST(BodyPublishers.ofString("counted")).build(),
        echo.PUT(BodyPublishers.ofInputStream(() -> new ByteArrayInputStream("chunked".getBytes()))).build(),
        echo.expectContinue(true).POST(BodyPublishers.ofString("continued")).build(),
      }) {
        System.out.println(client.send(request, HttpResponse.BodyHandlers.ofString()).body());
      }
    }
  }
}
