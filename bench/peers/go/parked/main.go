// Parked holds COUNT goroutines that wait for a context to end, so that the harness can weigh them.
//
// It prints "ready", waits for a line, starts the goroutines, prints "parked", and ends when its input does.
package main

import (
	"bufio"
	"context"
	"fmt"
	"io"
	"log"
	"os"
	"strconv"
	"sync"
)

func main() {
	log.SetFlags(0)
	if len(os.Args) != 2 {
		log.Fatal("usage: parked COUNT")
	}
	count, err := strconv.Atoi(os.Args[1])
	if err != nil || count < 1 {
		log.Fatalf("COUNT must be a positive number, not %q", os.Args[1])
	}

	input := bufio.NewReader(os.Stdin)
	fmt.Println("ready")
	if _, err := input.ReadString('\n'); err != nil {
		log.Fatalf("waiting for a line: %v", err)
	}

	ctx, cancel := context.WithCancel(context.Background())
	defer cancel()
	var started sync.WaitGroup
	started.Add(count)
	for range count {
		go func() {
			started.Done()
			<-ctx.Done()
		}()
	}
	started.Wait()

	fmt.Println("parked")
	io.Copy(io.Discard, input)
}
