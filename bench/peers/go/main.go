// The Go peer serves the demo's benchmark routes as a Go programmer would: net/http, its router and its defaults.
package main

import (
	"encoding/json"
	"flag"
	"fmt"
	"io"
	"log"
	"net/http"
)

const greeting = "Hello, World!"

type message struct {
	Message string `json:"message"`
}

func servePlaintext(w http.ResponseWriter, _ *http.Request) {
	// Left unset, the type would be sniffed from the body on every request.
	w.Header().Set("Content-Type", "text/plain; charset=utf-8")
	io.WriteString(w, greeting)
}

func serveJSON(w http.ResponseWriter, _ *http.Request) {
	// An Encoder would add a newline that the demo does not send.
	body, err := json.Marshal(message{Message: greeting})
	if err != nil {
		http.Error(w, err.Error(), http.StatusInternalServerError)
		return
	}
	w.Header().Set("Content-Type", "application/json")
	w.Write(body)
}

func main() {
	address := flag.String("listen", "127.0.0.1:8080", "the `address` to serve on")
	http2 := flag.Bool("http2", false, "speak HTTP/2, also without TLS")
	cert := flag.String("tls-cert", "", "speak TLS with this `file`")
	key := flag.String("tls-key", "", "the certificate's key `file`")
	routes := flag.Int("routes", 0, "how many more routes to add")
	flag.Parse()

	mux := http.NewServeMux()
	mux.HandleFunc("GET /plaintext", servePlaintext)
	mux.HandleFunc("GET /healthz", servePlaintext)
	mux.HandleFunc("GET /json", serveJSON)
	for number := range *routes {
		mux.HandleFunc(fmt.Sprintf("GET /api/v1/resource%d/{id}", number), servePlaintext)
	}
	handleStalls(mux)
	server := http.Server{Addr: *address, Handler: mux, Protocols: new(http.Protocols)}
	server.Protocols.SetHTTP1(true)
	server.Protocols.SetHTTP2(*http2)
	server.Protocols.SetUnencryptedHTTP2(*http2)
	if *cert != "" {
		log.Fatal(server.ListenAndServeTLS(*cert, *key))
	}
	log.Fatal(server.ListenAndServe())
}
