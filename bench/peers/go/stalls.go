// The routes that hold up their goroutine on purpose, each for the time that ?ms=N gives.

package main

import (
	"errors"
	"fmt"
	"net/http"
	"os"
	"runtime"
	"strconv"
	"syscall"
	"time"
)

const (
	stepsPerIteration       = 1000 // Enough that the time goes to computing, and not to reading the clock.
	allocationsPerIteration = 64
	allocationStepBytes     = 64
	clearedBytes            = 16 << 20
	fileBytes               = 64 << 20
	chunkBytes              = 1 << 20
)

// A stall takes at least the duration, and returns how many times it went round its loop.
type stall func(time.Duration) (int, error)

func (s stall) ServeHTTP(w http.ResponseWriter, r *http.Request) {
	milliseconds, err := strconv.ParseUint(r.URL.Query().Get("ms"), 10, 32)
	if err != nil {
		http.Error(w, "ms must be a number of milliseconds", http.StatusBadRequest)
		return
	}
	iterations, err := s(time.Duration(milliseconds) * time.Millisecond)
	if err != nil {
		http.Error(w, err.Error(), http.StatusInternalServerError)
		return
	}
	fmt.Fprint(w, iterations)
}

func handleStalls(mux *http.ServeMux) {
	mux.Handle("GET /spin", stall(compute))
	mux.Handle("GET /spin/malloc", stall(allocate))
	mux.Handle("GET /spin/memset", stall(clearMemory))
	// Go treats every system call alike, so a declared wait and an undeclared one are the same.
	mux.Handle("GET /block", stall(sleepInKernel))
	mux.Handle("GET /stall", stall(sleepInKernel))
	mux.Handle("GET /write", stall(writeFiles))
}

func repeat(duration time.Duration, iteration func() error) (int, error) {
	completed := 0
	for start := time.Now(); time.Since(start) < duration; completed++ {
		if err := iteration(); err != nil {
			return completed, err
		}
	}
	return completed, nil
}

func compute(duration time.Duration) (int, error) {
	state := uint64(1)
	defer runtime.KeepAlive(&state)
	return repeat(duration, func() error {
		for range stepsPerIteration {
			state ^= state << 13
			state ^= state >> 7
			state ^= state << 17
		}
		return nil
	})
}

func allocate(duration time.Duration) (int, error) {
	blocks := make([][]byte, allocationsPerIteration)
	return repeat(duration, func() error {
		for i := range blocks {
			blocks[i] = make([]byte, (i+1)*allocationStepBytes)
		}
		return nil
	})
}

func clearMemory(duration time.Duration) (int, error) {
	buffer := make([]byte, clearedBytes)
	return repeat(duration, func() error {
		clear(buffer)
		return nil
	})
}

// sleepInKernel holds a thread, where time.Sleep would only park the goroutine.
func sleepInKernel(duration time.Duration) (int, error) {
	remaining := syscall.NsecToTimespec(duration.Nanoseconds())
	for {
		// A preemption signal can be on its way when the call begins.
		if err := syscall.Nanosleep(&remaining, &remaining); err != syscall.EINTR {
			return 1, err
		}
	}
}

func writeFiles(duration time.Duration) (int, error) {
	chunk := make([]byte, chunkBytes)
	return repeat(duration, func() error { return writeFile(chunk) })
}

func writeFile(chunk []byte) (err error) {
	file, err := os.CreateTemp("", "go-peer-")
	if err != nil {
		return err
	}
	defer func() { err = errors.Join(err, file.Close(), os.Remove(file.Name())) }()

	for range fileBytes / len(chunk) {
		if _, err := file.Write(chunk); err != nil {
			return err
		}
	}
	return file.Sync()
}
