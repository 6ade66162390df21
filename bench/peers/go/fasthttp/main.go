// The demo's benchmark routes on fasthttp, with its defaults. It is built against Debian's copy of that.
package main

import (
	"bytes"
	"encoding/json"
	"flag"
	"fmt"
	"log"

	"github.com/valyala/fasthttp"
)

const greeting = "Hello, World!"

type message struct {
	Message string `json:"message"`
}

// fasthttp has no router, so the 200 routes are a set of what comes before their parameter.
var resources = map[string]bool{}

func answer(ctx *fasthttp.RequestCtx) {
	path := ctx.Path()
	switch {
	case string(path) == "/json":
		body, _ := json.Marshal(message{Message: greeting})
		ctx.SetContentType("application/json")
		ctx.SetBody(body)
	case string(path) == "/plaintext" || resources[string(path[:bytes.LastIndexByte(path, '/')])]:
		ctx.SetContentType("text/plain; charset=utf-8")
		ctx.SetBodyString(greeting)
	default:
		ctx.NotFound()
	}
}

func main() {
	address := flag.String("listen", "127.0.0.1:8080", "the `address` to serve on")
	flag.Parse()
	for number := 0; number < 200; number++ {
		resources[fmt.Sprintf("/api/v1/resource%d", number)] = true
	}
	server := fasthttp.Server{Handler: answer, NoDefaultServerHeader: true}
	log.Fatal(server.ListenAndServe(*address))
}
