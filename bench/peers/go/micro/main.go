// Micro times one workload of the scheduler, channels or contexts, and prints the wall nanoseconds per operation.
//
// dunlin-micro has the same workloads, step for step: change both or neither.
package main

import (
	"context"
	"fmt"
	"log"
	"os"
	"runtime"
	"strconv"
	"sync"
	"time"
)

const (
	batchSize     = 100
	capacity      = 128
	warmUpDivisor = 10
	countMultiple = batchSize * warmUpDivisor // So that the warm-up too is whole batches and equal halves.
)

var workloads = map[string]func(count int){
	"spawn":      spawn,
	"yield":      yield,
	"rendezvous": rendezvous,
	"buffered":   buffered,
	"select":     selectOfTwo,
	"context":    deriveContexts,
}

func spawn(count int) {
	var batch sync.WaitGroup
	for range count / batchSize {
		batch.Add(batchSize)
		for range batchSize {
			go batch.Done()
		}
		batch.Wait()
	}
}

func yield(count int) {
	var both sync.WaitGroup
	for range 2 {
		both.Add(1)
		go func() {
			defer both.Done()
			for range count / 2 {
				runtime.Gosched()
			}
		}()
	}
	both.Wait()
}

func rendezvous(count int) {
	there := make(chan int)
	back := make(chan int)
	go func() {
		for range count {
			back <- <-there
		}
	}()
	sum := 0
	for i := range count {
		there <- i
		sum += <-back
	}
	checkSum(sum, sumBelow(count))
}

func buffered(count int) {
	items := produce(count)
	sum := 0
	for range count {
		sum += <-items
	}
	checkSum(sum, sumBelow(count))
}

func selectOfTwo(count int) {
	left := produce(count / 2)
	right := produce(count / 2)
	sum := 0
	for range count {
		select {
		case item := <-left:
			sum += item
		case item := <-right:
			sum += item
		}
	}
	checkSum(sum, 2*sumBelow(count/2))
}

func deriveContexts(count int) {
	parent, cancelParent := context.WithCancel(context.Background())
	defer cancelParent()
	for range count {
		timed, cancelTimed := context.WithTimeout(parent, time.Hour)
		_, cancelInner := context.WithCancel(timed)
		cancelInner()
		cancelTimed()
	}
}

// produce starts a goroutine that sends the numbers below count. It leaves the channel open, since a closed one would
// always be ready in a select.
func produce(count int) <-chan int {
	items := make(chan int, capacity)
	go func() {
		for i := range count {
			items <- i
		}
	}()
	return items
}

func sumBelow(count int) int {
	return count * (count - 1) / 2
}

func checkSum(actual, expected int) {
	if actual != expected {
		log.Fatalf("the sum is %d, not %d", actual, expected)
	}
}

func main() {
	log.SetFlags(0)
	if len(os.Args) != 3 {
		log.Fatal("usage: micro NAME COUNT")
	}
	workload, found := workloads[os.Args[1]]
	if !found {
		log.Fatalf("no workload named %q", os.Args[1])
	}
	count, err := strconv.Atoi(os.Args[2])
	if err != nil || count < 1 || count%countMultiple != 0 {
		log.Fatalf("COUNT must be a positive multiple of %d, not %q", countMultiple, os.Args[2])
	}

	elapsed := make(chan time.Duration)
	go func() {
		workload(count / warmUpDivisor)
		start := time.Now()
		workload(count)
		elapsed <- time.Since(start)
	}()
	fmt.Printf("%.3f\n", float64(<-elapsed)/float64(count))
}
